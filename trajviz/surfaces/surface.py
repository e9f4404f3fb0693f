"""A function on the plane, and what is known about it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trajviz.surfaces import derivatives
from trajviz.surfaces.formula import parse
from trajviz.surfaces.rectangle import Rectangle
from trajviz.tracing import NUMPY, Array, Graph, Namespace, Traced, python_function

Point = tuple[float, float]

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Function:
    """A formula's value and derivatives, for points with their coordinates on the first axis."""

    def __init__(self, formula: str) -> None:
        self._graph = Graph()
        self._inputs = self._graph.input("x"), self._graph.input("y")
        self._output, self.formula = parse(formula, self._graph, *self._inputs)

    def value(self, point: Array, xp: Namespace = NUMPY) -> Array:
        return self._value(xp, *_coordinates(point))[0]

    def gradient(self, point: Array, xp: Namespace = NUMPY) -> Array:
        return xp.point(*self._gradient(xp, *_coordinates(point)))

    def value_and_slopes(self, point: Array, xp: Namespace = NUMPY) -> tuple[Array, ...]:
        """(f, df/dx, df/dy), sharing their common work."""
        return self._value_and_slopes(xp, *_coordinates(point))

    def hessian(self, point: Array, xp: Namespace = NUMPY) -> tuple[Array, Array, Array]:
        xx, xy, yy = self._hessian(xp, *_coordinates(point))
        return xx, xy, yy

    @cached_property
    def _slopes(self) -> list[Array]:
        return derivatives.gradient(self._graph, self._output, self._inputs)

    @cached_property
    def _value(self) -> Callable[..., tuple[Array, ...]]:
        return self._compile(self._output)

    @cached_property
    def _gradient(self) -> Callable[..., tuple[Array, ...]]:
        return self._compile(*self._slopes)

    @cached_property
    def _value_and_slopes(self) -> Callable[..., tuple[Array, ...]]:
        return self._compile(self._output, *self._slopes)

    @cached_property
    def _hessian(self) -> Callable[..., tuple[Array, ...]]:
        first, second = (derivatives.gradient(self._graph, s, self._inputs) for s in self._slopes)
        return self._compile(*first, second[1])

    def _compile(self, *outputs: Array) -> Callable[..., tuple[Array, ...]]:
        # Adding 0*x gives a constant the shape of the input.
        shaped = [v if isinstance(v, Traced) else v + 0 * self._inputs[0] for v in outputs]
        return python_function(self._graph, ["x", "y"], [value.lanes[0] for value in shaped])


def _coordinates(point: Array) -> tuple[Array, Array]:
    if isinstance(point, np.ndarray | tuple | list):
        point = np.asarray(point, dtype=float)
    return point[0], point[1]


@dataclass(frozen=True)
class Surface:
    name: str
    function: Function
    domain: Rectangle
    view: Rectangle
    start: Point
    minima: tuple[Point, ...]
    """Where the function takes the value `minimum`."""
    minimum: float
    known: bool
    """Whether `minimum` is the stated global one. Otherwise it is only the best value found."""
    about: str = ""
    source: str = ""

    @property
    def formula(self) -> str:
        return self.function.formula

    @property
    def title(self) -> str:
        return self.equation if self.name == self.formula else self.name

    @property
    def equation(self) -> str:
        """The formula with raised exponents and real minus signs."""
        raised = re.sub(r"\^(\d+)(?![\d.e])", lambda m: m[1].translate(SUPERSCRIPTS), self.formula)
        return "f = " + raised.replace("-", "−").replace("*", "·")

    @property
    def stem(self) -> str:
        """What its files are named after."""
        return "formula" if self.name == self.formula else self.name

    @property
    def starred(self) -> tuple[Point, ...]:
        """The minima to draw. A valley floor of equal values would be a row of idle stars."""
        return self.minima if self.known or len(self.minima) <= 20 else ()

    @property
    def goal(self) -> str:
        return "the global minimum" if self.known else "the best value found"
