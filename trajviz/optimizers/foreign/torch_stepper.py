"""Any `torch.optim.Optimizer` class as a stepper, on one parameter that holds the point."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from trajviz.optimizers.foreign.base import Advance, Foreign, seeded
from trajviz.optimizers.oracle import Oracle
from trajviz.tracing import Array

_BASES = ("base_optimizer", "optimizer", "optimizer_class", "base")
"""What wrappers call the optimizer that they hold."""


class Form(NamedTuple):
    matrix: bool = False
    dtype: torch.dtype = torch.float64


class TorchStepper(Foreign):
    @classmethod
    def defaults(cls, kind: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
        """With `betas` also as beta1, beta2, ..., and with the keywords of a wrapper's base."""
        found = dict(_keywords(kind))
        if name := _base_name(kind):
            base = settings.get(name) or settings.get(_BASES[0])
            base = base if isinstance(base, type) else torch.optim.SGD
            found = _keywords(base) | found | {name: base, _BASES[0]: base}
        betas = settings.get("betas", found.get("betas"))
        if isinstance(betas, tuple | list) and len(betas) <= 4:
            found = {f"beta{k}": beta for k, beta in enumerate(betas, 1)} | found
        return found

    @classmethod
    def checked(cls, kind: Any, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        """Many classes swallow any keyword, so a misspelt one would otherwise pass unnoticed."""
        named = "lr" in _signature(kind) or _base_name(kind)
        read = {key: value for key, value in settings.items() if not named or key in _strings(kind)}
        others = {key: value for key, value in settings.items() if key not in read}
        return {**super().checked(kind, others), **read}

    @property
    def names(self) -> tuple[str, str]:
        bases = (f"({base.__name__})" for base in self.settings.values() if isinstance(base, type))
        name = super().names[0] + "".join(bases)
        return name, name

    @property
    def shown_settings(self) -> Mapping[str, Any]:
        return {key: value for key, value in self.settings.items() if not isinstance(value, type)}

    @property
    def values(self) -> dict[str, Any]:
        singly = self.settings.keys() & self._beta_names()
        alias = {
            *(["betas"] if singly else self._beta_names()),
            *({_BASES[0]} - {_base_name(self.kind)}),
        }
        return {k: v for k, v in super().values.items() if k not in alias or k in self.settings}

    @property
    def parameters(self) -> Mapping[str, Any]:
        """Betas that were given as a tuple are not tuned one by one."""
        fixed = self._beta_names() if "betas" in self.settings else ()
        return {name: p for name, p in super().parameters.items() if name not in fixed}

    @property
    def has_momentum(self) -> bool:
        return super().has_momentum or "betas" in self.values

    @property
    def forms(self) -> Sequence[Form]:
        return [
            Form(matrix, dtype)
            for dtype in (torch.float64, torch.float32)
            for matrix in (False, True)
        ]

    @property
    def remarks(self) -> list[str]:
        form, name = self.form or Form(), _base_name(self.kind)
        chosen = {
            "on a 1 x 2 matrix": form.matrix,
            "in float32": form.dtype == torch.float32,
            "around torch.optim.SGD": name and self.settings.keys().isdisjoint({name, _BASES[0]}),
        }
        return [phrase for phrase, holds in chosen.items() if holds]

    def _beta_names(self) -> list[str]:
        known = self.defaults(self.kind, self.settings).keys() - _signature(self.kind).keys()
        return sorted(known & {"beta1", "beta2", "beta3", "beta4"})

    def built(self, params: list[Any], values: Mapping[str, Any]) -> Any:
        """The class's own instance. A wrapper gets its base as a class, or ready made."""
        known, own = self.defaults(self.kind, self.settings), dict(values)
        if own.keys() & (betas := self._beta_names()):
            own["betas"] = tuple(own.pop(name, known[name]) for name in betas)
        if not (name := _base_name(self.kind)):
            return self.kind(params, **own)
        own = {key: value for key, value in own.items() if key not in (name, _BASES[0])}
        if name != next(iter(inspect.signature(self.kind).parameters)):
            return self.kind(params, **own, **{name: known[name]})
        outer = {key: own.pop(key) for key in own.keys() & _signature(self.kind).keys()}
        return self.kind(known[name](params, **own), **outer)

    @contextmanager
    def advancing(
        self, x: Array, values: Mapping[str, Any], seeds: Sequence[int]
    ) -> Iterator[Advance]:
        form = self.form or Form()

        def advance(x: Array, factor: float, oracle: Oracle) -> Array:
            for group, rate in scheduled if factor != 1 or closure.factor != 1 else ():
                group["lr"] = rate * factor
            closure.begin(x, factor, oracle)
            # Schedule-free classes hold the point to report only between eval() and train().
            train()
            closure()  # Some classes read the gradient before they call the closure, or never do.
            optimizer.step(*arguments)
            evaluate()
            return closure.point().astype(float)

        with _isolated(seeds[0], form.dtype):
            flat = torch.tensor(x.ravel(), dtype=form.dtype).view((1, -1) if form.matrix else -1)
            closure = _Closure(torch.nn.Parameter(flat), x.shape)
            # Muon's relatives take a matrix only from a group that is marked so.
            group = {"params": [closure.parameter], **({"use_muon": True} if form.matrix else {})}
            optimizer = self.built([group], values)
            scheduled = [(g, g["lr"]) for g in optimizer.param_groups if g.get("lr") is not None]
            train, evaluate = (getattr(optimizer, mode, tuple) for mode in ("train", "eval"))
            arguments = [closure] if inspect.signature(optimizer.step).parameters else []
            yield advance


@cache
def _signature(kind: type) -> dict[str, Any]:
    """The settings that a class names, with those that it passes on to its base classes."""
    found: dict[str, Any] = {}
    for base in (base for base in kind.__mro__[:-1] if "__init__" in vars(base)):
        parameters = list(inspect.signature(vars(base)["__init__"]).parameters.values())[2:]
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        own = {p.name: None if p.default is p.empty else p.default for p in named}
        found = {name: default for name, default in own.items() if name != "defaults"} | found
        if len(named) == len(parameters):
            break
    return found


@cache
def _keywords(kind: type) -> dict[str, Any]:
    """A rate that arrives through **kwargs is found by giving one, and looking for it."""

    def rate(**settings: float) -> float | None:
        with suppress(Exception), _isolated(0, torch.float64):  # Errors show when it runs.
            return float(
                kind([torch.nn.Parameter(torch.zeros(2))], **settings).param_groups[0]["lr"]
            )
        return None

    found = _signature(kind)
    return found | {"lr": rate()} if "lr" not in found and rate(lr=0.0123) == 0.0123 else found


def _strings(kind: type) -> set[Any]:
    """Those in its methods. An option that it takes from **kwargs by name is among them."""
    methods = (inspect.unwrap(m) for m in vars(kind).values() if inspect.isfunction(m))
    strings = {constant for method in methods for constant in method.__code__.co_consts}
    return strings - _signature(kind).keys() if inspect.getfullargspec(kind).varkw else set()


@cache
def _base_name(kind: type) -> str | None:
    """The argument in which a wrapper must be given another optimizer."""
    parameters = inspect.signature(kind).parameters.values()
    return next((p.name for p in parameters if p.name in _BASES and p.default is p.empty), None)


@contextmanager
def _isolated(seed: int, dtype: torch.dtype) -> Iterator[None]:
    """The dtype for the optimizer's own tensors too, and seeded, with torch left as it was."""
    with seeded(seed), torch.random.fork_rng(devices=[]):
        before = torch.get_default_dtype()
        torch.set_default_dtype(dtype)
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_default_dtype(before)


class _Closure:
    """Sets the gradient wherever the parameter now is, and returns the loss there."""

    def __init__(self, parameter: torch.Tensor, shape: tuple[int, ...]) -> None:
        self.parameter, self.shape, self.factor = parameter, shape, 1.0

    def begin(self, x: Array, factor: float, oracle: Oracle) -> None:
        self.point()[:] = x  # The engine may have projected it.
        self.factor, self.oracle, self.latest = factor, oracle, np.empty(0)

    def point(self) -> Array:
        return self.parameter.detach().numpy().reshape(self.shape)

    def __call__(self) -> torch.Tensor:
        if (point := self.point().astype(float)).tobytes() != self.latest.tobytes():
            self.latest = point
        gradient = self.parameter.new_tensor(self.oracle.grad(self.latest).ravel()).view_as(
            self.parameter
        )
        if len(self.shape) > 1:
            # A stack has no one loss or Hessian. A class that needs them fails its trial.
            self.parameter.grad = gradient
            return _NO_LOSS
        with torch.enable_grad():
            self.parameter.grad = _Differentiable.apply(
                self.parameter, gradient, self.oracle, self.latest
            )
        return torch.scalar_tensor(self.oracle.value(self.latest))


_NO_LOSS = torch.scalar_tensor(np.nan)


class _Differentiable(torch.autograd.Function):
    """The gradient, with a Hessian that is evaluated, and paid for, only if a class asks."""

    @staticmethod
    def forward(
        ctx: Any, _: torch.Tensor, gradient: torch.Tensor, oracle: Oracle, point: Array
    ) -> torch.Tensor:
        ctx.hessian = cache(lambda: oracle.hessian(point))
        return gradient.clone()

    @staticmethod
    def backward(ctx: Any, *vectors: torch.Tensor) -> tuple[Any, ...]:
        xx, xy, yy = np.nan_to_num(ctx.hessian(), posinf=0, neginf=0)
        (vector,) = vectors
        return vector @ vector.new_tensor([[xx, xy], [xy, yy]]), None, None, None
