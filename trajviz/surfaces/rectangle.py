"""Axis-aligned regions of the plane: domains, views and boxes."""

import math
from typing import NamedTuple

import numpy as np

from trajviz.tracing import Array, Namespace


class Rectangle(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def around(cls, points: Array) -> "Rectangle":
        """The smallest rectangle that holds `points`, of shape (n, 2)."""
        (left, bottom), (right, top) = np.min(points, axis=0), np.max(points, axis=0)
        return cls(float(left), float(right), float(bottom), float(top))

    @classmethod
    def centred(cls, centre: Array, width: float, height: float) -> "Rectangle":
        x, y = map(float, centre)
        return cls(x - width / 2, x + width / 2, y - height / 2, y + height / 2)

    @classmethod
    def square(cls, half: float) -> "Rectangle":
        return cls(-half, half, -half, half)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def size(self) -> float:
        return max(self.width, self.height)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.bottom + self.top) / 2

    @property
    def corners(self) -> list[tuple[float, float]]:
        return [(self.left, self.bottom), (self.right, self.top)]

    def holds(self, point: Array) -> Array:
        x, y = point[0], point[1]
        return (x >= self.left) & (x <= self.right) & (y >= self.bottom) & (y <= self.top)

    def nearest(self, xp: Namespace, point: Array) -> Array:
        return xp.point(
            xp.clip(point[0], self.left, self.right), xp.clip(point[1], self.bottom, self.top)
        )

    @property
    def upright(self) -> "Rectangle":
        """The least rectangle along the axes that holds it."""
        return Rectangle.around(np.array(self.corners))

    def including(self, points: Array) -> "Rectangle":
        return Rectangle.around(np.vstack([self.corners, np.reshape(points, (-1, 2))]))

    def widened(self, points: Array) -> "Rectangle":
        """The rectangle, grown if need be to hold the points with a margin."""
        inside = self.holds(np.reshape(points, (-1, 2)).T).all()
        return self if inside else self.including(points).scaled(1.1)

    def within(self, other: "Rectangle") -> "Rectangle":
        """The part that lies in `other`, or all of `other` if there is none."""
        limits = np.repeat(other[::2], 2), np.repeat(other[1::2], 2)
        inner = Rectangle(*np.clip(self, *limits).tolist())
        return inner if inner.width and inner.height else other

    def scaled(self, factor: float) -> "Rectangle":
        return Rectangle.centred(self.centre, self.width * factor, self.height * factor)

    def at(self, shares: Array) -> Array:
        """The points at these shares of the width and height; coordinates on the first axis."""
        return np.array([self.left + shares[0] * self.width, self.bottom + shares[1] * self.height])

    def grid(self, count: int) -> Array:
        """Points from edge to edge, shape (2, count, count), with x along the last axis."""
        return self.at(np.meshgrid(*2 * [np.linspace(0, 1, count)]))

    def cells(self, count: int) -> Array:
        """The centres of count by count equal cells, laid out as in `grid`."""
        return self.at(np.meshgrid(*2 * [(np.arange(count) + 0.5) / count]))


class Turn(NamedTuple):
    """A rotation, anticlockwise."""

    degrees: float
    pivot: tuple[float, float]

    def vector(self, x: Array, y: Array) -> tuple[Array, Array]:
        # Rounding makes quarter turns exact.
        cos, sin = (round(f(math.radians(self.degrees % 360)), 15) for f in (math.cos, math.sin))
        return cos * x - sin * y, sin * x + cos * y

    def point(self, x: Array, y: Array) -> tuple[Array, Array]:
        dx, dy = self.vector(x - self.pivot[0], y - self.pivot[1])
        return dx + self.pivot[0], dy + self.pivot[1]

    def back(self, x: Array, y: Array) -> tuple[Array, Array]:
        return Turn(-self.degrees, self.pivot).point(x, y)


class TurnedRectangle(Rectangle):
    """A rectangle turned about its centre. Its four numbers are those before the turn."""

    turn: Turn

    @classmethod
    def of(cls, rectangle: Rectangle, turn: Turn) -> "TurnedRectangle":
        turned = cls(
            *Rectangle.centred(turn.point(*rectangle.centre), rectangle.width, rectangle.height)
        )
        turned.turn = Turn(turn.degrees, turned.centre)
        return turned

    @property
    def corners(self) -> list[tuple[float, float]]:
        return [self.turn.point(x, y) for x in self[:2] for y in self[2:]]

    @np.errstate(all="ignore")
    def holds(self, point: Array) -> Array:
        return super().holds(self.turn.back(point[0], point[1]))

    def nearest(self, xp: Namespace, point: Array) -> Array:
        inner = super().nearest(xp, self.turn.back(point[0], point[1]))
        return xp.where(self.holds(point), point, xp.point(*self.turn.point(inner[0], inner[1])))

    def scaled(self, factor: float) -> Rectangle:
        return self.of(super().scaled(factor), self.turn)

    def at(self, shares: Array) -> Array:
        return np.array(self.turn.point(*super().at(shares)))
