"""What is trained: a model, its data, and the recipe that every optimizer follows."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from trajviz.errors import InputError
from trajviz.optimizers.specs import Optimizer, resolve
from trajviz.training.splits import Text, split_of


@dataclass(frozen=True, repr=False)
class Task:
    """A model and its data, for `trajviz.train`."""

    model: Callable[[], nn.Module] | nn.Module
    """A function that builds the network, or a network that every run copies."""
    train: Any
    """A pair of tensors (inputs, targets), or a map-style `Dataset` of such pairs."""
    test: Any
    validation: Any = None
    """If given, lr is divided by 4 after each epoch in which the loss on it rises."""
    loss: Callable[[Tensor, Tensor], Tensor] = nn.functional.cross_entropy
    """The mean loss of a batch, from outputs and targets."""
    name: str = "custom"
    epochs: int = 10
    batch_size: int = 128
    decay_at: Sequence[float] = ()
    """The fractions of the epochs after which lr is divided by 10."""
    clip: float | None = None
    """The norm that gradients are clipped to."""
    weight_decay: float | None = None
    """For every optimizer that has the parameter."""
    settings: Sequence[str] = ()
    """Optimizers, such as `adam:lr=0.01`, whose values stand in for the rules' defaults."""
    optimizers: Sequence[str] = ("sgdm", "adam", "dmadam", "super-adam:tau=0", "super-adam:tau=1")
    """Those that are trained when none is named."""

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size"):
            if not isinstance(value := getattr(self, name), int) or value < 1:
                raise InputError(f"{name} must be a whole number from 1 up, not {value!r}")
        for name in self._splits():
            object.__setattr__(self, name, split_of(getattr(self, name)))
            if not len(getattr(self, name)):
                raise InputError(f"the {name} data is empty")

    @property
    def is_text(self) -> bool:
        return isinstance(self.train, Text)

    def ready(self, device: torch.device, limit: int | None = None) -> "Task":
        """The task with its data on `device`, and at most `limit` samples in each split."""
        return replace(self, **{k: getattr(self, k).ready(device, limit) for k in self._splits()})

    def network(self, seed: int) -> nn.Module:
        torch.manual_seed(seed)
        # Always a copy: a function such as `lambda: net` would carry one run into the next.
        return copy.deepcopy(self.model if isinstance(self.model, nn.Module) else self.model())

    def configured(self, optimizer: Optimizer) -> Optimizer:
        """The optimizer with this task's settings wherever the user gave none."""
        values = optimizer.values
        shared = self.weight_decay is not None and "weight_decay" in values
        settings: dict[str, Any] = {"weight_decay": self.weight_decay} if shared else {}
        for preset in resolve(self.settings) if self.settings else ():
            if preset.kind is optimizer.kind:
                structure = (
                    set() if preset.foreign else preset.settings.keys() - preset.rule.numbers
                )
                if all(values[key] == preset.settings[key] for key in structure):
                    settings |= preset.settings
        return optimizer.setting(**settings | dict(optimizer.settings))

    def _splits(self) -> list[str]:
        return ["train", "test", *(() if self.validation is None else ["validation"])]
