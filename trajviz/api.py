"""The Python face of every command. Keywords are the command line's options, with _ for -."""

from typing import TYPE_CHECKING, Any

from trajviz.config import COMMANDS, Experiment
from trajviz.io import files

if TYPE_CHECKING:
    from trajviz.analyses.animation import Animation
    from trajviz.analyses.basins import BasinMap
    from trajviz.analyses.compare import Comparison
    from trajviz.analyses.paths import Paths
    from trajviz.analyses.report import Report
    from trajviz.analyses.sensitivity import SensitivityMap
    from trajviz.surfaces import Surface


def _execute(experiment: Experiment, output: files.PathLike | None) -> Any:
    report = experiment.build_for([] if output is None else [output])
    if output is not None:
        report.save(output)
    return report


def _command(name: str, /, output: files.PathLike | None = None, **options: Any) -> Any:
    return _execute(COMMANDS[name].from_table(options), output)


def plot(surface: Any, *optimizers: Any, ax: Any = None, **options: Any) -> Any:
    """Draw tuned paths on a surface, and return the matplotlib `Figure`.

    With `ax`, draw on that Axes and return it; a pair of Axes gets the convergence panel too.
    The numbers are in `figure.report`.
    """
    return _command("plot", surface=surface, optimizers=optimizers, **options).plot(ax)


def run(surface: Any, *optimizers: Any, **options: Any) -> "Paths":
    """The paths as data: `run("beale", "adam")["adam"].points`. Its `plot` draws them."""
    return _command("run", surface=surface, optimizers=optimizers, **options)


def animate(surface: Any, *optimizers: Any, **options: Any) -> "Animation":
    """An animation, to show in a notebook or to `save` as GIF, MP4 or WebP."""
    return _command("animate", surface=surface, optimizers=optimizers, **options)


def explore(surface: Any = None, *optimizers: Any, **options: Any) -> "Report":
    """The interactive page, to show in a notebook or to `save` as HTML."""
    return _command("explore", surface=surface, optimizers=optimizers, **options)


def compare(*optimizers: Any, **options: Any) -> "Comparison":
    """Success over many starts on the surfaces `on`. Its `plot` draws the figure."""
    return _command("compare", optimizers=optimizers, **options)


def basins(surface: Any, *optimizers: Any, **options: Any) -> "BasinMap":
    """Which minimum each start on a grid leads to. Its `plot` draws the map."""
    return _command("basins", surface=surface, optimizers=optimizers, **options)


def sensitivity(surface: Any, *optimizers: Any, **options: Any) -> "SensitivityMap":
    """The result against the one or two parameters in `vary`. Its `plot` draws it."""
    return _command("sensitivity", surface=surface, optimizers=optimizers, **options)


def panels(*parts: Any, **options: Any) -> Any:
    """One lettered `Figure` from several figures, results, or tables as in an experiment file."""
    described = [getattr(getattr(part, "report", part), "experiment", part) for part in parts]
    return _command("panels", panels=described, **options).plot()


def render(
    source: files.PathLike, output: files.PathLike | None = None, *, allow_code: bool = False
) -> "Report":
    """Build an experiment file, or the recipe inside a PNG, PDF or SVG."""
    from trajviz.analyses.saved import opened

    return _execute(opened(source, allow_code=allow_code), output)


def paper(name: str, **options: Any) -> "Report":
    """The figures and tested claims of "dmadam" or "super-adam", to `save` in a folder."""
    return _command("paper", paper=name, **options)


def check(*optimizers: Any, **options: Any) -> "Report":
    """Check each rule's torch backend. `failure` is None when all is well."""
    return _command("check", optimizers=optimizers, **options)


def train(task: Any, *optimizers: Any, **options: Any) -> "Report":
    """Train a network with each optimizer, from the same weights and batch order.

    Without `output`, training begins when a result is first asked for.
    """
    return _command("train", task=task, optimizers=optimizers, **options)


def surface(name: Any) -> "Surface":
    """A surface by name, formula or file. Its `function` has `value`, `gradient` and `hessian`."""
    from trajviz.studies.locating import load_surface

    described: Any = COMMANDS["run"].from_table({"surface": name})
    return load_surface(described.surface)


def list_optimizers() -> list[dict[str, Any]]:
    from trajviz.analyses import listings

    return listings.optimizers()


def list_surfaces() -> list[dict[str, Any]]:
    from trajviz.analyses import listings

    return listings.surfaces()
