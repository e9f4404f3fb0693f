"""`plot`: paths on their surface, as a figure."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trajviz.analyses.paths import Paths
from trajviz.config.paths import PathFigure
from trajviz.optimizers import specs
from trajviz.plotting import arrangements, typography
from trajviz.plotting.layout import Layout
from trajviz.plotting.pens import MOST_OVERLAID, pens
from trajviz.plotting.scene import Scene, fitted_view, shaped
from trajviz.plotting.style import Style


class Staged(Paths):
    """Paths that are to be shown."""

    def __init__(self, experiment: PathFigure) -> None:
        if experiment.highlight and not experiment.overlay:
            specs.pick(experiment.highlight, specs.resolve(experiment.optimizers))
        super().__init__(experiment)

    def scene(
        self, style: Style, aspect: float, panels: Sequence[Sequence[int]] | None = None
    ) -> Scene:
        experiment, exact = self.experiment, self.experiment.view is not None
        highlight = specs.pick(experiment.highlight, self.runs) if experiment.highlight else ()
        view = self.task.surface.view if exact else fitted_view(self.task, self.runs)
        return Scene(
            self.task,
            self.runs,
            pens([runs.source for runs in self.runs], style, panels, highlight),
            style,
            *((view, 0.85) if experiment.three_d else shaped(view, aspect, exact=exact)),
            three_d=experiment.three_d,
            zoom=getattr(experiment, "zoom", False),
        )


class Plotted(Staged):
    def draw(self, layout: Layout) -> None:
        split, convergence = self.experiment.split, self.experiment.convergence
        if split == "each" or (split == "auto" and len(self.runs) > MOST_OVERLAID):
            alone = [[index] for index in range(len(self.runs))]
            arrangements.multiples(layout, self.scene(layout.style, 0.8, alone), bool(convergence))
        elif split == "momentum":
            groups = self._by_momentum()
            scene = self.scene(layout.style, 0.82, list(groups.values()))
            arrangements.grouped(layout, scene, groups, bool(convergence))
        else:
            arrangements.overlaid(layout, self.scene(layout.style, 0.76), convergence is not False)
        layout.text(self.method())

    def _by_momentum(self) -> dict[str, list[int]]:
        kinds = [runs.optimizer and runs.optimizer.has_momentum for runs in self.runs]
        titles = {False: "non-momentum", True: "momentum", None: "imported"}
        return {
            title: [index for index, own in enumerate(kinds) if own is kind]
            for kind, title in titles.items()
            if kind in kinds
        }

    def draw_on(self, ax: Any) -> Any:
        """The paths on the caller's Axes; given two, the convergence panel on the second."""
        main, *others = np.ravel(np.array(ax, dtype=object))
        scene = self.scene(self.style, main.bbox.height / main.bbox.width)
        scene = replace(scene, three_d=main.name == "3d")
        scene.draw_paths(scene.draw_surface(main), scene.everyone)
        handles, labels = scene.legend(scene.everyone)
        below = dict(loc="upper center", bbox_to_anchor=(0.5, -0.14))
        main.legend(
            handles, map(typography.literal, labels), frameon=False, fontsize="small", **below
        )
        main.set_title(typography.literal(self.experiment.title or scene.name))
        for chart in others[:1]:
            scene.convergence.draw_frame(chart, scene.style)
            scene.draw_curves(chart, scene.everyone)
        return ax
