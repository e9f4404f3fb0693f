"""The inset that magnifies the end game, placed where it hides the least."""

from collections.abc import Sequence

import numpy as np

from trajviz.engine.trajectories import Runs
from trajviz.plotting.contours import Panel, draw_contours
from trajviz.plotting.heights import HeightGrid
from trajviz.surfaces import Rectangle, Surface
from trajviz.tracing import Array

_SIDES = (0.4, 0.33, 0.27)
_PADDING = 0.025


def end_game(surface: Surface, runs: Sequence[Runs], view: Rectangle) -> Rectangle:
    """A small window on the place where most runs end, wide enough to show them arrive."""
    ends = np.reshape(
        [each.points[-1] for each in runs if not each.trajectories[0].failed], (-1, 2)
    )
    places = np.vstack(
        [np.reshape(surface.minima, (-1, 2)), ends[view.holds(ends.T)], surface.start]
    )
    distances = np.abs(places[:, None] - ends).max(axis=2)
    near = distances < 0.06 * view.size
    centre = near.sum(axis=1).argmax()
    width = max(2.6 * distances[centre][near[centre]].max(initial=0), view.size / 50)
    return Rectangle.centred(places[centre], width, width)


def draw_inset(panel: Panel, surface: Surface, runs: Sequence[Runs]) -> Panel:
    view, style = panel.view, panel.style
    window = end_game(surface, runs, view)
    drawn = np.vstack([*(_filled_in(each.points) for each in runs), *50 * [window.corners]])
    aspect = panel.ax.get_box_aspect() or 1
    place = _emptiest((drawn - view.corners[0]) / (view.width, view.height), aspect)
    ax = panel.ax.inset_axes((place.left, place.bottom, place.width, place.height), zorder=9)
    close_up = draw_contours(ax, HeightGrid.of(surface.function, window, 80), style)
    ax.set(xticks=[], yticks=[])
    panel.ax.indicate_inset_zoom(
        ax, edgecolor=style.theme.ink, linewidth=0.45 * style.scale, zorder=2
    )
    backing = dict(facecolor=style.theme.paper, edgecolor="none", pad=0.8, alpha=0.85)
    note = f"×{view.width * place.width / window.width:.2g}"
    ax.text(0.04, 0.96, note, transform=ax.transAxes, va="top", bbox=backing, zorder=10)
    return close_up


def _emptiest(shares: Array, aspect: float) -> Rectangle:
    """The largest square in a corner that covers the fewest points, in shares of the Axes."""
    corners = []
    for side in _SIDES:
        width, height = side * min(1, aspect), side * min(1, 1 / aspect)
        for y in (1 - _PADDING - height / 2, _PADDING + height / 2):
            for x in (_PADDING + width / 2, 1 - _PADDING - width / 2):
                corners.append(Rectangle.centred((x, y), width, height))
    return min(corners, key=lambda corner: corner.scaled(1.15).holds(shares.T).sum())


def _filled_in(points: Array) -> Array:
    """Points along a path's opening too, where long jumps would otherwise count for nothing."""
    opening = points[:60].clip(-1e100, 1e100)
    along = np.linspace(0, len(opening) - 1, 10 * len(opening))
    between = np.transpose([np.interp(along, range(len(opening)), axis) for axis in opening.T])
    return np.vstack([between, points[60::5], *200 * [points[:1]]])
