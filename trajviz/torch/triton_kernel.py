"""A pass printed as a Triton kernel, with one program for each block."""

import hashlib
import linecache
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language.extra import libdevice

from trajviz.torch.addresses import BLOCK, AddressTable
from trajviz.torch.program import Pass
from trajviz.tracing import INFIX, Printer

OPTIONS = dict(num_warps=8, enable_fp_fusion=False)  # Each operation rounds, as in torch.

_FORMS = (
    INFIX
    | {name: f"tl.{name}({{}})" for name in ("abs", "sqrt", "floor", "ceil")}
    | {
        "pow": "libdevice.pow({}, {})",
        "mod": "{0} - tl.floor({0} / {1}) * {1}",
        "sign": "tl.where({0} > 0, 1.0, tl.where({0} < 0, -1.0, {0}))",
        "maximum": "tl.maximum({}, {}, tl.PropagateNan.ALL)",
        "minimum": "tl.minimum({}, {}, tl.PropagateNan.ALL)",
        "where": "tl.where({}, {}, {})",
        "number": "{}.to(scalars.dtype.element_ty)",
    }
)
_ROUNDED = {
    "sqrt": "tl.sqrt_rn({})",
    "div": "tl.div_rn({}, {})",
    "mod": "{0} - tl.floor(tl.div_rn({0}, {1})) * {1}",
}
"""In float32, Triton's plain forms are approximations."""

_KERNEL = """\
def sweep(blocks, scalars, sums, {tables}):
    block = tl.program_id(0)
    tensor = tl.load(blocks + 3 * block)
    start = tl.multiple_of(tl.load(blocks + 3 * block + 1), {size})
    count = tl.load(blocks + 3 * block + 2)
    lanes = tl.arange(0, {size})
{pointers}
    if count == {size}:
{full}
    else:
{partial}
"""


def source(work: Pass, dtypes: Sequence[torch.dtype], aligned: bool) -> str:
    """The kernel's text. Hyperparameters are read from memory, so no value of theirs is in it."""
    part, names = work.part, work.tensors
    forms = _FORMS if torch.float64 in dtypes else _FORMS | _ROUNDED
    printer = Printer(forms, call="libdevice.{op}({args})")
    at = {name: f"at{k}" for k, name in enumerate(names)}
    pointers = []
    for k, dtype in enumerate(dtypes):
        address = f"tl.load(table{k} + tensor).to(tl.pointer_type(tl.{str(dtype).split('.')[1]}))"
        base = f"tl.multiple_of({address}, 16)" if aligned else address
        pointers.append(f"at{k} = {base} + start + lanes")

    # A full block needs no mask, which lets the compiler move 16 bytes at a time.
    def body(mask: str) -> str:
        lines, slots = [], iter(range(len(work.names)))
        for argument, name in zip(part.arguments, work.names, strict=True):
            place = f"{at[name]}, mask={mask}" if name else f"scalars + {next(slots)}"
            lines.append(f"{argument} = tl.load({place}).to(scalars.dtype.element_ty)")
        lines += printer.lines(part.graph, part.outputs, {})
        for k, (name, output) in enumerate(zip(work.results, part.outputs, strict=True)):
            value = printer.name(part.graph, output, {})
            if work.summed:
                total = f"tl.sum(tl.where(lanes < count, {value}, 0.0))"
                lines.append(f"tl.store(sums + {len(work.results)} * block + {k}, {total})")
            else:
                lines.append(f"tl.store({at[name]}, {value}, mask={mask})")
        return textwrap.indent("\n".join(lines), " " * 8)

    return _KERNEL.format(
        tables=", ".join(f"table{k}" for k in range(len(names))),
        size=BLOCK,
        pointers=textwrap.indent("\n".join(pointers), " " * 4),
        full=body("None"),
        partial=body("lanes < count"),
    )


@cache
def kernel(work: Pass, dtypes: tuple[torch.dtype, ...], aligned: bool) -> Any:
    text = source(work, dtypes, aligned)
    # Triton reads a kernel with inspect, which looks in linecache.
    origin = f"<trajviz sweep {hashlib.sha256(text.encode()).hexdigest()[:16]}>"
    linecache.cache[origin] = (len(text), None, text.splitlines(keepends=True), origin)
    scope = {"__name__": __name__, "tl": tl, "libdevice": libdevice}
    exec(compile(text, origin, "exec"), scope)  # It holds operation names, never a user's text.
    return triton.jit(scope["sweep"])


def launch(work: Pass, blocks: Tensor, scalars: Tensor, tables: Sequence[AddressTable]) -> Tensor:
    sums = scalars.new_empty(len(blocks), len(work.results)) if work.summed else scalars
    dtypes = tuple(table.dtype for table in tables)
    compiled = kernel(work, dtypes, all(table.aligned for table in tables))
    with torch.cuda.device_of(scalars):
        compiled[(len(blocks),)](blocks, scalars, sums, *[t.on_device for t in tables], **OPTIONS)
    return sums
