"""Experiments over many starts or many settings."""

from typing import Annotated, Any, Literal

from trajviz.config.base import (
    PICTURES,
    TABLES,
    Appearance,
    Conditions,
    Experiment,
    optimizers_field,
)
from trajviz.config.paths import Tuned
from trajviz.config.record import REQUIRED, Bounds, Pair, check_bounds, option, whole
from trajviz.config.surface_file import SurfaceFile
from trajviz.errors import InputError

_VARY = "NAME, NAME=LOW:HIGH or NAME=A,B,C"


class ManyStarts(Conditions, Experiment):
    optimizers: tuple[Any, ...] = optimizers_field()
    tune: Literal["best", "off"] = option(
        "best",
        "Choose a missing lr on starts other than those reported, or use the rule's default.",
    )
    tuned: Tuned | None = option(None, "", hidden=True)


class Compare(ManyStarts, Appearance):
    """Compare optimizers fairly: tune on some starts, and report on many others."""

    command = "compare"
    builder = "trajviz.analyses.compare:Comparison"
    formats = (*TABLES, *PICTURES)

    on: tuple[str | SurfaceFile, ...] = option(
        (),
        "A surface; repeat for more. By default, the DMAdam paper's six.",
        "SURFACE",
        repeated=True,
    )
    starts: Annotated[int, whole(2, 1_000_000)] = option(1024, "Starts to report on.", "N")
    vary: tuple[str, ...] = option(
        (), f"Tune this too, within an equal budget: {_VARY}.", "PARAM", repeated=True
    )


class _Mapped(ManyStarts, Appearance):
    surface: str | SurfaceFile = option(REQUIRED, "", "SURFACE", argument=True)
    view: Literal["domain"] | Bounds = option(
        "domain", "The region that starts come from.", "XLO,XHI,YLO,YHI"
    )

    saved_by_default = True
    formats = (*PICTURES, "npz", *TABLES)

    def check(self) -> None:
        check_bounds("view", self.view)


class Basins(_Mapped):
    """Map which minimum each start leads to, and how fast."""

    command = "basins"
    builder = "trajviz.analyses.basins:BasinMap"

    grid: Annotated[int, whole(2, 4096)] = option(256, "Starts along each side.", "N")


class Sensitivity(_Mapped):
    """Show how the result depends on one parameter or two, and where runs diverge."""

    command = "sensitivity"
    builder = "trajviz.analyses.sensitivity:SensitivityMap"

    vary: tuple[str, ...] = option(
        ("lr",), f"A parameter to vary, once or twice: {_VARY}.", "PARAM", repeated=True
    )
    grid: Annotated[int, whole(2, 1024)] | None = option(
        None, "Values per parameter (160 for one, 48 for two).", "N"
    )
    start: Pair | None = option(None, "Use this one start, not random ones.", "X,Y")
    starts: Annotated[int, whole(1, 4096)] = option(16, "Random starts per setting.", "N")

    def check(self) -> None:
        if len(self.vary) not in (1, 2):
            raise InputError(f"vary one parameter or two, not {len(self.vary)}")
