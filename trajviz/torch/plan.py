"""Keeping the buckets from step to step, and noticing cheaply when they are out of date."""

from itertools import chain
from operator import attrgetter, is_
from typing import Any

from torch import Tensor
from torch.optim import Optimizer

from trajviz.torch.bucket import Bucket


class Plan:
    """The buckets of the `active` parameters: those of each group that have a gradient.

    A kernel writes through raw addresses, so anything that a user can replace or move between
    steps is compared here. The loops are `map`s because on a GPU they are most of a step's time.
    """

    def __init__(self, owner: Optimizer, active: list[list[Tensor]], buckets: list[Bucket]) -> None:
        self.owner_state, self.buckets = owner.state, buckets
        self.tensors = [t for c in buckets for column in c.columns.values() for t in column]
        self.members = _members(owner, active)
        self.entries = self._entries()
        self.layout = self._layout(active)

    def still_holds(self, owner: Optimizer, active: list[list[Tensor]]) -> bool:
        return (
            _identical(self.members, _members(owner, active))
            and _identical(self.entries, self._entries())
            and self.layout == self._layout(active)
        )

    def close_step(self) -> None:
        for bucket in self.buckets:
            bucket.publish()
            # Holding the gradients would defeat zero_grad(set_to_none=True).
            for name in [name for name in bucket.columns if name.startswith("grad")]:
                del bucket.columns[name]
        self.entries = self._entries()

    def _entries(self) -> list[Any]:
        return list(chain.from_iterable(map(dict.values, self.owner_state.values())))

    def _layout(self, active: list[list[Tensor]]) -> list[Any]:
        gradients = list(map(attrgetter("grad"), chain.from_iterable(active)))
        return [
            list(map(Tensor.data_ptr, self.tensors)),
            list(map(attrgetter("dtype"), gradients)),
            list(map(Tensor.stride, gradients)),  # A sparse tensor's are all zero.
            list(map(Tensor.numel, gradients)),
        ]


def _members(owner: Optimizer, active: list[list[Tensor]]) -> list[Any]:
    members: list[Any] = [owner.state, *owner.state.values()]
    for group, params in zip(owner.param_groups, active, strict=True):
        members += [group, *params]
    return members


def _identical(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(is_, first, second))
