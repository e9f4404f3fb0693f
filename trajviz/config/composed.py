"""Experiments that are made of others, and the measurement of convergence rates."""

from typing import Annotated, Any, Literal, Self

from trajviz.config.base import PICTURES, Appearance, Experiment
from trajviz.config.paths import OnSurface
from trajviz.config.record import REQUIRED, option, whole
from trajviz.errors import InputError

MAX_PANELS = 26


class Panels(Experiment, Appearance):
    """Several figures as one, with running panel letters."""

    command = "panels"
    formats = PICTURES
    saved_by_default = True
    in_cli = False

    columns: Annotated[int, whole(1, 6)] = option(2, "Panels in a row.", "N")
    panels: tuple[Any, ...]

    def check(self) -> None:
        if not 1 <= len(self.panels) <= MAX_PANELS:
            raise InputError(f"a figure takes 1 to {MAX_PANELS} panels, not {len(self.panels)}")
        for number, panel in enumerate(self.panels, 1):
            if "png" not in getattr(panel, "formats", ()) or isinstance(panel, Panels):
                raise InputError(
                    f"panel {number}: it must be plot, compare, basins, sensitivity or rates"
                )
        common = dict(preset=self.preset, theme=self.theme, font=self.font, dpi=self.dpi)
        object.__setattr__(self, "panels", tuple(panel.replace(**common) for panel in self.panels))

    def with_rows(self) -> Self:
        return self.replace(panels=[panel.with_rows() for panel in self.panels])


class Rates(OnSurface, Appearance):
    """How fast a measure of stationarity falls, beside the shapes of theorems' upper bounds."""

    command = "rates"
    formats = (*PICTURES, "csv", "json", "md", "tex")
    saved_by_default = True
    in_cli = False

    seeds: Annotated[int, whole(1, 1000)] = 64
    measure: Literal["squared-gradient", "gradient-mapping"] = "gradient-mapping"
    bounds: tuple[Literal["log-square-root", "cube-root", "fourth-root"], ...] = ()

    def check(self) -> None:
        if len(self.start) > 1:
            raise InputError(f"{self.command} takes one start, not {len(self.start)}")


class Paper(Experiment, Appearance):
    """Redraw a paper's figures, and test its claims. PAPER is dmadam or super-adam."""

    command = "paper"
    formats = ()
    saved_by_default = True

    paper: Literal["dmadam", "super-adam"] = option(REQUIRED, "", "PAPER", argument=True)
    starts: Annotated[int, whole(2, 100_000)] = option(1024, "Starts to test the claims on.", "N")
