"""What every experiment has, and the groups of options that commands share."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from trajviz.config.record import (
    Bounds,
    Constants,
    Number,
    Pair,
    Record,
    between,
    check_bounds,
    option,
    whole,
)
from trajviz.errors import InputError
from trajviz.io import files

PICTURES = ("png", "pdf", "svg", "pgf")
TABLES = ("csv", "json", "md", "tex")
MAX_STEPS = 100_000


class Experiment(Record):
    """All that is needed to make a figure or a table. The docstring is the command's help."""

    command: ClassVar[str]
    formats: ClassVar[tuple[str, ...]]
    """The file types that it can write. With none, the output is a folder."""
    saved_by_default: ClassVar[bool] = False
    """Whether it writes a file of the first format when no output is named."""

    in_cli: ClassVar[bool] = True

    @classmethod
    def output_help(cls) -> str:
        return (
            f"A file to write ({', '.join(cls.formats)})."
            if cls.formats
            else "The folder to write."
        )

    def check_outputs(self, outputs: Sequence[files.PathLike]) -> None:
        """Refuse outputs that could not be written, before any long work."""
        for output in outputs:
            if self.formats or files.suffix_of(output) == "toml":
                files.check_output(output, [*self.formats, "toml"])
            else:
                files.check_folder(output)

    def with_rows(self) -> Self:
        """With any data that came from no file written out, which only an experiment file holds."""
        return self

    def to_table(self) -> dict[str, Any]:
        return {"command": self.command, **super().to_table()}


class Tuned(Record):
    """What tuning chose, so that a figure can be rebuilt."""

    values: tuple[str, ...]
    """For each search, its settings: "lr=0.1", and after a semicolon those of any repeats."""
    method: str = ""
    digest: str = ""
    """A hash of the values and of what they were tuned for. Without one, they always stand."""


class Conditions(Record):
    """The problem that every optimizer faces."""

    set: Constants | None = option(
        None,
        "Fix a constant of the formula, the function or the surface.",
        "NAME=VALUE",
        repeated=True,
    )
    rotate: Number | None = option(
        None, "Turn the surface and its start about the minimum, anticlockwise.", "DEGREES"
    )
    data: Any = option(
        None,
        "A table whose columns the formula names. The surface is the mean over its rows.",
        "FILE",
    )
    batch_size: Annotated[int, whole(1, 10**9)] | None = option(
        None, "Give each step this many rows of the data, shuffled by epoch.", "N"
    )
    gradient: Any = option(None, "The gradient of a Python function.", "FILE.py:NAME")
    steps: Annotated[int, whole(1, MAX_STEPS)] = option(500, "Steps per run.", "N")
    noise: Annotated[float, between(0)] = option(
        0.0, "Standard deviation of gradient noise.", "SIGMA"
    )
    noise_kind: Literal["additive", "minibatch"] = option(
        "additive", "Minibatch noise also scales each gradient, so it depends on the point."
    )
    seed: Annotated[int, whole(0, 2**32)] = option(0, "Seed of all random numbers.", "N")
    schedule: str | None = option(
        None,
        "Scale lr over time: inverse-sqrt, step, cosine, linear, cyclic or warmup; "
        "join them with +.",
        "NAME",
    )
    clip: Annotated[float, between(1e-100)] | None = option(
        None, "Clip gradients to this norm.", "NORM"
    )
    box: Bounds | None = option(None, "Keep runs inside this box.", "XLO,XHI,YLO,YHI")
    disc: tuple[Number, Number, Number] | None = option(
        None, "Keep runs inside this disc.", "X,Y,R"
    )
    tolerance: Annotated[float, between(1e-100)] | None = option(
        None, "The gap f - f* that counts as reached (1e-4; less on shallow surfaces).", "GAP"
    )
    candidates: tuple[Pair, ...] = option(
        (), "Where runs ended below f* as first found.", hidden=True
    )

    def check(self) -> None:
        check_bounds("box", self.box)
        if self.box and self.disc:
            raise InputError("give a box or a disc, not both")
        if self.disc and self.disc[2] <= 1e-9 * max(map(abs, self.disc)):
            raise InputError(f"the disc's radius must be positive, not {self.disc[2]:g}")


class Appearance(Record):
    """How a figure is printed."""

    preset: Literal["neurips", "icml", "ieee", "elsevier", "slide"] = option(
        "neurips", "The widths and type sizes of this venue."
    )
    width: Literal["page", "column"] | Annotated[float, between(2.5, 20)] = option(
        "page", "The venue's page or column width, or inches.", "page|column|INCHES"
    )
    theme: Literal["light", "dark", "grey", "vivid"] | None = option(
        None, "Colours: vivid for animations, 3D and slides, and otherwise light."
    )
    font: Literal["times", "cm", "sans"] | None = option(
        None, "Times, Computer Modern or sans, in place of the preset's."
    )
    title: str | None = option(None, "A title in place of the surface's name.", "TEXT")
    legend: Literal["full", "names", "none"] | None = option(
        None,
        "With rates and outcomes, or only names, as in the vivid theme and on a sheet of panels.",
    )
    note: bool = option(True, "State the method under the figure.")
    dpi: Annotated[int, whole(50, 600)] = option(300, "Resolution of pixels and fills.", "N")

    @property
    def for_screens(self) -> bool:
        return self.preset == "slide"

    def check(self) -> None:
        if self.theme is None:  # A recipe keeps the theme that it was drawn in.
            object.__setattr__(self, "theme", "vivid" if self.for_screens else "light")


def optimizers_field() -> Any:
    return option((), "", "[OPTIMIZER]...", argument=True, repeated=True)


class SurfaceExperiment(Conditions, Experiment):
    """An experiment in which optimizers are tuned, and run on surfaces."""

    optimizers: tuple[Any, ...] = optimizers_field()
    tune: str = "best"
    tuned: Tuned | None = option(None, "", hidden=True)

    def with_rows(self) -> Self:
        return self.replace(data=self.data.written_out()) if self.data else self
