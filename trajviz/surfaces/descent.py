"""Going downhill from many points at once, to find minima to full precision."""

import numpy as np

from trajviz.optimizers.geometry import Newton
from trajviz.surfaces.constraints import Constraint
from trajviz.surfaces.function import Function, Speed
from trajviz.surfaces.rectangle import Rectangle
from trajviz.tracing import NUMPY, Array

_NEWTON_SHARES = np.array([1, 0.5, 0.1])[:, None]
_COMPASS = np.linspace(0, 2 * np.pi, 8, endpoint=False)[:, None]
_AXES = np.array([(1, -1, 0, 0), (0, 0, 1, -1)])[..., None]
_ECONOMY = {Speed.TRACED: (1, 1), Speed.BATCHED: (1, 8), Speed.SLOW: (3, 16)}
"""By how much a costly function's grids are coarser, and its descents fewer."""


@np.errstate(all="ignore")
def heights(function: Function, points: Array) -> Array:
    """Values, with infinity wherever the function is not finite."""
    values = function.value(points)
    return np.where(np.isfinite(values), values, np.inf)


def ring(angles: Array) -> Array:
    return np.array([np.cos(angles), np.sin(angles)])


def kept_in(region: Constraint | None, points: Array) -> Array:
    return region.project(NUMPY, points) if region else points


@np.errstate(all="ignore")
def dips(
    function: Function, frame: Rectangle, region: Constraint | None, side: int, most: int
) -> Array:
    """The `most` lowest points of a grid that have no lower neighbour, shape (2, n)."""
    coarser, fewer = _ECONOMY[function.speed]
    side, most = side // coarser | 1, -(-most // fewer)
    grid = kept_in(region, frame.grid(side))
    values = heights(function, grid)
    padded = np.pad(values, 1, constant_values=np.inf)
    shifts = [padded[i : i + side, j : j + side] for i in range(3) for j in range(3)]
    low = (values == np.min(shifts, axis=0)) & np.isfinite(values)
    return grid[:, low][:, np.argsort(values[low], kind="stable")[:most]]


@np.errstate(all="ignore")
def descend(
    function: Function, points: Array, region: Constraint | None, reach: Array, turns: int = 70
) -> Array:
    """The local minima below `points`, shape (2, n), by moves that start at `reach` long.

    Newton steps give full precision on smooth minima, and a turning compass follows edges. Along
    a kink, the way down is the shortest vector between the gradients on its two sides.
    """
    newton, runs = Newton(damping=0), np.arange(points.shape[1])
    radius = reach * np.ones(len(runs))
    for turn in range(turns):
        compass = radius * ring(_COMPASS + turn * turn)
        leap = -newton.direction(NUMPY, function.gradient(points), function.hessian(points))
        held_back = 4 * radius / NUMPY.norm(leap)
        one, other = np.split(function.gradient(points[:, None] + compass), 2, axis=1)
        share = np.clip(NUMPY.dot(one, one - other) / NUMPY.dot(one - other, one - other), 0, 1)
        along = share * (one - other) - one
        moves = [
            0 * compass[:, :1],
            (leap * np.minimum(1, held_back))[:, None] * _NEWTON_SHARES,
            compass,
            radius * _AXES,
            2 * radius * along / NUMPY.norm(along),
        ]
        candidates = kept_in(region, points[:, None] + np.concatenate(moves, axis=1))
        best = heights(function, candidates).argmin(axis=0)
        points = candidates[:, best, runs]
        hurried = ((best == 1) & (held_back < 1)) | (best > 15)
        # Moves grow only after a while, or a point would leap from its own hollow to the next.
        radius = radius * np.where(best == 0, 0.3, np.where(hurried, 2, 1.2) ** (turn > 9))
        if (radius < 1e-15 * reach).all():
            break
    return points


def distinct(points: Array, values: Array, spacing: float) -> tuple[Array, Array]:
    """One point per cluster, shape (n, 2), and its value; the lowest first."""
    order = np.argsort(values, kind="stable")
    order = order[np.isfinite(values[order])]
    kept = []
    while len(order):
        kept.append(order[0])
        order = order[np.hypot(*(points[:, order] - points[:, order[:1]])) > spacing]
    return points[:, kept].T, values[kept]


@np.errstate(all="ignore")
def rises(function: Function, points: Array, radius: Array, region: Constraint | None) -> Array:
    """How much higher f is on a circle around each point, shape (64, n)."""
    circle = radius * ring(np.linspace(0, 2 * np.pi, 64, endpoint=False)[:, None])
    return heights(function, kept_in(region, points[:, None] + circle)) - heights(function, points)
