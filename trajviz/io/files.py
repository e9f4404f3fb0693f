"""Reading users' files, and writing ours so that a failure never damages an old one."""

import os
import shutil
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trajviz.errors import InputError, unknown

PathLike = str | os.PathLike[str]

MAX_FILE_BYTES = 100_000_000


def read_bytes(path: PathLike) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
    return content


def read_text(path: PathLike) -> str:
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    return "\n".join(text.splitlines())


def parse_toml(text: str, origin: PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "; put text with backslashes in single quotes" if "\\" in str(error) else ""
        raise InputError(f"{origin} is not valid TOML: {error}{hint}") from error


def suffix_of(path: PathLike) -> str:
    return Path(path).suffix.lower().removeprefix(".")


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
