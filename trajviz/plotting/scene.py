"""A set of runs on their surface: the view, the panels and the legend."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from trajviz.config.paths import PathFigure
from trajviz.engine.outcomes import Outcome
from trajviz.engine.task import Task
from trajviz.engine.trajectories import Runs
from trajviz.errors import Caution
from trajviz.optimizers import specs
from trajviz.plotting import inset, paths, typography
from trajviz.plotting.contours import (
    HeightGrid,
    Panel,
    draw_contours,
    draw_relief,
    label_plane,
    tick_room,
)
from trajviz.plotting.convergence import Convergence
from trajviz.plotting.layout import Layout, Margins
from trajviz.plotting.pens import Pen, pens
from trajviz.plotting.style import Style
from trajviz.surfaces import Rectangle
from trajviz.surfaces.surface import point_text

_MOST_DISTORTION = 2.5


def view_of(task: Task, runs: Iterable[Runs], given: str | Sequence[float] | None) -> Rectangle:
    """The view that was asked for, or else the surface's own, grown to hold the paths.

    A run that arrives may widen it further than one that does not. A failed one never moves it.
    """
    surface = task.surface
    if given:
        return surface.domain.upright if isinstance(given, str) else Rectangle(*given)
    goals = np.reshape(surface.minima, (-1, 2))
    points = [goals[np.hypot(*(goals - surface.start).T).argsort()[:1]]]
    for trajectory in (t for each in runs for t in each.trajectories if not t.failed):
        roaming = trajectory.outcome == Outcome.REACHED and not surface.bordered
        near = surface.domain.scaled(3 if roaming else 1.3)
        points.append(trajectory.points[near.holds(trajectory.points.T)])
    held = Rectangle.around(np.vstack([*points, surface.start]))
    margin = 0.05 * np.array([surface.view.width, surface.view.height])
    return surface.view.including([held.corners[0] - margin, held.corners[1] + margin])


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


def fit_title(ax: Axes, title: str, width: float, style: Style) -> None:
    ax.set_title(typography.literal(typography.shortened(title, style.venue.text, width)))


@dataclass(frozen=True)
class Scene:
    task: Task
    runs: Sequence[Runs]
    pens: Sequence[Pen]
    style: Style
    view: Rectangle
    aspect: float
    """The height of a contour panel over its width."""
    three_d: bool = False
    zoom: bool = False
    log_time: bool = False

    @classmethod
    def of(
        cls,
        task: Task,
        runs: Sequence[Runs],
        figure: PathFigure,
        style: Style,
        aspect: float,
        panels: Sequence[Sequence[int]] | None = None,
    ) -> "Scene":
        """`panels` groups the runs that are drawn over one another."""
        highlight = specs.pick(figure.highlight, runs) if figure.highlight else ()
        view = view_of(task, runs, figure.view)
        if not any(view.holds(each.points.T).any() for each in runs):
            message = f"no path enters the view; they start at {point_text(task.surface.start)}"
            warnings.warn(f"{message}, and --start moves them", Caution, stacklevel=2)
        return cls(
            task,
            runs,
            pens([each.source for each in runs], style, panels, highlight),
            style,
            *((view, 0.85) if figure.three_d else shaped(view, aspect, exact=bool(figure.view))),
            three_d=figure.three_d,
            zoom=getattr(figure, "zoom", False),
        )

    @property
    def everyone(self) -> range:
        return range(len(self.runs))

    @property
    def name(self) -> str:
        return self.task.surface.title

    @cached_property
    def height_grid(self) -> HeightGrid:
        return HeightGrid.of(
            self.task.surface.function, self.view, 180 if len(self.runs) < 9 else 72
        )

    @cached_property
    def convergence(self) -> Convergence:
        return Convergence(self.task, self.runs, self.log_time)

    @property
    def margins(self) -> Margins:
        return Margins(0.5, 2.5, 1.9, 1.6) if self.three_d else Margins(left=tick_room(self.view))

    def height_in(self, layout: Layout, margins: Margins | None = None) -> float:
        return layout.inner_width(margins or self.margins) * min(self.aspect, 1.15)

    def add_panel(self, layout: Layout, title: str, bare: Margins | None = None) -> Panel:
        """A new panel with the surface and its landmarks. One in `bare` margins has no ticks."""
        margins = bare or self.margins
        projection = "3d" if self.three_d else None
        ax = layout.axes(self.height_in(layout, margins), margins, projection=projection)
        fit_title(ax, title, layout.inner_width(margins) + 0.8 * self.style.em, self.style)
        return self.draw_surface(ax, ticks=0 if bare else max(3, min(7, int(layout.ems / 4))))

    def draw_surface(self, ax: Axes, ticks: int = 6) -> Panel:
        if ax.name == "3d":
            panel = draw_relief(
                ax, self.task.surface.function, self.view, self.style, self.task.surface.axes
            )
        else:
            panel = draw_contours(ax, self.height_grid, self.style)
            if ticks:
                label_plane(ax, self.view, ticks, self.task.surface.axes)
            ax.set_box_aspect(self.aspect)
        self.draw_landmarks(panel)
        return panel

    def draw_landmarks(self, panel: Panel) -> None:
        if self.task.constraint:
            paths.draw_constraint(panel, self.task.constraint)
        paths.draw_minima(panel, self.task.surface)
        paths.draw_start(panel, np.array([runs.points[0] for runs in self.runs]))

    def draw_paths(self, panel: Panel, members: Collection[int]) -> None:
        for index in members:
            runs, pen = self.runs[index], self.pens[index]
            paths.draw_fan(panel, runs.trajectories[1:], pen)
            paths.draw_path(panel, runs.trajectories[0], pen, runs.label)
        if self.zoom and panel.view == self.view:
            close_up = inset.draw_inset(panel, self.task.surface, self.runs)
            self.draw_landmarks(close_up)
            self.draw_paths(close_up, members)

    def add_convergence(self, layout: Layout, height: float, title: str) -> Axes:
        """A new panel on the layout, with the frame but no curves."""
        margins = Margins(left=self.convergence.label_room, right=1.3)
        ax = layout.axes(height, margins)
        fit_title(ax, title, layout.inner_width(margins), self.style)
        self.convergence.draw_frame(ax, self.style, max(3, min(6, int(layout.ems / 4))))
        return ax

    def draw_curves(self, ax: Axes, members: Iterable[int]) -> None:
        for index in members:
            self.convergence.draw_curve(ax, self.runs[index], self.pens[index])

    def legend(self, members: Iterable[int]) -> tuple[list[Line2D], list[str]]:
        """Handles and labels that give each method's name, rate and outcome."""
        handles, labels = [], []
        for index in members:
            runs = self.runs[index]
            name = runs.optimizer.rated_label if runs.optimizer else runs.label
            handles.append(self.pens[index].line(markevery=None))
            labels.append(f"{name}: {runs.costed_outcome}")
        return handles, labels
