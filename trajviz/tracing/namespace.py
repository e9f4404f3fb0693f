"""`xp`, the small array namespace that rules and surfaces are written in."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any
"""A NumPy array or scalar, or a traced value. A point has its coordinates on the first axis."""

OPERATORS: dict[str, Callable[..., Array]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "mod": operator.mod,
    "neg": operator.neg,
    "lt": operator.lt,
    "le": operator.le,
    "eq": operator.eq,
    "ne": operator.ne,
    "and": operator.and_,
    "or": operator.or_,
    "not": np.logical_not,
}

FUNCTIONS: dict[str, Callable[..., Array]] = {
    name: getattr(np, name)
    for names in (
        "abs sign floor ceil sqrt cbrt exp log pow maximum minimum where",
        "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh",
    )
    for name in names.split()
}

OPERATIONS = OPERATORS | FUNCTIONS
"""Every elementwise operation, with its meaning in NumPy. All other targets must agree with it."""


class Namespace:
    """The elementwise `FUNCTIONS`, and reductions over the coordinates of one run.

    This class computes with NumPy on the plane. `Tracer` records instead.
    """

    size: Array = 2
    """The number of coordinates that a reduction spans."""

    @property
    def slices(self) -> tuple["Namespace", ...]:
        """Namespaces that reduce over each row, then over the whole, of a weight tensor."""
        return ()

    def __getattr__(self, name: str) -> Callable[..., Array]:
        if name not in FUNCTIONS:
            raise AttributeError(f"xp has no {name!r}")
        function = self._elementwise(name)
        setattr(self, name, function)
        return function

    def _elementwise(self, name: str) -> Callable[..., Array]:
        return FUNCTIONS[name]

    def point(self, first: Array, second: Array) -> Array:
        return np.array((first, second))

    def zeros_like(self, x: Array) -> Array:
        return np.zeros_like(x)

    def sum(self, x: Array) -> Array:
        return x[0] + x[1]

    def everywhere(self, condition: Array) -> Array:
        """Whether a condition on reduced values holds in every slice, and there are any."""
        return condition

    def dot(self, a: Array, b: Array) -> Array:
        return self.sum(a * b)

    def norm(self, x: Array) -> Array:
        return self.sqrt(self.dot(x, x))

    def clip(self, x: Array, low: Array, high: Array) -> Array:
        return self.minimum(self.maximum(x, low), high)


NUMPY = Namespace()
