"""The surfaces in `functions/`, and users' files in the same format."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import trajviz_functions

from trajviz.config.surface_file import GROUPS, SurfaceFile
from trajviz.errors import InputError, simplified
from trajviz.io import files

PAPER_SURFACES = ("sphere", "booth", "matyas", "beale", "goldstein-price", "bukin")
"""The six of the DMAdam paper, in the order of its figures."""


@cache
def _paths() -> dict[str, Path]:
    folder = Path(trajviz_functions.__file__).parent
    return {path.stem: path for path in sorted(folder.glob("*.toml"), key=lambda p: p.stem)}


def names() -> list[str]:
    return list(_paths())


def expanded(given: Iterable[str | SurfaceFile]) -> list[str | SurfaceFile]:
    """The surfaces, with each group's members in its place, and none of them twice."""
    groups = {simplified(group): group for group in GROUPS}
    surfaces: list[str | SurfaceFile] = []
    for surface in given:
        if group := isinstance(surface, str) and groups.get(simplified(surface)):
            surfaces += [name for name in names() if group in ("all", *entry(name).properties)]
        else:
            surfaces.append(surface)
    return list(dict.fromkeys(surfaces))


def read(path: files.PathLike) -> SurfaceFile:
    table = files.parse_toml(files.read_text(path), path)
    try:
        described = SurfaceFile.from_table(table)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if described.function is not None:
        raise InputError(
            f"{path}: a surface file is data, and names no code; write loss.py:f in its place"
        )
    data = files.found(described.data, path) if isinstance(described.data, str) else described.data
    return described.replace(name=described.name or Path(path).stem, data=data)


def holds(described: SurfaceFile) -> bool:
    name = find(described.name)
    return name is not None and entry(name) is described


def find(text: str) -> str | None:
    """The catalogue name that `text` spells, by file name or else by full title."""
    wanted = simplified(text)
    candidates = [name for name in _paths() if wanted.startswith(simplified(name))]
    for name in sorted(candidates, key=len, reverse=True):
        if wanted in (simplified(name), simplified(entry(name).name)):
            return name
    return None


@cache
def entry(name: str) -> SurfaceFile:
    return read(_paths()[name])
