"""Experiments that follow optimizers from one start."""

from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, ClassVar, Literal, Self

from trajviz.config.base import MAX_STEPS, PICTURES, Appearance, SurfaceExperiment
from trajviz.config.record import (
    REQUIRED,
    Bounds,
    Pair,
    Record,
    between,
    check_bounds,
    option,
    whole,
)
from trajviz.config.surface_file import SurfaceFile
from trajviz.errors import InputError

MAX_POINTS = 20_000_000
MAX_STARTS = 64
MAX_CHARTS = 8


class Overlay(Record):
    """A path that was computed elsewhere."""

    label: str
    points: tuple[Pair, ...]

    def check(self) -> None:
        if not 2 <= len(self.points) <= MAX_STEPS + 1:
            raise InputError(
                f"a path needs 2 to {MAX_STEPS + 1:,} points, "
                f"but {self.label[:40]!r} has {len(self.points):,}"
            )


class OnSurface(SurfaceExperiment):
    surface: str | SurfaceFile = option(REQUIRED, "", "SURFACE", argument=True)
    view: Literal["domain"] | Bounds | None = option(
        None,
        "The region shown, which changes no result, or 'domain' for all of it.",
        "XLO,XHI,YLO,YHI",
    )
    start: tuple[Pair, ...] = option((), "Where runs begin; repeat for more.", "X,Y", repeated=True)
    tune: Literal["smooth", "best", "off"] = option(
        "smooth",
        "How a missing lr is chosen: a calm path that is nearly the fastest, the fastest, "
        "or the rule's default.",
    )

    def check(self) -> None:
        check_bounds("view", self.view)
        if len(self.start) > MAX_STARTS:
            raise InputError(f"{len(self.start)} starts are over the limit of {MAX_STARTS}")


class Run(OnSurface):
    """Run optimizers on a surface and save their paths as data."""

    command = "run"
    formats: ClassVar[tuple[str, ...]] = ("csv", "json", "npz")

    seeds: Annotated[int, whole(1, 1000)] = option(
        1, "Repeat what is random with this many seeds.", "N"
    )
    vary: tuple[str, ...] = option(
        (),
        "Run each value of a parameter. In a plot, each value of a constant, or of rotate, gets "
        "a panel.",
        "NAME=A,B,C",
        repeated=True,
    )
    overlay: tuple[str | Overlay, ...] = option(
        (), "Add a path from a CSV or NPY file of points.", "FILE", repeated=True
    )

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        return super().from_table(
            {k: _overlays(v) if k == "overlay" else v for k, v in table.items()}
        )


def _overlays(given: Any) -> list[Any]:
    """Python may give points in place of a file: an array, several, or a mapping from labels."""

    def is_array(value: Any) -> bool:
        rows = value if isinstance(value, list | tuple) else ()
        return hasattr(value, "shape") or (bool(rows) and all(map(is_row, rows)))

    def is_row(value: Any) -> bool:
        cells = value.tolist() if hasattr(value, "tolist") else value
        return isinstance(cells, list | tuple) and all(isinstance(c, Real) for c in cells)

    def table(label: str, points: Any) -> dict[str, Any]:
        rows = [row.tolist() if hasattr(row, "tolist") else row for row in points]
        by_axis = len(rows) == 2 and all(map(is_row, rows)) and len(rows[0]) == len(rows[1]) > 2
        return {"label": label, "points": list(zip(*rows, strict=True)) if by_axis else rows}

    if isinstance(given, Mapping) and "points" not in given:
        return [table(str(label), points) for label, points in given.items()]
    items = [given] if is_array(given) or not isinstance(given, list | tuple) else given
    return [
        table("path" + f" {number}" * (len(items) > 1), item) if is_array(item) else item
        for number, item in enumerate(items, 1)
    ]


class PathFigure(Run, Appearance):
    """What a still figure and an animation share."""

    highlight: str | None = option(None, "Make this optimizer stand out.", "NAME")
    legend_place: Literal[
        "below", "direct", "best", "upper-left", "upper-right", "lower-left", "lower-right"
    ] = option("below", "Under the panels, as names beside the paths, or in a corner.", "PLACE")
    legend_order: Literal["given", "arrival", "name"] = option("given", "The order of its entries.")
    xlabel: str | None = option(None, "In place of the first variable's name.", "TEXT")
    ylabel: str | None = option(None, "In place of the second variable's name.", "TEXT")
    cmap: str | None = option(None, "A matplotlib colour map for the heights.", "NAME")
    levels: Annotated[int, whole(0, 100)] = option(16, "Contour lines.", "N")
    spacing: Literal["mixed", "log", "linear", "quantile"] = option("mixed", "Of the levels.")
    colorbar: bool | None = option(None, "A colour bar with values, or not even the low-high key.")
    dots: bool = option(False, "Mark every iterate.")
    three_d: bool = option(False, "Draw the surface in three dimensions.", flag="--3d")
    camera: Pair | None = option(
        None,
        "In 3D, in degrees. By default it is where no ridge hides a path.",
        "ELEVATION,AZIMUTH",
    )
    convergence: bool | None = option(None, "Show side panels, by default f - f* by step.")
    show: tuple[str, ...] = option(
        (),
        "A side panel: gap, value, gradient, distance, step, sharpness, a coordinate, or an entry "
        "of a rule's state. Repeat for more.",
        "NAME",
        repeated=True,
    )
    along: Literal["steps", "evaluations"] | None = option(
        None, "The side panels' axis; evaluations where steps differ in cost."
    )
    log_time: bool | None = option(None, "Make that axis logarithmic, as it is in animations.")
    until: Annotated[int, whole(1, 10**9)] | None = option(
        None, "Where that axis ends. By default, soon after the last run has arrived.", "N"
    )

    @property
    def for_screens(self) -> bool:
        return self.three_d or super().for_screens

    def charts(self, *, usually: bool) -> tuple[str, ...]:
        """The side panels, in a layout that `usually` has them or not."""
        wanted = usually if self.convergence is None else self.convergence
        return self.show or ("gap",) * wanted

    def check(self) -> None:
        shown = tuple(name.strip() for names in self.show for name in names.split(","))
        object.__setattr__(self, "show", shown)
        if len(shown) > MAX_CHARTS:
            raise InputError(f"{len(shown)} side panels are over the limit of {MAX_CHARTS}")
        if shown and self.convergence is False:
            raise InputError("show asks for side panels, and no-convergence for none")
        if (self.camera is not None or bool(vars(self).get("turn"))) and not self.three_d:
            raise InputError("a camera or a turn needs 3d")


class Plot(PathFigure):
    """Draw the paths of optimizers on a surface, with every missing lr tuned."""

    command = "plot"
    formats = PICTURES
    saved_by_default = True

    split: Literal["auto", "none", "momentum", "each"] = option(
        "auto", "One panel, two by momentum, or one each (the default past eight optimizers)."
    )
    zoom: bool = option(False, "Add an inset that magnifies the end game.")

    def check(self) -> None:
        if self.zoom and self.three_d:
            raise InputError("a zoom inset needs a flat figure; drop zoom or 3d")


class Animate(PathFigure):
    """Animate the paths of optimizers on a surface."""

    command = "animate"
    formats = ("gif", "mp4", "webp")
    saved_by_default = True

    frames: Annotated[int, whole(2, 5000)] = option(120, "Frames before the held last one.", "N")
    fps: Annotated[int, whole(1, 50)] = option(25, "Frames per second.", "N")
    arrows: bool = option(False, "Show each optimizer's downhill gradient and its next step.")
    dpi: Annotated[int, whole(50, 300)] = option(160, "Pixels per inch of width.", "N")
    turn: Annotated[float, between(-720, 720)] = option(0.0, "Turn a 3D view this far.", "DEGREES")

    @property
    def for_screens(self) -> bool:
        return True
