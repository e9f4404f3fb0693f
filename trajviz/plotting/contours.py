"""The surface under the paths: quiet contours, or a relief in three dimensions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from contourpy import ContourGenerator, contour_generator
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LightSource, LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.path import Path

from trajviz.errors import InputError
from trajviz.plotting import typography
from trajviz.plotting.style import Style
from trajviz.surfaces import Function, Rectangle
from trajviz.tracing import Array

LEVELS = 16
_MOST_VERTICES = 55  # Per row of the grid. More lines would be clutter, and swell a PDF.


@dataclass(frozen=True)
class HeightGrid:
    """Heights on a grid over a view. Those that are not finite are NaN."""

    view: Rectangle
    heights: Array

    @classmethod
    def of(cls, function: Function, view: Rectangle, count: int = 180) -> "HeightGrid":
        with np.errstate(all="ignore"):
            values = function.value(view.grid(count))
        if not np.isfinite(values).any():
            raise InputError(f"{function.formula[:60]} has no finite value in the view")
        return cls(view, np.where(np.isfinite(values), values.clip(-1e200, 1e200), np.nan))

    @cached_property
    def base(self) -> float:
        return float(np.nanmin(self.heights))

    @cached_property
    def levels(self) -> Array:
        """Rises above the lowest point, log-spaced; none on a flat surface."""
        rises = self.heights[np.isfinite(self.heights)] - self.base
        top = np.quantile(rises, 0.995) or rises.max()
        if top <= 1e-13 * abs(self.base):
            return np.empty(0)
        # The offset keeps all but a few levels out of the lowest hundredth of the view.
        offset = np.clip(np.quantile(rises, 0.01), 1e-9 * top, top)
        return np.geomspace(offset, top + offset, LEVELS + 2)[1:-1] - offset

    @cached_property
    def _tracer(self) -> ContourGenerator:
        rises = np.ma.masked_invalid(self.heights - self.base)
        x, y = self.view.grid(len(rises))
        return contour_generator(x, y, rises, line_type="Separate", fill_type="OuterCode")

    @cached_property
    def bands(self) -> list[Path]:
        """The areas below the first level, between each two, and above the last."""
        by_band: Any = self._tracer.multi_filled(np.r_[-np.inf, self.levels, np.inf])
        return [Path.make_compound_path(*map(Path, points, codes)) for points, codes in by_band]

    @cached_property
    def rings(self) -> Array:
        """The contour lines, with NaN between them. A busy surface gets every few levels only."""
        by_level = [self._tracer.lines(level) for level in self.levels]
        vertices = sum(len(ring) for rings in by_level for ring in rings)
        stride = vertices // (_MOST_VERTICES * len(self.heights)) + 1
        kept: list[Array] = [
            ring for rings in by_level[(stride - 1) // 2 :: stride] for ring in rings
        ]
        gap = np.full((1, 2), np.nan)
        return np.vstack([gap, *(part for ring in kept for part in (ring, gap))])


@dataclass(frozen=True)
class Panel:
    """An Axes that shows a view of the plane. `place` maps points (n, 2) into its coordinates."""

    ax: Axes
    view: Rectangle
    style: Style
    place: Callable[[Array], Array] = np.asarray


def _shades(style: Style) -> LinearSegmentedColormap:
    return LinearSegmentedColormap.from_list("heights", [style.theme.valley, style.theme.peak])


def draw_contours(ax: Axes, grid: HeightGrid, style: Style) -> Panel:
    view, levels, theme = grid.view, grid.levels, style.theme
    if np.isnan(grid.heights).any():
        holes = np.isnan(grid.heights) * 1.0
        hatching = ax.contourf(
            *view.grid(len(holes)), holes, [0.5, 2], colors="none", hatches=["////"], zorder=0
        )
        hatching.set(edgecolor=theme.contour, linewidth=0, hatch_linewidth=0.3)
    if len(levels):
        # The bands are traced once, however many panels show them.
        colours = _shades(style)(np.linspace(0, 1, len(levels) + 1))
        fill = PathCollection(grid.bands, facecolors=colours, linewidths=0, antialiaseds=False)
        ax.add_collection(fill, autolim=False).set(rasterized=True, zorder=0.5)
        look: dict[str, Any] = dict(color=theme.contour, linewidth=0.35 * style.scale, zorder=1)
        ax.add_artist(Line2D(*grid.rings.T, **look))
    ax.set(xlim=view[:2], ylim=view[2:])
    return Panel(ax, view, style)


def label_plane(ax: Axes, view: Rectangle, count: int = 6, names: Sequence[str] = "xy") -> None:
    typography.mark_linear(ax.xaxis, *view[:2], count)
    typography.mark_linear(ax.yaxis, *view[2:], count)
    across, up = map(typography.variable, names)
    ax.set_xlabel(across, style=_slant(names[0]), labelpad=0)
    upright: dict[str, Any] = (
        dict(rotation=0, va="center", ha="right") if len(names[1]) == 1 else {}
    )
    ax.set_ylabel(up, style=_slant(names[1]), **upright)


def _slant(name: str) -> Any:
    return "italic" if len(name) == 1 else "normal"


def tick_room(view: Rectangle, count: int = 6) -> float:
    """The left margin, in ems, that `label_plane` needs."""
    longest = max(map(len, map(typography.number, typography.ticks(*view[2:], count))), default=1)
    return 2.1 + 0.6 * longest


def draw_relief(
    ax: Any, function: Function, view: Rectangle, style: Style, names: Sequence[str]
) -> Panel:
    """A lit surface on a 3D Axes. Paths are projected by hand and drawn over it, never behind."""
    from mpl_toolkits.mplot3d.proj3d import proj_transform

    grid, theme = HeightGrid.of(function, view, 70), style.theme
    rises = grid.heights - grid.base
    top = float(np.nanmax(rises)) or 1.0
    logarithmic = top > 8 * np.nanmedian(rises) > 0
    offset = float(np.nanquantile(rises, 0.02)) or 1e-6 * top

    def height(values: Array) -> Array:
        rise = np.clip(values - grid.base, 0, top)
        return np.log10(rise + offset) if logarithmic else rise + grid.base

    z = height(grid.heights)
    low, high = height(grid.base), height(grid.base + top)
    share = np.nan_to_num((z - low) / (high - low))
    shades = LinearSegmentedColormap.from_list("relief", [theme.valley, theme.contour])
    light = LightSource(300, 50).hillshade(share, dx=1 / len(z), dy=1 / len(z), vert_exag=0.5)
    colours = shades(0.1 + 0.8 * share)
    colours[..., :3] *= 0.86 + 0.14 * light[..., None]
    x, y = view.grid(len(z))
    skin = dict(
        rstride=1, cstride=1, shade=False, linewidth=0, antialiased=False, rasterized=True, zorder=1
    )
    ax.plot_surface(x, y, z, facecolors=colours, **skin)
    ax.set(xlim=view[:2], ylim=view[2:], zlim=(low, high))
    ax.set(xlabel=typography.variable(names[0]), ylabel=typography.variable(names[1]))
    ax.set_zlabel("f (log scale)" if logarithmic else "f")
    ax.view_init(elev=42, azim=-62)
    ax.set_box_aspect((1, 1, 0.55), zoom=1.04)
    ax.computed_zorder = False
    for axis, (first, last) in (
        (ax.xaxis, view[:2]),
        (ax.yaxis, view[2:]),
        (ax.zaxis, (low, high)),
    ):
        typography.mark_linear(axis, first, last, 4)
        axis.set_pane_color((0, 0, 0, 0))
        axis.line.set_color(theme.muted)
        axis.labelpad = -7
        axis.set_tick_params(pad=-3)
    if logarithmic:
        marks = np.linspace(low, high, 4)[1:]
        values = [float(f"{value:.1g}") for value in 10**marks - offset]
        values = [float(f"{grid.base + rise:.2g}") for rise in values if rise <= top]
        ax.set_zticks(height(np.array(values)), map(typography.number, values))
    ax.grid(False)
    projection = ax.get_proj()

    def place(points: Array) -> Array:
        inside = view.scaled(1.001).holds(points.T)
        with np.errstate(all="ignore"):
            lifted = np.where(inside, height(function.value(points.T)), np.nan)
        return np.transpose(proj_transform(*points.T, lifted, projection)[:2])

    look: dict[str, Any] = dict(
        color=theme.muted, linewidth=0.25 * style.scale, alpha=0.55, zorder=1.5
    )
    ax.add_artist(Line2D(*place(grid.rings).T, **look))
    return Panel(ax, view, style, place)
