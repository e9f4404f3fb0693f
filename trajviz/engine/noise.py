"""Seeded gradient noise. A stream's sample at a step is the same for every optimizer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from trajviz.tracing import Array

DRAWS = 4
"""Standard normal points per step: a shift and a scale, for the sample and an independent one."""

BLOCK = 128
"""Steps whose samples are drawn at once."""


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
    streams = [_stream(seeds, (), DRAWS)] * noisy + [_stream(seeds, (k,), 1) for k in range(own)]
    if len(streams) == 1:
        return streams[0]
    return (np.concatenate(blocks, axis=1) for blocks in zip(*streams, strict=True))


def _stream(seeds: Sequence[int], key: tuple[int, ...], points: int) -> Iterator[Array]:
    generators = [np.random.default_rng(np.random.SeedSequence(s, spawn_key=key)) for s in seeds]
    while True:
        block = np.empty((len(generators), BLOCK, points, 2))
        for rng, stream in zip(generators, block, strict=True):
            rng.standard_normal(out=stream)
        yield np.moveaxis(block, 0, -1)


def held_out(seed: int, count: int) -> range:
    """Seeds for tuning. They lie above every seed that a user can ask to see."""
    first = (seed + 1) << 34
    return range(first, first + count)


def reported(seed: int, count: int) -> range:
    """Seeds for many starts. Up to 1,024 get noise of their own, and further ones share it."""
    return range(seed * 1024, seed * 1024 + min(count, 1024))
