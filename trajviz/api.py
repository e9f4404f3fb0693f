"""The Python face of every command, and the one place where a description finds its analysis.

Keywords are the command line's options, with _ for -. Analyses are imported only when they are
run, so that `import trajviz` and `--help` stay quick.
"""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Unpack, cast, overload

from trajviz import config
from trajviz.config import Experiment, keywords, recipes
from trajviz.config.keywords import CodeLike, ConstantsLike, DataLike, OptimizerLike, SurfaceLike
from trajviz.errors import InputError
from trajviz.io import files
from trajviz.io.files import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import NDArray

    from trajviz.analyses.animation import Animation
    from trajviz.analyses.basins import BasinMap
    from trajviz.analyses.compare import Comparison
    from trajviz.analyses.paths import Paths
    from trajviz.analyses.report import Report
    from trajviz.analyses.sensitivity import SensitivityMap
    from trajviz.explorer.page import Page
    from trajviz.papers.paper_report import PaperReport
    from trajviz.plotting.figure import RecipeFigure
    from trajviz.surfaces import Surface
    from trajviz.torch import Task
    from trajviz.torch.check import Checked
    from trajviz.training.report import Training

    AxesLike = TypeVar("AxesLike", bound=Axes | Sequence[Axes] | NDArray[Any])

Call = TypeVar("Call", bound=Callable[..., Any])


def build(experiment: Experiment) -> Report[Any]:
    """Do the work that an experiment describes."""
    if isinstance(experiment, config.OnDevice) and find_spec("torch") is None:
        extra = experiment.extra
        raise InputError(f"{experiment.command} needs torch; install optim-trajviz[{extra}]")
    match experiment:
        case config.Animate():
            from trajviz.analyses.animation import Animation

            return Animation.of(experiment)
        case config.Run():
            from trajviz.analyses import varying
            from trajviz.analyses.paths import Paths

            if sheet := varying.panels(experiment):
                return build(sheet)
            return Paths.of(experiment)
        case config.Compare():
            from trajviz.analyses.compare import Comparison

            return Comparison.of(experiment)
        case config.Basins():
            from trajviz.analyses.basins import BasinMap

            return BasinMap.of(experiment)
        case config.Sensitivity():
            from trajviz.analyses.sensitivity import SensitivityMap

            return SensitivityMap.of(experiment)
        case config.Rates():
            from trajviz.analyses.rates import MeasuredRates

            return MeasuredRates.of(experiment)
        case config.Panels():
            from trajviz.analyses.panels import Composite

            return Composite(experiment, build)
        case config.Explore():
            from trajviz.explorer.page import Page

            return Page.of(experiment)
        case config.Paper():
            from trajviz.papers import PAPERS

            return PAPERS[experiment.paper](experiment, build)
        case config.Check():
            from trajviz.torch.check import Checked

            return Checked(experiment)
        case config.Train():
            from trajviz.training.report import Training

            return Training(experiment)
    raise TypeError(f"nothing builds {experiment!r}")


def built_for(experiment: Experiment, outputs: Sequence[PathLike]) -> Report[Any]:
    """The report, unless an output could not be written or is an input."""
    experiment.check_outputs(outputs)
    with files.noting_inputs(outputs) as inputs:
        report = build(experiment)
    report.inputs = inputs
    return report


def _done(experiment: Experiment, output: PathLike | None) -> Any:
    report = built_for(experiment, [] if output is None else [output])
    if output is not None:
        report.save(output)
    return report


def _with_options(kind: type[Experiment], typed: type) -> Callable[[Call], Call]:
    """Show `**options` to `help` as the parameters that they are, each with its description."""

    def spell_out(function: Call) -> Call:
        signature = inspect.signature(function)
        *parameters, _ = signature.parameters.values()
        lines = [inspect.cleandoc(function.__doc__ or ""), "", "Options:"]
        for name, hint in typed.__annotations__.items():
            field, text = kind.fields()[name], hint.__forward_arg__
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(
                inspect.Parameter(name, keyword, default=field.default, annotation=text)
            )
            described = f"{name}: {field.metadata['help']}"
            lines += textwrap.wrap(
                described,
                92,
                initial_indent=4 * " ",
                subsequent_indent=8 * " ",
                break_on_hyphens=False,
            )
        lines.append(f"    output: {kind.output_help()}")
        function.__doc__ = "\n".join(lines)
        cast(Any, function).__signature__ = signature.replace(parameters=parameters)
        return function

    return spell_out


@overload
def plot(
    surface: SurfaceLike,
    *optimizers: OptimizerLike,
    ax: None = None,
    output: PathLike | None = None,
    **options: Unpack[keywords.PlotOptions],
) -> RecipeFigure: ...
@overload
def plot(
    surface: SurfaceLike,
    *optimizers: OptimizerLike,
    ax: AxesLike,
    output: PathLike | None = None,
    **options: Unpack[keywords.PlotOptions],
) -> AxesLike: ...
@_with_options(config.Plot, keywords.PlotOptions)
def plot(
    surface: SurfaceLike,
    *optimizers: OptimizerLike,
    ax: AxesLike | None = None,
    output: PathLike | None = None,
    **options: Unpack[keywords.PlotOptions],
) -> RecipeFigure | AxesLike:
    """Draw tuned paths on a surface, and return the matplotlib `Figure`.

    With `ax`, draw on that Axes and return it; a pair of Axes gets the convergence panel too.
    The numbers are in `figure.report`.
    """
    given = dict(options, surface=surface, optimizers=optimizers)
    return _done(config.Plot.from_table(given), output).plot(ax)


@_with_options(config.Run, keywords.RunOptions)
def run(
    surface: SurfaceLike,
    *optimizers: OptimizerLike,
    output: PathLike | None = None,
    **options: Unpack[keywords.RunOptions],
) -> Paths:
    """The paths as data: `run("beale", "adam")["adam"].points`. Its `plot` draws them."""
    given = dict(options, surface=surface, optimizers=optimizers)
    return _done(config.Run.from_table(given), output)


@_with_options(config.Animate, keywords.AnimateOptions)
def animate(
    surface: SurfaceLike,
    *optimizers: OptimizerLike,
    output: PathLike | None = None,
    **options: Unpack[keywords.AnimateOptions],
) -> Animation:
    """An animation, to show in a notebook or to `save` as GIF, MP4 or WebP."""
    given = dict(options, surface=surface, optimizers=optimizers)
    return _done(config.Animate.from_table(given), output)


@_with_options(config.Explore, keywords.ExploreOptions)
def explore(
    surface: SurfaceLike | None = None,
    *optimizers: OptimizerLike,
    output: PathLike | None = None,
    **options: Unpack[keywords.ExploreOptions],
) -> Page:
    """The interactive page, to show in a notebook or to `save` as HTML."""
    given = dict(options, surface=surface, optimizers=optimizers)
    return _done(config.Explore.from_table(given), output)


@_with_options(config.Compare, keywords.CompareOptions)
def compare(
    *optimizers: OptimizerLike,
    output: PathLike | None = None,
    **options: Unpack[keywords.CompareOptions],
) -> Comparison:
    """Rank optimizers over many starts. Its `verdict` says what is safe to claim."""
    return _done(config.Compare.from_table(dict(options, optimizers=optimizers)), output)


@_with_options(config.Basins, keywords.BasinsOptions)
def basins(
    surface: SurfaceLike,
    *optimizers: OptimizerLike,
    output: PathLike | None = None,
    **options: Unpack[keywords.BasinsOptions],
) -> BasinMap:
    """Which minimum each start on a grid leads to. Its `plot` draws the map."""
    given = dict(options, surface=surface, optimizers=optimizers)
    return _done(config.Basins.from_table(given), output)


@_with_options(config.Sensitivity, keywords.SensitivityOptions)
def sensitivity(
    surface: SurfaceLike,
    *optimizers: OptimizerLike,
    output: PathLike | None = None,
    **options: Unpack[keywords.SensitivityOptions],
) -> SensitivityMap:
    """The result against the one or two parameters in `vary`. Its `plot` draws it."""
    given = dict(options, surface=surface, optimizers=optimizers)
    return _done(config.Sensitivity.from_table(given), output)


@_with_options(config.Panels, keywords.PanelsOptions)
def panels(
    *parts: RecipeFigure | Report[Any] | Mapping[str, Any],
    output: PathLike | None = None,
    **options: Unpack[keywords.PanelsOptions],
) -> RecipeFigure:
    """One lettered `Figure` from several figures, results, or tables as in an experiment file."""
    described = [getattr(getattr(part, "report", part), "experiment", part) for part in parts]
    return _done(
        recipes.from_table(dict(options, command="panels", panels=described)), output
    ).plot()


def render(
    source: PathLike,
    output: PathLike | None = None,
    *,
    allow_code: bool = False,
    data: DataLike | None = None,
) -> Report[Any]:
    """Build an experiment file, or the recipe inside a PNG, PDF, SVG or PGF.

    Python files and classes that it names are imported only with `allow_code`. `data` takes the
    place of the data that it names.
    """
    from trajviz.analyses.saved import opened

    with files.noting_inputs([] if output is None else [output]):
        return _done(opened(source, allow_code=allow_code, data=data), output)


@_with_options(config.Paper, keywords.PaperOptions)
def paper(
    name: Literal["dmadam", "super-adam"],
    *,
    output: PathLike | None = None,
    **options: Unpack[keywords.PaperOptions],
) -> PaperReport:
    """A paper's figures and tested claims, to `save` in a folder."""
    return _done(config.Paper.from_table(dict(options, paper=name)), output)


@_with_options(config.Check, keywords.CheckOptions)
def check(
    *optimizers: OptimizerLike,
    output: PathLike | None = None,
    **options: Unpack[keywords.CheckOptions],
) -> Checked:
    """Check each rule's torch backend. `failure` is None when all is well."""
    return _done(config.Check.from_table(dict(options, optimizers=optimizers)), output)


@_with_options(config.Train, keywords.TrainOptions)
def train(
    task: str | Task,
    *optimizers: OptimizerLike,
    output: PathLike | None = None,
    **options: Unpack[keywords.TrainOptions],
) -> Training:
    """Train a network with each optimizer, from the same weights and batch order.

    Without `output`, training begins when a result is first asked for.
    """
    return _done(config.Train.from_table(dict(options, task=task, optimizers=optimizers)), output)


def surface(
    name: SurfaceLike,
    *,
    set: ConstantsLike | None = None,
    rotate: float | None = None,
    data: DataLike | None = None,
    gradient: CodeLike | None = None,
) -> Surface:
    """A surface as the commands see it. Its `function` has `value`, `gradient` and `hessian`."""
    from trajviz.analyses import setup

    given = dict(surface=name, set=set, rotate=rotate, data=data, gradient=gradient)
    experiment = setup.loaded(config.Run.from_table(given))
    return setup.make_task(experiment.surface, experiment).surface


def list_optimizers() -> list[dict[str, Any]]:
    """Each built-in rule, with its names, default parameters and equations."""
    from trajviz.analyses import listings

    return listings.optimizers()


def list_surfaces() -> list[dict[str, Any]]:
    """Each surface of the catalogue, with the keys of its file."""
    from trajviz.analyses import listings

    return listings.surfaces()
