"""How kernels are compiled."""

import inspect
import os
import platform
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import llvmlite.binding
import numba
from numba.core.ccallback import CFunc
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock

from biomedpy.kernels.cache import StoredKernel

# No fast-math: the compiler may not reorder arithmetic, so every processor rounds alike.
# No runtime: kernels allocate nothing, and so count no references.
_ARITHMETIC = {"error_model": "numpy", "_nrt": False}
_OPTIONS = {"nogil": True, "no_cfunc_wrapper": True, **_ARITHMETIC}

CPU_FEATURES: str = numba.config.CPU_FEATURES
if CPU_FEATURES is None:
    CPU_FEATURES = llvmlite.binding.get_host_cpu_features().flatten()


def _native_lanes() -> int:
    """How many float32 values fit into one of this processor's registers."""
    if "+avx512f" in CPU_FEATURES:
        return 16
    if platform.machine().lower() in ("arm64", "aarch64"):
        return 4
    return 8


# Register blocking changes the speed alone. The tests set the variable to check that on any processor.
REGISTER_LANES = int(os.environ.get("BIOMEDPY_REGISTER_LANES") or _native_lanes())


class _Part(JITCodeLibrary):
    """Code that only other compiled code calls. It is optimised and made machine code as a part of each caller.

    numba would also do both for the part by itself, and again at every level of calls: half of the compiling time.
    """

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which keeps a copy
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


class _PartCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


# Decorators for the functions that only kernels call. Callers share an `inner` one, and each copies an `inlined` one.
# Unless it is told otherwise, numba inlines whatever an inlined function calls.
inner = numba.njit(no_cpython_wrapper=True, pipeline_class=_PartCompiler, forceinline=False, **_OPTIONS)
inlined = numba.njit(no_cpython_wrapper=True, pipeline_class=_PartCompiler, forceinline=True, **_OPTIONS)

_this_thread = threading.local()


def working_seconds() -> float:
    """This thread's CPU time, less what it spent on compiling and loading kernels."""
    return time.thread_time() - getattr(_this_thread, "loading_seconds", 0.0)


class Kernel:
    """A function that Python calls. It is compiled or loaded at its first call, for that call's types."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._compiled: Any = None

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self._compiled is None:
            in_order = inspect.signature(self._function).bind(*arguments, **keywords).args
            self._load_for_python(tuple(map(numba.typeof, in_order)))
        return self._compiled(*arguments, **keywords)

    def address(self, signature: Any) -> int:
        """For other kernels to call. A call by name would compile the whole callee again into each caller."""
        if self._compiled is None:
            self._load_for_kernels(signature)
        return self._compiled.address

    @global_compiler_lock
    def _load_for_python(self, argument_types: tuple[Any, ...]) -> None:
        if self._compiled is not None:  # another thread was first
            return
        dispatcher = numba.njit(**_OPTIONS)(self._function)
        with self._compiling(dispatcher):
            dispatcher.compile(argument_types)
        dispatcher.disable_compile()  # later calls convert their arguments to these types
        self._compiled = dispatcher

    @global_compiler_lock
    def _load_for_kernels(self, signature: Any) -> None:
        if self._compiled is not None:
            return
        callback = CFunc(self._function, (signature.args, signature.return_type), {}, _ARITHMETIC)
        with self._compiling(callback):
            callback.compile()
        self._compiled = callback

    @contextmanager
    def _compiling(self, compilable: Any) -> Iterator[None]:
        """Puts our cache in the place of numba's, and keeps the time out of `working_seconds`."""
        compilable._cache = StoredKernel(self._function, f"{REGISTER_LANES} lanes")
        was_vectorising = numba.config.LOOP_VECTORIZE
        numba.config.LOOP_VECTORIZE = False  # the vectors are explicit, so the loop vectoriser would only cost time
        worked = working_seconds()
        try:
            yield
        finally:
            _this_thread.loading_seconds = time.thread_time() - worked
            numba.config.LOOP_VECTORIZE = was_vectorising
