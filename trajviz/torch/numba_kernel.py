"""A sweep printed as a loop for the CPU, which reads and writes each weight once."""

import ctypes
import textwrap
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from trajviz.torch.fused import AddressTable
from trajviz.torch.program import Sweep
from trajviz.tracing import INFIX, Printer

BLOCKS_PER_THREAD = 256
"""With less work than this, a thread costs more to start than it saves."""

_PRINTER = Printer(
    INFIX | {"where": "{1} if {0} else {2}", "number": "real({})"}, call="np.{op}({args})"
)

_KERNEL = """\
def sweep(first, last, blocks, scalars, sums, {tables}):
{scalars}
    for block in range(first, last):
        tensor, start = blocks[3 * block], blocks[3 * block + 1]
{before}
        for at in range(start, start + blocks[3 * block + 2]):
{body}
{after}
"""


def source(sweep: Sweep) -> str:
    formula = sweep.formula
    at = {name: f"tensor{k}[at]" for k, name in enumerate(sweep.tensors)}
    before = [f"tensor{k} = table{k}[tensor]" for k in range(len(at))]
    scalars: list[str] = []
    body, after = [], []
    for argument, name in zip(formula.arguments, sweep.names, strict=True):
        if name:
            body.append(f"{argument} = {at[name]}")
        else:
            scalars.append(f"{argument} = scalars[{len(scalars)}]")
    body += _PRINTER.lines(formula.graph, formula.outputs, {})
    for k, (name, output) in enumerate(zip(sweep.results, formula.outputs, strict=True)):
        value = _PRINTER.name(formula.graph, output, {})
        if sweep.summed:
            before.append(f"total{k} = 0.0")
            body.append(f"total{k} += {value}")
            after.append(f"sums[{len(sweep.results)} * block + {k}] = total{k}")
        else:
            body.append(f"{at[name]} = {value}")
    parts = dict(scalars=(scalars, 1), before=(before, 2), body=(body, 3), after=(after, 2))
    return _KERNEL.format(
        tables=", ".join(f"table{k}" for k in range(len(at))),
        **{k: textwrap.indent("\n".join(lines), "    " * n) for k, (lines, n) in parts.items()},
    )


@cache
def kernel(sweep: Sweep, dtype: torch.dtype) -> tuple[Callable[..., None], Any]:
    """A C function, which releases the GIL, and the object that keeps its code alive."""
    real = numba.float64 if dtype == torch.float64 else numba.float32
    scope: dict[str, Any] = {"np": np, "real": real}
    exec(source(sweep), scope)  # It holds operation names, never a user's text.
    pointer, index = numba.types.CPointer, numba.int64
    pointers = [
        pointer(index),
        *[pointer(real)] * 2,
        *[pointer(pointer(real))] * len(sweep.tensors),
    ]
    signature = numba.void(index, index, *pointers)
    compiled = numba.cfunc(signature, error_model="numpy")(scope["sweep"])
    types = [*[ctypes.c_int64] * 2, *[ctypes.c_void_p] * len(pointers)]
    return ctypes.CFUNCTYPE(None, *types)(compiled.address), compiled


def launch(
    sweep: Sweep, blocks: Tensor, scalars: Tensor, sums: Tensor, tables: Sequence[AddressTable]
) -> None:
    function, _ = kernel(sweep, scalars.dtype)
    tensors = (blocks, scalars, sums, *(table.on_device for table in tables))
    addresses, count = list(map(Tensor.data_ptr, tensors)), len(blocks)
    threads = max(1, min(torch.get_num_threads(), count // BLOCKS_PER_THREAD))
    with ThreadPoolExecutor(threads) as pool:
        for k in range(1, threads):
            pool.submit(function, count * k // threads, count * (k + 1) // threads, *addresses)
        function(0, count // threads, *addresses)
