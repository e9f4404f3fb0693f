"""`xp`, the small array namespace that rules and surfaces are written in."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trajviz.errors import hint

Array = Any
"""A NumPy array or scalar, or a traced value. A point has its coordinates on the first axis, and
a 2x2 matrix is a point whose coordinates are its rows."""

Body = Callable[[Sequence[Array]], tuple[Sequence[Array], Array]]
"""One round of a loop: from its values to the next ones, and whether those are the last."""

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
    """The elementwise `FUNCTIONS`, reductions over the coordinates of one run, and 2x2 matrices.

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
            raise AttributeError(f"xp has no {name!r}{hint(name, [*FUNCTIONS, *dir(Namespace)])}")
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

    def eye(self) -> Array:
        return self.symmetric(1.0, 0.0, 1.0)

    def symmetric(self, xx: Array, xy: Array, yy: Array) -> Array:
        return self.point(self.point(xx, xy), self.point(xy, yy))

    def outer(self, a: Array, b: Array) -> Array:
        return self.point(a[0] * b, a[1] * b)

    def transpose(self, m: Array) -> Array:
        return self.point(self.point(m[0][0], m[1][0]), self.point(m[0][1], m[1][1]))

    def matvec(self, m: Array, v: Array) -> Array:
        return self.point(self.dot(m[0], v), self.dot(m[1], v))

    def matmul(self, a: Array, b: Array) -> Array:
        return self.point(*(row[0] * b[0] + row[1] * b[1] for row in (a[0], a[1])))

    def solve(self, m: Array, v: Array) -> Array:
        """The point that `m` takes to `v`, by Cramer's rule."""
        a, b, c, d = m[0][0], m[0][1], m[1][0], m[1][1]
        return self.point(d * v[0] - b * v[1], a * v[1] - c * v[0]) / (a * d - b * c)

    def eigh(self, m: Array) -> tuple[Array, Array]:
        """A symmetric matrix's eigenvalues, the lesser first, and its eigenvectors as columns."""
        mean, half, b = (m[0][0] + m[1][1]) / 2, (m[0][0] - m[1][1]) / 2, m[1][0]
        radius = self.sqrt(half**2 + b**2)
        # Of the two forms of the greater one's vector, this takes the one without cancellation.
        v = self.where(half > 0, self.point(radius + half, b), self.point(b, radius - half))
        v = self.where(radius == 0, self.point(0.0, 1.0), v / self.norm(v))
        return self.point(mean - radius, mean + radius), self.point(
            self.point(v[1], v[0]), self.point(-v[0], v[1])
        )

    def matrix_power(self, m: Array, exponent: Array) -> Array:
        """Any real power of a symmetric matrix."""
        values, vectors = self.eigh(m)
        return self.matmul(vectors * values**exponent, self.transpose(vectors))

    def repeat(self, body: Body, values: Sequence[Array], limit: int) -> Sequence[Array]:
        """The values after up to `limit` rounds. Rules call `problem.loop`, which counts costs."""
        carried = [1.0, *(1.0 * value for value in values)]
        for _ in range(limit):
            carried = self._round(body, carried)
            if not self._any(carried[0]):
                break
        return carried[1:]

    def _round(self, body: Body, carried: Sequence[Array]) -> list[Array]:
        """The first value says which runs go on. The others keep what they have."""
        going, *values = carried
        following, done = body(values)
        kept = (self.where(going, new, old) for new, old in zip(following, values, strict=True))
        return [self.where(done, 0.0, going), *kept]

    def _any(self, flags: Array) -> bool:
        return bool(np.any(flags))


class Batched(Namespace):
    """NumPy on many runs, in which a point that is made of constants gets the axis of runs too."""

    def __init__(self, runs: int) -> None:
        self._zeros = np.zeros(runs)

    def point(self, first: Array, second: Array) -> Array:
        return np.array(np.broadcast_arrays(first, second, self._zeros)[:2])


NUMPY = Namespace()
