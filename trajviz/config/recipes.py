"""Experiments as TOML: in files of their own, and inside the figures that they made."""

import io
from collections.abc import Mapping
from typing import Any

from trajviz.config import COMMANDS, Experiment, Panels
from trajviz.errors import InputError, choose
from trajviz.io import files

VERSION = 2

METADATA_KEYS = {"png": "Description", "pdf": "Subject", "svg": "Description"}
"""Where each kind of figure keeps its recipe."""
PGF_MARK = "%| "
"""A PGF file keeps it in comment lines that begin so."""


def dumps(experiment: Experiment) -> str:
    import tomli_w

    return tomli_w.dumps({"version": VERSION, **experiment.to_table()})


def from_table(table: Mapping[str, Any]) -> Experiment:
    rest = dict(table)
    kind = COMMANDS[choose("command", str(_taken(rest, "command", "plot")), COMMANDS)]
    if kind is Panels:
        panels = _taken(rest, "panels", [])
        rest["panels"] = list(
            map(_panel, enumerate(panels if isinstance(panels, list) else [panels], 1))
        )
    return kind.from_table(rest)


def _panel(numbered: tuple[int, Any]) -> Any:
    number, panel = numbered
    try:
        return from_table(panel) if isinstance(panel, Mapping) else panel
    except InputError as error:
        raise InputError(f"panel {number}: {error}") from error


def _taken(table: dict[str, Any], name: str, default: Any) -> Any:
    return table.pop(next((key for key in table if key.lower() == name), name), default)


def loads(text: str, origin: files.PathLike = "the experiment") -> tuple[Experiment, int]:
    """The experiment as it is written, and its format version."""
    table = files.parse_toml(text, origin)
    version = _taken(table, "version", VERSION)
    if version not in (1, 2, "1", "2"):
        raise InputError(f"{origin} has format version {version!r}; this trajviz reads 1 and 2")
    try:
        return from_table(table), int(version)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from error


def extract(path: files.PathLike) -> str:
    """The text of an experiment file, or the recipe inside a figure."""
    kind = choose("input format", files.suffix_of(path), ["toml", "pgf", *METADATA_KEYS])
    if kind == "toml":
        return files.read_text(path)
    content = files.read_bytes(path)
    try:
        recipe = _embedded(io.BytesIO(content), kind)
    except Exception as error:  # Each reader has its own family of errors for a damaged file.
        raise InputError(f"{path} is not a readable {kind.upper()} file") from error
    if not recipe or not recipe.startswith("version = "):
        raise InputError(f"{path} holds no trajviz experiment")
    return recipe


def _embedded(stream: io.BytesIO, kind: str) -> str | None:
    if kind == "pgf":
        lines = stream.read().decode().split("\n")
        return "".join(f"{n.removeprefix(PGF_MARK)}\n" for n in lines if n.startswith(PGF_MARK))
    if kind == "png":
        from PIL import Image

        return Image.open(stream).info.get(METADATA_KEYS[kind])
    if kind == "pdf":
        from pypdf import PdfReader

        metadata = PdfReader(stream).metadata
        return metadata.subject if metadata else None
    from xml.etree import ElementTree

    return ElementTree.parse(stream).findtext(".//{http://purl.org/dc/elements/1.1/}description")
