"""What every experiment has, and the groups of options that commands share."""

import pkgutil
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

from trajviz.config.record import Bounds, Number, Record, between, check_bounds, option, whole
from trajviz.errors import InputError
from trajviz.io import files

PICTURES = ("png", "pdf", "svg")
TABLES = ("csv", "json", "md", "tex")
MAX_STEPS = 100_000


class Experiment(Record):
    """All that is needed to make a figure or a table. The docstring is the command's help."""

    command: ClassVar[str]
    builder: ClassVar[str]
    """The import path of the report class, which is loaded only when the experiment is run."""
    formats: ClassVar[tuple[str, ...]]
    """The file types that it can write. With none, the output is a folder."""
    saved_by_default: ClassVar[bool] = False
    """Whether it writes a file of the first format when no output is named."""

    in_cli: ClassVar[bool] = True

    def build(self) -> Any:
        """Do the work, and return the report."""
        return pkgutil.resolve_name(self.builder)(self)

    def build_for(self, outputs: Sequence[files.PathLike]) -> Any:
        """`build`, once the outputs are known to be writable. Long jobs may keep progress there."""
        for output in outputs:
            if self.formats or files.suffix_of(output) == "toml":
                files.check_output(output, [*self.formats, "toml"])
            else:
                files.check_folder(output)
        return self.build()

    def to_table(self) -> dict[str, Any]:
        return {"command": self.command, **super().to_table()}


class Conditions(Record):
    """The problem that every optimizer faces."""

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
    theme: Literal["light", "dark", "grey"] = option("light", "Colours.")
    title: str | None = option(None, "A title over the figure.", "TEXT")
    dpi: Annotated[int, whole(50, 600)] = option(300, "Resolution of pixels and fills.", "N")


def optimizers_field() -> Any:
    return option((), "", "[OPTIMIZER]...", argument=True, repeated=True)
