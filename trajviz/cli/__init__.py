"""The `trajviz` command. Its options come from the experiments' descriptions."""

import io
import sys
import warnings
from typing import Any

import click

from trajviz.cli.experiments import experiment_command, render
from trajviz.cli.listing import listing
from trajviz.config import COMMANDS
from trajviz.errors import InputError, unknown


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            raise unknown("command", args[0], self.commands)
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="optim-trajviz")
def cli() -> None:
    """See how optimizers move.

    \b
      trajviz plot beale
      trajviz plot "(1-x)^2 + 100(y-x^2)^2" adam dmadam:lr=0.1 -o fig.pdf
    """


for _command in (*(experiment_command(k) for k in COMMANDS.values() if k.in_cli), render, listing):
    cli.add_command(_command)


def _complain(kind: str, message: Any) -> None:
    click.echo(f"trajviz: {kind}: {' '.join(str(message).split())}", err=True)


def main(arguments: list[str] | None = None) -> int:
    """Run a command. Bad input gives one line on standard error and status 2."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _complain("warning", message)
        try:
            return cli.main(arguments, prog_name="trajviz", standalone_mode=False) or 0
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
            return 0
        except InputError as error:
            _complain("error", error)
            return 2
        except click.ClickException as error:
            _complain("error", error.format_message())
            return error.exit_code
        except click.Abort:
            _complain("stopped", "interrupted")
            return 130
        except OSError as error:  # Files have their own messages, so this is standard output.
            _complain("error", f"cannot write {error.filename or 'the output'}: {error.strerror}")
            sys.stdout = io.StringIO()  # Or Python would try again as it exits.
            return 2
