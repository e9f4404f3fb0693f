"""The three ways in which data is held and cut into batches."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Subset, TensorDataset

from trajviz.errors import InputError

Minibatch = tuple[Any, Tensor]


class Split(ABC):
    """The training, validation or test part of a data set."""

    is_text: ClassVar[bool] = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def ready(self, device: torch.device, limit: int | None) -> "Split":
        """The split on `device`, cut to `limit` samples."""

    @abstractmethod
    def parted(self, count: int) -> tuple["Split", "Split"]:
        """The split without `count` of its samples, and those."""

    @abstractmethod
    def batches(self, size: int, seed: int | None = None, removed: int = 0) -> Iterator[Minibatch]:
        """With a seed, an epoch of training without `removed` samples; else all, unchanged."""

    @abstractmethod
    def steps(self, size: int) -> int:
        """The number of batches in an epoch of training."""


class Samples(Split):
    """Independent samples, which can be shuffled and removed."""

    @abstractmethod
    def subset(self, rows: Tensor) -> Self: ...

    def parted(self, count: int) -> tuple[Self, Self]:
        held, rest = self.chosen(None).tensor_split([count])
        return self.subset(rest), self.subset(held)

    def steps(self, size: int) -> int:
        # BatchNorm cannot train on a last batch of one.
        return max(1, math.ceil(len(self) / size) - (len(self) % size == 1))

    def chosen(self, count: int | None) -> Tensor:
        """The same random samples every time. A smaller choice lies within a larger one."""
        return torch.randperm(len(self), generator=torch.Generator().manual_seed(0))[:count]

    def order(self, size: int, seed: int | None, removed: int) -> Tensor:
        if seed is None:
            return self.chosen(None)
        generator = torch.Generator().manual_seed(seed)
        order = torch.randperm(len(self), generator=generator)
        if removed:
            # A kept sample takes each vacant seat, so that every other sample keeps its batch,
            # its augmentation and its dropout mask.
            gone, kept = self.chosen(None).tensor_split([removed])
            stand_ins = kept[torch.randint(len(kept), (removed,), generator=generator)]
            order[torch.isin(order, gone)] = stand_ins
        return order[: self.steps(size) * size]


def _unchanged(inputs: Tensor) -> Tensor:
    return inputs


@dataclass(frozen=True)
class InMemory(Samples):
    """Tensors that stay on the device, so that a batch is one indexing operation."""

    inputs: Tensor
    targets: Tensor
    prepare: Callable[[Tensor], Tensor] = _unchanged
    augment: Callable[[Tensor], Tensor] = _unchanged

    def __len__(self) -> int:
        return len(self.targets)

    def ready(self, device: torch.device, limit: int | None) -> Self:
        cut = self.subset(self.chosen(limit)) if limit else self
        return replace(self, inputs=cut.inputs.to(device), targets=cut.targets.to(device))

    def subset(self, rows: Tensor) -> Self:
        return replace(self, inputs=self.inputs[rows], targets=self.targets[rows])

    def batches(self, size: int, seed: int | None = None, removed: int = 0) -> Iterator[Minibatch]:
        for rows in self.order(size, seed, removed).to(self.inputs.device).split(size):
            inputs = self.inputs[rows]
            yield self.prepare(inputs if seed is None else self.augment(inputs)), self.targets[rows]


@dataclass(frozen=True)
class Loaded(Samples):
    """Any map-style `Dataset` of (input, target) pairs, read through a `DataLoader`."""

    dataset: Any
    workers: int = 0
    device: torch.device | None = None

    def __len__(self) -> int:
        return len(self.dataset)

    def ready(self, device: torch.device, limit: int | None) -> Self:
        return replace(self.subset(self.chosen(limit)) if limit else self, device=device)

    def subset(self, rows: Tensor) -> Self:
        return replace(self, dataset=Subset(self.dataset, rows.tolist()))

    def batches(self, size: int, seed: int | None = None, removed: int = 0) -> Iterator[Minibatch]:
        order = self.order(size, seed, removed).tolist()
        pinned = self.device is not None and self.device.type == "cuda"
        workers = self.workers if len(order) > 8 * size else 0
        loader = DataLoader(
            self.dataset, size, sampler=order, num_workers=workers, pin_memory=pinned
        )
        for batch in loader:
            inputs, targets = (part.to(self.device, non_blocking=pinned) for part in batch)
            yield inputs, targets


@dataclass
class Window:
    """Tokens of shape (time, batch), with a recurrent model's memory before and after them."""

    tokens: Tensor
    before: Any = None
    after: Any = None


@dataclass(frozen=True)
class Text(Split):
    """One stream of tokens, read as parallel columns in consecutive windows."""

    tokens: Tensor
    window: int = 35
    is_text = True

    def __len__(self) -> int:
        return len(self.tokens)

    def ready(self, device: torch.device, limit: int | None) -> Self:
        return replace(self, tokens=self.tokens[:limit].to(device))

    def parted(self, count: int) -> tuple[Self, Self]:
        rest, held = self.tokens.tensor_split([len(self) - count])
        return replace(self, tokens=rest), replace(self, tokens=held)

    def steps(self, size: int) -> int:
        return math.ceil((len(self) // size - 1) / self.window)

    def batches(self, size: int, seed: int | None = None, removed: int = 0) -> Iterator[Minibatch]:
        if len(self) < 2 * size:
            raise InputError(f"{len(self)} tokens are too few for batches of {size}")
        tokens = self.tokens.roll((seed or 0) % len(self))
        columns = tokens[: len(self) // size * size].view(size, -1).t()
        memory = None
        windows = (part.split(self.window) for part in (columns[:-1], columns[1:]))
        for inputs, targets in zip(*windows, strict=True):
            window = Window(inputs, memory)
            yield window, targets.flatten()
            memory = window.after


def split_of(data: Any) -> Split:
    """A user's data: a pair of tensors or a map-style `Dataset`."""
    if isinstance(data, Split):
        return data
    pair = data.tensors if type(data) is TensorDataset else data
    if isinstance(pair, tuple) and len(pair) == 2:
        inputs, targets = map(torch.as_tensor, pair)
        if len(inputs) != len(targets):
            raise InputError(f"there are {len(inputs)} inputs but {len(targets)} targets")
        return InMemory(inputs, targets)
    if hasattr(data, "__getitem__") and hasattr(data, "__len__"):
        return Loaded(data)
    raise InputError(f"data must be (inputs, targets) or a Dataset, not a {type(data).__name__}")
