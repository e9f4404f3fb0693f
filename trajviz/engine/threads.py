"""Work on every core, in order, that stops soon after Ctrl-C or an error."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from trajviz.progress import tracked

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


class _Cancelled(BaseException):
    """Like KeyboardInterrupt, it passes through handlers that are meant for errors."""


def mapped(work: Callable[[Item], Result], items: Sequence[Item], label: str) -> Iterator[Result]:
    """`map` with a progress bar. Inside another one, the cores are taken and it is a plain map."""
    if len(items) < 2 or hasattr(_worker, "cancelled"):
        yield from map(work, items)
        return
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(os.cpu_count(), "", setattr, (_worker, "cancelled", cancelled))
    try:
        yield from tracked(pool.map(work, items), label, len(items))
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def stop_if_cancelled() -> None:
    """Call it now and then in long work."""
    if hasattr(_worker, "cancelled") and _worker.cancelled.is_set():
        raise _Cancelled
