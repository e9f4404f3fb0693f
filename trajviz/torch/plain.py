"""Sweeps in ordinary torch operations, for any device, dtype and memory layout."""

from collections.abc import Mapping, Sequence
from functools import cache
from types import SimpleNamespace

import torch
from numpy.typing import ArrayLike
from torch import Tensor

from trajviz.torch.program import Sweep
from trajviz.tracing.namespace import FUNCTIONS

Columns = Mapping[str, Sequence[Tensor]]
"""By name (`p`, `grad0`, `state.m`, ...), one tensor for each parameter."""


@cache
def namespace(dtype: torch.dtype) -> SimpleNamespace:
    """The operations of a `Formula`, with NumPy's meaning."""
    different = dict(
        sign=lambda x: torch.where(x.isnan(), x, x.sign()),
        cbrt=lambda x: x.abs().pow(1 / 3).copysign(x),
        number=lambda condition: condition.to(dtype),
        row_sum=lambda x, p: x.expand_as(p).sum(tuple(range(1, p.ndim)), keepdim=True),
        tensor_sum=lambda x, p: x.expand_as(p).sum(),
        everywhere=lambda x: x.all().to(dtype),
    )
    same = {name: getattr(torch, name) for name in FUNCTIONS.keys() - different}
    return SimpleNamespace(**same, **different)


def upload(values: ArrayLike, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Numbers on `device`. From pinned memory the copy never makes the host wait."""
    staged = torch.tensor(values, dtype=dtype, device="cpu")
    return (staged.pin_memory() if device.type == "cuda" else staged).to(device, non_blocking=True)


def plain_sweep(sweep: Sweep, columns: Columns, scalars: Tensor) -> Tensor | None:
    """Write the sweep's results, or return their float64 sums."""
    xp, shared = namespace(scalars.dtype), iter(scalars.unbind())
    fixed = [None if name else next(shared) for name in sweep.names]
    sums = []
    for index, p in enumerate(columns["p"]):
        # A value that is passed through, as in previous=x, must outlive the writes below.
        arguments = [
            columns[name][index].to(scalars.dtype, copy=name in sweep.passed_through)
            if name
            else scalar
            for name, scalar in zip(sweep.names, fixed, strict=True)
        ]
        results = sweep.formula.function(xp, *arguments)
        if sweep.summed:
            sums.append(torch.stack([term.expand_as(p).sum() for term in results]))
        else:
            for name, result in zip(sweep.results, results, strict=True):
                columns[name][index].copy_(result)
    return torch.stack(sums).sum(0, dtype=torch.float64) if sweep.summed else None
