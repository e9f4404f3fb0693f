"""`trajviz list`."""

import click

from trajviz.errors import choose


@click.command("list")
@click.argument(
    "what",
    metavar="[optimizers|surfaces]",
    required=False,
    shell_complete=lambda _, __, start: [
        w for w in ("optimizers", "surfaces") if w.startswith(start)
    ],
)
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list of objects.")
def listing(what: str | None, name: str | None, as_json: bool) -> None:
    """List the built-in optimizers and surfaces, or describe one."""
    from trajviz.analyses import listings
    from trajviz.io.tables import to_json

    kinds = [choose("list", what, listings.LISTINGS)] if what else list(listings.LISTINGS)
    chosen = [listings.LISTINGS[kind] for kind in kinds]
    if as_json:
        click.echo(to_json([entry for each in chosen for entry in each.entries(name)]), nl=False)
    else:
        click.echo(
            "\n\n".join(each.describe(name) if name else str(each.table()) for each in chosen)
        )
