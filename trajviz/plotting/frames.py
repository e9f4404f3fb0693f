"""An animated scene. The figure is drawn once, and each frame redraws only what moves."""

from collections.abc import Iterator
from itertools import product, zip_longest
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, IdentityTransform

from trajviz.config import Animate
from trajviz.engine.trajectories import Runs
from trajviz.plotting import arrangements, paths
from trajviz.plotting.charts import Chart
from trajviz.plotting.layout import Layout
from trajviz.plotting.pens import Pen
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

    def __init__(self, line: Line2D, renderer: RendererAgg, ax: Axes) -> None:
        self.renderer, self.layer = renderer, line.get_zorder()
        self.stroke, self.outline = renderer.new_gc(), renderer.new_gc()
        self.stroke.set_clip_rectangle(ax.bbox.frozen())
        self.stroke.set_linewidth(line.get_linewidth())
        self.stroke.set_foreground(line.get_color())
        self.stroke.set_alpha(line.get_alpha() or 1.0)
        self.stroke.set_snap(False)
        self.stroke.set_dashes(*line._dash_pattern)  # type: ignore[attr-defined]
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

    def __init__(
        self,
        ax: Axes,
        renderer: RendererAgg,
        steps: Array,
        data: Array,
        lines: list[Line2D],
        head: Line2D,
    ) -> None:
        self.steps, self.pixels = steps, ax.transData.transform(data).clip(-1e7, 1e7)
        self.strokes = [_Stroke(line, renderer, ax) for line in lines]
        self.head, self.frame = _Stroke(head, renderer, ax), ax.bbox.frozen().padded(1)

    def within(self, pixels: Array) -> Array:
        return pixels[((pixels >= self.frame.min) & (pixels <= self.frame.max)).all(axis=1)]

    def so_far(self, time: float) -> Array:
        tip = [np.interp(time, self.steps, axis) for axis in self.pixels.T]
        return np.vstack([self.pixels[: self.steps.searchsorted(time)], tip])


class FrameRenderer:
    def __init__(self, layout: Layout, scene: Scene, note: str, animation: Animate) -> None:
        self.scene, self.animation, self.tracks = scene, animation, scene.tracks(scene.everyone)
        self.steps = max(scene.task.steps, *(len(runs.points) - 1 for runs, _ in self.tracks))
        self.panel, charts = arrangements.frames(layout, scene)
        ax: Any = self.panel.ax
        for (chart, side), (runs, pen) in product(charts, self.tracks):
            chart.draw_limit(side, runs, pen)
        scene.draw_legend(layout, self.panel, scene.everyone)
        layout.note(note)
        self.azimuth = getattr(ax, "azim", 0)
        self._stage()
        ax.set_visible(not animation.turn)
        canvas: Any = layout.finish().canvas
        canvas.draw()
        self.renderer = canvas.get_renderer()
        self.background = canvas.copy_from_bbox(layout.figure.bbox)
        ax.set_visible(True)
        ax.apply_aspect()
        self._follow()
        self.curves = [
            self._curve(chart, side, *track) for chart, side in charts for track in self.tracks
        ]
        box = ax.get_position(original=ax.name == "3d")
        look: dict[str, Any] = dict(ha="right", va="bottom", size=scene.style.venue.text)
        self.counter = layout.figure.text(
            box.x1, box.y1 + 4 / layout.figure.bbox.height, "", **look
        )

    def _stage(self) -> None:
        """The lines that stand still, as the camera now sees them."""
        for line in list(self.panel.ax.lines):
            if line.get_gid() != "contours":
                line.remove()
        self.scene.draw_landmarks(self.panel)
        for runs, pen in self.tracks:
            paths.draw_fan(self.panel, runs.trajectories[1:], pen)

    def _follow(self) -> None:
        """All that moves on the surface, in pixels."""
        panel, ax = self.panel, self.panel.ax
        self.landmarks = [
            (_Stroke(line, self.renderer, ax), ax.transData.transform(line.get_xydata()))
            for line in ax.lines
            if line.get_zorder() >= paths.LANDMARKS
        ]
        shown = [
            (paths.shown_part(runs.trajectories[0], panel.view)[0], pen)
            for runs, pen in self.tracks
        ]
        self.paths = []
        for (points, pen), lines in zip(shown, paths.strokes(panel, shown), strict=True):
            steps, head = paths.thinned(points), Line2D([], [], **paths.end_look(panel, pen))
            self.paths.append(
                _Trail(ax, self.renderer, steps, panel.place(points[steps]), lines, head)
            )
        self.dots = [_Stroke(paths.markers(pen, dots=True), self.renderer, ax) for _, pen in shown]
        self.ends = [paths.draw_end(panel, runs.trajectories[0], pen) for runs, pen in self.tracks]

    def _curve(self, chart: Chart, ax: Axes, runs: Runs, pen: Pen) -> _Trail:
        (steps, across, quartiles), pen = chart.curve(runs), pen.thinned(0.7)
        head = Line2D([], [], **paths.end_look(self.panel, pen))
        return _Trail(ax, self.renderer, steps, np.c_[across, quartiles[1]], [pen.line()], head)

    def frame(self, time: float, share: float = 0.0) -> Array:
        """RGBA pixels, a `share` of the way through any turn. The next call overwrites them."""
        self.renderer.restore_region(self.background)
        if self.animation.turn:
            ax: Any = self.panel.ax
            ax.azim = self.azimuth + share * self.animation.turn
            self._stage()
            ax.draw(self.renderer)
            self._follow()
        trails = self.paths + self.curves
        drawn = [trail.so_far(time) for trail in trails]
        strokes = (
            (s, pixels) for trail, pixels in zip(trails, drawn, strict=True) for s in trail.strokes
        )
        for stroke, pixels in sorted(strokes, key=lambda pair: pair[0].layer):
            stroke.draw_line(pixels)
        for trail, dots, pixels in zip(
            self.paths, self.dots * self.animation.dots, drawn, strict=False
        ):
            dots.draw_markers(trail.within(pixels[:-1]))
        for trail, pixels, end in zip_longest(trails, drawn, self.ends):
            if end and time >= trail.steps[-1]:
                end.draw(self.renderer)
            else:
                trail.head.draw_markers(trail.within(pixels[-1:]))
        for trail, track, pixels in zip(
            self.paths, self.tracks * self.animation.arrows, drawn, strict=False
        ):
            if time < trail.steps[-1] and trail.frame.contains(*pixels[-1]):
                self._draw_arrows(*track, int(time), pixels[-1])
        for stroke, pixels in self.landmarks:
            stroke.draw_markers(pixels)
        self.counter.set_text(f"step {int(time)}")
        self.counter.draw(self.renderer)
        return np.asarray(self.renderer.buffer_rgba())

    def frames(self, count: int) -> Iterator[Array]:
        return map(self.frame, timeline(self.steps, count), np.linspace(0, 1, count))

    @np.errstate(all="ignore")
    def _draw_arrows(self, runs: Runs, pen: Pen, step: int, tip: Array) -> None:
        """Directions only, at one length: true lengths span many orders of magnitude."""
        scene, panel = self.scene, self.panel
        here, following = runs.points[step : step + 2]
        downhill = -scene.task.surface.function.gradient(here)
        looks = (scene.style.theme.ink, 0.6, 1.0), (pen.colour, 1.3, 1.25)
        for direction, (colour, width, reach) in zip(
            (downhill, following - here), looks, strict=True
        ):
            nudge = 1e-4 * panel.view.size * direction / np.hypot(*direction)
            start, end = panel.ax.transData.transform(panel.place(np.array([here, here + nudge])))
            dx, dy = (end - start) / np.hypot(*(end - start))
            length = self.renderer.points_to_pixels(reach * _ARROW_POINTS * scene.style.scale)
            line = Line2D([], [], color=colour, linewidth=width * scene.style.scale)
            _Stroke(line, self.renderer, panel.ax).draw_line(
                tip + length * _ARROW @ [(dx, dy), (-dy, dx)]
            )
