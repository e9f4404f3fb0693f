"""`plot`: paths on their surface, as a figure."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from trajviz.experiments.paths import Scene as SceneExperiment
from trajviz.figures import layouts, lettering
from trajviz.figures.pens import pens
from trajviz.figures.scene import Scene, fitted_view, shaped
from trajviz.figures.sheet import Sheet
from trajviz.figures.style import Style
from trajviz.optimizers import specs
from trajviz.reports.paths import Paths

MOST_OVERLAID = 8


class Staged(Paths):
    """Paths that are to be shown."""

    def __init__(self, experiment: SceneExperiment) -> None:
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
    def draw(self, sheet: Sheet) -> None:
        split, convergence = self.experiment.split, self.experiment.convergence
        if split == "each" or (split == "auto" and len(self.runs) > MOST_OVERLAID):
            alone = [[index] for index in range(len(self.runs))]
            layouts.multiples(sheet, self.scene(sheet.style, 0.8, alone), bool(convergence))
        elif split == "momentum":
            groups: dict[str, list[int]] = {"non-momentum": [], "momentum": [], "imported": []}
            for index, runs in enumerate(self.runs):
                kind = int(runs.optimizer.has_momentum) if runs.optimizer else 2
                [*groups.values()][kind].append(index)
            filled = {title: members for title, members in groups.items() if members}
            scene = self.scene(sheet.style, 0.82, list(filled.values()))
            layouts.grouped(sheet, scene, filled, bool(convergence))
        else:
            layouts.overlaid(sheet, self.scene(sheet.style, 0.76), convergence is not False)
        sheet.text(self.method())

    def draw_on(self, ax: Axes) -> Axes:
        """The surface, the paths and their legend, on an Axes of the caller's."""
        style = Style.of(self.experiment)
        with style.applied():
            scene = self.scene(style, ax.bbox.height / ax.bbox.width)
            scene.draw_paths(scene.set_stage(ax), scene.everyone)
        handles, labels = scene.legend(scene.everyone)
        ax.legend(
            handles,
            map(lettering.literal, labels),
            loc="upper center",
            bbox_to_anchor=(0.5, -0.14),
            frameon=False,
            fontsize="small",
        )
        ax.set_title(lettering.literal(self.experiment.title or scene.name))
        return ax

    def draw_convergence_on(self, ax: Axes) -> Axes:
        """The convergence panel alone, on an Axes of the caller's."""
        scene = self.scene(Style.of(self.experiment), 1.0)
        scene.convergence.draw_frame(ax, scene.style)
        scene.draw_curves(ax, scene.everyone)
        return ax
