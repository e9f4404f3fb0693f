"""An optax optimizer as a stepper: a function such as `optax.adam`, or what it returns."""

import inspect
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from trajviz.optimizers.foreign.base import Advance, Foreign
from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.stepper import Stacking
from trajviz.tracing import Array

_SEEDS = ("key", "seed")
_ONE_AT_A_TIME = threading.RLock()


class OptaxStepper(Foreign):
    """Its form lists the further arguments that `update` needs."""

    @classmethod
    def defaults(cls, kind: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
        found = {
            "lr" if name == "learning_rate" else name: None if p.default is p.empty else p.default
            for name, p in _signature(kind).items()
        }
        return found | {"momentum": 0.0} if found.get("momentum", 0) is None else found

    @property
    def names(self) -> tuple[str, str]:
        name = super().names[0].replace("GradientTransformationExtraArgs", "GradientTransformation")
        return (
            (f"optax {name}", f"optax-{name}") if self.source.startswith("optax.") else (name, name)
        )

    @property
    def forms(self) -> Sequence[tuple[str, ...]]:
        return [(), ("value",), ("value", "grad", "value_fn")]

    @property
    def most_stacking(self) -> Stacking:
        """A stacked line search would evaluate every run until the last was done."""
        return Stacking.NONE if "value_fn" in self.form else Stacking.SETTINGS

    @contextmanager
    def advancing(
        self, x: Array, values: Mapping[str, Any], seeds: Sequence[int]
    ) -> Iterator[Advance]:
        # Numbers are arguments of the compiled step, so that one compilation serves every setting.
        settings = {"lr": self.rate, **values} if self.rate else dict(values)
        varying = {k: v for k, v in settings.items() if k == "lr" or v is not self.settings.get(k)}
        varying = {k: v for k, v in varying.items() if not callable(v)}
        if self.stacking < Stacking.SETTINGS:
            varying = {k: v for k, v in varying.items() if k == "lr"}
        if keys := [key for key in _SEEDS if key in _signature(self.kind) and key not in values]:
            varying[keys[0]] = np.resize(seeds, x.shape[1:])
        fixed = tuple((k, v) for k, v in settings.items() if k not in varying)
        compiled = _compiled(self.kind, fixed, self.form, x.ndim > 1)
        numbers = {name: np.broadcast_to(v, x.shape[1:]) for name, v in varying.items()}

        state = None

        def advance(x: Array, factor: float, oracle: Oracle) -> Array:
            nonlocal state
            compiled.oracle = oracle
            value = oracle.value(x) if self.form else None
            moved, state = compiled.step(numbers, x.T, oracle.grad(x).T, value, state, factor)
            return np.asarray(moved).T

        with _ONE_AT_A_TIME, jax.enable_x64():
            numbers = jax.device_put(numbers)
            state = compiled.init(numbers, x.T)
            yield advance


def _signature(kind: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(kind).parameters if callable(kind) else {}


class _Compiled:
    """`init` and `step` for one run or, by `vmap`, for many. Runs lie along the first axis."""

    oracle: Oracle

    def __init__(
        self, kind: Any, fixed: tuple[Any, ...], form: tuple[str, ...], many: bool
    ) -> None:
        def built(numbers: Mapping[str, Array], factor: Array = 1.0) -> Any:
            values = {**dict(fixed), **numbers}
            if (rate := values.pop("lr", None)) is not None:
                values["learning_rate"] = (
                    (lambda t: rate(t) * factor) if callable(rate) else rate * factor
                )
            return kind(**values) if callable(kind) else kind

        def init(numbers: Any, x: Array) -> Any:
            return built(numbers).init(x)

        def step(
            numbers: Any, x: Array, grad: Array, value: Array, state: Any, factor: Array
        ) -> Any:
            offered = dict(value=value, grad=grad, value_fn=self._objective())
            extras = {name: offered[name] for name in form}
            update, state = built(numbers, factor).update(grad, state, x, **extras)
            return x + update, state

        self.init = jax.jit(jax.vmap(init) if many else init)
        self.step = jax.jit(jax.vmap(step, (0, 0, 0, 0, 0, None)) if many else step)

    def _objective(self) -> Callable[[Array], Array]:
        """f for a line search. It calls back, so that the oracle counts each evaluation."""

        # JAX may call back on a thread without float64, so the numbers cross as their bits.
        def evaluated(bits: Array) -> Array:
            point = np.array(bits).ravel().view(float)
            with np.errstate(all="ignore"):
                both = np.r_[self.oracle.value(point), self.oracle.grad(point)]
            return both.view(np.uint32).reshape(3, 2)

        def both(x: Array) -> Array:
            bits = jax.lax.bitcast_convert_type(x, np.uint32)
            result = jax.pure_callback(evaluated, jax.ShapeDtypeStruct((3, 2), np.uint32), bits)
            return jax.lax.bitcast_convert_type(result, np.float64)

        def with_slope(primals: Any, tangents: Any) -> tuple[Array, Array]:
            result = both(primals[0])
            return result[0], result[1:] @ tangents[0]

        objective = jax.custom_jvp(lambda x: both(x)[0])
        objective.defjvp(with_slope)
        return objective


_compiled = lru_cache(maxsize=64)(_Compiled)
