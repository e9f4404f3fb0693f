"""A formula's value and derivatives, on any namespace."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from trajviz.surfaces import derivatives
from trajviz.surfaces.formula import parse
from trajviz.tracing import NUMPY, Array, Graph, Namespace, Traced, python_function


class Function:
    """For points with their coordinates on the first axis."""

    def __init__(self, formula: str) -> None:
        graph = Graph()
        self._output, self.formula = parse(formula, graph, graph.input("x"), graph.input("y"))
        self._graph, self._typed = graph, formula

    def value(self, point: Array, xp: Namespace = NUMPY) -> Array:
        return self._value(xp, *_coordinates(point))[0]

    def gradient(self, point: Array, xp: Namespace = NUMPY) -> Array:
        x, y = _coordinates(point)
        return xp.point(*self._gradient(xp, x, y))

    def value_and_slopes(self, point: Array, xp: Namespace = NUMPY) -> tuple[Array, ...]:
        """(f, df/dx, df/dy), sharing their common work."""
        return self._value_and_slopes(xp, *_coordinates(point))

    def hessian(self, point: Array, xp: Namespace = NUMPY) -> tuple[Array, Array, Array]:
        xx, xy, yy = self._hessian(xp, *_coordinates(point))
        return xx, xy, yy

    @cached_property
    def _value(self) -> Callable[..., tuple[Array, ...]]:
        return self._printed(0)

    @cached_property
    def _gradient(self) -> Callable[..., tuple[Array, ...]]:
        return self._printed(1)

    @cached_property
    def _value_and_slopes(self) -> Callable[..., tuple[Array, ...]]:
        return self._printed(0, 1)

    @cached_property
    def _hessian(self) -> Callable[..., tuple[Array, ...]]:
        return self._printed(2)

    def _printed(self, *orders: int) -> Callable[..., tuple[Array, ...]]:
        """The derivatives of these orders, from a copy of the graph, since threads share this."""
        graph, output = copy.copy(self._graph), self._output
        inputs = graph.input("x"), graph.input("y")
        by_order = [[Traced(graph, output.lanes) if isinstance(output, Traced) else output]]
        for _ in range(max(orders)):
            first, *second = (derivatives.gradient(graph, f, inputs) for f in by_order[-1])
            by_order.append(first + [slopes[1] for slopes in second])
        outputs = [value for order in orders for value in by_order[order]]
        # Adding 0*x gives a constant the shape of the input.
        shaped = [v if isinstance(v, Traced) else v + 0 * inputs[0] for v in outputs]
        return python_function(graph, ["x", "y"], [value.lanes[0] for value in shaped])

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self._typed,)


def _coordinates(point: Array) -> tuple[Array, Array]:
    if not isinstance(point, Traced):
        point = np.asarray(point, dtype=float)
    return point[0], point[1]
