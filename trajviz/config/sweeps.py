"""Experiments over many starts or many settings."""

from typing import Annotated, Literal

from trajviz.config.base import (
    PICTURES,
    TABLES,
    Appearance,
    SurfaceExperiment,
)
from trajviz.config.record import REQUIRED, Bounds, Pair, check_bounds, option, whole
from trajviz.config.surface_file import GROUPS, SurfaceFile
from trajviz.errors import InputError

_VARY = "NAME, NAME=LOW:HIGH or NAME=A,B,C"


class ManyStarts(SurfaceExperiment):
    tune: Literal["best", "off"] = option(
        "best",
        "Tune lr, momentum and decays on starts other than those reported, or use the defaults.",
    )


class Compare(ManyStarts, Appearance):
    """Compare optimizers fairly: tune on some starts, and report on many others."""

    command = "compare"
    formats = (*TABLES, *PICTURES)

    on: tuple[str | SurfaceFile, ...] = option(
        (),
        f"A surface, or a group ({', '.join(GROUPS)}); repeat for more. "
        "By default, the DMAdam paper's six.",
        "SURFACE",
        repeated=True,
    )
    region: Bounds | None = option(
        None, "Where starts come from, in place of each surface's domain.", "XLO,XHI,YLO,YHI"
    )
    starts: Annotated[int, whole(2, 1_000_000)] = option(1024, "Starts to report on.", "N")
    rotations: Annotated[int, whole(1, 64)] | None = option(
        None, "Turn each surface by this many random angles, and tune on each.", "N"
    )
    vary: tuple[str, ...] = option(
        (), f"Tune this too, within the same budget: {_VARY}.", "PARAM", repeated=True
    )
    checks: bool = option(
        True,
        "Rank again with a fifth and four times the steps, and a looser and a tighter tolerance.",
    )

    def check(self) -> None:
        check_bounds("region", self.region)
        if self.rotations and self.rotate is not None:
            raise InputError("give one angle with rotate or random ones with rotations, not both")
        if self.vary and self.tune == "off":
            raise InputError("vary names what to tune, so it cannot go with tune off")


class OverRegion(ManyStarts, Appearance):
    surface: str | SurfaceFile = option(REQUIRED, "", "SURFACE", argument=True)
    view: Literal["domain"] | Bounds = option(
        "domain", "The region that starts come from.", "XLO,XHI,YLO,YHI"
    )

    saved_by_default = True
    formats = (*PICTURES, "npz", *TABLES)

    def check(self) -> None:
        check_bounds("view", self.view)


class Basins(OverRegion):
    """Map which minimum each start leads to, and how fast."""

    command = "basins"

    grid: Annotated[int, whole(2, 4096)] = option(256, "Starts along each side.", "N")


class Sensitivity(OverRegion):
    """Show how the result depends on one parameter or two, and where runs diverge."""

    command = "sensitivity"

    vary: tuple[str, ...] = option(
        ("lr",), f"A parameter to vary, once or twice: {_VARY}.", "PARAM", repeated=True
    )
    grid: Annotated[int, whole(2, 1024)] | None = option(
        None, "Values per parameter (160 for one, 48 for two).", "N"
    )
    start: tuple[Pair, ...] = option(
        (), "Use this start, not random ones; repeat for more.", "X,Y", repeated=True
    )
    starts: Annotated[int, whole(1, 4096)] = option(16, "Random starts per setting.", "N")

    def check(self) -> None:
        if len(self.vary) not in (1, 2):
            raise InputError(f"vary one parameter or two, not {len(self.vary)}")
