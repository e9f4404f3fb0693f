"""The description of the explorer page."""

from typing import Annotated, Literal

from trajviz.config.paths import OnSurface
from trajviz.config.record import option, whole
from trajviz.config.surface_file import SurfaceFile
from trajviz.errors import InputError

MAX_STEPS = 5000
"""The page carries every step's noise sample, and must stay under 1 MB."""


class Explore(OnSurface):
    """Write one HTML page on which to drag the start and watch the optimizers follow.

    Without a SURFACE it offers the six of the DMAdam paper. Without an OPTIMIZER it offers every
    rule, with the default six switched on. Without -o it opens in the browser.
    """

    command = "explore"
    formats = ("html",)
    saved_by_default = True

    surface: str | SurfaceFile | None = option(None, "", "[SURFACE]", argument=True)  # type: ignore[assignment]
    steps: Annotated[int, whole(1, MAX_STEPS)] = option(500, "Steps per run.", "N")

    theme: Literal["quiet", "vivid"] = option("quiet", "The colours that the page opens in.")

    def check(self) -> None:
        if self.surface is None and (self.start or isinstance(self.view, tuple)):
            raise InputError("a start or a view belongs to one surface; name it, as in 'beale'")
