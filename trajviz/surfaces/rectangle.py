"""Axis-aligned regions of the plane: domains, views and boxes."""

from typing import NamedTuple

import numpy as np

from trajviz.tracing import Array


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

    def including(self, points: Array) -> "Rectangle":
        return Rectangle.around(np.vstack([self.corners, np.reshape(points, (-1, 2))]))

    def widened(self, points: Array) -> "Rectangle":
        """The rectangle, grown if need be to hold the points with a margin."""
        held = self.including(points)
        return self if held == self else held.scaled(1.1)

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
