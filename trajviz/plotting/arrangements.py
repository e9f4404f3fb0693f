"""The arrangements of a scene on a layout."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from trajviz.config.paths import Plot
from trajviz.engine.task import Task
from trajviz.engine.trajectories import Runs
from trajviz.plotting import typography
from trajviz.plotting.contours import Panel
from trajviz.plotting.layout import Layout, Margins
from trajviz.plotting.pens import MOST_OVERLAID
from trajviz.plotting.scene import Scene
from trajviz.plotting.style import Style

_TWO_PANELS = 44  # The least width, in ems, at which two panels stand side by side.


def draw(layout: Layout, task: Task, runs: Sequence[Runs], plot: Plot) -> None:
    """The paths in the panels that `split` asks for."""
    if plot.split == "each" or (plot.split == "auto" and len(runs) > MOST_OVERLAID):
        alone = [[index] for index in range(len(runs))]
        multiples(
            layout, Scene.of(task, runs, plot, layout.style, 0.8, alone), bool(plot.convergence)
        )
    elif plot.split == "momentum":
        kinds = [each.optimizer and each.optimizer.has_momentum for each in runs]
        groups = {
            title: [index for index, own in enumerate(kinds) if own is kind]
            for kind, title in {False: "non-momentum", True: "momentum", None: "imported"}.items()
            if kind in kinds
        }
        scene = Scene.of(task, runs, plot, layout.style, 0.82, list(groups.values()))
        grouped(layout, scene, groups, bool(plot.convergence))
    else:
        overlaid(
            layout, Scene.of(task, runs, plot, layout.style, 0.76), plot.convergence is not False
        )


def draw_on(axes: Any, task: Task, runs: Sequence[Runs], plot: Plot) -> None:
    """The paths on the caller's Axes; given two, the convergence panel on the second."""
    main, *others = np.ravel(np.array(axes, dtype=object))
    scene = Scene.of(task, runs, plot, Style.of(plot), main.bbox.height / main.bbox.width)
    scene = replace(scene, three_d=main.name == "3d")
    scene.draw_paths(scene.draw_surface(main), scene.everyone)
    handles, labels = scene.legend(scene.everyone)
    below = dict(loc="upper center", bbox_to_anchor=(0.5, -0.14))
    main.legend(handles, map(typography.literal, labels), frameon=False, fontsize="small", **below)
    main.set_title(typography.literal(plot.title or scene.name))
    for chart in others[:1]:
        scene.convergence.draw_frame(chart, scene.style)
        scene.draw_curves(chart, scene.everyone)


def frames(layout: Layout, scene: Scene, convergence: bool) -> tuple[Panel, Axes | None]:
    """The empty panels of the overlaid layout, which animations fill frame by frame."""
    if not convergence:
        return scene.add_panel(layout, layout.heading(scene.name)), None
    if layout.ems < _TWO_PANELS:
        panel = scene.add_panel(layout, layout.lettered(scene.name))
        return panel, scene.add_convergence(
            layout, 0.42 * layout.width, layout.lettered("Convergence")
        )
    columns = layout.columns([1.35, 1])
    left = next(columns)
    panel = scene.add_panel(left, layout.lettered(scene.name))
    height = scene.height_in(left) - (Margins().bottom - scene.margins.bottom) * scene.style.em
    (ax,) = (
        scene.add_convergence(right, height, layout.lettered("Convergence")) for right in columns
    )
    return panel, ax


def overlaid(layout: Layout, scene: Scene, convergence: bool) -> None:
    """All paths in one panel."""
    panel, ax = frames(layout, scene, convergence)
    scene.draw_paths(panel, scene.everyone)
    if ax:
        scene.draw_curves(ax, scene.everyone)
    layout.legend(*scene.legend(scene.everyone))


def grouped(layout: Layout, scene: Scene, groups: dict[str, list[int]], convergence: bool) -> None:
    """A panel per group, each over its own legend."""
    across = len(groups) if layout.ems >= _TWO_PANELS else 1
    for cell, (title, members) in zip(
        layout.grid(len(groups), across), groups.items(), strict=True
    ):
        scene.draw_paths(scene.add_panel(cell, layout.lettered(f"{scene.name}: {title}")), members)
        if convergence:
            scene.draw_curves(scene.add_convergence(cell, 0.42 * cell.width, ""), members)
        cell.legend(*scene.legend(members))


def multiples(layout: Layout, scene: Scene, convergence: bool) -> None:
    """A small panel per optimizer, all on the same view."""
    count, style = len(scene.runs), scene.style
    across = layout.across(count, 15 if count <= 9 else 11 if count <= 20 else 10)
    view = " × ".join(
        f"[{', '.join(typography.number(float(f'{end:.3g}')) for end in ends)}]"
        for ends in (scene.view[:2], scene.view[2:])
    )
    layout.text(f"{layout.heading(scene.name)}, on {view}", heading=True)
    margins = Margins(0.5, 0.5, 1.8, 0.1)
    for index, cell in enumerate(layout.grid(count, across)):
        runs = scene.runs[index]
        panel = scene.add_panel(cell, "", margins)
        title = typography.shortened(runs.label, style.venue.small, cell.width - 0.6 * style.em)
        panel.ax.set_title(typography.literal(title), size=style.venue.small, pad=2.5 * style.scale)
        if scene.three_d:
            panel.ax.set_axis_off()
        else:
            panel.ax.xaxis.set_visible(False)
            panel.ax.yaxis.set_visible(False)
        scene.draw_paths(panel, [index])
        if convergence:
            ax = scene.add_convergence(cell, 0.4 * cell.width, "")
            scene.draw_curves(ax, [index])
        for line in filter(None, [runs.rate_text, runs.outcome_text, runs.cost_text]):
            cell.top -= 0.15 * style.em
            cell.text(line)
