"""What a step may ask of a problem, whether that is a surface, a network or a trace."""

from collections.abc import Callable
from typing import NamedTuple

from trajviz.tracing import Array


class Evaluation(NamedTuple):
    point: Array
    independent: bool
    gradient: Array


def _unavailable(point: Array) -> Array:
    raise TypeError("it needs exact second derivatives, which only surfaces have")


class Oracle:
    """Answers the questions of one step, and counts them. A rule knows it as `problem`."""

    def __init__(
        self,
        gradient: Callable[[Array, bool], Array],
        hessian: Callable[[Array], tuple[Array, Array, Array]] = _unavailable,
        project: Callable[[Array, Array], Array] | None = None,
    ) -> None:
        """`gradient` is told whether its sample must be independent of the step's own."""
        self._gradient, self._hessian, self._project = gradient, hessian, project
        self.evaluations: list[Evaluation] = []
        self.cost = 0
        """In gradient evaluations. A Hessian counts as two."""
        self.metric: Array = 1.0
        """The diagonal matrix in whose norm the rule projected, if it did."""

    def grad(self, point: Array) -> Array:
        """The gradient at `point`. Every call in a step sees the same noise sample."""
        for earlier in self.evaluations:
            if earlier.point is point and not earlier.independent:
                return earlier.gradient
        return self._evaluated(point, False)

    def resample(self, point: Array) -> Array:
        """The gradient at `point` under a second, independent sample."""
        return self._evaluated(point, True)

    def hessian(self, point: Array) -> tuple[Array, Array, Array]:
        """The exact second derivatives (xx, xy, yy). Only surfaces have them."""
        self.cost += 2
        return self._hessian(point)

    def project(self, point: Array, metric: Array = None) -> Array:
        """The nearest feasible point, in the norm of the diagonal matrix `metric`."""
        self.metric = self.metric if metric is None else metric
        return self._project(point, metric) if self._project else point

    def _evaluated(self, point: Array, independent: bool) -> Array:
        gradient = self._gradient(point, independent)
        self.evaluations.append(Evaluation(point, independent, gradient))
        self.cost += 1
        return gradient
