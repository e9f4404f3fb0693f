"""Choosing a rate for one start, from the same rates for every optimizer."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from trajviz.engine import noise
from trajviz.engine.outcomes import WATCHED, BatchResult
from trajviz.engine.sweep import Engine, numpy_sweep, rounds_as_numpy, sweep
from trajviz.engine.task import Batch, Task
from trajviz.optimizers.stepper import Stepper
from trajviz.tracing import Array
from trajviz.tuning import measure, space
from trajviz.tuning.stored import Kind, Search, Settings, Tuning

SINGLE_RATES = 40
"""An optimizer that takes one run at a time begins with this many, over the same range."""
SEEDS = 8
SLOWER, MORE_STEPS = 1.25, 3
"""`smooth` may take this many times the steps of `best`, or this many more."""

_NEARLY = 0.02  # Progress within this share of the best is as good.


class Trials(NamedTuple):
    """How each rate fared, over all seeds. The rates ascend."""

    rate: Array
    arrives: Array
    steps: Array
    """Until it arrived or, if it did not, the mean time that its fall took."""
    progress: Array
    length: Array
    leaves: Array
    """Whether it crossed a real border on the way."""


def tuned(experiment: Kind, task: Task, optimizers: Sequence[Stepper]) -> Tuning[Kind]:
    """Every missing rate, chosen by the experiment's policy."""
    policy, lacking = experiment.tune, [o for o in optimizers if o.lacks_rate]

    def run(optimizer: Stepper) -> list[Settings]:
        return [{optimizer.rate_name: tune(task, optimizer, policy, experiment.seed)}]

    def method() -> str:
        counts = {o.label: len(_first_rates(task, o)) for o in lacking}
        most = max(counts.values())
        fewer = [f"{count} for {label}" for label, count in counts.items() if count < most]
        seeds = [f"on {SEEDS} other seeds"] * bool(task.noise)
        return ", ".join([policy, f"{most} rates each", *fewer, *seeds])

    searches = [Search(task, o, partial(run, o) if o.lacks_rate else None) for o in optimizers]
    return Tuning.of(experiment, optimizers, searches, method)


def tune(task: Task, optimizer: Stepper, policy: str, seed: int = 0) -> float:
    """The compiled engine tries the rates, unless rounding decides how the chosen ones end."""
    seeds = noise.held_out(seed, SEEDS if task.noise else 1)
    trials = _searched(task, optimizer, seeds, sweep)
    batch = _batch(task, optimizer, seeds, trials.rate[:1])
    if not (task.noise or rounds_as_numpy(batch, _watched(task))):
        for index in {chosen(trials, "best"), chosen(trials, "smooth")}:
            alone = _tried(task, optimizer, seeds, trials.rate[[index]], numpy_sweep)
            if _arrival(alone, 0) != _arrival(trials, index):
                trials = _searched(task, optimizer, seeds, numpy_sweep)
                break
    return float(trials.rate[chosen(trials, policy)])


def _arrival(trials: Trials, index: int) -> float:
    return trials.steps[index] if trials.arrives[index] else np.inf


def _searched(task: Task, optimizer: Stepper, seeds: Sequence[int], engine: Engine) -> Trials:
    trials = _tried(task, optimizer, seeds, _first_rates(task, optimizer), engine)
    if not len(further := _further_rates(trials, optimizer)):
        return trials
    both = np.hstack([trials, _tried(task, optimizer, seeds, further, engine)])
    return Trials(*both[:, both[0].argsort()])


def _first_rates(task: Task, optimizer: Stepper) -> Array:
    low, high = space.rate_range(task, np.array(task.surface.start)[:, None])
    return _thinned(space.rates_between(low, high, optimizer, 2), optimizer, SINGLE_RATES)


def _thinned(rates: Array, optimizer: Stepper, count: int) -> Array:
    if optimizer.batched or len(rates) <= count:
        return rates
    return rates[np.linspace(0, len(rates) - 1, count).round().astype(int)]


def _further_rates(trials: Trials, optimizer: Stepper) -> Array:
    """The untried rates beside the leader, and four decades more if it lies at an end."""
    fastest = np.where(trials.arrives, trials.steps, np.inf)
    leader = fastest.argmin() if trials.arrives.any() else chosen(trials, "best")
    rates = np.r_[2 * [trials.rate[0] / 1e4], trials.rate[1:-1], 2 * [trials.rate[-1] * 1e4]]
    beside = space.rates_between(rates[leader], rates[leader + 2], optimizer, 2)
    return _thinned(np.setdiff1d(beside, trials.rate), optimizer, SINGLE_RATES // 2)


def _batch(task: Task, optimizer: Stepper, seeds: Sequence[int], rates: Array) -> Batch:
    return Batch.from_start(task, optimizer, seeds).for_each({optimizer.rate_name: rates})


def _watched(task: Task) -> dict[str, str]:
    return {**measure.watched(task), **WATCHED, "length": "add", "total_gap": "add"}


def _tried(
    task: Task, optimizer: Stepper, seeds: Sequence[int], rates: Array, engine: Engine
) -> Trials:
    @np.errstate(all="ignore")
    def summary(result: BatchResult) -> dict[str, Array]:
        above_end = result.records["total_gap"] - (task.steps + 1) * result.gap
        falling = np.nan_to_num(np.abs(above_end / (result.first_gap - result.gap)), nan=np.inf)
        return {
            "arrives": result.reached,
            "steps": np.where(result.reached, result.reached_at, falling),
            "progress": measure.progress(result),
            "length": np.nan_to_num(result.records["length"], nan=np.inf),
            "leaves": result.records["left_at"] < np.inf,
        }

    columns = engine(_batch(task, optimizer, seeds, rates), summary, _watched(task))
    with np.errstate(all="ignore"):
        means = {name: runs.reshape(len(rates), -1).mean(axis=1) for name, runs in columns.items()}
    return Trials(rates, **means | {"arrives": means["arrives"] == 1})


def with_neighbours(values: Array) -> Array:
    """Each value lowered to the worse of its two neighbours', so that a lucky spike cannot win."""
    padded = np.pad(values, 1, "edge")
    return np.minimum(values, np.minimum(padded[:-2], padded[2:]))


def chosen(trials: Trials, policy: str) -> int:
    """`best` takes the fewest steps. `smooth` has the shortest path that takes nearly as few.

    Both choose among rates that arrive with their neighbours. Where none does, they choose among
    those that come nearly the furthest, and inside the border if any stays there.
    """
    progress = with_neighbours(trials.progress)
    pool = with_neighbours(trials.arrives) > 0
    if not pool.any():
        pool = _preferring(np.isfinite(progress), trials.arrives == 0)
        pool = _preferring(pool, with_neighbours(1 - trials.leaves) == 1)
        top = progress[pool].max()
        pool &= progress >= top - _NEARLY * abs(top)
    best = int(np.lexsort((trials.length, -progress, trials.steps, ~pool))[0])
    if policy == "best":
        return best
    pool &= trials.steps <= max(SLOWER * trials.steps[best], trials.steps[best] + MORE_STEPS)
    return int(np.lexsort((trials.length, trials.leaves, ~pool))[0])


def _preferring(pool: Array, wanted: Array) -> Array:
    return next(mask for mask in (pool & wanted, pool, ~pool) if mask.any())
