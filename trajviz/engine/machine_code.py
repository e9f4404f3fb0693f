"""Compiling a kernel with numba, and keeping its machine code in the cache.

A cached kernel is loaded by llvmlite alone: importing numba would take longer than most sweeps.
"""

import ctypes
import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from trajviz.cache import cached

Kernel = Callable[[int, int, int, int, int, int], None]
"""Takes the addresses of three float64 arrays, then three counts. It releases the GIL."""

_PROTOTYPE = ctypes.CFUNCTYPE(None, *3 * [ctypes.c_void_p], *3 * [ctypes.c_int64])


@lru_cache(maxsize=64)
def load(source: str) -> Kernel:
    """The function `kernel` that the source defines. It may call `where` and use `math`."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(cpu=cpu, features=features, opt=3, jit=True)
    key = f"kernel 1 {llvmlite.__version__} {machine.triple} {cpu} {features}\n{source}"
    code = cached(key, lambda: machine.emit_object(_compile(source)))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    kernel: Any = _PROTOTYPE(engine.get_function_address("kernel"))
    kernel.engine = engine  # The code lives as long as its engine.
    return kernel


def _compile(source: str) -> Any:
    import numba
    import numpy as np
    from numba.extending import intrinsic

    @intrinsic
    def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
        # A select rather than a branch, which keeps the loop over runs vectorisable.
        signature = numba.float64(numba.boolean, numba.float64, numba.float64)
        return signature, lambda context, builder, _, args: builder.select(*args)

    scope: dict[str, Any] = dict(where=where, math=math, np=np, inf=math.inf, nan=math.nan)
    exec(source, scope)
    signature = numba.void(*3 * [numba.types.CPointer(numba.float64)], *3 * [numba.int64])
    compiled = numba.cfunc(signature, error_model="numpy")(scope["kernel"])
    module = llvm.parse_assembly(compiled.inspect_llvm())
    # numba's own runtime is not there when a cached kernel is loaded, and a call to it would crash.
    needed = [function.name for function in module.functions if function.is_declaration]
    if missing := [n for n in needed if not n.startswith("llvm.") and not hasattr(math, n)]:
        raise RuntimeError(f"the kernel calls {missing}, which the C maths library lacks")
    module.get_function(compiled.native_name).name = "kernel"
    return module
