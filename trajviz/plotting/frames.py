"""An animated scene. The figure is drawn once, and each frame redraws only what moves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, IdentityTransform

from trajviz.plotting import arrangements, paths
from trajviz.plotting.contours import Panel
from trajviz.plotting.layout import Layout
from trajviz.plotting.scene import Scene
from trajviz.tracing import Array

_PIXELS = IdentityTransform()
_ARROW = np.array([(0, 0), (1, 0), (0.72, 0.16), (1, 0), (0.72, -0.16)])
_ARROW_POINTS = 17


def timeline(steps: int, frames: int) -> Array:
    """The step that each frame shows. Time is logarithmic, since the big moves come first."""
    return np.append(np.geomspace(1, steps + 1, frames)[:-1] - 1, steps)


class _Stroke:
    """A line's look, ready for the renderer. It spares each frame the set-up in `Line2D.draw`."""

    def __init__(
        self, line: Line2D, renderer: RendererAgg, ax: Axes, dashes: tuple[float, ...] = ()
    ) -> None:
        self.renderer = renderer
        self.stroke, self.outline = renderer.new_gc(), renderer.new_gc()
        self.stroke.set_clip_rectangle(ax.bbox.frozen())
        self.stroke.set_linewidth(line.get_linewidth())
        self.stroke.set_foreground(line.get_color())
        self.stroke.set_alpha(line.get_alpha() or 1.0)
        self.stroke.set_snap(False)
        if dashes:
            self.stroke.set_dashes(0, [dash * line.get_linewidth() for dash in dashes])
        self.outline.set_linewidth(line.get_markeredgewidth())
        self.outline.set_foreground(line.get_markeredgecolor())
        self.fill = self.stroke.get_rgb()
        marker = MarkerStyle(line.get_marker())
        self.shape = marker.get_path()
        self.sizing = marker.get_transform() + Affine2D().scale(
            renderer.points_to_pixels(line.get_markersize())
        )

    def draw_line(self, pixels: Array) -> None:
        self.renderer.draw_path(self.stroke, Path(pixels), _PIXELS)

    def draw_markers(self, pixels: Array) -> None:
        self.renderer.draw_markers(
            self.outline, self.shape, self.sizing, Path(pixels), _PIXELS, self.fill
        )


class _Trail:
    """A line that grows with time, behind a marker."""

    def __init__(self, steps: Array, pixels: Array, line: _Stroke, head: _Stroke, ax: Axes) -> None:
        self.steps, self.pixels, self.line, self.head = steps, pixels.clip(-1e7, 1e7), line, head
        self.frame = ax.bbox.frozen().padded(1)

    def tip(self, time: float) -> Array:
        return np.array([np.interp(time, self.steps, axis) for axis in self.pixels.T])

    def draw(self, time: float) -> Array:
        """Draws the line up to `time`, and returns its tip."""
        tip = self.tip(time)
        self.line.draw_line(np.vstack([self.pixels[: self.steps.searchsorted(time)], tip]))
        return tip

    def draw_head(self, tip: Array) -> None:
        if self.frame.contains(*tip):
            self.head.draw_markers(tip[None])


class FrameRenderer:
    def __init__(
        self, layout: Layout, scene: Scene, note: str, *, convergence: bool, arrows: bool
    ) -> None:
        self.scene, self.arrows = scene, arrows
        self.panel, chart = arrangements.frames(layout, scene, convergence)
        landmarks = [line for line in self.panel.ax.lines if line.get_zorder() >= paths.LANDMARKS]
        for runs, pen in zip(scene.runs, scene.pens, strict=True):
            paths.draw_fan(self.panel, runs.trajectories[1:], pen)
        layout.legend(*scene.legend(scene.everyone))
        layout.text(note)
        canvas: Any = layout.finish().canvas
        canvas.draw()
        self.renderer = canvas.get_renderer()
        self.background = canvas.copy_from_bbox(layout.figure.bbox)
        ax = self.panel.ax
        self.landmarks = [
            (self._stroke(m, ax), ax.transData.transform(m.get_xydata())) for m in landmarks
        ]
        self.order = sorted(scene.everyone, key=lambda index: scene.pens[index].layer)
        self.paths = [self._path_trail(self.panel, index) for index in self.order]
        self.curves = [self._curve_trail(chart, index) for index in self.order] if chart else []
        self.ends = [
            paths.draw_end(self.panel, scene.runs[i].trajectories[0], scene.pens[i])
            for i in self.order
        ]
        x, y = layout.figure.transFigure.inverted().transform((ax.bbox.x1, ax.bbox.y1 + 4))
        self.counter = layout.figure.text(
            x, y, "", ha="right", va="bottom", size=scene.style.venue.text
        )

    def _stroke(self, line: Line2D, ax: Axes, dashes: tuple[float, ...] = ()) -> _Stroke:
        return _Stroke(line, self.renderer, ax, dashes)

    def _trail(self, ax: Axes, index: int, steps: Array, data: Array, weight: float) -> _Trail:
        pen = self.scene.pens[index].thinned(weight)
        head = Line2D([], [], **paths.end_look(self.panel, pen))
        line = self._stroke(pen.line(), ax, pen.dashes)
        return _Trail(steps, ax.transData.transform(data), line, self._stroke(head, ax), ax)

    def _path_trail(self, panel: Panel, index: int) -> _Trail:
        points, _ = paths.shown_part(self.scene.runs[index].trajectories[0], panel.view)
        steps = paths.thinned(points)
        return self._trail(panel.ax, index, steps, panel.place(points[steps]), 1.0)

    def _curve_trail(self, ax: Axes, index: int) -> _Trail:
        chart, runs = self.scene.convergence, self.scene.runs[index]
        middle = chart.quartiles(runs)[1]
        steps = paths.thinned(middle[:, None])
        return self._trail(
            ax, index, steps, np.c_[chart.abscissae(runs, steps), middle[steps]], 0.6
        )

    def frame(self, time: float) -> Array:
        """RGBA pixels. The next call overwrites them."""
        self.renderer.restore_region(self.background)
        trails = self.paths + self.curves
        tips = [trail.draw(time) for trail in trails]
        ends: list[Line2D | None] = [*self.ends, *len(self.curves) * [None]]
        for trail, tip, end in zip(trails, tips, ends, strict=True):
            if end and time >= trail.steps[-1]:
                end.draw(self.renderer)
            else:
                trail.draw_head(tip)
        if self.arrows:
            for index, trail, tip in zip(self.order, self.paths, tips, strict=False):
                if time < trail.steps[-1] and trail.frame.contains(*tip):
                    self._draw_arrows(index, int(time), tip)
        for stroke, pixels in self.landmarks:
            stroke.draw_markers(pixels)
        self.counter.set_text(f"step {int(time)}")
        self.counter.draw(self.renderer)
        return np.asarray(self.renderer.buffer_rgba())

    def frames(self, count: int) -> Iterator[Array]:
        return map(self.frame, timeline(self.scene.convergence.steps, count))

    @np.errstate(all="ignore")
    def _draw_arrows(self, index: int, step: int, tip: Array) -> None:
        """Directions only, at one length: true lengths span many orders of magnitude."""
        scene, panel = self.scene, self.panel
        here, following = scene.runs[index].points[step : step + 2]
        downhill = -scene.task.surface.function.gradient(here)
        looks = (scene.style.theme.ink, 0.6, 1.0), (scene.pens[index].colour, 1.3, 1.25)
        for direction, (colour, width, reach) in zip(
            (downhill, following - here), looks, strict=True
        ):
            nudge = 1e-4 * panel.view.size * direction / np.hypot(*direction)
            start, end = panel.ax.transData.transform(panel.place(np.array([here, here + nudge])))
            dx, dy = (end - start) / np.hypot(*(end - start))
            length = self.renderer.points_to_pixels(reach * _ARROW_POINTS * scene.style.scale)
            line = Line2D([], [], color=colour, linewidth=width * scene.style.scale)
            self._stroke(line, panel.ax).draw_line(tip + length * _ARROW @ [(dx, dy), (-dy, dx)])
