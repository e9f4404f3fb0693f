"""The surface in three dimensions, seen from where it hides no path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist, allow_rasterization

from trajviz.plotting import typography
from trajviz.plotting.contours import Panel, contour_line
from trajviz.plotting.heights import HeightGrid
from trajviz.plotting.style import Style
from trajviz.surfaces import Function
from trajviz.tracing import Array

_TALL = 0.5  # The box's height over its side.
_ELEVATIONS = (36, 44, 52, 60, 68, 76, 84)
_AZIMUTHS = (-62, -32, -118, -148, 28, 58, 118, 148)
_HIDDEN = 0.01  # The share of the paths that a ridge may cover.


class Relief(Artist):
    """A mesh of smoothly coloured triangles. mplot3d's own surface is faceted, and far slower."""

    def __init__(self, function: Function, grid: HeightGrid, style: Style) -> None:
        super().__init__()
        self.function, self.grid, self.style = function, grid, style
        rises = grid.heights - grid.base
        self.top = float(np.nanmax(rises)) or 1.0
        self.logarithmic = bool(self.top > 8 * np.nanmedian(rises) > 0)
        self.offset = float(np.nanquantile(rises, 0.02)) or 1e-6 * self.top
        self.z = self.height(grid.heights)
        self.limits = self.height(grid.base), self.height(grid.base + self.top)
        corner = np.arange(self.z.size).reshape(self.z.shape)[:-1, :-1].ravel()
        side = len(self.z)
        triangles = np.vstack(
            [corner[:, None] + shape for shape in ((0, 1, side), (1, side + 1, side))]
        )
        self.triangles = triangles[np.isfinite(self.z.ravel()[triangles]).all(axis=1)]
        self.colours = grid.lit(style.ground).reshape(-1, 4)
        self.set(rasterized=True, zorder=1)

    def height(self, values: Array) -> Array:
        rise = np.clip(values - self.grid.base, 0, self.top)
        return np.log10(rise + self.offset) if self.logarithmic else rise + self.grid.base

    @np.errstate(all="ignore")
    def lifted(self, points: Array) -> Array:
        """Points (n, 2) on the surface, shape (3, n). Those outside the view are NaN."""
        inside = self.grid.view.scaled(1.001).holds(points.T)
        return np.vstack(
            [points.T, np.where(inside, self.height(self.function.value(points.T)), np.nan)]
        )

    def projected(self, points: Array) -> Array:
        """Shape (n, 3): across, up and away, as the Axes now looks."""
        from mpl_toolkits.mplot3d.proj3d import proj_transform

        ax: Any = self.axes
        return np.transpose(proj_transform(*points, ax.get_proj()))

    @np.errstate(all="ignore")
    def hidden(self, points: Array, elevation: float, azimuth: float) -> Array:
        """Which of the lifted points have ground between them and the camera."""
        view, (low, high), last = self.grid.view, self.limits, len(self.z) - 1
        up, around = np.radians([elevation, azimuth])
        along = np.linspace(0.03, 1, 32)[:, None] * min(1.4, _TALL / max(np.tan(up), 1e-3))
        x = (points[0] - view.left) / view.width + along * np.cos(around)
        y = (points[1] - view.bottom) / view.height + along * np.sin(around)
        ray = points[2] + (along * np.tan(up) / _TALL + 0.02) * (high - low)
        rows, columns = (
            np.nan_to_num(share * last).round().astype(int).clip(0, last) for share in (y, x)
        )
        return ((self.z[rows, columns] > ray) & (abs(x - 0.5) < 0.5) & (abs(y - 0.5) < 0.5)).any(
            axis=0
        )

    def camera(self, action: Array, turn: float = 0) -> tuple[float, float]:
        """The lowest one from which the points (n, 2) stay in sight, through a whole `turn`."""
        points, sweep = self.lifted(action), np.linspace(0, turn, 1 + int(abs(turn) // 20))
        for elevation in _ELEVATIONS:
            for azimuth in (a - turn / 2 for a in _AZIMUTHS):
                if all(
                    self.hidden(points, elevation, azimuth + a).mean() <= _HIDDEN for a in sweep
                ):
                    return elevation, azimuth
        return elevation, _AZIMUTHS[0] - turn / 2

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        mesh = self.projected(
            np.vstack([self.grid.view.grid(len(self.z)).reshape(2, -1), self.z.ravel()])
        )
        triangles = self.triangles[np.argsort(-mesh[self.triangles, 2].sum(axis=1), kind="stable")]
        context = renderer.new_gc()
        renderer.draw_gouraud_triangles(
            context, mesh[triangles, :2], self.colours[triangles], ax.transData.frozen()
        )
        context.restore()


class _Contours(Artist):
    """The relief's contour lines, where the camera can see them."""

    zorder = 1.5

    def __init__(self, relief: Relief) -> None:
        super().__init__()
        self.relief, self.rings = relief, relief.lifted(relief.grid.rings)

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        seen = np.where(self.relief.hidden(self.rings, ax.elev, ax.azim), np.nan, self.rings)
        rings = contour_line(self.relief.projected(seen)[:, :2], self.relief.style)
        rings.set(transform=ax.transData, figure=ax.figure)
        rings.draw(renderer)


def draw_relief(ax: Any, relief: Relief, camera: Sequence[float], names: Sequence[str]) -> Panel:
    """Paths are projected by hand and drawn over the surface, never behind it."""
    grid, style, (low, high) = relief.grid, relief.style, relief.limits
    ax.add_artist(relief)
    ax.add_artist(_Contours(relief))
    ax.set(xlim=grid.view[:2], ylim=grid.view[2:], zlim=(low, high))
    ax.view_init(*camera)
    ax.set_proj_type("ortho")
    ax.set_box_aspect((1, 1, _TALL), zoom=1.0)
    ax.computed_zorder = False
    labels = *names, "f (log scale)" if relief.logarithmic else "f"
    spans = grid.view[:2], grid.view[2:], (low, high)
    for axis, (first, last), label in zip(
        (ax.xaxis, ax.yaxis, ax.zaxis), spans, labels, strict=True
    ):
        typography.mark_linear(axis, first, last, 4)
        typography.name_axis(axis, label)
        axis.set_pane_color((0, 0, 0, 0))
        axis.line.set_color(style.theme.muted)
        axis.labelpad = 1.3 * style.venue.small - 16
        axis.set_tick_params(pad=0.5 * style.venue.small - 7)
    if relief.logarithmic:
        rises = [
            float(f"{value:.1g}") for value in 10 ** np.linspace(low, high, 4)[1:] - relief.offset
        ]
        values = [float(f"{grid.base + rise:.2g}") for rise in rises if rise <= relief.top]
        ax.set_zticks(relief.height(np.array(values)), map(typography.number, values))
    ax.grid(False)
    return Panel(
        ax, grid.view, style, lambda points: relief.projected(relief.lifted(points))[:, :2]
    )
