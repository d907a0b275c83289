"""How kernels are compiled, and where the compiled code is kept between runs."""

import atexit
import hashlib
import logging
import os
import platform
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
from filelock import FileLock
from platformdirs import user_cache_path

logger = logging.getLogger("biomedpy")

# No fast-math: the compiler may not reorder arithmetic, so every processor rounds alike.
# No runtime: kernels allocate nothing, and so count no references.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

CPU_FEATURES: str = numba.config.CPU_FEATURES
if CPU_FEATURES is None:
    CPU_FEATURES = llvmlite.binding.get_host_cpu_features().flatten()

_NATIVE_LANES = 16 if "+avx512f" in CPU_FEATURES else 4 if platform.machine().lower() in ("arm64", "aarch64") else 8
# Register blocking changes the speed alone. The tests set the variable to check that on any processor.
REGISTER_LANES = int(os.environ.get("BIOMEDPY_REGISTER_LANES") or _NATIVE_LANES)

inner = numba.njit(no_cpython_wrapper=True, **_OPTIONS)
inlined = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)

_loading = threading.Lock()
_this_thread = threading.local()


def working_seconds() -> float:
    """This thread's CPU time, less what it spent on compiling and loading kernels."""
    return time.thread_time() - getattr(_this_thread, "loading_seconds", 0.0)


class Kernel:
    """A function that Python calls. It is compiled or loaded at its first call, for that call's types."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._compiled: Any = None

    def __call__(self, *arguments: Any) -> Any:
        if self._compiled is None:
            self._load(lambda: numba.njit(tuple(map(numba.typeof, arguments)), cache=True, **_OPTIONS))
        return self._compiled(*arguments)

    def address(self, signature: Any) -> int:
        """For other kernels to call. A call by name would compile the whole callee again into each caller."""
        if self._compiled is None:
            self._load(lambda: numba.cfunc(signature, cache=True, error_model="numpy", _nrt=False))
        return self._compiled.address

    def _load(self, decorator: Callable[[], Any]) -> None:
        # Concurrent writers have corrupted numba's cache, so processes take turns, and only the first compiles.
        with _loading, FileLock((folder := _cache_folder()) / "lock"):
            if self._compiled is not None:
                return
            if not any(folder.glob(f"*/*.{self._function.__name__}-*.nbc")):
                _announce_compiling()
            # The vectors are explicit, so the loop vectoriser would only cost time.
            previous = numba.config.CACHE_DIR, numba.config.LOOP_VECTORIZE
            numba.config.CACHE_DIR, numba.config.LOOP_VECTORIZE = str(folder), False
            before = working_seconds()
            try:
                self._compiled = decorator()(self._function)
            finally:
                _this_thread.loading_seconds = time.thread_time() - before
                numba.config.CACHE_DIR, numba.config.LOOP_VECTORIZE = previous


@cache
def _announce_compiling() -> None:
    logger.info("Compiling for this processor. This takes up to half a minute, and later runs reuse the result.")


@cache
def _cache_folder() -> Path:
    """Named after all that the code depends on, as numba alone misses a change to a callee in another file."""
    digest = hashlib.sha256(f"{numba.__version__} {CPU_FEATURES} {REGISTER_LANES} {Path(__file__).parent}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    folder = Path(os.environ.get("BIOMEDPY_CACHE") or user_cache_path("biomedpy")) / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        logger.warning("Cannot write to %s, so every run compiles. Set BIOMEDPY_CACHE to a writable folder.", folder)
        folder = Path(tempfile.mkdtemp(prefix="biomedpy-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
