"""The small network on which optimizers are checked."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trajviz.optimizers.foreign.base import seeded
from trajviz.optimizers.stepper import Stepper
from trajviz.torch.choosing import built, stepping, switch
from trajviz.torch.reference import Call
from trajviz.torch.replay import RandomState
from trajviz.tracing import Array

FORMS: dict[str, dict[str, Any]] = {
    "float64": dict(dtype=torch.float64),
    "float32": dict(dtype=torch.float32),
    "bfloat16": dict(dtype=torch.bfloat16),
    "float16": dict(dtype=torch.float16),
    "channels-last": dict(dtype=torch.float32, memory_format=torch.channels_last),
}
"""How the weights may be stored."""


class Trial:
    """A network that learns to tell four noisy patterns apart."""

    def __init__(
        self, stepper: Stepper, device: torch.device, form: str, seed: int, fused: bool
    ) -> None:
        labels = torch.arange(128) % 4
        images = torch.randn(4, 3, 8, 8)[labels] + torch.randn(128, 3, 8, 8)
        self.images, self.labels = images.to(device, **FORMS[form]), labels.to(device)
        self.model = nn.Sequential(
            *(nn.Conv2d(3, 8, 3, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten()),
            *(nn.Dropout(0.1), nn.Linear(288, 12), nn.Tanh(), nn.Linear(12, 4)),
        ).to(device, **FORMS[form])
        self.params, self.seed = list(self.model.parameters()), seed
        self.optimizer = built(stepper, self.params, seed, fused)
        self._step = stepping(stepper, self.optimizer)
        switch(self.optimizer, "train")

    def step(self) -> list[Call]:
        """Take a step, and return the evaluations that it made."""
        calls = []

        def closure(batch: Tensor, independent: bool) -> Tensor:
            self.model.zero_grad()
            # Without smoothing there is no minimum, and steps that follow curvature grow endlessly.
            outputs = self.model(self.images[batch])
            loss = nn.functional.cross_entropy(outputs, self.labels[batch], label_smoothing=0.1)
            loss.backward()
            gradient = vector(p.grad for p in self.params)
            calls.append(Call(vector(self.params), independent, np.float64(loss.item()), gradient))
            return loss

        batch, other = torch.randperm(128).view(2, 64)
        self._step(partial(closure, batch, False), partial(closure, other, True))
        return calls

    def run(self, steps: Iterable[int]) -> Array:
        """The weights after these steps. Each seeds itself, so a run can be taken up anywhere."""
        for t in steps:
            with seeded(self.seed + t):
                torch.manual_seed(self.seed + t)
                self.step()
        return vector(self.params)

    @torch.no_grad()
    def loss(self) -> float:
        """Over all the data, without dropout, and with that data's own batch statistics."""
        switch(self.optimizer, "eval")
        layers = (layer for layer in self.model if not isinstance(layer, nn.Dropout))
        loss = nn.functional.cross_entropy(nn.Sequential(*layers)(self.images), self.labels)
        switch(self.optimizer, "train")
        return loss.item()


@contextmanager
def trial(
    stepper: Stepper, form: str, *, device: torch.device, seed: int = 0, fused: bool = True
) -> Iterator[Trial]:
    # The default dtype also decides that of the scalars inside torch's optimizers.
    before, randomness = torch.get_default_dtype(), RandomState([device])
    torch.set_default_dtype(torch.promote_types(FORMS[form]["dtype"], torch.float32))
    torch.manual_seed(seed)
    try:
        yield Trial(stepper, device, form, seed, fused)
    finally:
        torch.set_default_dtype(before)
        randomness.restore()


def vector(tensors: Iterable[Any]) -> Array:
    return np.concatenate([t.detach().cpu().double().numpy().ravel() for t in tensors])


def gap(first: Array, second: Array) -> float:
    with np.errstate(invalid="ignore"):
        return float(np.max(np.abs(np.subtract(first, second))))
