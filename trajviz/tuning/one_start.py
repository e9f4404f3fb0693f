"""Choosing a rate for one start or a few, from the same rates for every optimizer."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trajviz.engine import noise, pace
from trajviz.engine.outcomes import WATCHED, BatchResult, Outcome
from trajviz.engine.sweep import Engine, numpy_sweep, rounds_as_numpy, sweep
from trajviz.engine.task import Batch, Task
from trajviz.optimizers.stepper import Stacking, Stepper
from trajviz.tracing import Array
from trajviz.tuning import measure, space
from trajviz.tuning.stored import Kind, Search, Settings, Tuning

FEW_RATES = 40
"""If the problem is costly, or an optimizer must try its rates one by one, all begin with this
many, over the same range."""
SEEDS = 8
SLOWER, MORE_STEPS = 1.25, 3
"""`smooth` may take this many times the steps of `best`, or this many more."""

NEARLY = 0.02
"""Progress within this share of the best is as good."""


class Trials(NamedTuple):
    """How each rate fared, over all starts and seeds. The rates ascend."""

    rate: Array
    arrives: Array
    steps: Array
    """Until it arrived or, if it did not, the mean time that its fall took. Where steps differ in
    cost, an arrival is timed in evaluations."""
    progress: Array
    length: Array
    leaves: Array
    """Whether it crossed a real border on the way."""


def tuned(experiment: Kind, task: Task, optimizers: Sequence[Stepper]) -> Tuning[Kind]:
    """Every missing rate, chosen by the experiment's policy."""
    policy, lacking = experiment.tune, [o for o in optimizers if o.lacks_rate]
    few = has_few_rates(task, lacking)

    def search(optimizer: Stepper) -> Search:
        def run() -> list[Settings]:
            return [{optimizer.rate_name: tune(task, optimizer, policy, experiment.seed, few=few)}]

        if not optimizer.lacks_rate:
            return Search(task, optimizer, None)
        rates = 1.5 * len(_first_rates(task, optimizer, few))
        runs, stacks = (
            rates * len(task.starts) * len(_seeds(task, optimizer, 0)),
            rates if few else 2,
        )
        return Search(task, optimizer, run, pace.Work(task, optimizer, runs, stacks))

    def method() -> str:
        counts = {o.label: len(_first_rates(task, o, few)) for o in lacking}
        most = max(counts.values())
        fewer = [f"{count} for {label}" for label, count in counts.items() if count < most]
        seeds = [f"on {SEEDS} other seeds"] * any(map(task.is_random, lacking))
        starts = ["one for all starts"] * bool(task.further_starts)
        return ", ".join([policy, f"{most} rates each", *fewer, *seeds, *starts])

    seeds = getattr(experiment, "seeds", 1)
    shown = [pace.Work(task, o, seeds if task.is_random(o) else 1) for o in optimizers]
    return Tuning.of(experiment, optimizers, list(map(search, optimizers)), method, shown)


def has_few_rates(task: Task, optimizers: Sequence[Stepper]) -> bool:
    return any(task.affords(o) < max(o.stacking, Stacking.RATES) for o in optimizers)


def tune(task: Task, optimizer: Stepper, policy: str, seed: int = 0, *, few: bool = False) -> float:
    """The compiled engine tries the rates, unless rounding decides how the chosen ones end."""
    batch = Batch.from_start(task, optimizer, _seeds(task, optimizer, seed))
    batch = replace(batch, allowance=measure.ALLOWANCE * task.steps)
    trials = _searched(batch, sweep, few)
    one_rate = batch.for_each({optimizer.rate_name: trials.rate[:1]})
    if not (batch.runs > 1 or rounds_as_numpy(one_rate, _watched(batch))):
        for index in {chosen(trials, "best"), chosen(trials, "smooth")}:
            if _arrival(_tried(batch, trials.rate[[index]], numpy_sweep), 0) != _arrival(
                trials, index
            ):
                trials = _searched(batch, numpy_sweep, few)
                break
    return float(trials.rate[chosen(trials, policy)])


def _seeds(task: Task, optimizer: Stepper, seed: int) -> Sequence[int]:
    return noise.held_out(seed, SEEDS if task.is_random(optimizer) else 1)


def _arrival(trials: Trials, index: int) -> float:
    return trials.steps[index] if trials.arrives[index] == 1 else np.inf


def _searched(batch: Batch, engine: Engine, few: bool) -> Trials:
    trials = _tried(batch, _first_rates(batch.task, batch.optimizer, few), engine)
    further = _further_rates(_judged(trials, batch.task), batch.optimizer)
    if not len(further):
        return _judged(trials, batch.task)
    more = _tried(batch, _thinned(further, FEW_RATES // 2) if few else further, engine)
    both = np.hstack([trials, more])
    return _judged(Trials(*both[:, both[0].argsort()]), batch.task)


def _judged(trials: Trials, task: Task) -> Trials:
    """A rate arrives if all its runs do or, from several starts, as many as can."""
    most = with_neighbours(trials.arrives).max() if task.further_starts else 0
    return trials._replace(arrives=trials.arrives >= (most or 1))


def _first_rates(task: Task, optimizer: Stepper, few: bool) -> Array:
    low, high = space.rate_range(task, np.transpose(task.starts))
    rates = space.rates_between(low, high, optimizer, 2)
    return _thinned(rates, FEW_RATES) if few else rates


def _thinned(rates: Array, count: int) -> Array:
    return rates[np.unique(np.linspace(0, len(rates) - 1, count).round().astype(int))]


def _further_rates(trials: Trials, optimizer: Stepper) -> Array:
    """The untried rates beside the leader, and four decades more if it lies at an end."""
    fastest = np.where(trials.arrives, trials.steps, np.inf)
    leader = fastest.argmin() if trials.arrives.any() else chosen(trials, "best")
    rates = np.r_[2 * [trials.rate[0] / 1e4], trials.rate[1:-1], 2 * [trials.rate[-1] * 1e4]]
    return np.setdiff1d(
        space.rates_between(rates[leader], rates[leader + 2], optimizer, 2), trials.rate
    )


def _watched(batch: Batch) -> dict[str, str]:
    scored = measure.watched(batch.task, batch.optimizer.cost)
    return {**scored, **WATCHED, "length": "add", "total_gap": "add"}


@np.errstate(all="ignore")
def summarised(result: BatchResult, arrival: Array, *, among_starts: bool) -> dict[str, Array]:
    """The fields of `Trials`, for each run."""
    xp, task, records = result.xp, result.task, result.records

    def or_infinite(value: Array) -> Array:
        return xp.where(value <= np.inf, xp.minimum(value, sys.float_info.max), np.inf)

    above_end = records["total_gap"] - (task.steps + 1) * result.gap
    falling = or_infinite(xp.abs(above_end / (result.first_gap - result.gap)))
    if among_starts:  # Where some arrive, a start that stalls at once is not fast.
        falling = xp.where(result.outcome == Outcome.SETTLED, task.steps, falling)
    return {
        "arrives": result.reached,
        "steps": xp.where(result.reached, arrival, falling),
        "progress": measure.progress(result),
        "length": or_infinite(records["length"]),
        "leaves": records["left_at"] < np.inf,
    }


def _tried(batch: Batch, rates: Array, engine: Engine) -> Trials:
    """The batch's runs, at each of the rates."""
    task, cost = batch.task, batch.optimizer.cost

    def summary(result: BatchResult) -> dict[str, Array]:
        arrival = result.evaluations(cost) / (cost or 1)
        return summarised(result, arrival, among_starts=bool(task.further_starts))

    columns = engine(batch.for_each({batch.optimizer.rate_name: rates}), summary, _watched(batch))
    with np.errstate(all="ignore"):
        means = {name: runs.reshape(len(rates), -1).mean(axis=1) for name, runs in columns.items()}
    return Trials(rates, **means)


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
        pool &= progress >= top - NEARLY * abs(top)
    best = int(np.lexsort((trials.length, -progress, trials.steps, ~pool))[0])
    if policy == "best":
        return best
    pool &= trials.steps <= max(SLOWER * trials.steps[best], trials.steps[best] + MORE_STEPS)
    return int(np.lexsort((trials.length, trials.leaves, ~pool))[0])


def _preferring(pool: Array, wanted: Array) -> Array:
    return next(mask for mask in (pool & wanted, pool, ~pool) if mask.any())
