"""Whatever happens to the kernel cache, it costs time and changes no number."""

import errno
import os
import random
import struct
import subprocess
import sys

import pytest

from biomedpy.execution.local.children import Child
from biomedpy.kernels import ahead, cache
from biomedpy.kernels.compiling import Kernel

FORWARD = """
import numpy as np
from biomedpy.kernels.problem import Network, Rows
from biomedpy.kernels.scoring import network_outputs
rows = Rows(np.arange(8.0).reshape(4, 2), np.array([0, 0, 1, 1]), 2)
print(network_outputs(Network((2, 3, 1), "sigmoid"), np.linspace(-1, 1, 13, dtype="f"), rows).tolist())
"""
WITHOUT_LOCKS = """
import fcntl
def refuse(*_): raise OSError({}, "")
fcntl.flock = fcntl.lockf = refuse
"""


def halve(x):
    return x * 0.5


def double(x):
    return x * 2.0


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BIOMEDPY_CACHE", str(tmp_path))
    cache._once.cache_clear()
    return tmp_path


def forward(prelude=""):
    return subprocess.run([sys.executable, "-c", prelude + FORWARD], capture_output=True, text=True, timeout=280)


def test_a_changed_constant_in_the_machine_code_is_noticed_and_mended(folder):
    sound = forward().stdout
    [file] = folder.glob("*/*/*_forward*.nbc")
    content = bytearray(file.read_bytes())
    content[content.index(struct.pack("<f", 0.5)) + 2] ^= 0x40
    file.write_bytes(content)
    # Nor does the cache need the locks that some file systems lack.
    mended = forward(WITHOUT_LOCKS.format(errno.ENOLCK) if os.name == "posix" else "")
    assert mended.stdout == sound != "" and f"{file}: this file of the kernel cache is damaged" in mended.stderr
    written = file.stat().st_mtime_ns
    again = forward(WITHOUT_LOCKS.format(errno.ENOSYS) if os.name == "posix" else "")
    assert (again.stdout, again.stderr, file.stat().st_mtime_ns) == (sound, "", written)


def test_flipped_cut_and_swapped_files_are_compiled_again(folder, caplog):
    assert (Kernel(halve)(3.0), Kernel(double)(3.0)) == (1.5, 6)
    [file], [other], chance = folder.rglob("*halve*"), folder.rglob("*double*"), random.Random(0)
    sound = file.read_bytes()
    flipped = [bytearray(sound) for _ in range(6)]
    for content, at in zip(flipped, [0, -1, *chance.sample(range(len(sound)), 4)], strict=True):
        content[at] ^= 1 << chance.randrange(8)
    for damaged in (*flipped, b"", sound[:1000], other.read_bytes()):
        caplog.clear()
        file.write_bytes(damaged)
        assert Kernel(halve)(3.0) == Kernel(halve)(3.0) == 1.5
        assert caplog.text.count("is damaged") == 1


def test_a_cache_that_cannot_be_written_costs_one_warning(folder, caplog, monkeypatch):
    (folder / "file").touch()
    monkeypatch.setenv("BIOMEDPY_CACHE", str(folder / "file" / "below"))
    assert (Kernel(halve)(3.0), Kernel(double)(3.0)) == (1.5, 6)
    assert caplog.text.count("Set BIOMEDPY_CACHE") == 1


def test_another_process_compiles_ahead_the_very_kernels_that_a_trial_loads(folder):
    assert cache.is_empty()
    child = Child(ahead.__name__)
    try:
        child.call(ahead.compile_into_cache)
    finally:
        child.stop()
    assert not cache.is_empty()
    assert (found := forward()).stdout and not found.stderr and len(list(folder.rglob("*.nbc"))) == 5
