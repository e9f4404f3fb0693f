"""Keeping what a user does to the weights between steps, such as clipping or pruning them.

A rule that takes its gradient elsewhere writes the parameters from its state, which would undo
that. So every point in the state is first moved as far as its parameter has been.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from trajviz.torch.pattern import HELD, ITERATE
from trajviz.torch.sharding import local

States = Mapping[Tensor, dict[str, Any]]


class Edits:
    def __init__(self) -> None:
        self.left: dict[Tensor, Tensor] = {}
        """Each parameter as the optimizer left it. `_version` would miss a change to `p.data`."""

    @contextmanager
    def kept(self, state: States, points: Iterable[str]) -> Iterator[None]:
        """Around whatever writes the parameters. `points` are the rule's own among its entries."""
        self._follow(state, points)
        try:
            yield
        finally:
            self._note([p for p, own in state.items() if ITERATE in own])

    def _follow(self, state: States, points: Iterable[str]) -> None:
        params = [p for p, old in self.left.items() if p in state and _may_differ(local(p), old)]
        if not params:
            return
        torch._foreach_sub_([self.left[p] for p in params], list(map(local, params)))
        for key in (ITERATE, HELD, *points):
            if having := [
                p for p in params if key in state[p] and state[p][key].device == p.device
            ]:
                entries = [local(state[p][key]) for p in having]
                torch._foreach_sub_(entries, [self.left[p] for p in having])

    def _note(self, params: Sequence[Tensor]) -> None:
        old, parts = self.left, list(map(local, params))
        self.left = {
            p: old[p] if p in old and _alike(part, old[p]) else torch.empty_like(part)
            for p, part in zip(params, parts, strict=True)
        }
        if params:
            torch._foreach_copy_([*self.left.values()], parts)


def _alike(part: Tensor, old: Tensor) -> bool:
    """Moving a model to another device or dtype is no edit."""
    return (part.device, part.dtype, part.shape) == (old.device, old.dtype, old.shape)


def _may_differ(part: Tensor, old: Tensor) -> bool:
    """To wait for another device's answer would take longer than to add zeros."""
    return _alike(part, old) and not (part.is_cpu and torch.equal(part, old))
