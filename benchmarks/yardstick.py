"""The unit that times are stated in, so that figures carry over between processors."""

import subprocess
import sys
from functools import cache
from pathlib import Path


@cache
def yardstick_seconds():
    """The CPU seconds that a bare vectorised annealer needs for the UCI grid on this machine."""
    script = Path(__file__).with_name("yardstick_annealer.py")
    return float(
        subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout.split()[-1]
    )
