"""Experiments that follow optimizers from one start."""

from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, Literal, Self

from trajviz.config.base import MAX_STEPS, PICTURES, Appearance, SurfaceExperiment
from trajviz.config.record import REQUIRED, Bounds, Pair, Record, check_bounds, option, whole
from trajviz.config.surface_file import SurfaceFile
from trajviz.errors import InputError

MAX_POINTS = 20_000_000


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
    start: Pair | None = option(None, "Where runs begin.", "X,Y")
    tune: Literal["smooth", "best", "off"] = option(
        "smooth",
        "How a missing lr is chosen: a calm path that is nearly the fastest, the fastest, "
        "or the rule's default.",
    )

    def check(self) -> None:
        check_bounds("view", self.view)


class Run(OnSurface):
    """Run optimizers on a surface and save their paths as data."""

    command = "run"
    formats = ("csv", "json", "npz")

    seeds: Annotated[int, whole(1, 1000)] = option(
        1, "Repeat what is random with this many seeds.", "N"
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
    convergence: bool | None = option(None, "Show f - f* by step beside the paths.")
    three_d: bool = option(False, "Draw the surface in three dimensions.", flag="--3d")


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
