"""The fused path: parameters that step together, and a program's passes as kernels on them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from trajviz.torch.addresses import AddressTable, blocks_of, order, upload
from trajviz.torch.pattern import STEP
from trajviz.torch.program import Pass, Phase, Program
from trajviz.torch.tensors import Tensors, gathered, spread, working_dtype

Group = dict[str, Any]
Launch = Callable[[Pass, Tensor, Tensor, Sequence[AddressTable]], Tensor]
"""Runs a pass on blocks, with scalars. If the pass sums, it gives a row of sums for each block."""


@cache
def launcher(device: torch.device, dtype: torch.dtype) -> Launch | None:
    """What runs kernels on such tensors, if anything does."""
    if device.type == "cuda" and find_spec("triton"):
        from trajviz.torch import triton_kernel

        return triton_kernel.launch
    if device.type == "cpu" and dtype in (torch.float32, torch.float64):
        from trajviz.torch import cpu_kernel

        return cpu_kernel.launch
    return None


class Bucket:
    """Dense parameters with the same group, device, dtype, step count and scalar state."""

    def __init__(
        self, group: Group, program: Program, params: list[Tensor], states: list[dict[str, Any]]
    ) -> None:
        self.group, self.params, self.states = group, params, states
        self.device, self.dtype = params[0].device, working_dtype(params[0])
        self.launch, self.blocks = launcher(self.device, params[0].dtype), blocks_of(params)
        self.columns: dict[str, list[Any]] = {"p": params}
        """By name (`p`, `grad0`, `state.m`, ...), one tensor for each parameter."""
        self.known: dict[str, Any] = {}
        """The scalar inputs by name."""
        self.scalar_keys = [key for key, wide in program.by_weight.items() if not wide]
        self.tables: dict[str, AddressTable] = {}
        for key in program.by_weight:
            if key in self.scalar_keys:
                self.known[f"state.{key}"] = gathered([states[0][key]])
            else:
                pairs = zip(params, states, strict=True)
                self.columns[f"state.{key}"] = [_laid_out_like(p, own, key) for p, own in pairs]

    def run(self, work: Pass) -> Tensor:
        """Write the pass's results, or return their float64 sums."""
        for name in work.tensors:
            # The plan vouches for parameters and state. Gradients move between steps.
            if name not in self.tables or name.startswith("grad"):
                self.tables[name] = AddressTable.of(self.columns[name], self.tables.get(name))
        assert self.launch
        tables = [self.tables[name] for name in work.tensors]
        sums = self.launch(work, self.blocks, self._packed(work.scalars(self.known)), tables)
        if not work.summed:
            torch.autograd.graph.increment_version(self.params)
        return sums.sum(0, dtype=torch.float64) if work.summed else sums

    def _packed(self, scalars: Sequence[Any]) -> Tensor:
        on_host = [0.0 if isinstance(value, Tensors) else float(value) for value in scalars]
        packed = upload(on_host, self.dtype, self.device)
        for index, value in enumerate(scalars):
            if isinstance(value, Tensors):
                packed[index] = value.parts[0]
        return packed

    def publish(self) -> None:
        """Record the step count and the scalar state with each parameter."""
        values = {key: self.known[f"state.{key}"] for key in self.scalar_keys}
        shared = {k: v.parts[0] if isinstance(v, Tensors) else float(v) for k, v in values.items()}
        shared[STEP] = int(self.known["t"])
        for state in self.states:
            state.update(shared)


def run(buckets: Sequence[Bucket], phase: Phase) -> None:
    """Run one phase. Its sums span all buckets, whatever their group or device."""
    for work in phase.sums:
        first, *others = (bucket.run(work) for bucket in buckets)
        totals = sum((part.to(first.device) for part in others), first).unbind()
        for bucket in buckets:
            bucket.known.update(zip(work.results, (Tensors([t]) for t in totals), strict=True))
    for bucket in buckets:
        if phase.write:
            bucket.run(phase.write)
        if phase.scalar_names:
            bucket.known.update(zip(phase.scalar_names, phase.scalars(bucket.known), strict=True))


def form_buckets(
    group: Group, program: Program, members: Iterable[tuple[Tensor, dict[str, Any]]]
) -> list[Bucket]:
    """Sort a group's parameters, each given with its state, into as few buckets as possible."""
    number = cache(float)  # A bucket shares its scalars, so each is read from the device once.
    scalars = [STEP, *(key for key, wide in program.by_weight.items() if not wide)]
    alike = defaultdict(list)
    for p, state in members:
        alike[p.device, p.dtype, *(number(state[key]) for key in scalars)].append((p, state))
    return [
        Bucket(group, program, [p for p, _ in pairs], [state for _, state in pairs])
        for pairs in alike.values()
    ]


def _laid_out_like(p: Tensor, state: dict[str, Any], key: str) -> Tensor:
    """A state tensor, moved if the parameter has been."""
    old, dtype = state[key], working_dtype(p)
    layout = isinstance(old, Tensor) and (old.shape, old.device, old.dtype, order(old))
    if layout != (p.shape, p.device, dtype, order(p)):
        state[key] = torch.empty_like(p, dtype=dtype).copy_(spread(p, old))
    return state[key]
