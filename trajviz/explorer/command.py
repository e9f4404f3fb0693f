"""What the page needs in order to write a `trajviz plot` line."""

from collections.abc import Iterable
from typing import Any

import tomli_w

from trajviz.config import Conditions
from trajviz.config.explorer import Explore
from trajviz.config.surface_file import SurfaceFile
from trajviz.io import files
from trajviz.io.columns import WITHHELD
from trajviz.optimizers import loading
from trajviz.optimizers.stepper import Stepper

_ON_THE_PAGE = ("noise", "candidates", "set", "rotate", "batch_size")
_WITHOUT_EFFECT = {"version", "name", "about", "source", "properties"}


def of_surface(given: str | SurfaceFile, saved: Explore) -> dict[str, Any]:
    """Its `word` or, if no word says it all, the text of a surface `file`; and other options."""
    surface, file = saved.surface, None
    table = surface.to_table() if isinstance(surface, SurfaceFile) else {}
    word = str(table.get("formula") or table.get("function") or surface).strip()
    named = [table.get("function"), table.get("data"), saved.data, saved.gradient]
    if isinstance(given, str) and files.suffix_of(given) == "toml":
        word = files.portable(given)
        named = [word, saved.data, saved.gradient]
    elif len(table.keys() - _WITHOUT_EFFECT) > 1:
        file = tomli_w.dumps(table)
    sources = [str(source) for source in named if source and not isinstance(source, dict)]
    return {"word": word, "file": file, "options": _options(saved), **_needs(sources)}


def of_optimizer(optimizer: Stepper) -> dict[str, Any]:
    return _needs(str(each.source) for each in (optimizer, optimizer.inner) if each)


def _needs(sources: Iterable[str]) -> dict[str, list[str]]:
    """The `files` that a command reads, and what is `unnamed` since it lives in no file."""
    needs: dict[str, list[str]] = {"files": [], "unnamed": []}
    for source in sources:
        if source == WITHHELD or loading.is_in_no_file(source):
            needs["unnamed"].append("the data" if source == WITHHELD else source.split(".")[-1])
        elif code := loading.IN_FILE.fullmatch(source):
            needs["files"].append(code["file"])
        elif files.suffix_of(source) in ("toml", "csv", "tsv", "txt", "dat"):
            needs["files"].append(source)
    return needs


def _options(experiment: Explore) -> list[str]:
    """Those that were given, and that the page has no control for."""
    words = []
    for name, field in Conditions.fields().items():
        value = getattr(experiment, name)
        if name not in _ON_THE_PAGE and value != field.default:
            parts = value if isinstance(value, tuple) else [value]
            words.append(f"--{name.replace('_', '-')}={','.join(map(str, parts))}")
    return words + ["--theme=vivid"] * (experiment.theme == "vivid")
