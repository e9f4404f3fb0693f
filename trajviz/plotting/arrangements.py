"""The arrangements of a scene on a layout, or on a caller's Axes."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import offset_copy

from trajviz.config.paths import Plot
from trajviz.engine.task import Task
from trajviz.engine.trajectories import Runs
from trajviz.errors import InputError
from trajviz.plotting import typography
from trajviz.plotting.charts import Chart
from trajviz.plotting.contours import Panel
from trajviz.plotting.layout import Layout, Margins
from trajviz.plotting.pens import MOST_OVERLAID
from trajviz.plotting.scene import Scene
from trajviz.plotting.style import Style

_TWO_PANELS = 44  # The least width, in ems, at which two panels stand side by side.
_STACKED = 3  # So many side panels fit beside the paths.


def draw(layout: Layout, task: Task, runs: Sequence[Runs], plot: Plot) -> None:
    """The paths in the panels that `split` asks for."""
    rungs = [each.optimizer and each.optimizer.rung for each in runs]
    colours = len({f"ladder {rung[0]}" if rung else index for index, rung in enumerate(rungs)})
    if plot.split == "each" or (plot.split == "auto" and colours > MOST_OVERLAID):
        multiples(layout, Scene.of(task, runs, plot, layout.style, 0.8))
    elif plot.split == "momentum":
        kinds = [each.optimizer and each.optimizer.has_momentum for each in runs]
        groups = {
            title: [index for index, own in enumerate(kinds) if own is kind]
            for kind, title in {False: "non-momentum", True: "momentum", None: "imported"}.items()
            if kind in kinds
        }
        grouped(layout, Scene.of(task, runs, plot, layout.style, 0.82), groups)
    else:
        overlaid(layout, Scene.of(task, runs, plot, layout.style, 0.76))


def draw_on(axes: Any, task: Task, runs: Sequence[Runs], plot: Plot) -> None:
    """The paths on the caller's first Axes, and side panels on any others."""
    main, *others = np.ravel(np.array(axes, dtype=object))
    if len(plot.show) > len(others):
        raise InputError(f"the paths and {len(plot.show)} more need {len(plot.show) + 1} Axes")
    style = Style.of(plot.replace(three_d=main.name == "3d"))
    scene = Scene.of(task, runs, plot, style, max(0.7, main.bbox.height / main.bbox.width))
    panel, kind = scene.draw_surface(main), plot.legend or ("names" if style.theme.lit else "full")
    scene.draw_paths(panel, scene.everyone)
    main.set_title(typography.literal(task.surface.title if plot.title is None else plot.title))
    for name, ax in zip(plot.show or ["gap"], others, strict=False):
        scene.chart(name).draw_frame(ax, style)
        scene.draw_curves([(scene.chart(name), ax)], scene.everyone)
    if plot.legend_place != "below" or kind == "none":
        scene.draw_legend_inside(panel, scene.everyone, kind)
        return
    handles, labels = scene.entries(scene.everyone, kind)
    tick, title, entry = (
        FontProperties(size=size).get_size()
        for size in (mpl.rcParams["xtick.labelsize"], mpl.rcParams["axes.labelsize"], "x-small")
    )
    # In points, so that it clears the axis's name however flat the Axes becomes.
    below = offset_copy(main.transAxes, main.figure, y=-1.25 * (tick + title) - 7, units="points")
    widest = max(typography.width_of(label, entry) for label in labels) + 3.4 * entry / 72
    main.legend(
        handles,
        map(typography.literal, labels),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=max(1, int(1.4 * main.bbox.width / main.figure.dpi / widest)),
        fontsize=entry,
        **dict(frameon=False, borderaxespad=0, labelspacing=0.2, columnspacing=1, handlelength=1.8),
    )


def frames(layout: Layout, scene: Scene) -> tuple[Panel, list[tuple[Chart, Axes]]]:
    """The empty panels of the overlaid layout, which animations fill frame by frame."""
    names, name = scene.figure.charts(usually=True), layout.named(scene.task.surface.title)
    if not names:
        return scene.add_panel(layout, layout.heading(name)), []
    if layout.ems < _TWO_PANELS:
        panel = scene.add_panel(layout, layout.lettered(name))
        return panel, scene.add_charts(
            layout, names, (0.1 + 0.32 * len(names)) * layout.width, titled=True
        )
    columns = layout.columns([1.4, 1])
    left = next(columns)
    panel, em = scene.add_panel(left, layout.lettered(name)), scene.style.em
    height = scene.height_in(left) - (Margins().bottom - scene.margins.bottom) * em
    beside = max(1, min(_STACKED, int(height / em / 4.6)))
    (charts,) = (scene.add_charts(right, names[:beside], height, titled=True) for right in columns)
    rest = names[beside:]
    for cell, each in zip(
        layout.grid(len(rest), layout.across(len(rest) or 1, 16)), rest, strict=True
    ):
        charts += scene.add_charts(cell, [each], 8 * em, titled=True)
    return panel, charts


def overlaid(layout: Layout, scene: Scene) -> None:
    """All paths in one panel."""
    panel, charts = frames(layout, scene)
    scene.draw_paths(panel, scene.everyone)
    scene.draw_curves(charts, scene.everyone)
    scene.draw_legend(layout, panel, scene.everyone)


def _draw_charts_below(layout: Layout, scene: Scene, members: Sequence[int]) -> None:
    if names := scene.figure.charts(usually=False):
        charts = scene.add_charts(
            layout, names, (0.1 + 0.32 * len(names)) * layout.width, titled=False
        )
        scene.draw_curves(charts, members)


def grouped(layout: Layout, scene: Scene, groups: dict[str, list[int]]) -> None:
    """A panel per group, each over its own legend."""
    across, name = (
        len(groups) if layout.ems >= _TWO_PANELS else 1,
        layout.named(scene.task.surface.title),
    )
    for cell, (title, members) in zip(
        layout.grid(len(groups), across), groups.items(), strict=True
    ):
        panel = scene.add_panel(cell, layout.lettered(": ".join(filter(None, [name, title]))))
        scene.draw_paths(panel, members)
        _draw_charts_below(cell, scene, members)
        scene.draw_legend(cell, panel, members)


def multiples(layout: Layout, scene: Scene) -> None:
    """A small panel per optimizer, all on the same view."""
    count, style = len(scene.runs), scene.style
    across = layout.across(count, 15 if count <= 9 else 11 if count <= 20 else 10)
    view = " × ".join(
        f"[{', '.join(typography.number(float(f'{end:.3g}')) for end in ends)}]"
        for ends in (scene.view[:2], scene.view[2:])
    )
    layout.text(
        layout.heading(layout.named(f"{scene.task.surface.title}, on {view}")), heading=True
    )
    margins = Margins(0.5, 0.5, 1.8, 0.1)
    for index, cell in enumerate(layout.grid(count, across)):
        runs = scene.runs[index]
        panel = scene.add_panel(cell, "", margins)
        title = typography.shortened(runs.label, style.venue.small, cell.width - 0.6 * style.em)
        panel.ax.set_title(typography.literal(title), size=style.venue.small, pad=2.5 * style.scale)
        if scene.figure.three_d:
            panel.ax.set_axis_off()
        else:
            panel.ax.xaxis.set_visible(False)
            panel.ax.yaxis.set_visible(False)
        scene.draw_paths(panel, [index])
        _draw_charts_below(cell, scene, [index])
        details = [runs.rate_text, runs.outcome_text, runs.cost_text]
        for line in filter(None, details if style.legend in (None, "full") else []):
            cell.top -= 0.15 * style.em
            cell.text(line)
