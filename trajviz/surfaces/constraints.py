"""Feasible sets, with projections that every backend can run."""

from dataclasses import dataclass

import numpy as np

from trajviz.surfaces.rectangle import Rectangle
from trajviz.surfaces.surface import Point
from trajviz.tracing import Array, Namespace


@dataclass(frozen=True)
class Box:
    bounds: Rectangle

    def project(self, xp: Namespace, point: Array, metric: Array = None) -> Array:
        """Clipping is the projection in the norm of any diagonal metric."""
        return self.bounds.nearest(xp, point)

    @property
    def outline(self) -> Array:
        """Points around it, anticlockwise, shape (n, 2)."""
        corners = self.bounds.at(np.array([(0, 1, 1, 0, 0), (0, 0, 1, 1, 0)]))
        return np.transpose([np.interp(np.linspace(0, 4, 161), range(5), c) for c in corners])

    def __str__(self) -> str:
        return "the box [{:g}, {:g}] x [{:g}, {:g}]".format(*self.bounds)


@dataclass(frozen=True)
class Disc:
    centre: Point
    radius: float

    @property
    def bounds(self) -> Rectangle:
        return Rectangle.centred(self.centre, 2 * self.radius, 2 * self.radius)

    def project(self, xp: Namespace, point: Array, metric: Array = None) -> Array:
        """The nearest point in the norm of the diagonal `metric`, or the Euclidean one."""
        offset = xp.point(point[0] - self.centre[0], point[1] - self.centre[1])
        inside = xp.norm(offset) <= self.radius
        if metric is not None:
            offset = self._shrunk(xp, offset, metric)
        edge = self.radius / xp.norm(offset) * offset
        return xp.where(inside, point, xp.point(self.centre[0] + edge[0], self.centre[1] + edge[1]))

    def _shrunk(self, xp: Namespace, offset: Array, metric: Array) -> Array:
        # The answer is H*offset/(H + k) for the multiplier k that puts it on the circle. Newton's
        # method on 1/length, as for trust regions, climbs to k from any lower bound.
        pull = metric * offset
        bound = xp.abs(pull) / self.radius - metric
        multiplier = xp.maximum(0.0, xp.maximum(bound[0], bound[1]))
        for _ in range(10):
            shrunk = pull / (metric + multiplier)
            slope = xp.sum(shrunk**2 / (metric + multiplier))
            excess = xp.norm(shrunk) / self.radius - 1
            multiplier = multiplier + excess * xp.dot(shrunk, shrunk) / slope
        return pull / (metric + multiplier)

    @property
    def outline(self) -> Array:
        angles = np.linspace(0, 2 * np.pi, 181)
        return self.centre + self.radius * np.c_[np.cos(angles), np.sin(angles)]

    def __str__(self) -> str:
        return "the disc of radius {:g} around ({:g}, {:g})".format(self.radius, *self.centre)


Constraint = Box | Disc
