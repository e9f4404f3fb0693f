"""The built-in optimizers and surfaces, described for `list` and for the reference pages."""

from collections.abc import Callable
from typing import Any, NamedTuple

from trajviz.errors import choose, unknown
from trajviz.io.tables import Table
from trajviz.optimizers import GROUPS, RULES
from trajviz.optimizers.settings import joined
from trajviz.surfaces import catalogue

NOTATION = (
    "t = 1, 2, ... counts steps, g is the gradient, and x0 the start. State "
    "starts at 0. Where the equations leave weight_decay out, it adds weight_decay*x to g."
)


def optimizers(name: str | None = None) -> list[dict[str, Any]]:
    """The built-in rules, or the one that `name` spells."""
    return [
        {
            "name": rule.name,
            "title": rule.title,
            "class": rule.__name__,
            "momentum": rule().has_momentum,
            "tuned": rule.tuned,
            "parameters": rule().values,
            "manual": rule.manual(),
        }
        for rule in ([RULES[choose("optimizer", name, RULES)]] if name else RULES.values())
    ]


def surfaces(name: str | None = None) -> list[dict[str, Any]]:
    """The catalogue, or the surface that `name` spells."""
    names = catalogue.names()
    if name:
        found = catalogue.find(name)
        if found is None:
            raise unknown("surface", name, names)
        names = [found]
    entries = {name: catalogue.entry(name) for name in names}
    return [
        entry.to_table() | {"name": name, "title": entry.name} for name, entry in entries.items()
    ]


def _optimizer_table() -> Table:
    rows = [
        [name, rule.title, ", ".join(rule.parameters).replace(", weight_decay", "")]
        for name, rule in RULES.items()
    ]
    groups = [f"{name} ({' '.join(members)})" for name, members in GROUPS.items() if name != "all"]
    return Table(
        ["name", "method", "parameters besides weight_decay"],
        rows,
        note=f"Groups: all, {', '.join(groups)}.",
    )


def _describe_optimizer(name: str) -> str:
    rule = RULES[choose("optimizer", name, RULES)]
    rows = [
        [p.name, "derived" if p.default is None else str(p.default), p.describe_allowed()]
        for p in rule.parameters.values()
    ]
    table = Table(["parameter", "default", "allowed"], rows, note=NOTATION)
    return f"{rule.title} ({rule.name})\n\n{rule.manual()}\n\n{table}"


def _surface_table() -> Table:
    rows = [[entry["name"], f"{entry['minimum']:.6g}", entry["about"]] for entry in surfaces()]
    return Table(["name", "minimum", "about"], rows)


def _describe_surface(name: str) -> str:
    (entry,) = surfaces(name)
    lines = [
        f"{key:8} {entry[key]}"
        for key in ("formula", "domain", "minimum", "minima", "start", "view", "source")
    ]
    constants = joined(entry.get("constants", {}), ", ")
    lines += [f"set      {constants}"] if constants else []
    lines += [f"data     {name} = {column}" for name, column in entry.get("data", {}).items()]
    lines += [f"groups   {', '.join(entry['properties'])}"] if "properties" in entry else []
    return "\n".join([f"{entry['title']} ({entry['name']}): {entry['about']}", "", *lines])


class Listing(NamedTuple):
    entries: Callable[[str | None], list[dict[str, Any]]]
    table: Callable[[], Table]
    describe: Callable[[str], str]


LISTINGS = {
    "optimizers": Listing(optimizers, _optimizer_table, _describe_optimizer),
    "surfaces": Listing(surfaces, _surface_table, _describe_surface),
}
