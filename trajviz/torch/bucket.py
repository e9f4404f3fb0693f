"""The fused path: parameters that step together, and a program's passes as kernels on them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from operator import attrgetter, is_, itemgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from trajviz.torch.addresses import AddressTable, blocks_of, order, upload
from trajviz.torch.pattern import STEP
from trajviz.torch.program import Pass, Phase, Program
from trajviz.torch.tensors import Tensors, gathered, spread, working_dtype

_NBYTES = attrgetter("nbytes")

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


class Member(NamedTuple):
    """A parameter that has a gradient."""

    place: int
    """In its group."""
    p: Tensor
    state: dict[str, Any]
    gradient: Tensor


class Bucket:
    """Dense parameters with the same group, device, dtype, step count and scalar state.

    A kernel writes through raw addresses, so all that a user can replace or move between steps is
    looked at before each. The loops are `map`s because on a GPU they are most of a step's time.
    """

    def __init__(self, program: Program, members: Sequence[Member]) -> None:
        self.places, params, states, gradients = map(list, zip(*members, strict=True))
        self.params, self.states = params, states
        self.device, self.dtype = params[0].device, working_dtype(params[0])
        self.launch, self.blocks = launcher(self.device, params[0].dtype), blocks_of(params)
        self.columns: dict[str, list[Any]] = {"p": params}
        """By name (`p`, `grad0`, `state.m`, ...), one tensor for each parameter."""
        self.known: dict[str, Any] = {"t": np.float64(int(states[0][STEP]))}
        """The scalar inputs by name."""
        self.scalar_keys = [key for key, wide in program.by_weight.items() if not wide]
        self.wide_keys = [key for key, wide in program.by_weight.items() if wide]
        for key in self.scalar_keys:
            scalar = states[0][key]
            self.known[f"state.{key}"] = gathered(
                [scalar.to(self.device) if torch.is_tensor(scalar) else scalar]
            )
        for key in self.wide_keys:
            pairs = zip(params, states, strict=True)
            self.columns[f"state.{key}"] = [_laid_out_like(p, own, key) for p, own in pairs]
        self.tables = {name: AddressTable.of(column) for name, column in self.columns.items()}
        # Each step count is a view of one vector, so that all advance at once.
        counts = torch.full([len(params)], int(self.known["t"]), device="cpu")
        self.counts = counts.numpy()
        self.scalars: dict[str, Sequence[Any]] = {STEP: counts.unbind()}
        for state, count in zip(states, self.scalars[STEP], strict=True):
            state[STEP] = count
        self.strides = list(map(Tensor.stride, gradients))
        self.sizes = list(map(_NBYTES, gradients))
        self.publish()

    def takes(self, gradients: list[Any]) -> bool:
        """Take its own from a group's gradients, unless anything has changed since the last
        step."""
        own = (
            gradients if len(gradients) == len(self.places) else [gradients[k] for k in self.places]
        )
        try:
            unchanged = (
                list(map(Tensor.stride, own)) == self.strides  # A sparse tensor's are all zero.
                and list(map(_NBYTES, own)) == self.sizes
                and list(map(Tensor.data_ptr, self.params)) == self.tables["p"].addresses
                and self.counts.tobytes() == self.counted
                and all(all(map(is_, self._held(k), old)) for k, old in self.scalars.items())
                and all(
                    list(map(Tensor.data_ptr, self._held(key)))
                    == self.tables[f"state.{key}"].addresses
                    for key in self.wide_keys
                )
            )
        except (KeyError, TypeError):
            return False
        self.columns["grad0"] = own
        return unchanged

    def _held(self, key: str) -> Iterator[Any]:
        return map(itemgetter(key), self.states)

    def run(self, work: Pass) -> Tensor:
        """Write the pass's results, or return their float64 sums."""
        for name in work.tensors:
            if name.startswith("grad"):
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
        self.counts.fill(self.known["t"])
        self.counted = self.counts.tobytes()
        for key in self.scalar_keys:
            value = self.known[f"state.{key}"]
            value = value.parts[0] if isinstance(value, Tensors) else float(value)
            self.scalars[key] = (value,) * len(self.states)
            for state in self.states:
                state[key] = value
        # Holding the gradients would defeat zero_grad(set_to_none=True).
        self.columns = {k: column for k, column in self.columns.items() if not k.startswith("grad")}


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


def form_buckets(program: Program, members: Iterable[Member]) -> list[Bucket]:
    """Sort a group's parameters into as few buckets as possible."""
    number = cache(float)  # A bucket shares its scalars, so each is read from the device once.
    scalars = [STEP, *(key for key, wide in program.by_weight.items() if not wide)]
    alike = defaultdict(list)
    for member in members:
        p, state = member.p, member.state
        alike[p.device, p.dtype, *(number(state[key]) for key in scalars)].append(member)
    return [Bucket(program, own) for own in alike.values()]


def _laid_out_like(p: Tensor, state: dict[str, Any], key: str) -> Tensor:
    """A state tensor, moved if the parameter has been."""
    old, dtype = state[key], working_dtype(p)
    layout = isinstance(old, Tensor) and (old.shape, old.device, old.dtype, order(old))
    if layout != (p.shape, p.device, dtype, order(p)):
        state[key] = torch.empty_like(p, dtype=dtype).copy_(spread(p, old))
    return state[key]
