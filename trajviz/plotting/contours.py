"""The surface under the paths, seen from above: its ground, contours, axes and key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.transforms import (
    Affine2D,
    BboxTransformTo,
    ScaledTranslation,
    blended_transform_factory,
)

from trajviz.plotting import typography
from trajviz.plotting.heights import HeightGrid
from trajviz.plotting.style import Style
from trajviz.surfaces import Rectangle
from trajviz.tracing import Array

KEY_ROOM = {None: 1.9, True: 5.2, False: 1.0}
"""The right margin in ems: for the low-high key, a colour bar with values, or neither."""


@dataclass(frozen=True)
class Panel:
    """An Axes that shows a view of the plane. `place` maps points (n, 2) into its coordinates."""

    ax: Axes
    view: Rectangle
    style: Style
    place: Callable[[Array], Array] = np.asarray


def draw_contours(ax: Axes, grid: HeightGrid, style: Style) -> Panel:
    view, levels, theme = grid.view, grid.levels, style.theme
    if np.isnan(grid.heights).any():
        holes = np.isnan(grid.heights) * 1.0
        hatching = ax.contourf(
            *view.grid(len(holes)), holes, [0.5, 2], colors="none", hatches=["////"], zorder=0
        )
        hatching.set(edgecolor=theme.muted, linewidth=0, hatch_linewidth=0.2)
    if theme.lit or not len(levels):
        image = grid.lit(style.ground) if theme.lit else style.ground(grid.places)
        extent = view.scaled(len(image) / (len(image) - 1))
        smooth: dict[str, Any] = dict(
            origin="lower", aspect="auto", interpolation="bilinear", zorder=0.5
        )
        ax.imshow((255 * image).astype(np.uint8), extent=extent, **smooth)
    else:
        # The bands are traced once, however many panels show them.
        colours = style.ground(np.linspace(0, 1, len(levels) + 1))
        fill = PathCollection(
            grid.bands, facecolors=colours, edgecolors=colours, linewidths=0.3, antialiaseds=False
        )
        ax.add_collection(fill, autolim=False).set(rasterized=True, zorder=0.5)
    ax.add_artist(contour_line(grid.rings, style))
    ax.set(xlim=view[:2], ylim=view[2:])
    return Panel(ax, view, style)


def contour_line(points: Array, style: Style) -> Line2D:
    look: dict[str, Any] = dict(color=style.theme.contour, alpha=0.33 if style.theme.lit else 0.85)
    return Line2D(*points.T, linewidth=0.35 * style.scale, zorder=1, gid="contours", **look)


def draw_key(ax: Axes, grid: HeightGrid, style: Style, *, values: bool, gap: float = 0.45) -> None:
    """A strip of the ground's colours beside the Axes, with values or just "low" and "high"."""
    ems = (
        Affine2D().scale(style.em)
        + ax.figure.dpi_scale_trans
        + ScaledTranslation(1, 0, BboxTransformTo(ax.bbox))
    )
    beside = blended_transform_factory(ems, ax.transAxes)
    left, right, count = gap, gap + 0.75, 32 if style.theme.lit else len(grid.levels) + 1
    ends = (0, 1) if values else (0.4, 0.6)
    cells = [
        [(left, y), (right, y), (right, ends[1]), (left, ends[1])]
        for y in np.linspace(ends[0], ends[1], count + 1)[:-1]
    ]
    fills = [*style.ground(np.linspace(0, 1, count)), (0, 0, 0, 0)]
    strip = PolyCollection([*cells, cells[0]], facecolors=fills, edgecolors=style.theme.muted)
    strip.set(
        linewidth=[*count * [0], 0.4 * style.scale], transform=beside, clip_on=False, gid="key"
    )
    ax.add_collection(strip, autolim=False)
    look: dict[str, Any] = dict(transform=beside, size=style.venue.small, color=style.theme.muted)
    if not values:
        for word, y, side in ("low ", ends[0], "right"), (" high", ends[1], "left"):
            ax.text(
                (left + right) / 2,
                y,
                word,
                rotation=90,
                rotation_mode="anchor",
                ha=side,
                va="center",
                **look,
            )
        return
    wanted = np.linspace(0.04, 0.96, 6)
    for digits in range(1, 17):  # The roundest values that stay near their places.
        heights = np.array([float(f"{h:.{digits}g}") for h in grid.base + grid.rises_at(wanted)])
        if np.abs(grid.places_of(heights) - wanted).max() < 0.04:
            break
    for place, height in zip(grid.places_of(heights), heights, strict=True):
        ax.text(right + 0.3, place, typography.number(height), va="center", **look)


def label_plane(ax: Axes, view: Rectangle, count: int = 6, names: Sequence[str] = "xy") -> None:
    typography.mark_linear(ax.xaxis, *view[:2], count)
    typography.mark_linear(ax.yaxis, *view[2:], count)
    typography.name_axis(ax.xaxis, names[0])
    ax.xaxis.labelpad = 0
    upright = dict(rotation=0, va="center", ha="right") if len(names[1]) == 1 else {}
    typography.name_axis(ax.yaxis, names[1], **upright)


def tick_room(view: Rectangle, style: Style) -> float:
    """The left margin, in ems, that `label_plane` needs."""
    labels = {
        typography.number(tick)
        for count in (3, 5, 7)
        for tick in typography.ticks(*view[2:], count)
    }
    return (
        2.5 + typography.width_of(max(labels, key=len, default="0"), style.venue.small) / style.em
    )
