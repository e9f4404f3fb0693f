"""Names beside the paths, each where its own path is furthest from all else."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.patheffects import withStroke

from trajviz.plotting import paths, typography
from trajviz.plotting.contours import Panel
from trajviz.plotting.pens import Pen
from trajviz.tracing import Array

_SIDES = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])


def draw_labels(panel: Panel, labelled: Sequence[tuple[str, Pen, Sequence[Array]]]) -> None:
    """Each name comes with its pen, and with the points of each of its paths."""
    ax, style = panel.ax, panel.style
    ax.apply_aspect()
    size, dpi = 1.1 * style.venue.text, ax.figure.dpi
    frame, gap = ax.bbox.get_points(), 0.35 * size * dpi / 72
    pixels = [
        np.vstack(
            [
                paths.spread_along(
                    ax.transData.transform(panel.place(path.clip(*panel.view.corners))), 150
                )
                for path in own
            ]
        )
        for _, _, own in labelled
    ]
    taken = np.empty((0, 2))
    for index, (name, pen, _) in enumerate(labelled):
        half = np.array([typography.width_of(name, size) * 1.1, size / 72]) * dpi / 2
        anchors = pixels[index][:: max(1, len(pixels[index]) // 50)]
        if not len(anchors):
            continue
        centres = (anchors[:, None] + _SIDES * (half + gap / np.hypot(*_SIDES.T)[:, None])).reshape(
            -1, 2
        )
        others = np.vstack([taken, *pixels[:index], *pixels[index + 1 :], pixels[index][[0, -1]]])
        # Once it is clear of the others, it should touch its own path neither.
        scores = np.minimum(_clearance(centres, half, others), 12 * gap)
        scores -= 30 * np.maximum(0, 0.7 * gap - _clearance(centres, half, pixels[index]))
        scores -= 1e4 * ((centres - half < frame[0] + gap) | (centres + half > frame[1] - gap)).any(
            axis=1
        )
        centre = centres[scores.argmax()]
        taken = np.vstack([taken, centre + half * np.mgrid[-1:1:9j, -1:1:3j].reshape(2, -1).T])
        outline = withStroke(linewidth=0.28 * size, foreground=style.theme.paper, alpha=0.9)
        write: Any = getattr(ax, "text2D", ax.text)
        text = write(
            *ax.transData.inverted().transform(centre),
            typography.literal(name),
            size=size,
            zorder=10,
        )
        text.set(color=pen.colour, ha="center", va="center", weight="bold", path_effects=[outline])


def _clearance(centres: Array, half: Array, points: Array) -> Array:
    """From the box about each centre to the nearest point."""
    outside = np.maximum(np.abs(centres[:, None] - points) - half, 0)
    return np.hypot(outside[..., 0], outside[..., 1]).min(axis=1)
