"""Experiments that are made of others, and the measurement of convergence rates."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from trajviz.config.base import PICTURES, Appearance, Experiment
from trajviz.config.paths import OnSurface
from trajviz.config.record import REQUIRED, option, whole
from trajviz.errors import InputError

MAX_PANELS = 26


class Panels(Experiment, Appearance):
    """Several figures as one, with running panel letters."""

    command = "panels"
    builder = "trajviz.analyses.panels:Composite"
    formats = PICTURES
    saved_by_default = True
    in_cli = False

    columns: Annotated[int, whole(1, 6)] = 2
    panels: tuple[Any, ...]

    def check(self) -> None:
        if not 1 <= len(self.panels) <= MAX_PANELS:
            raise InputError(f"a figure takes 1 to {MAX_PANELS} panels, not {len(self.panels)}")
        object.__setattr__(self, "panels", tuple(map(self._panel, enumerate(self.panels, 1))))

    def _panel(self, numbered: tuple[int, Any]) -> Experiment:
        from trajviz.config import recipes

        number, panel = numbered
        try:
            panel = recipes.from_table(panel) if isinstance(panel, Mapping) else panel
            if "png" not in getattr(panel, "formats", ()) or isinstance(panel, Panels):
                raise InputError("it must be a plot, compare, basins, sensitivity or rates table")
            return panel.replace(preset=self.preset, theme=self.theme, dpi=self.dpi)
        except InputError as error:
            raise InputError(f"panel {number}: {error}") from error


class Rates(OnSurface, Experiment, Appearance):
    """How fast a measure of stationarity falls, beside the shapes of theorems' upper bounds."""

    command = "rates"
    builder = "trajviz.analyses.rates:MeasuredRates"
    formats = (*PICTURES, "csv", "json", "md", "tex")
    saved_by_default = True
    in_cli = False

    seeds: Annotated[int, whole(1, 1000)] = 64
    measure: Literal["squared-gradient", "gradient-mapping"] = "gradient-mapping"
    bounds: tuple[Literal["log-square-root", "cube-root", "fourth-root"], ...] = ()


class Paper(Experiment, Appearance):
    """Redraw a paper's figures, and test its claims. PAPER is dmadam or super-adam."""

    command = "paper"
    builder = "trajviz.papers:reproduce"
    formats = ()
    saved_by_default = True

    paper: Literal["dmadam", "super-adam"] = option(REQUIRED, "", "PAPER", argument=True)
    starts: Annotated[int, whole(2, 100_000)] = option(1024, "Starts to test the claims on.", "N")
