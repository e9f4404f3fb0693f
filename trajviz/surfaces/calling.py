"""Calling a user's function on arrays of points, with its own library's numbers and autodiff."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import Any

import numpy as np

from trajviz.surfaces.symbolic import library_of, values_used
from trajviz.tracing import Array

Many = Callable[[Array], Array]
"""Takes points of shape (n, 2), and gives a value or a gradient for each."""

UNDEFINED = (ArithmeticError, ValueError)
"""What a function raises where it has no value, as math.log(-1) and interpolators do."""
_WRAPPED = ("func", "__wrapped__", "__self__", "__func__")
_NUMERICAL = ("torch", "jax", "numpy", "scipy")


def takes_point(function: Any) -> bool:
    """Whether it is f(point), and not f(x, y)."""
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except ValueError:
        return False
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return sum(p.default is p.empty for p in positional) == 1


def libraries_of(function: Any) -> set[str]:
    """The packages that it, or any helper of its own, refers to."""
    found, pending, seen = set(), [function], set()
    for value in pending:
        if id(value) not in seen:
            seen.add(id(value))
            found |= {library_of(value), *map(library_of, type(value).__mro__)}
            if callable(value):
                pending += [getattr(value, name, None) for name in _WRAPPED]
            if inspect.isfunction(value) and library_of(value) not in _NUMERICAL:
                pending += values_used(value)
                found.update(value.__code__.co_names)
    return found


class Caller:
    """For NumPy and plain Python."""

    library = ""
    precision = 1e-9

    def __init__(self, function: Any) -> None:
        self.function, self.takes_point = function, takes_point(function)

    def __call__(self, point: Any) -> Any:
        return self.function(point) if self.takes_point else self.function(point[0], point[1])

    def scope(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def one(self, point: Array) -> Array:
        """The function's own answer, or its own error."""
        return self.function(point.copy()) if self.takes_point else self.function(*point.tolist())

    def values(self) -> Iterator[Many]:
        """Ways that may evaluate all points at once. They are checked before they are trusted."""
        yield lambda points: self(points.T.copy())
        yield lambda points: self.function(points.copy())
        yield lambda points: self.function.ev(*points.T)  # A scipy spline.

    def gradients(self) -> Iterator[tuple[Many, bool]]:
        """Ways to differentiate, each with whether it takes all points at once."""
        yield from ()

    def looped(self, points: Array, one: Any = None, width: int = 1) -> Array:
        results = np.full((len(points), width), np.nan)
        with self.scope(), np.errstate(all="ignore"):
            for index in np.flatnonzero(np.isfinite(points).all(axis=1)):
                with suppress(*UNDEFINED):
                    answer = np.ravel((one or self.one)(points[index]))
                    results[index] = np.nan if np.iscomplexobj(answer) else answer
        return results


class RowCaller(Caller):
    """For a function that takes only a list of points."""

    def one(self, point: Array) -> Array:
        return self.function(point[None].copy())


class TorchCaller(Caller):
    library = "torch"

    def __init__(self, function: Any, dtype: str = "float64") -> None:
        import torch

        super().__init__(function)
        self.torch, self.dtype = torch, getattr(torch, dtype)
        self.precision = 1e-6 if dtype == "float64" else 1e-4  # Its constants may be float32.

    def one(self, point: Array) -> Array:
        with self.torch.no_grad():
            return np.asarray(self(self.torch.tensor(point, dtype=self.dtype)))

    def _mapped(self, function: Any, points: Array) -> Array:
        with self.torch.no_grad():
            return self.torch.vmap(function)(self.torch.tensor(points, dtype=self.dtype)).numpy()

    def values(self) -> Iterator[Many]:
        yield partial(self._mapped, self)

    def gradients(self) -> Iterator[tuple[Many, bool]]:
        def backward(point: Array) -> Array:
            leaf = self.torch.tensor(point, dtype=self.dtype, requires_grad=True)
            with self.torch.enable_grad():
                value = self(leaf)
            return (
                self.torch.autograd.grad(value, leaf)[0] if getattr(value, "grad_fn", 0) else (0, 0)
            )

        yield partial(self._mapped, self.torch.func.grad(lambda p: self(p).sum())), True
        yield partial(self.looped, one=backward, width=2), False


class JaxCaller(Caller):
    library = "JAX"
    precision = 1e-6

    def __init__(self, function: Any) -> None:
        import jax

        super().__init__(function)
        self.jax = jax

    def scope(self) -> AbstractContextManager[Any]:
        return self.jax.enable_x64()

    def one(self, point: Array) -> Array:
        return self(self.jax.numpy.asarray(point))

    def _mapped(self, function: Any) -> Many:
        compiled = self.jax.jit(self.jax.vmap(function))

        def many(points: Array) -> Array:
            size = 8 ** int(np.ceil(np.log2(len(points)) / 3))  # Each size is compiled anew.
            with self.scope():
                return np.asarray(compiled(np.resize(points, (size, 2))))[: len(points)]

        return many

    def values(self) -> Iterator[Many]:
        yield self._mapped(lambda point: self(point))

    def gradients(self) -> Iterator[tuple[Many, bool]]:
        gradient = self.jax.grad(lambda point: self.jax.numpy.sum(self(point)) * 1.0)
        yield self._mapped(gradient), True
        yield partial(self.looped, one=gradient, width=2), False


def callers(function: Any) -> list[Caller]:
    """The ways to call it, the likeliest first."""
    libraries, found = libraries_of(function), list[Caller]()
    if "torch" in libraries:
        found += [TorchCaller(function), TorchCaller(function, "float32")]
    if libraries & {"jax", "jaxlib"}:
        found.append(JaxCaller(function))
    return [*found, Caller(function), RowCaller(function)]
