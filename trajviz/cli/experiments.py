"""A command for each kind of experiment, and `render` for one that was saved."""

import dataclasses
import inspect
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from click.shell_completion import CompletionItem

from trajviz import api
from trajviz.config import Appearance, Experiment, recipes, surface_file
from trajviz.config.record import REQUIRED, alternatives, choices
from trajviz.errors import unknown
from trajviz.io import files

_ARGUMENTS = {
    "surface": "SURFACE is a name from `trajviz list surfaces`, a formula in two variables (log "
    "is the natural logarithm), a Python function as in loss.py:f, or a TOML file.",
    "optimizers": "OPTIMIZER is NAME or NAME:KEY=VALUE,KEY=VALUE with a name from `trajviz list "
    "optimizers`, my_opt.py:MyOpt, or an import path such as torch.optim.LBFGS, optax.adabelief "
    "or scipy.optimize.minimize:method=Powell. Besides its parameters, the keys are label=, "
    "color=, dash=, width=, marker=, schedule= and batch_size=, and inner= for sam, lookahead and "
    "cautious.",
}


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let a formula begin with a minus sign: shielded by a space, it is not an option."""
        flags = {
            flag for param in self.get_params(ctx) for flag in param.opts + param.secondary_opts
        }
        end = args.index("--") if "--" in args else len(args)
        for word in args[:end]:
            flag = word.partition("=")[0]
            if (
                re.fullmatch(r"--[a-z][\w-]+", flag)
                and flag not in flags
                and not ctx.resilient_parsing
            ):
                raise unknown("option", flag, flags)
        shielded = [
            f" {word}"
            if re.match(r"-(?!-|o|h$).", word) and previous not in flags - _switches(self)
            else word
            for previous, word in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, shielded)


def _switches(command: click.Command) -> set[str]:
    options = [param for param in command.params if getattr(param, "is_flag", False)]
    return {flag for option in options for flag in option.opts + option.secondary_opts}


def _completer(name: str, field: dataclasses.Field[Any]) -> Any:
    def complete(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        from trajviz.optimizers import GROUPS, RULES
        from trajviz.surfaces import catalogue

        known = {
            "surface": catalogue.names(),
            "on": [*catalogue.names(), *surface_file.GROUPS],
            "optimizers": [*RULES, *GROUPS],
        }
        words = [w for w in known.get(name, choices(field.type)) if w.startswith(incomplete)]
        return words or [CompletionItem(incomplete, type="file")]

    return complete


def _parameter(name: str, field: dataclasses.Field[Any]) -> click.Parameter:
    meta, complete = field.metadata, _completer(name, field)
    repeated = meta.get("repeated", False)
    if meta.get("argument"):
        count, needed = -1 if repeated else 1, field.default is REQUIRED
        return click.Argument(
            [name], required=needed, nargs=count, metavar=meta["metavar"], shell_complete=complete
        )
    flag = meta.get("flag") or f"--{name.replace('_', '-')}"
    if bool in alternatives(field.type):
        both = flag if field.default is False else f"{flag}/--no-{flag[2:]}"
        return click.Option([both, name], is_flag=True, help=meta["help"])
    usual = ", ".join(field.default) if isinstance(field.default, tuple) else field.default
    default = "" if usual in (None, "") else f"  [default: {usual}]"
    return click.Option(
        [flag, name],
        multiple=repeated,
        metavar=meta["metavar"] or "|".join(choices(field.type)),
        help=meta["help"] + default,
        shell_complete=complete,
    )


def _output_options(about: str, metavar: str, captioned: bool) -> list[click.Parameter]:
    options = [
        click.Option(
            ["-o", "--output"],
            multiple=True,
            type=click.Path(),
            metavar=metavar,
            help=about + " Repeat for more." * (metavar == "FILE"),
        ),
        click.Option(
            ["--save-experiment"],
            type=click.Path(),
            metavar="FILE.toml",
            help="Write the experiment, for `trajviz render`.",
        ),
        click.Option(
            ["--caption"],
            is_flag=True,
            help="Print a caption for LaTeX, with the method and every hyperparameter.",
        ),
    ]
    return list(options if captioned else options[:2])


def experiment_command(kind: type[Experiment]) -> click.Command:
    fields = {
        name: field for name, field in kind.fields().items() if not field.metadata.get("hidden")
    }

    def run(
        output: Sequence[str], save_experiment: str | None, caption: bool = False, **values: Any
    ) -> int:
        source = click.get_current_context().get_parameter_source
        given = {
            name: value for name, value in values.items() if source(name) != ParameterSource.DEFAULT
        }
        if "surface" in given:
            given["surface"] = given["surface"].removeprefix(" ")  # The shield of `parse_args`.
        return execute(kind.from_table(given), output, save_experiment, caption)

    summary = inspect.cleandoc(kind.__doc__ or "")
    own_first = sorted(fields, key=lambda name: (name in Appearance.fields(), name == "optimizers"))
    parameters = [_parameter(name, fields[name]) for name in own_first]
    return _Command(
        kind.command,
        callback=run,
        params=[
            *_output_options(
                kind.output_help(), "FILE" if kind.formats else "DIR", issubclass(kind, Appearance)
            ),
            *parameters,
        ],
        help="\n\n".join([summary, *(text for name, text in _ARGUMENTS.items() if name in fields)]),
    )


def execute(
    experiment: Experiment,
    outputs: Sequence[str],
    recipe_path: str | None = None,
    caption: bool = False,
    default_stem: str | None = None,
) -> int:
    """Check where the results go, do the work, write the files and print the table."""
    if recipe_path:
        files.check_output(recipe_path, ["toml"])
    report = api.built_for(experiment, [*outputs, *filter(None, [recipe_path])])
    targets = [Path(output) for output in outputs]
    if not targets and experiment.saved_by_default:
        named = report.default_output()
        targets = [named.with_stem(default_stem) if default_stem else named]
    for target in targets + ([Path(recipe_path)] if recipe_path else []):
        report.save(target)
        if report.leads:
            click.echo(f"wrote {target}", err=True)
    if not report.leads:
        return 0
    click.echo(report)
    if caption:
        click.echo(f"\n{report.caption()}")
    if targets and not outputs:
        report.open(targets[0])
    if report.failure:
        raise click.ClickException(report.failure)
    return 0


@click.command(
    cls=_Command,
    params=_output_options(
        "A file of any kind that the experiment's command writes.", "FILE", True
    ),
)
@click.argument("source", metavar="EXPERIMENT.toml|FIGURE", type=click.Path())
@click.option("--extract", is_flag=True, help="Print the experiment without running it.")
@click.option(
    "--allow-code", is_flag=True, help="Import the Python files and classes that it names."
)
@click.option("--data", metavar="FILE", help="Use this table in place of the data that it names.")
def render(
    source: str,
    output: Sequence[str],
    save_experiment: str | None,
    caption: bool,
    extract: bool,
    allow_code: bool,
    data: str | None,
) -> int:
    """Build an experiment file, or rebuild a PNG, PDF, SVG or PGF from the recipe inside it."""
    from trajviz.analyses.saved import opened

    targets = [*output, *filter(None, [save_experiment])]
    with files.noting_inputs(targets):
        if extract:
            text = recipes.extract(source)
            for target in targets:
                files.check_output(target, ["toml"])
                files.write(target, text)
            click.echo(text, nl=False)
            return 0
        stem = Path(source).stem + ("" if files.suffix_of(source) == "toml" else "-rebuilt")
        experiment = opened(source, allow_code=allow_code, data=data)
        return execute(experiment, output, save_experiment, caption, stem)
