"""Any `torch.optim.Optimizer` class as a stepper: in float64, with a closure, a run at a time."""

import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch

from trajviz.errors import InputError, choose
from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.rule import Interval, Parameter
from trajviz.optimizers.stepper import Advance, Stepper
from trajviz.tracing import Array

_GLOBAL_SETTINGS = threading.RLock()


class TorchStepper(Stepper):
    batched = False

    @classmethod
    def checked(cls, kind: Any, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        # Many classes swallow any keyword, so a misspelt one would otherwise pass unnoticed.
        if "lr" in (known := _keywords(kind)):
            return {choose(f"{kind.__name__} parameter", k, known): v for k, v in settings.items()}
        return settings

    @property
    def names(self) -> tuple[str, str]:
        return self.kind.__name__, self.kind.__name__

    @property
    def values(self) -> dict[str, Any]:
        keywords = _keywords(self.kind).values()
        defaults = {p.name: p.default for p in keywords if p.default is not p.empty}
        if self.parameters and "lr" not in defaults:
            defaults["lr"] = self._rate_in_use(self.settings)
        return defaults | dict(self.settings)

    @cached_property
    def parameters(self) -> Mapping[str, Parameter]:
        """A rate that arrives through **kwargs is found by giving one, and looking for it."""
        takes = "lr" in _keywords(self.kind) or self._rate_in_use({"lr": 0.0123}) == 0.0123
        return {"lr": Parameter("lr", None, Interval(0))} if takes else {}

    @property
    def rate_name(self) -> str:
        return "lr"

    @property
    def has_momentum(self) -> bool:
        return any(self.values.get(name) for name in ("momentum", "betas", "beta1"))

    def _built(self, parameter: torch.Tensor, changes: Mapping[str, Any]) -> Any:
        return self.kind([{"params": [parameter]}], **{**self.settings, **changes})

    def _rate_in_use(self, changes: Mapping[str, Any]) -> float | None:
        with suppress(Exception), _isolated(0):  # What is wrong is reported when it runs.
            group = self._built(torch.nn.Parameter(torch.zeros(2)), changes).param_groups[0]
            return float(group["lr"])
        return None

    @contextmanager
    def running(
        self, x: Array, varied: Mapping[str, Array], seed: int, value: Callable[[Array], Array]
    ) -> Iterator[Advance]:
        def advance(x: Array, t: Array, factor: Array, oracle: Oracle) -> Array:
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                if factor is not None and rate is not None:
                    group["lr"] = rate * float(factor)
            parameter.detach().numpy()[:] = x  # The engine may have projected it.
            # Schedule-free classes hold the point to report only between eval() and train().
            getattr(optimizer, "train", tuple)()
            closure = _Closure(parameter, oracle, value)
            closure()  # Some classes read the gradient before they call the closure, or never do.
            optimizer.step(closure)
            getattr(optimizer, "eval", tuple)()
            return parameter.detach().numpy().copy()

        try:
            with _isolated(seed):
                parameter = torch.nn.Parameter(torch.tensor(x))
                optimizer = self._built(parameter, {k: float(v) for k, v in varied.items()})
                rates = [group.get("lr") for group in optimizer.param_groups]
                yield advance
        except Exception as cause:
            raise InputError(
                f"{self.source} cannot run on one float64 parameter of shape (2,), "
                f"without a model: {type(cause).__name__}: {cause}"
            ) from cause


def _keywords(kind: type) -> dict[str, inspect.Parameter]:
    """The settings that a torch class takes, with those that it passes on to its bases."""
    found: dict[str, inspect.Parameter] = {}
    for base in (base for base in kind.__mro__[:-1] if "__init__" in vars(base)):
        parameters = list(inspect.signature(vars(base)["__init__"]).parameters.values())[2:]
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        found = {p.name: p for p in named if p.name != "defaults"} | found
        if len(named) == len(parameters):
            break
    return found


@contextmanager
def _isolated(seed: int) -> Iterator[None]:
    """float64 for the optimizer's own tensors too, and seeded, with torch left as it was."""
    with _GLOBAL_SETTINGS, torch.random.fork_rng(devices=[]):
        dtype = torch.get_default_dtype()
        torch.set_default_dtype(torch.float64)
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_default_dtype(dtype)


class _Closure:
    """Sets the gradient wherever the parameter now is, and returns the loss there."""

    def __init__(
        self, parameter: torch.Tensor, oracle: Oracle, value: Callable[[Array], Array]
    ) -> None:
        self.parameter, self.oracle, self.value = parameter, oracle, value
        self.point = np.empty(0)

    def __call__(self) -> torch.Tensor:
        point = self.parameter.detach().numpy()
        if point.tobytes() != self.point.tobytes():
            self.point, self.loss = point.copy(), self.value(point)
            xx, xy, yy = self.oracle.hessian(point)
            self.hessian = torch.from_numpy(np.nan_to_num([[xx, xy], [xy, yy]], posinf=0, neginf=0))
        gradient = torch.from_numpy(self.oracle.grad(self.point))
        with torch.enable_grad():
            # The added term is zero, but it lets second-order methods differentiate the gradient.
            offset = self.parameter - self.parameter.detach()
            self.parameter.grad = torch.addmv(gradient, self.hessian, offset)
        return torch.scalar_tensor(self.loss)
