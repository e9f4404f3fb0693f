"""A network's path on the plane of its principal directions, beside what that plane leaves out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from trajviz.config import Appearance
from trajviz.engine.outcomes import Outcome
from trajviz.engine.trajectories import Trajectory
from trajviz.plotting import paths
from trajviz.plotting.contours import draw_contours, label_plane
from trajviz.plotting.curves import frame
from trajviz.plotting.figure import RecipeFigure
from trajviz.plotting.heights import HeightGrid
from trajviz.plotting.layout import Layout, Margins, fit_title
from trajviz.plotting.pens import Pen, pens
from trajviz.plotting.style import Style
from trajviz.surfaces import Rectangle
from trajviz.tracing import Array

NOTE = (
    "The contours are the loss on the plane, not around the path: trust them only where the two "
    "curves agree. Any random walk projects to a similar arc."
)


@dataclass(frozen=True, repr=False)
class Landscape:
    steps: Array
    """The step of each snapshot."""
    points: Array
    """The snapshots on the plane, shape (n, 2), in units of distance between weights."""
    true_loss: Array
    plane_loss: Array
    """The loss at the snapshots, and at their projections."""
    explained: Array
    """Each direction's share of the path's variance."""
    heights: Array
    """The loss on a square grid over `view`."""
    view: Rectangle

    def figure(self, title: str = "Path", **look: Any) -> RecipeFigure:
        """Both panels. Keywords are those of any figure: `preset`, `width`, `theme`, `dpi`."""
        style = Style.of(Appearance.from_table(look))
        with style.applied():
            layout = Layout(RecipeFigure(style, report=self))
            self.draw(layout, pens(["adam"], style)[0], title)
            layout.note(NOTE)
            return layout.finish()

    def draw(self, layout: Layout, pen: Pen, title: str) -> None:
        style, margins = layout.style, Margins(left=4.2)
        cells = layout.grid(2, layout.across(2, 22))
        left = next(cells)
        width = left.inner_width(margins)
        height = width * self.view.height / self.view.width
        ax = self.draw_on(left.axes(height, margins), style, pen)
        fit_title(ax, layout.lettered(title), width, style)
        for right in cells:
            self.draw_losses_on(ax := right.axes(height, margins), style, pen)
            fit_title(ax, layout.lettered("Loss along the path"), width, style)

    def draw_on(self, ax: Axes, style: Style | None = None, pen: Pen | None = None) -> Axes:
        """The contours and the path, with the artists of the surfaces."""
        style = style or Style.of(Appearance())
        heights = np.where(np.isfinite(self.heights), self.heights, np.nan)
        panel = draw_contours(ax, HeightGrid(self.view, heights), style)
        trajectory = Trajectory(
            self.points, self.true_loss, Outcome.MOVING, None, None, np.arange(len(self.points))
        )
        (line,) = paths.draw_paths(panel, [(trajectory, pen or pens(["adam"], style)[0], "")])
        line.set_markevery(self._marked)
        paths.draw_start(panel, self.points[0])
        label_plane(ax, self.view, 5)
        first, second = (f"PC {k} ({s:.0%} of variance)" for k, s in enumerate(self.explained, 1))
        ax.set_xlabel(first, style="normal", labelpad=1.5)
        ax.set_ylabel(second, style="normal", rotation=90, ha="center", va="bottom")
        return ax

    def draw_losses_on(self, ax: Axes, style: Style, pen: Pen) -> Axes:
        true = pen.line(linestyle="-", markevery=self._marked, label="true")
        plane = pen.line(color=style.theme.ink, linewidth=0.8 * style.scale, label="on the plane")
        plane.set(marker="none", dashes=(3, 2), zorder=pen.layer + 1)
        for line, losses in ((true, self.true_loss), (plane, self.plane_loss)):
            line.set_data(self.steps, losses)
            ax.add_line(line)
        values = np.concatenate([self.true_loss, self.plane_loss])
        frame(ax, "step", (0, self.steps[-1]), "loss", values, logarithmic=True)
        ax.legend(loc="upper right")
        return ax

    @property
    def _marked(self) -> list[int]:
        """The same snapshots in both panels, so that one can be read against the other."""
        return [int(k) for k in paths.MILESTONES if k < len(self.steps) - 1]

    def __repr__(self) -> str:
        return f"Landscape({len(self.steps)} snapshots, {self.explained.sum():.1%} of variance)"

    def _repr_png_(self) -> Any:
        return self.figure()._repr_png_()
