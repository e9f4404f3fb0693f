"""A function of two variables with its derivatives, and the kind that is a graph."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from trajviz.surfaces import derivatives
from trajviz.surfaces.formula import Parsed, parse
from trajviz.tracing import NUMPY, Array, Graph, Namespace, Traced, python_function

TRACED = "traced from Python, with exact derivatives"


class Speed(IntEnum):
    """How a function is evaluated, which decides how many runs a search can afford."""

    SLOW, BATCHED, TRACED = range(3)


class Function(ABC):
    """For points with their coordinates on the first axis. Only a traced one takes any `xp`."""

    formula: str
    """What it computes, as understood, or else its name."""
    has_formula: bool = True
    variables: tuple[str, str] = ("x", "y")
    speed: Speed = Speed.TRACED
    remark: str = ""
    """A phrase on where its values or derivatives come from, if not from the formula alone."""
    constants: Mapping[str, float] = {}
    table: Array = None
    """For a mean over data, shape (columns, rows)."""

    @abstractmethod
    def derivatives(
        self, orders: tuple[int, ...], xp: Namespace, x: Array, y: Array
    ) -> Sequence[Array]:
        """For each order in turn: f; its two slopes; or xx, xy and yy."""

    @property
    def identity(self) -> str:
        """Text that changes when the function does."""
        return self.formula + ("" if self.variables == ("x", "y") else repr(self.variables))

    def on(self, rows: Array) -> "Function":
        """The mean over some of its rows only."""
        raise NotImplementedError

    def value(self, point: Array, xp: Namespace = NUMPY) -> Array:
        return self.derivatives((0,), xp, *_coordinates(point))[0]

    def gradient(self, point: Array, xp: Namespace = NUMPY) -> Array:
        return xp.point(*self.derivatives((1,), xp, *_coordinates(point)))

    def value_and_slopes(self, point: Array, xp: Namespace = NUMPY) -> Sequence[Array]:
        """(f, df/dx, df/dy), sharing their common work."""
        return self.derivatives((0, 1), xp, *_coordinates(point))

    def hessian(self, point: Array, xp: Namespace = NUMPY) -> tuple[Array, Array, Array]:
        xx, xy, yy = self.derivatives((2,), xp, *_coordinates(point))
        return xx, xy, yy


class Expression(Function):
    """A formula, or traced Python. `cells` are the values of its columns, if it names any."""

    def __init__(self, formula: str | Parsed, cells: Sequence[Array] = ()) -> None:
        self.parsed = parse(formula) if isinstance(formula, str) else formula
        self.formula, self.variables, self.cells = self.parsed.text, self.parsed.variables, cells
        self.constants = dict(self.parsed.constants)
        self.inputs = ["x", "y", *(f"c{index}" for index in range(len(self.parsed.columns)))]
        self._printed: dict[tuple[int, ...], Callable[..., tuple[Array, ...]]] = {}

    def derivatives(
        self, orders: tuple[int, ...], xp: Namespace, x: Array, y: Array
    ) -> Sequence[Array]:
        return self.printed(orders)(xp, x, y, *self.cells)

    def printed(self, orders: tuple[int, ...]) -> Callable[..., tuple[Array, ...]]:
        if orders not in self._printed:
            graph, outputs = self.differentiated(orders)
            self._printed[orders] = python_function(graph, self.inputs, outputs)
        return self._printed[orders]

    def differentiated(self, orders: tuple[int, ...]) -> tuple[Graph, list[int]]:
        """The derivatives of these orders, in a copy of the graph, since threads share this."""
        graph, output = copy.copy(self.parsed.graph), self.parsed.output
        inputs = graph.input("x"), graph.input("y")
        by_order = [[Traced(graph, output.lanes) if isinstance(output, Traced) else output]]
        for _ in range(max(orders)):
            first, *second = (derivatives.gradient(graph, f, inputs) for f in by_order[-1])
            by_order.append(first + [slopes[1] for slopes in second])
        outputs = [value for order in orders for value in by_order[order]]
        # Adding 0*x gives a constant the shape of the input.
        varying = graph.depending_on(coordinate.lanes[0] for coordinate in inputs)
        shaped = [v if graph.lift(v).lanes[0] in varying else v + 0 * inputs[0] for v in outputs]
        return graph, [value.lanes[0] for value in shaped]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_printed": {}}


def _coordinates(point: Array) -> tuple[Array, Array]:
    if not isinstance(point, Traced):
        point = np.asarray(point, dtype=float)
    return point[0], point[1]
