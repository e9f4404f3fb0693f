"""Reading users' files, and writing ours so that a failure never damages an old one."""

import os
import shutil
import stat
import tomllib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from pathlib import Path
from typing import Any

from trajviz.errors import InputError, unknown

PathLike = str | os.PathLike[str]

MAX_FILE_BYTES = 100_000_000

_command: ContextVar[tuple[set[Path], list[PathLike]]] = ContextVar("inputs and outputs")


def read_bytes(path: PathLike) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    note_input(path)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
    return content


def read_text(path: PathLike) -> str:
    try:
        text = read_bytes(path).decode("utf-8-sig")
        if "\0" in text[:1000]:  # UTF-16 without its mark.
            raise UnicodeError
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")


def parse_toml(text: str, origin: PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "; put text with backslashes in single quotes" if "\\" in str(error) else ""
        raise InputError(f"{origin} is not valid TOML: {error}{hint}") from error


def suffix_of(path: PathLike) -> str:
    return Path(path).suffix.lower().removeprefix(".")


def portable(path: str) -> str:
    """The path as saved files may hold it: from the nearest folder that it shares with this one.

    If that could name its owner, it is only the file's name.
    """
    whole, home = Path(path).expanduser().absolute(), Path.home()
    whole = Path(os.path.normpath(whole))
    shared = next((f for f in (Path.cwd(), *Path.cwd().parents) if whole.is_relative_to(f)), None)
    if shared is None or (
        shared in home.parents and Path(path).parts[:1] != whole.relative_to(shared).parts[:1]
    ):
        return whole.name
    relative = whole.relative_to(shared)
    typed = relative == Path(path)
    return relative.as_posix() if typed or home.name not in str(relative.parent) else whole.name


def found(name: str, origin: PathLike) -> str:
    """A file that `origin` names, as in `rules/my.py:Mine`, looked for beside it and then above.

    The search stops below a folder in which anyone may write, such as /tmp.
    """
    stem, suffix, rest = name.partition(".py")
    first = Path(origin).absolute().parent
    above = takewhile(lambda folder: not folder.stat().st_mode & stat.S_IWOTH, first.parents)
    for folder in (first, *above) if suffix_of(stem + suffix) else ():
        # Path.is_file would raise on a formula that is too long to be a file's name.
        if os.path.isfile(path := folder / (stem + suffix)):  # noqa: PTH113
            return os.path.relpath(path) + rest
    return name


@contextmanager
def noting_inputs(outputs: Iterable[PathLike] = ()) -> Iterator[set[Path]]:
    """Gives the files that are read in the block. Reading one of the `outputs` is an error."""
    inputs, outer = _command.get((set(), []))
    token = _command.set((inputs, [*outer, *outputs]))
    try:
        yield inputs
    finally:
        _command.reset(token)


def note_input(path: PathLike) -> None:
    inputs, outputs = _command.get((set(), []))
    inputs.add(Path(path).absolute())
    for output in outputs:
        check_distinct(output, [Path(path)])


def check_distinct(output: PathLike, inputs: Iterable[Path]) -> None:
    if Path(output).exists() and any(path.exists() and path.samefile(output) for path in inputs):
        raise InputError(f"cannot write {output}: it is an input of this command")


def check_output(path: PathLike, formats: Collection[str]) -> str:
    """The format that `path` asks for. Call it before long work, so that a typo costs nothing."""
    target = Path(path)
    if suffix_of(target) not in formats:
        raise unknown("output format", target.suffix or target.name, [f".{f}" for f in formats])
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {target.parent} does not exist")
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not all(os.access(p, os.W_OK) for p in (target.parent, target) if p.exists()):
        raise InputError(f"cannot write {path}: permission denied")
    return suffix_of(target)


def check_folder(path: PathLike) -> None:
    """Refuse an output folder that neither exists nor can be made."""
    nearest = next(folder for folder in (Path(path), *Path(path).parents) if folder.exists())
    if not nearest.is_dir():
        raise InputError(f"cannot write to {path}: {nearest} is a file")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write to {path}: permission denied")


def make_folder(path: PathLike) -> Path:
    check_folder(path)
    Path(path).mkdir(parents=True, exist_ok=True)
    return Path(path)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A temporary path that takes the place of `path` if the block ends without an error."""
    target = Path(path).resolve()
    draft = target.with_name(f".trajviz-{os.urandom(6).hex()}{target.suffix}")
    try:
        try:
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def write(path: PathLike, content: str | bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
