"""Choosing the region that a picture of paths shows."""

from collections.abc import Iterable, Sequence

import numpy as np

from trajviz.engine.outcomes import Outcome
from trajviz.engine.task import Task
from trajviz.engine.trajectories import Runs
from trajviz.surfaces import Function, Rectangle
from trajviz.surfaces.descent import heights

_MOST_DISTORTION = 2.5
_FILLED = 0.4  # Paths that span less of the surface's own view get a closer one.


def view_of(task: Task, runs: Iterable[Runs], given: str | Sequence[float] | None) -> Rectangle:
    """The view that was asked for, or else the surface's own, fitted to the paths and a minimum.

    A run that arrives may widen it further than one that does not. A failed one never moves it.
    """
    surface = task.surface
    if given:
        return surface.domain.upright if isinstance(given, str) else Rectangle(*given)
    goals = np.reshape(surface.minima, (-1, 2))
    points = [goals[np.hypot(*(goals - surface.start).T).argsort()[:1]], task.starts]
    for trajectory in (t for each in runs for t in each.trajectories if not t.failed):
        roaming = trajectory.outcome == Outcome.REACHED and not surface.bordered
        near = surface.domain.scaled(3 if roaming else 1.3)
        points.append(trajectory.points[near.holds(trajectory.points.T)])
    held, own = Rectangle.around(np.vstack(points)), surface.view
    filled = max(held.width / own.width, held.height / own.height)
    if 1e-6 < filled < _FILLED and len(goals) and not task.constraint:
        return _around(held, surface.function)
    margin = 0.05 * np.array([own.width, own.height])
    return own.including([held.corners[0] - margin, held.corners[1] + margin])


@np.errstate(all="ignore")
def _around(held: Rectangle, function: Function) -> Rectangle:
    """With a margin, and no more oblong than the contours are."""
    sides = heights(
        function,
        (
            np.array(held.centre)
            + held.size * np.array([(1, 0), (0, 0), (-1, 0), (0, 1), (0, 0), (0, -1)])
        ).T,
    )
    across, up = np.abs(np.diff(sides.reshape(2, 3), 2)).ravel()
    oblong = float(np.sqrt(np.nan_to_num(across / up, nan=1.0)).clip(1e-4, 1e4))
    width = 1.35 * max(held.width, 0.75 * held.height / max(oblong, 1))
    return Rectangle.centred(
        held.centre, width, 1.35 * max(held.height, 0.75 * held.width * min(oblong, 1))
    )


def shaped(view: Rectangle, aspect: float, *, exact: bool) -> tuple[Rectangle, float]:
    """A view and its box's height over width, near `aspect`, with equal scales where they fit."""
    natural = view.height / view.width
    if not 1 / _MOST_DISTORTION <= natural / aspect <= _MOST_DISTORTION:
        return view, aspect
    if exact:
        return view, natural
    aspect = float(np.clip(natural, 0.85 * aspect, 1.15 * aspect))
    width = max(view.width, view.height / aspect)
    return Rectangle.centred(view.centre, width, width * aspect), aspect
