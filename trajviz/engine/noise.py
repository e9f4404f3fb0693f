"""Seeded gradient noise. A stream's sample at a step is the same for every optimizer."""

import copy
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from trajviz.tracing import Array

DRAWS = 4
"""Standard normal points per step: a shift and a scale, for the sample and an independent one."""

BLOCK = 128
"""Steps whose samples are drawn at once."""

_KEPT_BLOCKS = 16  # Enough for the longest check of a comparison with the default steps.


@dataclass(frozen=True)
class Noise:
    sigma: float
    kind: str = "additive"

    def perturb(self, gradient: Array, shift: Array, scale: Array) -> Array:
        """An unbiased sample. The minibatch kind differs between two points, as real batches do."""
        if self.kind == "minibatch":
            gradient = gradient * (1 + self.sigma * scale)
        return gradient + self.sigma * shift

    def __str__(self) -> str:
        return f"{self.kind} noise of {self.sigma:g}"


def draws(seeds: Sequence[int], own: int = 0, *, noisy: bool = True) -> Iterator[Array]:
    """Endless blocks of shape (BLOCK, points, 2, seeds): the noise's points, then a rule's `own`.

    Each of a rule's points has a stream to itself, so that it changes no other number.
    """
    keys = [((), DRAWS)] * noisy + [((k,), 1) for k in range(own)]
    streams = [iter(_stream(tuple(seeds), key, points)) for key, points in keys]
    if len(streams) == 1:
        return streams[0]
    return (np.concatenate(blocks, axis=1) for blocks in zip(*streams, strict=True))


class _Stream:
    """It keeps its first blocks. Drawing them takes longer than the steps that use them."""

    def __init__(self, seeds: Sequence[int], key: tuple[int, ...], points: int) -> None:
        sequences = (np.random.SeedSequence(seed, spawn_key=key) for seed in seeds)
        self.generators, self.points = list(map(np.random.default_rng, sequences)), points
        self.kept: list[Array] = []
        self.lock = threading.Lock()

    def __iter__(self) -> Iterator[Array]:
        for index in range(min(_KEPT_BLOCKS, _KEPT_BLOCKS * 1024 // len(self.generators))):
            with self.lock:
                if index == len(self.kept):
                    self.kept.append(self._drawn(self.generators))
            yield self.kept[index]
        generators = copy.deepcopy(self.generators)
        while True:
            yield self._drawn(generators)

    def _drawn(self, generators: Sequence[np.random.Generator]) -> Array:
        block = np.empty((len(generators), BLOCK, self.points, 2))
        try:
            for rng, stream in zip(generators, block, strict=True):
                rng.standard_normal(out=stream)
        except BaseException:  # After Ctrl-C, some generators are ahead of the others.
            forget()
            raise
        return np.ascontiguousarray(np.moveaxis(block, 0, -1))


_stream = lru_cache(maxsize=16)(_Stream)
forget = _stream.cache_clear
"""Frees the kept blocks, which may take over 100 MB."""


def held_out(seed: int, count: int) -> range:
    """Seeds for tuning. They lie above every seed that a user can ask to see."""
    first = (seed + 1) << 34
    return range(first, first + count)


def reported(seed: int, count: int) -> range:
    """Seeds for many starts. Up to 1,024 get noise of their own, and further ones share it."""
    return range(seed * 1024, seed * 1024 + min(count, 1024))
