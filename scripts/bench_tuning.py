"""Tuning six optimizers on Rosenbrock, beside torch.optim under hyperopt with 600 trials each.

A grid is a different search from hyperopt's TPE, so the ratio compares two ways to get a rate,
not two implementations of one search. Only the search on single rates is timed.
"""

import functools
import tempfile
import time

import hyperopt
import numpy as np
import torch
from timing import TRAJVIZ, medians, timed

import trajviz
from trajviz.engine.outcomes import fold
from trajviz.engine.sweep import sweep
from trajviz.engine.task import Batch
from trajviz.tuning import measure, space

STEPS, TRIALS = 200, 600
OURS = trajviz.run("rosenbrock", tune="best", steps=STEPS)
TASK = OURS.task
START = np.array(TASK.surface.start)[:, None]
LOW, HIGH = space.rate_range(TASK, START)
SPACING = 1.06
PEERS = {
    "sgd": torch.optim.SGD,
    "adagrad": torch.optim.Adagrad,
    "rmsprop": torch.optim.RMSprop,
    "sgdm": functools.partial(torch.optim.SGD, momentum=0.9),
    "adam": torch.optim.Adam,
    "dmadam": trajviz.torch.DMAdam,
}


def torch_score(kind, rate):
    point = torch.tensor(TASK.surface.start, dtype=torch.float64, requires_grad=True)
    optimizer, path = kind([point], lr=rate), [TASK.surface.start]
    for _ in range(STEPS):
        optimizer.zero_grad()
        ((1 - point[0]) ** 2 + 100 * (point[1] - point[0] ** 2) ** 2).backward()
        optimizer.step()
        path.append(point.tolist())
    rows = np.c_[path, np.arange(1, STEPS + 2)].T
    return -measure.score(fold(TASK, [rows[..., None]]), 1)[0]


def with_neighbours(name, rate):
    """The worst score of a rate and of those a grid step to each side, negated."""
    rates = {"lr": rate * SPACING ** np.array([-1.0, 0, 1])}
    batch = Batch(TASK, OURS[name].optimizer, START).for_each(rates)
    return -sweep(batch, lambda result: {"score": measure.score(result, 1)})["score"].min()


def searched(objective):
    space = hyperopt.hp.loguniform("lr", np.log(LOW), np.log(HIGH))
    options = dict(rstate=np.random.default_rng(0), show_progressbar=False)
    return hyperopt.fmin(objective, space, hyperopt.tpe.suggest, TRIALS, **options)["lr"]


total = 0.0
print("scores (hyperopt, trajviz) when hyperopt maximises each")
for name, kind in PEERS.items():
    alone, guarded = functools.partial(torch_score, kind), functools.partial(with_neighbours, name)
    began = time.perf_counter()
    luckiest = searched(alone)
    total += time.perf_counter() - began
    ours = OURS[name].rate
    print(
        f"{name:8} with neighbours {-guarded(searched(guarded)):6.2f} {-guarded(ours):6.2f}"
        f"   alone {-alone(luckiest):6.2f} {-alone(ours):6.2f}",
        flush=True,
    )

with tempfile.TemporaryDirectory() as folder:
    words = [*TRAJVIZ, "plot", "rosenbrock", "--tune", "best", "--steps", str(STEPS)]
    own = medians({"plot": lambda _: timed(words, folder)}, rounds=5)["plot"].seconds
print(f"hyperopt {total:.0f} s, trajviz {own:.2f} s in all: {total / own:.0f} x as fast")
