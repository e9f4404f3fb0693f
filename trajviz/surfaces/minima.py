"""Searching a function for its lowest minimum, or for the reason that it has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trajviz.errors import InputError
from trajviz.surfaces.constraints import Box, Constraint
from trajviz.surfaces.descent import descend, dips, distinct, heights, rises
from trajviz.surfaces.function import Function
from trajviz.surfaces.rectangle import Rectangle
from trajviz.surfaces.surface import Lowest, Point, Surface
from trajviz.tracing import Array

SQUARES = tuple(map(Rectangle.square, (5.0, 50.0, 1e3, 1e5)))
"""Where the search begins. It follows slopes out of them."""

USUAL = Rectangle.square(2.0)
"""The least domain that is guessed."""

MAX_MINIMA = 400

_PROBES = 1e8, 1e11
_FAR = 1e12


@np.errstate(all="ignore")
def relief(function: Function, region: Rectangle, level: float | None = None) -> float:
    """The mean height of a region above `level`, or else above its low points."""
    values = heights(function, region.cells(32))
    finite = values[np.isfinite(values)]
    if not len(finite):
        return 0.0
    return float((finite - (finite.min() if level is None else level)).clip(0, 1e100).mean())


@dataclass(frozen=True)
class Survey:
    """Where descents from many points came to rest, and what the others showed."""

    function: Function
    points: Array
    """The minima that were found, shape (2, n)."""
    values: Array
    unbounded: bool
    limit: float | None
    """A value that f approaches without attaining it, if that is below every minimum."""
    unit: float
    """The scale on which values count as equal."""

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls,
        function: Function,
        region: Constraint | None = None,
        frames: Sequence[Rectangle] = (),
        candidates: Sequence[Point] = (),
    ) -> "Survey":
        """Search the `region`, or the whole plane, with a closer look at the `frames`."""
        frames = [*frames, *SQUARES]
        if region:
            frames = [*dict.fromkeys([*(f.within(region.bounds) for f in frames), region.bounds])]
        seeds = [
            dips(function, frame, region, 121, 100 if frame is frames[0] else 40)
            for frame in frames
        ]
        reach = np.repeat([frame.size / 121 for frame in frames], [s.shape[1] for s in seeds])
        if not len(reach):
            where = f"in {region}" if region else "anywhere that was tried"
            raise InputError(f"{function.formula[:60]} has no finite value {where}")
        near = next(frame for frame, found in zip(frames, seeds, strict=True) if found.size)
        height = relief(function, near) or 1.0
        unit = min(1.0, height)
        starts = np.hstack([*seeds, np.reshape(candidates, (-1, 2)).T])
        reach = np.append(reach, len(candidates) * [1e-6 * near.size])
        points, sliding, fall = _followed(function, starts, region, reach, near.size / 10)
        values, scale = _trusted(function, points), _scale(points, near.size / 10)
        bottomless = _at_pole(function, points, scale, region) | (values < -1e300)
        resting = np.isfinite(values) & ~bottomless
        if not region:
            bottomless |= sliding & (fall > 1e-3 * unit + 1e-9 * np.abs(values))
            bottomless |= (scale > _FAR) & _far_below(values, _trusted(function, starts), unit)
            bottomless |= values < heights(function, near.grid(9)).min() - 1e15 * height
            resting &= ~(bottomless | sliding | (scale > _FAR))
        unbounded = bool((bottomless & (values < values[resting].min(initial=np.inf))).any())
        if not region and not unbounded:
            beyond = np.hstack([dips(function, Rectangle.square(h), None, 61, 9) for h in _PROBES])
            unbounded = bool(_far_below(_trusted(function, beyond), values, unit).any())
        limit = None
        if unbounded:  # A tail that has underflowed to a plain is no local minimum.
            resting &= (rises(function, points, 1e-4 * scale, None) > 0).all(axis=0)
        elif not region:
            tied = values <= values.min() + 1e-12 * (unit + abs(values.min()))
            receding = (tied & ~resting).any() and not (tied & resting & (scale < 1e5)).any()
            if receding or _tails_off(function, points[:, tied], unit):
                limit = float(values.min())
        return cls(function, points[:, resting], values[resting], unbounded, limit, unit)

    def ties(self, slack: float, inside: Rectangle | None = None) -> Array:
        """The minima within `slack` units of the lowest, as a mask; only those `inside`."""
        counted = inside.holds(self.points) if inside else np.isfinite(self.values)
        least = self.values[counted].min(initial=np.inf)
        return counted & (self.values <= least + 1e-12 * abs(least) + slack * self.unit)

    def domain(self) -> Rectangle:
        """A region about the origin that holds the nearest lowest minima, or else a small one."""
        for square in (*SQUARES, Rectangle.square(_FAR)) if self.limit is None else ():
            shell = square.scaled(0.95)
            tied = self.ties(1e-4, shell if self.unbounded else None) & shell.holds(self.points)
            if tied.any():
                points, _ = distinct(self.points[:, tied], self.values[tied], square.size / 200)
                return _framing(self.function, points[np.abs(points).max(axis=1).argsort()[:4]])
        squares = (USUAL, *SQUARES)
        return next(s for s in squares if np.isfinite(heights(self.function, s.grid(121))).any())

    def lowest(self, domain: Rectangle) -> tuple[Lowest, Array, float]:
        """What f* is, the points that attain it near the domain, shape (n, 2), and its value."""
        if self.limit is not None:
            # A limit is never quite reached, so its last digits are only the search's.
            digits = 9 - int(np.floor(np.log10(self.unit)))
            return Lowest.LIMIT, np.empty((0, 2)), round(self.limit, digits) + 0.0
        tied = self.ties(1e-9, domain if self.unbounded else None)
        if not tied.any():
            level = heights(self.function, domain.grid(121)).min()
            return Lowest.NONE, np.empty((0, 2)), float(max(level, -1e100))
        nearby = tied & domain.scaled(3).holds(self.points)
        shown = nearby if nearby.any() else tied
        points, _ = distinct(self.points[:, shown], self.values[shown], domain.size / 200)
        kind = Lowest.LOCAL if self.unbounded else Lowest.FOUND
        least = float(heights(self.function, self.points[:, shown]).min())
        return kind, points, least if abs(least) > 1e-15 * self.unit else 0.0


@np.errstate(all="ignore")
def _framing(function: Function, minima: Array) -> Rectangle:
    """A square about the origin. But data has units, so there a far steeper axis is shorter."""
    least = 1.5 * np.abs(minima).max(axis=0)
    halves = np.full(2, max(USUAL.right, *least))
    if function.table is not None:
        bends = np.array(function.hessian(minima[0])[::2])
        short = np.maximum(least, halves * np.sqrt(bends.min() / bends))
        halves = np.where((short > 0) & (short < halves / 5), short, halves)
    x, y = (float(f"{half:.2g}") for half in halves)
    return Rectangle(-x, x, -y, y)


def _scale(points: Array, least: float) -> Array:
    return np.maximum(np.abs(points).max(axis=0), least)


def _followed(
    function: Function, starts: Array, region: Constraint | None, reach: Array, least: float
) -> tuple[Array, Array, Array]:
    """Where descents end, which of them were still sliding, and by how much they last fell."""
    points = descend(function, starts, region, reach)
    for _ in range(8):  # A narrow valley can take long, and only its end shows what it is.
        earlier, scale = points, _scale(points, least)
        points = descend(function, earlier, region, 1e-3 * scale, 40)
        values = heights(function, points)
        fall = heights(function, earlier) - values
        sliding = (np.abs(points - earlier).max(axis=0) > 0.01 * scale) & (fall > 0)
        if not (sliding & (scale < _FAR))[values.argmin()]:
            break
    return points, sliding, fall


def _trusted(function: Function, points: Array) -> Array:
    """Values, without the depths that only rounding makes far from the origin."""
    nudges = 1 + 2e-16 * np.mgrid[-3:3, -3:3].reshape(2, -1, 1)
    worst = heights(function, points[:, None] * nudges).max(axis=0)
    far = (np.abs(points).max(axis=0) > 50) & np.isfinite(worst)
    return np.where(far, worst, heights(function, points))


def _far_below(values: Array, others: Array, unit: float) -> Array:
    return values < others.min() - unit - 1e-3 * abs(others.min())


def _at_pole(function: Function, points: Array, scale: Array, region: Constraint | None) -> Array:
    """Near a minimum f levels off. Near a pole it falls as far again in a millionth of the way."""
    close, wide = (
        np.quantile(rises(function, points, share * scale, region).clip(0, 1e300), 0.3, axis=0)
        for share in (1e-10, 1e-4)
    )
    return (close > 0.4 * wide) & (close > 1) & (close < 1e300)


def _tails_off(function: Function, tied: Array, unit: float) -> bool:
    """Whether equal lowest values far out are a tail that has underflowed, as exp(-x) does.

    Growing squares show the difference. They close in on a true flat bottom, as relu's, by ever
    shorter stretches, while each further decade of a tail takes as long as the last.
    """
    reaches = np.abs(tied).max(axis=0)
    if reaches.max() < max(1e4, 2 * reaches.min()):
        return False
    nearest = tied[:, [reaches.argmin()]]
    halves: Any = np.geomspace(0.01, 2 * reaches.min() + 1, 100)
    for _ in range(2):
        squares = Box(Rectangle.square(halves))
        points = descend(function, np.clip(nearest, -halves, halves), squares, halves / 10, 40)
        excess = (heights(function, points) - heights(function, nearest)) / unit
        high, middle, low = (np.flatnonzero(excess > e).max(initial=0) for e in (1e-4, 1e-8, 1e-12))
        halves = np.linspace(halves[high], halves[min(low + 1, len(halves) - 1)], 100)
    return bool(low - middle > max(2, (middle - high) / 2))


@dataclass(frozen=True)
class Minima:
    """The minima that runs may end in."""

    points: Array
    """Shape (n, 2): the lowest first, then the local ones from the lowest up."""
    values: Array
    best: int
    """How many are at f*."""

    @classmethod
    def of(cls, surface: Surface, constraint: Constraint | None, tolerance: float) -> "Minima":
        region = constraint or Box(surface.domain.scaled(1 if surface.bordered else 1.5))
        found, values = _local_minima(surface.function, region, edges=bool(constraint))
        stated = np.reshape(surface.minima, (-1, 2))
        distances = np.abs(found[:, None] - stated).max(axis=2).min(axis=1, initial=np.inf)
        local = (distances > surface.domain.size / 200) & (
            abs(values - surface.minimum) > tolerance
        )
        points = np.vstack([stated, found[local]])[:MAX_MINIMA]
        return cls(points, surface.function.value(points.T), len(stated))


@np.errstate(all="ignore")
def _local_minima(function: Function, region: Constraint, *, edges: bool) -> tuple[Array, Array]:
    """Strict local minima and their values, the lowest first. `edges` counts the border's too."""
    size = region.bounds.size
    found = descend(function, dips(function, region.bounds, region, 201, 600), region, size / 201)
    points, values = distinct(found, heights(function, found), size / 200)
    around = rises(function, points.T, 1e-4 * size, region if edges else None)
    # A point that was still sliding down a narrow valley moves on when it is given more time.
    later = descend(function, points.T, region, size / 200)
    strict = (around >= -1e-12 * np.abs(values)).all(axis=0) & (np.median(around, axis=0) > 0)
    strict &= np.hypot(*(later - points.T)) < 1e-3 * size
    if not edges:
        strict &= region.bounds.scaled(0.9999).holds(points.T)
    return points[strict], values[strict]
