"""What is trained: a model, its data, and the recipe that every optimizer follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from trajviz.errors import InputError


@dataclass(frozen=True, repr=False)
class TrainingTask:
    """A model and its data, for `trajviz.train`. It is `trajviz.torch.Task`."""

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
    """Optimizers, such as `adam:lr=0.01`, whose values are used unless others are given."""
    optimizers: Sequence[str] = ("sgdm", "adam", "dmadam", "super-adam:tau=0", "super-adam:tau=1")
    """Those that are trained when none is named."""

    @property
    def splits(self) -> list[Any]:
        return [split for split in (self.train, self.test, self.validation) if split]

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size"):
            if not isinstance(value := getattr(self, name), int) or value < 1:
                raise InputError(f"{name} must be a whole number from 1 up, not {value!r}")
