"""Tuning the rate, momentum and decays together, on starts other than those that are reported.

The search is successive halving: many settings get a few starts each, and then the leaders, with
new settings near them, get ever more. Every optimizer gets the same rounds.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from trajviz.engine import noise
from trajviz.engine.sweep import sweep
from trajviz.engine.task import Batch, Task
from trajviz.engine.traced import trace
from trajviz.errors import InputError
from trajviz.optimizers.rule import MOMENTA
from trajviz.optimizers.stepper import Stepper
from trajviz.surfaces import Rectangle
from trajviz.tracing import Array
from trajviz.tuning import measure, space
from trajviz.tuning.space import Variation
from trajviz.tuning.stored import Search

REPEATS = 3
"""Independent searches. The best is reported, and the others show how much luck was in it."""
SEARCHES = REPEATS + 1
"""One more keeps the momentum at zero, so that a rule finds what its special case would."""


class Round(NamedTuple):
    settings: int
    starts: int
    kept: int = 0
    """The leaders of the last round that go on. The other settings are drawn near them."""
    reach: float = 1.0
    """How near, relative to a quarter of a decade in the rate."""
    redrawn: float = 0.0
    """The chance that a parameter other than the rate is drawn afresh."""


ROUNDS = (
    Round(128, 8),
    Round(384, 16, 64, 2.0, 1.0),
    Round(256, 16, 48, 1.5, 0.4),
    Round(128, 32, 32, 1.0, 0.2),
    Round(64, 64, 16, 0.6),
    Round(24, 192, 8, 0.4),
    Round(9, 512, 3, 0.2),
)
FINAL_STARTS = 1024

RUNS = SEARCHES * (sum(each.settings * each.starts for each in ROUNDS) + FINAL_STARTS)
METHOD = f"{RUNS:,} runs each, on other starts"

_STREAMS = 64
_FEW = 8  # So few starts may all miss a small basin, so each setting then gets its own.


def random_starts(task: Task, region: Rectangle, count: int, seed: int) -> Array:
    """Independent uniform starts to report on, shape (2, count)."""
    rng = np.random.default_rng([seed, 0, 1])
    return _admitted(task, region, count, (rng.random((count, 2)) for _ in range(200)))


def _spread_starts(task: Task, region: Rectangle, count: int, rng: np.random.Generator) -> Array:
    return _admitted(task, region, count, (_spread(max(count, 64), 2, rng) for _ in range(200)))


def _admitted(task: Task, region: Rectangle, count: int, draws: Array) -> Array:
    found = np.empty((2, 0))
    for shares in draws:
        points = region.at(shares.T)
        found = np.hstack([found, points[:, task.admits(points)]])
        if found.shape[1] >= count:
            return found[:, :count]
    raise InputError(f"{task.surface.name[:60]} is undefined almost everywhere in the region")


def _spread(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """Points that fill the unit cube evenly: Roberts' additive sequence, shifted at random."""
    ratio = 2.0
    for _ in range(30):
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    strides = ratio ** -np.arange(1.0, dimensions + 1)
    return (rng.random(dimensions) + np.outer(np.arange(count), strides)) % 1


def search(
    task: Task,
    optimizer: Stepper,
    region: Rectangle,
    seed: int,
    variations: Sequence[Variation] = (),
) -> Search:
    """What is left to tune. A given lr fixes every parameter but those that `variations` name."""
    values = {}
    if optimizer.lacks_rate:
        low, high = space.rate_range(task, region.cells(8).reshape(2, -1))
        values[optimizer.rate_name] = space.rates_between(low, 10 * high, optimizer, 3)
        values |= space.decays(optimizer, task)
    for variation in variations:
        parameter = variation.parameter(optimizer)
        free = parameter and parameter.name not in optimizer.settings
        if free and (variation.numbers or variation.name not in values):
            values[variation.name] = variation.values(optimizer)
    run = partial(tune, task, optimizer, region, values, seed)
    return Search(task, optimizer, run if values else None)


def tune(
    task: Task, optimizer: Stepper, region: Rectangle, values: Mapping[str, Array], seed: int
) -> list[dict[str, float]]:
    """The best setting of each repeat, the best first. `values` ascend for each parameter."""
    rng, cost = np.random.default_rng([seed, 1, 1]), trace(task, optimizer).cost

    def settings(places: Array) -> dict[str, Array]:
        axes = zip(values.items(), np.moveaxis(places, -1, 0), strict=True)
        return {name: v[(axis * (len(v) - 1)).round().astype(int)] for (name, v), axis in axes}

    def ranked(places: Array, count: int) -> Array:
        """Places of shape (searches, n, parameters), in the order of their mean scores."""
        searches, n, _ = places.shape
        own = n if count <= _FEW else 1
        starts = _spread_starts(task, region, searches * own * count, rng).reshape(2, -1, count)
        seeds = noise.held_out(seed, min(count, _STREAMS) if task.noise else 1)
        batch = Batch(
            task, optimizer, np.repeat(starts, n // own, axis=1).reshape(2, -1), seeds=seeds
        )
        batch = replace(batch, varied={k: np.repeat(v, count) for k, v in settings(places).items()})
        scores = sweep(batch, lambda r: {"score": measure.score(r, cost)}, measure.watched(task))
        order = np.argsort(-scores["score"].reshape(searches, n, count).mean(axis=2), kind="stable")
        return np.take_along_axis(places, order[..., None], axis=1)

    rate = np.array([name == optimizer.rate_name for name in values])
    widths = np.where(rate, [50 / len(options) for options in values.values()], 0.15)
    free = np.ones((SEARCHES, 1, len(values)))
    free[-1, 0] = [name not in MOMENTA for name in values]

    def fresh(count: int) -> Array:
        """Evenly spread places, but a parameter keeps its default in a fifth of them."""
        places = np.array([_spread(count, len(values), rng) for _ in range(SEARCHES)])
        for axis, (name, options) in enumerate(values.items()):
            if not rate[axis] and (default := optimizer.values[name]) is not None:
                usual = np.abs(options - default).argmin() / max(1, len(options) - 1)
                places[rng.random(places.shape[:2]) < 0.2, axis] = usual
        return places

    places = ranked(free * fresh(ROUNDS[0].settings), ROUNDS[0].starts)
    for count, starts, kept, reach, redrawn in ROUNDS[1:]:
        parents = places[:, (kept * rng.random(count - kept) ** 1.5).astype(int)]
        lengths = reach * 10 ** rng.uniform(-0.7, 0.3, (SEARCHES, count - kept, 1))
        near = (parents + lengths * widths * rng.standard_normal(parents.shape)).clip(0, 1)
        drawn = np.where(~rate & (rng.random(near.shape) < redrawn), fresh(count - kept), near)
        places = ranked(free * np.hstack([places[:, :kept], drawn]), starts)
    (finalists,) = ranked(places[None, :, 0], FINAL_STARTS)
    # Unless it wins, the search without momentum says nothing about the luck of the others.
    special = (finalists == places[-1, 0]).all(axis=1).argmax()
    kept = np.delete(finalists, special or -1, axis=0)
    return [{name: float(value) for name, value in settings(place).items()} for place in kept]
