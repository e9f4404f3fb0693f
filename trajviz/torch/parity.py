"""Training a small network with a rule, while NumPy and `torch.optim` follow on its gradients."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn, optim

from trajviz.optimizers import RULES, Rule, State
from trajviz.torch import groups
from trajviz.torch.direct import normals
from trajviz.torch.optimizer import optimizer_class
from trajviz.torch.pattern import ITERATE, Pattern, pattern_of, structure_of
from trajviz.torch.reference import Call, Reference
from trajviz.torch.replay import RandomState
from trajviz.tracing import Array

PATH_TOLERANCE = 1e-10
STEP_TOLERANCE = 1e-5
"""Both are absolute: the weights are of order one."""

_PEERS: dict[type[Rule], tuple[Callable[..., optim.Optimizer], dict[str, str]]] = {
    RULES["sgd"]: (optim.SGD, {}),
    RULES["sgdm"]: (optim.SGD, {}),
    RULES["nesterov"]: (lambda p, **o: optim.SGD(p, nesterov=o["momentum"] > 0, **o), {}),
    RULES["adagrad"]: (optim.Adagrad, {}),
    RULES["rmsprop"]: (optim.RMSprop, {"beta2": "alpha"}),
    RULES["adadelta"]: (optim.Adadelta, {"beta2": "rho"}),
    RULES["adam"]: (optim.Adam, {}),
    RULES["adamw"]: (optim.AdamW, {}),
    RULES["amsgrad"]: (partial(optim.Adam, amsgrad=True), {}),
    RULES["adamax"]: (optim.Adamax, {}),
    RULES["nadam"]: (optim.NAdam, {}),
    RULES["radam"]: (optim.RAdam, {}),
}
"""The rules that torch has too, with its names for their parameters."""


@dataclass(frozen=True)
class Parity:
    """The largest differences in any weight, at any step. NaN means that a run was not finite."""

    path: float
    """From NumPy, over a whole float64 run."""
    step: float
    """From NumPy, over single float32 steps from the backend's own state."""
    peer: float | None
    """From `torch.optim` over the float64 run, if it has the rule."""
    first_loss: float
    last_loss: float

    @property
    def loss_fell(self) -> bool:
        return self.last_loss < self.first_loss

    @property
    def matches(self) -> bool:
        paths = (self.path, self.peer or 0.0)
        return all(gap <= PATH_TOLERANCE for gap in paths) and self.step <= STEP_TOLERANCE


def measure(
    rule: Rule, device: torch.device, steps: int = 30, seed: int = 0, *, fused: bool = True
) -> Parity:
    if "weight_decay" in rule.parameters and "weight_decay" not in rule.given:
        rule = rule.replace(weight_decay=0.01)  # At its usual default of 0 it would go unchecked.
    with _scoped(torch.float64, device, seed):
        trial = _Trial(rule, device, fused)
        # Fed another's losses, a line search magnifies rounding from step to step.
        loops = pattern_of(structure_of(type(rule), rule.values)).loops
        path, peer = (_follow_steps(trial, steps), None) if loops else _follow_path(trial, steps)
    with _scoped(torch.float32, device, seed):
        trial = _Trial(rule, device, fused)
        first_loss = trial.loss()
        step = _follow_steps(trial, steps)
        return Parity(path, step, peer, first_loss, trial.loss())


def peer_of(rule: Rule, params: Iterable[Tensor]) -> optim.Optimizer | None:
    """The same rule from `torch.optim`, if it is there."""
    if type(rule) not in _PEERS:
        return None
    build, names = _PEERS[type(rule)]
    options = groups.entries(rule).items()
    return build(params, **{names.get(k, k): v for k, v in options if v is not None})


@contextmanager
def _scoped(dtype: torch.dtype, device: torch.device, seed: int) -> Iterator[None]:
    # The default dtype also decides that of the scalars inside torch's optimizers.
    before, randomness = torch.get_default_dtype(), RandomState([device])
    torch.set_default_dtype(dtype)
    torch.manual_seed(seed)
    try:
        yield
    finally:
        torch.set_default_dtype(before)
        randomness.restore()


class _Trial:
    """A network that learns to tell four noisy patterns apart."""

    def __init__(self, rule: Rule, device: torch.device, fused: bool) -> None:
        self.rule = rule
        labels = torch.arange(128) % 4
        images = torch.randn(4, 3, 8, 8)[labels] + torch.randn(128, 3, 8, 8)
        self.images, self.labels = images.to(device), labels.to(device)
        self.model = nn.Sequential(
            *(nn.Conv2d(3, 8, 3, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten()),
            *(nn.Dropout(0.1), nn.Linear(288, 12), nn.Tanh(), nn.Linear(12, 4)),
        ).to(device)
        self.params = list(self.model.parameters())
        self.optimizer = optimizer_class(type(rule))(self.params, fused=fused, **rule.given)
        self.reference = Reference(rule, [p.shape for p in self.params])

    def step(self) -> list[Call]:
        """Take a step, and return the evaluations that it made."""
        calls = []

        def closure(batch: Tensor, independent: bool) -> Tensor:
            self.optimizer.zero_grad()
            # Without smoothing there is no minimum, and steps that follow curvature grow endlessly.
            outputs = self.model(self.images[batch])
            loss = nn.functional.cross_entropy(outputs, self.labels[batch], label_smoothing=0.1)
            loss.backward()
            gradient = _vector(p.grad for p in self.params)
            calls.append(Call(_vector(self.params), independent, np.float64(loss.item()), gradient))
            return loss

        batch, other = torch.randperm(128).view(2, 64)
        self.optimizer.step(partial(closure, batch, False), resample=partial(closure, other, True))
        return calls

    def followed(
        self, x: Array, state: State, t: int, calls: list[Call]
    ) -> tuple[Array, State, float]:
        """The reference's step, with the backend's evaluations and random numbers."""
        return self.reference.step(
            x, state, t, calls, lambda k: _vector(normals(self.params, 0, t, k))
        )

    def iterate(self) -> Array:
        return _vector(self.optimizer.state[p].get(ITERATE, p) for p in self.params)

    def state(self, template: State) -> State:
        """The backend's state, in the reference's form."""

        def read(key: str) -> Array:
            values = (
                torch.as_tensor(self.optimizer.state[p][key], dtype=torch.float64)
                for p in self.params
            )
            return _vector(v.expand(p.shape) for v, p in zip(values, self.params, strict=True))

        return Pattern(template, elsewhere=False).state(read)

    @torch.no_grad()
    def loss(self) -> float:
        """Over all the data, without dropout, and with that data's own batch statistics."""
        self.optimizer.eval()
        layers = (layer for layer in self.model if not isinstance(layer, nn.Dropout))
        loss = nn.functional.cross_entropy(nn.Sequential(*layers)(self.images), self.labels)
        self.optimizer.train()
        return loss.item()


def _follow_path(trial: _Trial, steps: int) -> tuple[float, float | None]:
    x = trial.iterate()
    state = trial.reference.init(x)
    twin = torch.tensor(x, device=trial.images.device)
    peer = peer_of(trial.rule, [twin])
    gaps, peer_gaps = [], []
    for t in range(1, steps + 1):
        x, state, miss = trial.followed(x, state, t, calls := trial.step())
        gaps += [_gap(x, trial.iterate()), miss]
        if peer:
            twin.grad = torch.tensor(calls[0].gradient, device=twin.device)
            peer.step()
            peer_gaps.append(_gap(_vector([twin]), trial.iterate()))
    return float(np.max(gaps)), float(np.max(peer_gaps)) if peer else None


def _follow_steps(trial: _Trial, steps: int) -> float:
    state = trial.reference.init(trial.iterate())
    gaps = []
    for t in range(1, steps + 1):
        before = trial.iterate()
        x, *_ = trial.followed(before, state, t, trial.step())
        gaps.append(_gap(x, trial.iterate()))
        state = trial.state(state)
    return float(np.max(gaps))


def _vector(tensors: Iterable[Any]) -> Array:
    return np.concatenate([t.numpy(force=True).ravel() for t in tensors], dtype=np.float64)


def _gap(first: Array, second: Array) -> float:
    with np.errstate(invalid="ignore"):
        return float(np.max(np.abs(np.subtract(first, second))))
