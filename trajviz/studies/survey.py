"""Searching a function for its minima, and for a domain and a start that show them."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from trajviz.errors import InputError
from trajviz.optimizers import State
from trajviz.optimizers.geometry import Newton
from trajviz.surfaces import Function, Point, Rectangle
from trajviz.surfaces.constraints import Box, Constraint
from trajviz.tracing import NUMPY, Array

_NEWTON_SHARES = np.array([1, 0.5, 0.1])[:, None]
_COMPASS = np.linspace(0, 2 * np.pi, 8, endpoint=False)[:, None]


@np.errstate(all="ignore")
def heights(function: Function, points: Array) -> Array:
    """Values, with infinity wherever the function is not finite."""
    values = function.value(points)
    return np.where(np.isfinite(values), values, np.inf)


@np.errstate(all="ignore")
def descend(function: Function, points: Array, region: Constraint, reach: float) -> Array:
    """The local minima below `points`, shape (2, n), by moves that start at `reach` long.

    Newton steps give full precision on smooth minima; a turning compass handles kinks and edges.
    """
    problem: Any = SimpleNamespace(grad=function.gradient, hessian=function.hessian)
    newton, runs = Newton(damping=0), np.arange(points.shape[1])
    radius = np.full(len(runs), reach)
    for turn in range(70):
        leap = newton.step(NUMPY, points, State(), 1, problem)[0] - points
        leap = leap * np.minimum(1, 4 * radius / NUMPY.norm(leap))
        compass = radius * np.array(
            [np.cos(_COMPASS + turn * turn), np.sin(_COMPASS + turn * turn)]
        )
        moves = np.concatenate(
            [0 * compass[:, :1], leap[:, None] * _NEWTON_SHARES, compass], axis=1
        )
        candidates = region.project(NUMPY, points[:, None] + moves)
        best = heights(function, candidates).argmin(axis=0)
        points = candidates[:, best, runs]
        radius = radius * np.where(best == 0, 0.4, 1.2)
    return points


def distinct(points: Array, values: Array, spacing: float) -> tuple[Array, Array]:
    """One point per cluster, shape (n, 2), and its value; the lowest first."""
    order = np.argsort(values, kind="stable")
    order = order[np.isfinite(values[order])]
    kept = []
    while len(order):
        kept.append(order[0])
        order = order[NUMPY.norm(points[:, order] - points[:, order[:1]]) > spacing]
    return points[:, kept].T, values[kept]


@np.errstate(all="ignore")
def _hollows(function: Function, region: Constraint, side: int, most: int) -> tuple[Array, Array]:
    """Where the `most` lowest dips of a grid descend to, shape (n, 2), and the values there."""
    size = region.bounds.size
    grid = region.project(NUMPY, region.bounds.grid(side))
    values = heights(function, grid)
    padded = np.pad(values, 1, constant_values=np.inf)
    shifts = [padded[i : i + side, j : j + side] for i in range(3) for j in range(3)]
    dips = np.flatnonzero((values == np.min(shifts, axis=0)) & np.isfinite(values))
    seeds = grid.reshape(2, -1)[:, dips[np.argsort(values.flat[dips], kind="stable")[:most]]]
    found = descend(function, seeds, region, size / side)
    return distinct(found, heights(function, found), size / 200)


def lowest(function: Function, region: Constraint) -> tuple[Array, float]:
    """The lowest points found in a region, shape (n, 2), and their value."""
    points, values = _hollows(function, region, 121, 100)
    if not len(values):
        return points, np.inf
    tie = 1e-12 * abs(values[0]) + 1e-9 * min(1, relief(function, region.bounds))
    return points[values <= values[0] + tie], float(values[0])


@np.errstate(all="ignore")
def local_minima(function: Function, region: Constraint, *, edges: bool) -> tuple[Array, Array]:
    """Strict local minima and their values, the lowest first. `edges` counts the border's too."""
    points, values = _hollows(function, region, 201, 600)
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)[:, None]
    ring = points.T[:, None] + 1e-4 * region.bounds.size * np.array(
        [np.cos(angles), np.sin(angles)]
    )
    rises = heights(function, region.project(NUMPY, ring) if edges else ring) - values
    # A point that was still sliding down a narrow valley moves on when it is given more time.
    later = descend(function, points.T, region, region.bounds.size / 200)
    strict = (rises >= -1e-12 * np.abs(values)).all(axis=0) & (np.median(rises, axis=0) > 0)
    strict &= NUMPY.norm(later - points.T) < 1e-3 * region.bounds.size
    if not edges:
        strict &= region.bounds.scaled(0.9999).holds(points.T)
    return points[strict], values[strict]


def relief(function: Function, region: Rectangle) -> float:
    """The typical height of a region above its low points."""
    values = heights(function, region.cells(32))
    finite = values[np.isfinite(values)]
    return float(finite.mean() - finite.min()) if len(finite) else 0.0


def find_domain(function: Function) -> Rectangle:
    """A square about the origin that holds the nearest minimum, or a small one if none shows."""
    defined = []
    for half in (5.0, 50.0, 1e3, 1e5):
        square = Rectangle(-half, half, -half, half)
        points, _ = lowest(function, Box(square))
        reaches = np.abs(points).max(axis=1, initial=0)
        if len(points):
            defined.append(square)
        if np.any(reaches < 0.95 * half) and not _falls_outward(function, points, square):
            half = float(f"{max(2.0, 1.5 * np.sort(reaches[reaches < 0.95 * half])[:4].max()):.2g}")
            return Rectangle(-half, half, -half, half)
    if not defined:
        raise InputError(f"{function.formula[:60]} has no finite value anywhere that was tried")
    smaller = defined[0].scaled(0.4)
    return smaller if np.isfinite(heights(function, smaller.cells(16))).any() else defined[0]


def _falls_outward(function: Function, points: Array, square: Rectangle) -> bool:
    # A slope that has underflowed to a level plain, as exp(-x) does, is no minimum.
    return square.size > 10 and bool(np.any(np.abs(points).max(axis=1) >= 0.475 * square.size))


@np.errstate(all="ignore")
def find_start(function: Function, view: Rectangle, goal: Array) -> Point:
    """A round point off the axes of symmetry, far from `goal`, where the surface has a slope."""
    shares = np.array([(0.12, 0.8), (0.85, 0.72), (0.2, 0.1), (0.77, 0.17)]).T
    for candidates in (view.at(shares), view.scaled(0.6).at(shares), view.cells(60).reshape(2, -1)):
        points: Array = np.round(
            candidates, 2 - int(np.floor(np.log10(min(view.width, view.height))))
        )
        slope = NUMPY.norm(function.gradient(points))
        usable = np.isfinite(heights(function, points) + slope)
        steep = usable & (slope * view.size > 1e-3 * relief(function, view))
        if steep.any():
            break
    if not usable.any():
        raise InputError("found no point with a finite value and gradient; give a start")
    distance = np.min([NUMPY.norm(points - point[:, None]) for point in goal], axis=0)
    x, y = points[:, np.where(steep if steep.any() else usable, distance, -1).argmax()]
    return float(x), float(y)
