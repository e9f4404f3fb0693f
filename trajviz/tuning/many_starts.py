"""Tuning the rate, momentum and decays together, on starts other than those that are reported.

The search is successive halving: many settings get a few starts each, and then the leaders, with
new settings near them, get ever more.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from trajviz.engine import noise, pace
from trajviz.engine.sweep import sweep
from trajviz.engine.task import Batch, Task
from trajviz.errors import InputError
from trajviz.optimizers.rule import MOMENTA
from trajviz.optimizers.stepper import Stepper
from trajviz.surfaces import Rectangle
from trajviz.tracing import Array
from trajviz.tuning import budgets, measure, space
from trajviz.tuning.budgets import SEARCHES, Budget
from trajviz.tuning.space import Variation
from trajviz.tuning.stored import Search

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


def budget_for(
    tasks: Sequence[Task], optimizers: Sequence[Stepper], variations: Sequence[Variation] = ()
) -> Budget:
    """An optimizer with nothing to tune costs the others nothing."""
    return budgets.shared_by(
        tasks, (o for o in optimizers if o.lacks_rate or any(v.parameter(o) for v in variations))
    )


def search(
    task: Task,
    optimizer: Stepper,
    region: Rectangle,
    seed: int,
    budget: Budget,
    variations: Sequence[Variation] = (),
) -> Search:
    """What is left to tune. A given lr fixes every parameter but those that `variations` name."""
    values = {}
    if optimizer.lacks_rate:
        low, high = space.rate_range(task, region.cells(8).reshape(2, -1))
        values[optimizer.rate_name] = space.rates_between(low, 10 * high, optimizer, 3)
        values |= space.decays(optimizer, few=budget.few_decays)
    for variation in variations:
        parameter = variation.parameter(optimizer)
        free = parameter and parameter.name not in optimizer.settings
        if free and (variation.numbers or variation.name not in values):
            values[variation.name] = variation.values(optimizer, 4 if budget.few_decays else 200)
    if not values:
        return Search(task, optimizer, None)
    run = partial(tune, task, optimizer, region, values, seed, budget)
    return Search(task, optimizer, run, pace.Work(task, optimizer, budget.runs, budget.stacks))


def tune(
    task: Task,
    optimizer: Stepper,
    region: Rectangle,
    values: Mapping[str, Array],
    seed: int,
    budget: Budget,
) -> list[dict[str, float]]:
    """The best setting of each repeat, the best first. `values` ascend for each parameter."""
    rng, cost = np.random.default_rng([seed, 1, 1]), optimizer.cost

    def settings(places: Array) -> dict[str, Array]:
        axes = zip(values.items(), np.moveaxis(places, -1, 0), strict=True)
        return {name: v[(axis * (len(v) - 1)).round().astype(int)] for (name, v), axis in axes}

    def ranked(places: Array, count: int) -> Array:
        """Places of shape (searches, n, parameters), in the order of their mean scores."""
        searches, n, _ = places.shape
        own = n if count <= _FEW else 1
        starts = _spread_starts(task, region, searches * own * count, rng).reshape(2, -1, count)
        seeds = noise.held_out(seed, min(count, _STREAMS) if task.is_random(optimizer) else 1)
        starts = np.repeat(starts, n // own, axis=1).reshape(2, -1)
        varied = {name: np.repeat(v, count) for name, v in settings(places).items()}
        batch = Batch(task, optimizer, starts, varied, seeds, measure.ALLOWANCE * task.steps)
        scores = sweep(
            batch, lambda r: {"score": measure.score(r, cost)}, measure.watched(task, cost)
        )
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
            if not rate[axis] and (default := optimizer.value(name)) is not None:
                usual = np.abs(options - default).argmin() / max(1, len(options) - 1)
                places[rng.random(places.shape[:2]) < 0.2, axis] = usual
        return places

    first, *later = budget.rounds
    places = ranked(free * fresh(first.settings), first.starts)
    for count, starts, kept, reach, redrawn in later:
        parents = places[:, (kept * rng.random(count - kept) ** 1.5).astype(int)]
        lengths = reach * 10 ** rng.uniform(-0.7, 0.3, (SEARCHES, count - kept, 1))
        near = (parents + lengths * widths * rng.standard_normal(parents.shape)).clip(0, 1)
        drawn = np.where(~rate & (rng.random(near.shape) < redrawn), fresh(count - kept), near)
        places = ranked(free * np.hstack([places[:, :kept], drawn]), starts)
    (finalists,) = ranked(places[None, :, 0], budget.final_starts)
    # Unless it wins, the search without momentum says nothing about the luck of the others.
    special = (finalists == places[-1, 0]).all(axis=1).argmax()
    kept = np.delete(finalists, special or -1, axis=0)
    return [{name: float(value) for name, value in settings(place).items()} for place in kept]
