"""A set of runs on their surface: the panels, the side panels and the legend."""

import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import inf
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from trajviz.config.paths import PathFigure
from trajviz.engine.outcomes import Outcome
from trajviz.engine.task import Task
from trajviz.engine.trajectories import Runs
from trajviz.errors import Caution
from trajviz.optimizers import specs
from trajviz.plotting import inset, labels, paths, typography
from trajviz.plotting.charts import Chart, Timeline
from trajviz.plotting.contours import (
    KEY_ROOM,
    Panel,
    draw_contours,
    draw_key,
    label_plane,
    tick_room,
)
from trajviz.plotting.heights import HeightGrid
from trajviz.plotting.layout import Layout, Margins, fit_title
from trajviz.plotting.pens import Pen, pens
from trajviz.plotting.relief import Relief, draw_relief
from trajviz.plotting.style import Style
from trajviz.plotting.views import shaped, view_of
from trajviz.surfaces import Rectangle
from trajviz.surfaces.surface import point_text


@dataclass(frozen=True)
class Scene:
    task: Task
    runs: Sequence[Runs]
    figure: PathFigure
    pens: Sequence[Pen]
    style: Style
    view: Rectangle
    aspect: float
    """The height of a contour panel over its width."""

    @classmethod
    def of(
        cls, task: Task, runs: Sequence[Runs], figure: PathFigure, style: Style, aspect: float
    ) -> "Scene":
        highlight = specs.pick(figure.highlight, runs) if figure.highlight else ()
        view = view_of(task, runs, figure.view)
        if not any(view.holds(t.points.T).any() for each in runs for t in each.trajectories):
            message = f"no path enters the view; they start at {point_text(task.surface.start)}"
            warnings.warn(f"{message}, and --start moves them", Caution, stacklevel=2)
        made = pens([each.optimizer or each.key for each in runs], style, highlight)
        shape = (view, 0.85) if figure.three_d else shaped(view, aspect, exact=bool(figure.view))
        return cls(task, runs, figure, made, style, *shape)

    @property
    def everyone(self) -> range:
        return range(len(self.runs))

    def tracks(self, members: Iterable[int]) -> list[tuple[Runs, Pen]]:
        """The runs from each start apart."""
        return [(each, self.pens[i]) for i in members for each in self.runs[i].by_start]

    def _grid(self, side: int) -> HeightGrid:
        return HeightGrid.of(
            self.task.surface.function, self.view, side, self.figure.levels, self.figure.spacing
        )

    @cached_property
    def height_grid(self) -> HeightGrid:
        return self._grid(180 if len(self.runs) < 21 else 72)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.task, self.runs, self.figure)

    @cached_property
    def chart(self) -> Callable[[str], Chart]:
        return cache(lambda name: Chart(name, self.task, self.runs, self.timeline))

    @property
    def margins(self) -> Margins:
        if self.figure.three_d:
            return Margins(1.5, 1.5 + 6 * bool(self.figure.colorbar), 1.9, 1.6)
        return Margins(tick_room(self.view, self.style), KEY_ROOM[self.figure.colorbar])

    def height_in(self, layout: Layout, margins: Margins | None = None) -> float:
        return layout.inner_width(margins or self.margins) * min(self.aspect, 1.15)

    def add_panel(self, layout: Layout, title: str, bare: Margins | None = None) -> Panel:
        """A new panel with the surface and its landmarks. One in `bare` margins has no ticks."""
        margins = bare or self.margins
        projection = "3d" if self.figure.three_d else None
        ax = layout.axes(self.height_in(layout, margins), margins, projection=projection)
        # In an animation, the number of the step shares the line.
        spare = -8 if self.figure.command == "animate" else 1.5
        room = layout.inner_width(margins) + spare * self.style.em
        if projection:  # mplot3d would lower the title into the picture.
            layout.title_above(typography.shortened(title, self.style.venue.text, room))
        else:
            fit_title(ax, title, room, self.style)
        return self.draw_surface(ax, ticks=0 if bare else max(3, min(7, int(layout.ems / 4))))

    def draw_surface(self, ax: Axes, ticks: int = 6) -> Panel:
        figure, surface = self.figure, self.task.surface
        given = figure.xlabel, figure.ylabel
        names = [
            own if name is None else name for name, own in zip(given, surface.axes, strict=True)
        ]
        if ax.name == "3d":
            relief = Relief(surface.function, grid := self._grid(90 if ticks else 40), self.style)
            shown = (
                each.points[self.view.holds(each.points.T)]
                for each, _ in self.tracks(self.everyone)
            )
            action = np.vstack(
                [self.task.starts, *(paths.spread_along(points, 60) for points in shown)]
            )
            camera = figure.camera or relief.camera(action, getattr(figure, "turn", 0))
            panel = draw_relief(ax, relief, camera, names)
        else:
            panel = draw_contours(ax, grid := self.height_grid, self.style)
            if ticks:
                label_plane(ax, self.view, ticks, names)
            ax.set_box_aspect(self.aspect)
        if ticks and (figure.colorbar or (figure.colorbar is None and ax.name != "3d")):
            draw_key(
                ax,
                grid,
                self.style,
                values=bool(figure.colorbar),
                gap=3 if ax.name == "3d" else 0.45,
            )
        self.draw_landmarks(panel)
        return panel

    def draw_landmarks(self, panel: Panel) -> None:
        if self.task.constraint:
            paths.draw_constraint(panel, self.task.constraint)
        paths.draw_minima(panel, self.task.surface)
        paths.draw_start(
            panel, np.unique([each.points[0] for each, _ in self.tracks(self.everyone)], axis=0)
        )

    def draw_paths(self, panel: Panel, members: Collection[int]) -> None:
        tracks = self.tracks(members)
        for runs, pen in tracks:
            paths.draw_fan(panel, runs.trajectories[1:], pen)
        paths.draw_paths(
            panel, [(r.trajectories[0], pen, r.label) for r, pen in tracks], dots=self.figure.dots
        )
        if getattr(self.figure, "zoom", False) and panel.view == self.view:
            close_up = inset.draw_inset(panel, self.task.surface, [runs for runs, _ in tracks])
            self.draw_landmarks(close_up)
            self.draw_paths(close_up, members)

    def add_charts(
        self, layout: Layout, names: Sequence[str], height: float, *, titled: bool
    ) -> list[tuple[Chart, Axes]]:
        """Empty side panels over one another, which together are `height` high."""
        charts, em = list(map(self.chart, names)), self.style.em
        left = max(chart.margins.left for chart in charts)
        between = 2.1 if titled else 0.8
        each = (height - (len(charts) - 1) * between * em) / len(charts)
        made = []
        for chart in charts:
            margins = chart.margins._replace(left=left, top=1.9 if titled else 0.6)
            ax = layout.axes(each, margins if chart is charts[-1] else margins._replace(bottom=0.2))
            if titled:
                fit_title(
                    ax,
                    layout.lettered(chart.quantity.title),
                    layout.inner_width(margins),
                    self.style,
                )
            chart.draw_frame(
                ax,
                self.style,
                max(3, min(6, int(layout.ems / 4))),
                max(2, min(6, int(each / em / 2.2))),
            )
            if chart is not charts[-1]:
                ax.set_xlabel("")
                ax.tick_params(labelbottom=False)
            if len(charts) > 1:
                ax.yaxis.label.set_fontsize(self.style.venue.small)
            made.append((chart, ax))
        return made

    def draw_curves(self, charts: Iterable[tuple[Chart, Axes]], members: Iterable[int]) -> None:
        for chart, ax in charts:
            for runs, pen in self.tracks(members):
                chart.draw_curve(ax, runs, pen)

    def entries(self, members: Iterable[int], kind: str) -> tuple[list[Line2D], list[str]]:
        """A legend's handles and labels. The "full" kind has each method's rate and outcome."""

        def text(runs: Runs) -> str:
            name = runs.optimizer.rated_label if runs.optimizer else runs.label
            return f"{name}: {runs.costed_outcome}" if kind == "full" else runs.label

        def arrival(runs: Runs) -> Any:
            return np.mean(
                [t.evaluations if t.outcome == Outcome.REACHED else inf for t in runs.trajectories]
            )

        key: Any = {
            "given": lambda _: 0,
            "name": lambda runs: runs.label.casefold(),
            "arrival": arrival,
        }
        order = sorted(members, key=lambda index: key[self.figure.legend_order](self.runs[index]))
        return [self.pens[i].line(markevery=None) for i in order], [
            text(self.runs[i]) for i in order
        ]

    def draw_legend(self, layout: Layout, panel: Panel, members: Collection[int]) -> None:
        place, kind = self.figure.legend_place, self.figure.legend or layout.legend_kind
        if place == "below":
            layout.key(*self.entries(members, kind), kind)
        else:
            self.draw_legend_inside(panel, members, kind)

    def draw_legend_inside(self, panel: Panel, members: Collection[int], kind: str) -> None:
        place, theme = self.figure.legend_place, self.style.theme
        if kind == "none":
            return
        if place == "direct":
            own = ((self.runs[i], self.pens[i]) for i in members)
            shown = [
                (
                    r.label,
                    pen,
                    [paths.shown_part(e.trajectories[0], self.view)[0] for e in r.by_start],
                )
                for r, pen in own
            ]
            labels.draw_labels(panel, shown)
            return
        handles, texts = self.entries(members, kind)
        frame: dict[str, Any] = dict(
            frameon=True,
            facecolor=theme.paper,
            edgecolor="none",
            framealpha=0.85,
            labelspacing=0.25,
        )
        panel.ax.legend(
            handles, map(typography.literal, texts), loc=place.replace("-", " "), **frame
        ).set_zorder(11)  # type: ignore[call-overload]
