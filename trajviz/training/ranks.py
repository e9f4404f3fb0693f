"""Sharing independent runs between the processes that torchrun starts."""

import atexit
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from torch import distributed

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def place() -> tuple[int, int]:
    """This process's rank, and how many there are. A program with its own group works alone."""
    launched = distributed.is_available() and distributed.is_torchelastic_launched()
    if not launched or distributed.is_initialized():
        return 0, 1
    # A rank may wait for as long as another's runs take.
    distributed.init_process_group("gloo", timeout=timedelta(days=100))
    atexit.register(distributed.destroy_process_group)
    return distributed.get_rank(), distributed.get_world_size()


def shared(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    rank, count = place()
    parts: list[Any] = [list(map(work, items[rank::count]))] * count
    if count > 1:
        distributed.all_gather_object(parts, parts[rank])
    return [parts[index % count][index // count] for index in range(len(items))]
