"""Which rows each step sees. A seed's rows are the same for every optimizer."""

from collections.abc import Iterator, Sequence

import numpy as np

from trajviz.tracing import Array

_ROWS_AT_ONCE = 1024
_KEY = 2**20  # Above the keys of a rule's own random numbers.


def rows(seeds: Sequence[int], count: int, size: int, steps: int) -> Iterator[Array]:
    """For each step, shape (2, size, seeds): its minibatch, and one that is independent of it."""
    block = max(1, _ROWS_AT_ONCE // size)
    total = -(-steps // block) * block * size
    streams = [_epochs(seed, k, count, block * size, total) for k in (0, 1) for seed in seeds]
    for parts in zip(*streams, strict=True):
        yield from np.reshape(parts, (2, len(seeds), block, size)).transpose(2, 0, 3, 1)


def _epochs(seed: int, stream: int, count: int, length: int, total: int) -> Iterator[Array]:
    """One shuffle after another, in parts of `length`. A minibatch may span two of them."""
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(_KEY + stream,)))
    pending = np.empty(0, np.int32)
    for left in range(total, 0, -length):
        if len(pending) < length:
            epochs = np.tile(np.arange(count, dtype=np.int32), (-(-length // count), 1))
            pending = np.append(pending, rng.permuted(epochs, axis=1).ravel()[:left])
        yield pending[:length]
        pending = pending[length:]
