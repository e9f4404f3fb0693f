"""A pass printed as a loop for the CPU, which reads and writes each weight once."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch
from torch import Tensor

from trajviz.torch.addresses import AddressTable
from trajviz.torch.program import Pass
from trajviz.tracing import Subgraph, elementary, llvm

BLOCKS_PER_THREAD = 256
"""With less work than this, a thread costs more to start than it saves."""

_WIDTH = 16


def source(work: Pass, real: str) -> str:
    """Each block is taken in whole vectors, and then what is left of it one number at a time."""
    graph, given = copy.copy(work.graph), work.part.sources
    outputs = elementary.expanded(
        graph, work.results.values(), dict(zip(given, given, strict=True))
    )
    part = Subgraph(graph, outputs, given)
    # The vector forms of exp and its like are written for doubles.
    inner = real if outputs == [*work.results.values()] else "double"

    def elements(name: str, first: str, last: str, width: int) -> list[str]:
        stored, computed, own = llvm.Vector(real, width), llvm.Vector(inner, width), f"%{name}."
        before: list[str] = []
        lines, slots = [], iter(range(len(given)))
        for argument, tensor in zip(part.arguments, work.names, strict=True):
            value = f"{own}{argument}.stored"
            if tensor:
                lines += stored.load(value, f"%tensor{work.tensors.index(tensor)}", f"%{name}")
            else:
                before += stored.broadcast(value, "%scalars", next(slots))
            lines.append(stored.convert(own + argument, value, computed))
        arithmetic, results = computed.arithmetic(part, own)
        lines += arithmetic
        for k, (target, result) in enumerate(zip(work.results, results, strict=True)):
            lines.append(computed.convert(value := f"{own}out{k}", result, stored))
            if work.summed:
                lines += stored.load(f"{value}.old", "%totals", k * _WIDTH)
                lines.append(f"{value}.new = fadd {stored} {value}.old, {value}")
                lines += stored.store(f"{value}.new", "%totals", k * _WIDTH, f"{value}.to")
            else:
                pointer = f"%tensor{work.tensors.index(target)}"
                lines += stored.store(value, pointer, f"%{name}", f"{value}.to")
        return before + llvm.loop(name, first, last, width, lines)

    block = [
        "%entry = getelementptr [3 x i64], ptr %blocks, i64 %block",
        "%fields = load [3 x i64], ptr %entry",
        *(
            f"%{n} = extractvalue [3 x i64] %fields, {k}"
            for k, n in enumerate(["which", "from", "count"])
        ),
        f"%whole = and i64 %count, {-_WIDTH}",
        "%middle = add i64 %from, %whole",
        "%to = add i64 %from, %count",
        f"%totals = getelementptr [{len(work.results) * _WIDTH} x {real}], ptr %sums, i64 %block",
    ]
    tables = [f"table{k}" for k in range(len(work.tensors))]
    for k, table in enumerate(tables):
        block.append(f"%tensor{k}.at = getelementptr i64, ptr %{table}, i64 %which")
        block.append(f"%tensor{k} = load ptr, ptr %tensor{k}.at")
    block += elements("wide", "%from", "%middle", _WIDTH) + elements("rest", "%middle", "%to", 1)
    body = llvm.loop("block", "%first", "%last", 1, block)
    return llvm.module(["blocks", "scalars", "sums", *tables], ["first", "last"], body)


@cache
def kernel(work: Pass, dtype: torch.dtype) -> Callable[..., None]:
    return llvm.compiled(source(work, "double" if dtype == torch.float64 else "float"))


def launch(work: Pass, blocks: Tensor, scalars: Tensor, tables: Sequence[AddressTable]) -> Tensor:
    function, count = kernel(work, scalars.dtype), len(blocks)
    sums = scalars.new_zeros(count, len(work.results), _WIDTH) if work.summed else scalars
    addresses = [t.data_ptr() for t in (blocks, scalars, sums, *(t.on_device for t in tables))]
    threads = max(1, min(torch.get_num_threads(), count // BLOCKS_PER_THREAD))
    with ThreadPoolExecutor(threads) as pool:
        for k in range(1, threads):
            pool.submit(function, *addresses, count * k // threads, count * (k + 1) // threads)
        function(*addresses, 0, count // threads)
    return sums.sum(2) if work.summed else sums
