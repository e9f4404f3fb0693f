"""Word of long work: an estimate beforehand, and bars where standard error is a terminal."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_PATIENCE_SECONDS = 1.5
_LONG_SECONDS = 15
_UNITS = (3600, "hours"), (60, "minutes"), (1, "seconds")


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


def announce(seconds: float, advice: str = "") -> None:
    """Say on standard error how long the work ahead will take, if that is long."""
    if seconds > _LONG_SECONDS and sys.stderr is not None:
        size, unit = next(each for each in _UNITS if seconds >= 1.5 * each[0])
        count = float(f"{seconds / size:.1g}")
        print(
            f"trajviz: this will take about {count:,.0f} {unit}{advice and '; '}{advice}",
            file=sys.stderr,
        )
