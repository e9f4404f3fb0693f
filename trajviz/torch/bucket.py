"""Parameters that step together, and the running of a program's phases on them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

from trajviz.torch.fused import FusedSweeper, launcher
from trajviz.torch.plain import Columns, namespace, plain_sweep, upload
from trajviz.torch.program import Phase, Program, Programs, Scalars, Sweep
from trajviz.torch.trace import STEP, Level

Group = dict[str, Any]
Sweeper = Callable[[Sweep, Columns, Tensor], Tensor | None]


def working_dtype(p: Tensor) -> torch.dtype:
    """The dtype of the arithmetic and the state: never below float32."""
    return torch.promote_types(p.dtype, torch.float32)


class Bucket:
    """Parameters with the same group, program, device, dtype, step count and scalar state."""

    def __init__(
        self,
        group: Group,
        program: Program,
        params: list[Tensor],
        states: list[dict[str, Any]],
        sweeper: Sweeper,
    ) -> None:
        self.group, self.program, self.params, self.states = group, program, params, states
        self.sweeper = sweeper
        self.device, self.dtype = params[0].device, working_dtype(params[0])
        self.columns: dict[str, list[Any]] = {"p": params}
        self.known: dict[str, Any] = {}
        """The scalar inputs by name: floats, and tensors for what depends on a sum."""
        for key, level in program.entries.items():
            if level == Level.COORDINATE:
                self.columns[f"state.{key}"] = [
                    _laid_out_like(p, state, key) for p, state in zip(params, states, strict=True)
                ]
            elif key in states[0]:
                value = float(states[0][key])
                on_host = level == Level.HOST
                self.known[f"state.{key}"] = value if on_host else self.upload([value])[0]

    def upload(self, values: Sequence[float], dtype: torch.dtype = torch.float64) -> Tensor:
        return upload(values, dtype, self.device)

    def evaluate(self, scalars: Scalars, dtype: torch.dtype) -> Tensor:
        if scalars.all_on_host:
            return self.upload(scalars.host(self.known), dtype)
        from_host = iter(self.upload(scalars.host(self.known)).unbind())
        arguments = [self.known[name] if name else next(from_host) for name in scalars.names]
        results = scalars.formula.function(namespace(torch.float64), *arguments)
        return torch.stack(results).to(dtype)

    def sweep(self, sweep: Sweep) -> Any:
        return self.sweeper(sweep, self.columns, self.evaluate(sweep.scalars, self.dtype))

    def apply(self, phase: Phase) -> None:
        """Make a phase's changes, once its sums are known."""
        if phase.write:
            self.sweep(phase.write)
        changes: dict[str, Any] = {}
        if phase.host_names:
            changes.update(zip(phase.host_names, phase.host(self.known), strict=True))
        if phase.reduced_names:
            values = self.evaluate(phase.reduced, torch.float64).unbind()
            changes.update(zip(phase.reduced_names, values, strict=True))
        self.known.update(changes)

    def publish(self, step: int) -> None:
        """Record the step count and the scalar state with each parameter."""
        shared = {
            key: self.known[f"state.{key}"]
            for key, level in self.program.entries.items()
            if level < Level.COORDINATE
        }
        shared[STEP] = step
        for state in self.states:
            state.update(shared)


def run(buckets: Sequence[Bucket], phase_of: Callable[[Program], Phase]) -> None:
    """Run one phase. Its sums span all buckets, whatever their group or device."""
    phases = [phase_of(bucket.program) for bucket in buckets]
    for sweeps in zip(*(phase.sums for phase in phases), strict=True):
        first, *others = map(Bucket.sweep, buckets, sweeps)
        totals = sum((part.to(first.device) for part in others), first)
        for bucket in buckets:
            values = totals.to(bucket.device).unbind()
            bucket.known.update(zip(sweeps[0].results, values, strict=True))
    for bucket, phase in zip(buckets, phases, strict=True):
        bucket.apply(phase)


def form_buckets(
    group: Group,
    programs: Programs,
    members: Iterable[tuple[Tensor, dict[str, Any]]],
    *,
    fused: bool,
) -> list[Bucket]:
    """Sort a group's parameters, each given with its state, into as few buckets as possible."""
    number = cache(float)  # A bucket shares its scalars, so each is read from the device once.
    sorted_members = defaultdict(list)
    for p, state in members:
        program = programs.sliced if p.ndim > 1 else programs.flat
        scalars = (k for k, level in program.entries.items() if level < Level.COORDINATE)
        history = tuple(number(state.get(key, 0)) for key in (STEP, *scalars))
        flat = program is programs.flat and _is_flat(p)
        sorted_members[program, flat, p.device, p.dtype, history].append((p, state))
    buckets = []
    for (program, flat, device, dtype, _), pairs in sorted_members.items():
        params, states = [p for p, _ in pairs], [state for _, state in pairs]
        launch = launcher(device, dtype) if flat and fused else None
        sweeper = FusedSweeper(params, launch) if launch else plain_sweep
        buckets.append(Bucket(group, program, params, states, sweeper))
    return buckets


def _is_flat(p: Tensor) -> bool:
    """Whether `p` fills one stretch of memory, and its gradient another in the same order."""
    dense = _order(torch.empty_like(p, device="meta"))
    return p.numel() > 0 and all(
        type(tensor) in (Tensor, torch.nn.Parameter)
        and (tensor.dtype, _order(tensor)) == (p.dtype, dense)
        for tensor in (p, p.grad)
        if tensor is not None
    )


def _order(tensor: Tensor) -> list[int]:
    return [step for step, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1]


def _laid_out_like(p: Tensor, state: dict[str, Any], key: str) -> Tensor:
    """A state tensor, created if it is new, and moved if the parameter has been."""
    old, dtype = state.get(key), working_dtype(p)
    if old is None or (old.device, old.dtype, _order(old)) != (p.device, dtype, _order(p)):
        new = torch.empty_like(p, dtype=dtype)
        state[key] = new if old is None else new.copy_(old)
    return state[key]
