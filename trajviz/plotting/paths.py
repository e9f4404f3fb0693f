"""Paths on a panel, with their starts, ends, failures and goals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Polygon
from matplotlib.transforms import Affine2D

from trajviz.engine.outcomes import Outcome
from trajviz.engine.trajectories import Trajectory
from trajviz.plotting.contours import Panel
from trajviz.plotting.pens import Pen
from trajviz.surfaces import Rectangle, Surface
from trajviz.surfaces.constraints import Constraint
from trajviz.tracing import Array

MILESTONES = np.array([k * 10**decade for decade in range(7) for k in (1, 3)])
"""The steps that get a marker."""

LANDMARKS = 8
"""The layer of starts and minima, above every path."""

_BUCKETS = 300
_TURN = 4.5  # Points.
_SCRIBBLE = 8  # A path this many views long is drawn thin and low, or it would bury the others.


def thinned(series: Array) -> Array:
    """The rows of an (n, k) series that are worth drawing.

    The opening is kept whole, and then each stretch's extremes: an even stride would hide an
    oscillation of period two.
    """
    count, opening = len(series), 2 * _BUCKETS
    if count <= 2 * opening + 4 * _BUCKETS:
        return np.arange(count)
    length = -(-(count - opening) // _BUCKETS)
    rows = np.minimum(opening + np.arange(_BUCKETS * length), count - 1).reshape(_BUCKETS, length)
    extremes = [
        np.take_along_axis(rows, pick(series[rows], axis=1), 1) for pick in (np.argmin, np.argmax)
    ]
    kept: list[Array] = [
        np.arange(opening),
        *map(np.ravel, extremes),
        MILESTONES[count > MILESTONES],
        [count - 1],
    ]
    return np.unique(np.concatenate(kept))


def shown_part(trajectory: Trajectory, view: Rectangle) -> tuple[Array, Array | None]:
    """The points to draw and, if the path ends beyond the view, its direction at the border.

    A failed run is cut where it first leaves, and any other where it leaves for good.
    """
    points = trajectory.points
    inside = view.scaled(1 + 1e-9).holds(points.T)
    exits = np.flatnonzero(inside[:-1] & ~inside[1:])
    if not len(exits) or (inside[-1] and not trajectory.failed):
        return points.clip(-1e150, 1e150), None
    last = exits[0 if trajectory.failed else -1]
    direction = points[last + 1] - points[last]
    direction = direction / np.abs(direction).max()
    walls = np.where(direction > 0, view.corners[1], view.corners[0])
    with np.errstate(all="ignore"):
        distance = np.where(direction == 0, np.inf, (walls - points[last]) / direction).min()
    return np.vstack([points[: last + 1], points[last] + distance * direction]), direction


def mark(panel: Panel, points: Array, **look: Any) -> Line2D:
    """Markers without a line. Those in view may overlap the frame."""
    points = np.reshape(points, (-1, 2))
    visible = points[panel.view.scaled(1.001).holds(points.T)]
    markers = Line2D(*panel.place(visible).T, linestyle="none", clip_on=False, **look)
    panel.ax.add_artist(markers)
    return markers


def end_look(panel: Panel, pen: Pen) -> dict[str, Any]:
    return dict(
        marker=pen.marker,
        markersize=1.35 * pen.size,
        color=pen.colour,
        markeredgecolor=panel.style.theme.ink,
        markeredgewidth=0.55 * panel.style.scale,
        alpha=pen.alpha,
        zorder=pen.layer + 2,
    )


def draw_end(panel: Panel, trajectory: Trajectory, pen: Pen) -> Line2D:
    """An outlined marker where the path ends, an arrow where it leaves, a cross where it fails."""
    points, direction = shown_part(trajectory, panel.view)
    look = end_look(panel, pen)
    if direction is not None:
        step = 1e-3 * min(panel.view.width, panel.view.height) * direction
        tail, head = panel.place(np.array([points[-1] - step, points[-1]]))
        spans = np.ptp(panel.ax.viewLim.get_points(), axis=0)
        aspect = 1 if panel.ax.name == "3d" else panel.ax.get_box_aspect() or 1
        dx, dy = np.nan_to_num((head - tail) / spans * (1, aspect))
        arrow = [(1, 0), (-0.9, 0.75), (-0.45, 0), (-0.9, -0.75), (1, 0)]
        look["marker"] = MarkerStyle(arrow, transform=Affine2D().rotate(np.arctan2(dy, dx)))
        look["markersize"] = 7.5 * panel.style.scale
    elif trajectory.failed:
        look |= dict(marker="X", markersize=7 * panel.style.scale)
    elif trajectory.outcome == Outcome.REACHED:
        look["markersize"] = 3 * panel.style.scale  # Larger ones would pile up around the star.
    return mark(panel, points[-1], **look)


def strokes(panel: Panel, drawn: Sequence[tuple[Array, Pen]]) -> list[list[Line2D]]:
    """For each path, its empty line and then those that go with it.

    On a coloured ground each has a halo. Solid lines also take turns to be on top, dash by dash,
    so that where they coincide all their colours show.
    """
    style, made = panel.style, []
    bold = [
        _length_in_view(points, panel.view) <= _SCRIBBLE * panel.view.size for points, _ in drawn
    ]
    solid = [*dict.fromkeys(pen for _, pen in drawn if pen.layer == 3 and pen.alpha == 1)]
    for index, (_, pen) in enumerate(drawn):
        lines = [
            pen.line() if bold[index] else pen.line(linewidth=0.45 * pen.width**0.5, zorder=2.2)
        ]
        if style.halo and bold[index]:
            halo = dict(color=style.theme.paper, linestyle="-", alpha=0.85 * pen.alpha, zorder=2.5)
            lines.append(pen.line(linewidth=pen.width + 1.3 * style.scale, **halo))
        if bold[index] and pen in solid[:-1]:
            turn, turns = _TURN * style.scale / pen.width, len(solid)
            dashes = (turns - solid.index(pen)) * turn, (turn, (turns - 1) * turn)
            lines.append(pen.line(linestyle=dashes, zorder=3.2, dash_capstyle="butt"))
        made.append(lines)
    return made


def markers(pen: Pen, *, dots: bool) -> Line2D:
    """An empty line that shows only markers, which lie above every path."""
    look: dict[str, Any] = {}
    if dots and pen.marker != "none":  # Without a rim, or close ones would rub out the line.
        look = dict(marker="o", markersize=1.2 * pen.width + 0.35 * pen.size, markeredgewidth=0)
    return pen.line(linestyle="none", markevery=None, zorder=pen.layer + 1, **look)


def draw_paths(
    panel: Panel, drawn: Sequence[tuple[Trajectory, Pen, str]], *, dots: bool = False
) -> list[Line2D]:
    """Trajectories with their pens and labels. `dots` marks every step, and not only milestones."""
    shown = [(shown_part(trajectory, panel.view)[0], pen) for trajectory, pen, _ in drawn]
    made = strokes(panel, shown)
    for index, (trajectory, pen, label) in enumerate(drawn):
        points, lines = shown[index][0], made[index]
        steps = thinned(points)
        placed = panel.place(points[steps])
        for line in lines:
            line.set_data(*placed.T)
            panel.ax.add_artist(line)
        lines[0].set_label(label)
        marks = markers(pen, dots=dots)
        marks.set_data(*placed[:-1][dots | np.isin(steps[:-1], MILESTONES)].T)
        panel.ax.add_artist(marks).set_gid(f"steps-{index}")
        draw_end(panel, trajectory, pen)
    return [lines[0] for lines in made]


def _length_in_view(points: Array, view: Rectangle) -> float:
    return float(np.hypot(*np.diff(points.clip(*view.corners), axis=0).T).sum())


def draw_fan(panel: Panel, trajectories: Sequence[Trajectory], pen: Pen) -> None:
    """The other seeds of a noisy run, faintly, behind the first."""
    for trajectory in trajectories[:30]:
        points, _ = shown_part(trajectory, panel.view)
        faint = dict(linewidth=0.5 * panel.style.scale, linestyle="-", alpha=0.3, zorder=2)
        line = pen.line(rasterized=True, **faint)
        line.set_data(*panel.place(points[thinned(points)]).T)
        panel.ax.add_artist(line)


def draw_minima(panel: Panel, surface: Surface, size: float = 1.0) -> None:
    """A star on each global minimum; a hollow one where it is only the lowest found."""
    theme, scale = panel.style.theme, size * panel.style.scale
    face, edge = (theme.ink, theme.paper) if surface.known else (theme.paper, theme.ink)
    look = dict(color=face, markeredgecolor=edge, markeredgewidth=0.45 * scale, zorder=LANDMARKS)
    mark(panel, np.array(surface.starred), marker="*", markersize=10 * scale, **look)


def draw_start(panel: Panel, start: Array, size: float = 1.0) -> None:
    theme, scale = panel.style.theme, size * panel.style.scale
    look = dict(
        color=theme.paper, markeredgecolor=theme.ink, markeredgewidth=0.9 * scale, zorder=LANDMARKS
    )
    mark(panel, start, marker="o", markersize=5.5 * scale, **look)


def draw_constraint(panel: Panel, constraint: Constraint) -> None:
    """The feasible set's border, with the rest of a flat view dimmed."""
    border, theme = constraint.outline, panel.style.theme
    outline = Line2D(*panel.place(border).T, color=theme.ink, linewidth=0.7 * panel.style.scale)
    panel.ax.add_artist(outline).set(zorder=2, gid="constraint")
    if panel.ax.name != "3d":
        frame = panel.view.including(border).at(np.array([(0, 0, 1, 1, 0), (0, 1, 1, 0, 0)])).T
        outside = Polygon(np.vstack([frame, border, frame[:1]]), color=theme.muted, alpha=0.16)
        panel.ax.add_artist(outside).set(linewidth=0, zorder=1.5)


def spread_along(points: Array, count: int) -> Array:
    """Points at equal distances along a line, whose gaps are NaN."""
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return points
    travelled = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
    wanted = np.linspace(0, travelled[-1], count)
    return np.transpose([np.interp(wanted, travelled, axis) for axis in points.T])
