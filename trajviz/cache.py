"""A per-user cache of derived bytes. Losing it, or finding it damaged, only costs time."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from trajviz.errors import InputError
from trajviz.io import files


def folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("TRAJVIZ_CACHE") or user_cache_path("trajviz"))


def cached(key: str, build: Callable[[], bytes]) -> bytes:
    """What `build` returns, from disk if it is there. `key` must spell out all it depends on."""
    name = hashlib.sha256(key.encode()).hexdigest()
    path = folder() / name

    def checksum(content: bytes) -> bytes:
        return hashlib.sha256(name.encode() + content).digest()

    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == checksum(stored[32:]):
            return stored[32:]
    content = build()
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        files.write(path, checksum(content) + content)
    return content
