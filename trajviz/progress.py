"""Progress bars, for work that turns out to be slow, where standard error is a terminal."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_PATIENCE_SECONDS = 1.5


def tracked(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """The items, with a bar once they have taken a while. Quick jobs never import tqdm."""
    pending = iter(items if total else (items := list(items)))
    total = total or len(list(items))
    watched = sys.stderr is not None and sys.stderr.isatty()
    began = time.monotonic()
    for done, item in enumerate(pending, 1):
        yield item
        if watched and time.monotonic() - began > _PATIENCE_SECONDS and done < total:
            from tqdm import tqdm

            yield from tqdm(pending, label, total, initial=done, leave=False, mininterval=0.5)
