"""Stepping the groups that follow one form of a rule: by kernels where possible, else directly."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from operator import is_
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trajviz.errors import InputError
from trajviz.torch import bucket
from trajviz.torch.addresses import is_flat
from trajviz.torch.bucket import Bucket, Member
from trajviz.torch.direct import DirectStep
from trajviz.torch.groups import Group
from trajviz.torch.pattern import HELD, STEP, Structure, keyed, pattern_of, rule_of
from trajviz.torch.program import Program, program_of
from trajviz.torch.replay import Reevaluation
from trajviz.torch.tensors import spread, widest_dtype

SEED = "seed"

Valued = tuple[Group, dict[str, Any]]
"""A group, with the rule's values as they stand in it."""
Trust = Callable[[Structure, torch.device, torch.dtype], bool]
"""Whether kernels may step such tensors."""


class Section:
    def __init__(self, structure: Structure, trusted: Trust) -> None:
        self.structure, self.trusted = structure, trusted
        self.rule, self.pattern = rule_of(structure), pattern_of(structure)
        self.program = program_of(structure)
        self.buckets: list[list[Bucket]] | None = None
        """Those of each group, if kernels take all the parameters."""
        self.formed_for: list[Any] = []

    @property
    def separable(self) -> bool:
        """Whether each tensor can take its step without the others."""
        return bool(self.program and self.program.separable)

    def step(self, valued: Sequence[Valued], state: Any, loss: Any, again: Reevaluation) -> None:
        gradients = [again.firsts(group) for group, _ in valued]
        outline = _outline(valued, state, gradients)
        same = len(outline) == len(self.formed_for) and all(map(is_, outline, self.formed_for))
        if not (same and self._taken(gradients)):
            members = self._started(valued, state, gradients)
            self.buckets = self._formed(valued, members)
            self.formed_for = _outline(valued, state, gradients)
            if not self._taken(gradients):
                seed = valued[0][0].get(SEED, 0)
                for step, firsts in self._direct_steps(valued, members):
                    step.take(loss, firsts, partial(again.at, step.params), seed)
                return
        assert self.program and self.buckets is not None
        _step_fused(self.program, valued, self.buckets, again)

    def prepare(self, valued: Sequence[Valued], state: Any, again: Reevaluation) -> None:
        """Make the first state, as tensors of the shapes that it has after a step."""
        gradients = [again.firsts(group) for group, _ in valued]
        for _, p, own, _ in chain.from_iterable(self._started(valued, state, gradients)):
            for key in keyed(self.pattern.template):
                if key in self.pattern.wide:
                    own[key] = spread(p, own[key])
                else:
                    own[key] = torch.as_tensor(own[key], dtype=widest_dtype(p), device=p.device)

    def _taken(self, gradients: list[list[Any]]) -> bool:
        return self.buckets is not None and all(
            each.takes(own)
            for buckets, own in zip(self.buckets, gradients, strict=True)
            for each in buckets
        )

    def _started(
        self, valued: Sequence[Valued], state: Any, gradients: list[list[Any]]
    ) -> list[list[Member]]:
        members = [
            [
                Member(place, p, state[p], gradient)
                for place, (p, gradient) in enumerate(zip(group["params"], own, strict=True))
                if gradient is not None
            ]
            for (group, _), own in zip(valued, gradients, strict=True)
        ]
        self._check(chain.from_iterable(members))
        keys = {STEP, *keyed(self.pattern.template)}
        lacking = [[member for member in own if keys - member.state.keys()] for own in members]
        for step, _ in self._direct_steps(valued, lacking):
            step.start()
        return members

    def _formed(
        self, valued: Sequence[Valued], members: list[list[Member]]
    ) -> list[list[Bucket]] | None:
        if not (self.program and self.program.fusable) or not all(
            group["fused"]
            and is_flat(p, gradient)
            and self.trusted(self.structure, p.device, p.dtype)
            for (group, _), own in zip(valued, members, strict=True)
            for _, p, _, gradient in own
        ):
            return None
        return [bucket.form_buckets(self.program, own) for own in members]

    def _check(self, members: Iterable[Member]) -> None:
        for _, p, state, gradient in members:
            if gradient.layout != torch.strided:
                raise InputError(f"{self.rule.name} needs dense gradients; set sparse=False")
            if not p.is_floating_point():
                raise InputError(f"{self.rule.name} needs real parameters, not {p.dtype}")
            if HELD in state:
                raise InputError("the optimizer is in eval mode; call its train() before training")
            check_shapes(p, state)

    def _direct_steps(
        self, valued: Sequence[Valued], members: list[list[Member]]
    ) -> Iterable[tuple[DirectStep, Sequence[Tensor]]]:
        """One for all the parameters or, where that gives the same, one each, to spare memory."""
        rows = [
            (member.p, member.state, values, member.gradient)
            for (_, values), own in zip(valued, members, strict=True)
            for member in own
        ]
        for part in [[row] for row in rows] if self.separable else filter(None, [rows]):
            params, states, settings, gradients = zip(*part, strict=True)
            yield DirectStep(self.rule, self.pattern, params, states, settings), gradients


def _outline(valued: Sequence[Valued], state: Any, gradients: list[list[Any]]) -> list[Any]:
    """The objects that buckets are formed from. A gradient, or None, counts by its type."""
    outline = [state, *state.values()]
    for (group, _), own in zip(valued, gradients, strict=True):
        outline += [group["fused"], *group["params"], *map(type, own)]
    return outline


def _step_fused(
    program: Program, valued: Sequence[Valued], by_group: list[list[Bucket]], again: Reevaluation
) -> None:
    for (_, values), own in zip(valued, by_group, strict=True):
        inputs = {
            f"rule.{key}": np.float64(value) if isinstance(value, int | float) else value
            for key, value in values.items()
        }
        for each in own:
            each.known.update(inputs, t=np.float64(each.counts[0] + 1))
    buckets = list(chain.from_iterable(by_group))
    for number, probe in enumerate(program.probes if buckets else (), 1):
        moving = [p for each in buckets for p in each.params]
        move = partial(bucket.run, buckets, probe.move)
        gradients = iter(again.at(moving, move, probe.independent)[1])
        for each in buckets:
            each.columns[f"grad{number}"] = [next(gradients) for _ in each.params]
    if buckets:
        bucket.run(buckets, program.finish)
    for each in buckets:
        each.publish()


def check_shapes(p: Tensor, state: dict[str, Any]) -> None:
    for key, value in state.items():
        if isinstance(value, Tensor) and value.shape not in ((), p.shape):
            raise InputError(
                f"the state {key!r} has shape {tuple(value.shape)}, "
                f"but its parameter has shape {tuple(p.shape)}"
            )
