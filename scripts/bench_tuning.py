"""Tuning six optimizers on Rosenbrock, beside torch.optim under hyperopt with 600 trials each.

A grid is a different search from hyperopt's TPE, so the ratio compares two ways to get a rate,
not two implementations of one search.
"""

import functools
import tempfile
import time

import hyperopt
import numpy as np
import torch
from timing import TRAJVIZ, medians, timed

import trajviz
from trajviz.engine.outcomes import SCORED, fold
from trajviz.studies import tuning

STEPS, TRIALS = 200, 600
OURS = trajviz.run("rosenbrock", tune="best", steps=STEPS)
TASK = OURS.task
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
    return min(score(np.array(path)), 1000.0)


def score(points):
    return float(tuning.penalised(fold(TASK, [points.T[..., None]], SCORED))[0])


def robust(kind, rate, spacing):
    """The objective that trajviz minimises: a rate counts as the worst of it and its neighbours."""
    return max(torch_score(kind, rate * spacing**k) for k in (-1, 0, 1))


low, high = tuning.rate_range(TASK, np.array(TASK.surface.start)[:, None])
spacing, total = (high / low) ** (1 / (tuning.RATES - 1)), 0.0
print("mean log10 gap, lower is better: at the rate itself, and with its neighbours")
for name, kind in PEERS.items():
    began = time.perf_counter()
    found = hyperopt.fmin(
        functools.partial(torch_score, kind),
        hyperopt.hp.loguniform("lr", np.log(low), np.log(high)),
        hyperopt.tpe.suggest,
        TRIALS,
        rstate=np.random.default_rng(0),
        show_progressbar=False,
    )["lr"]
    total += time.perf_counter() - began
    results = (
        f"{who} lr {rate:<9.3g} {torch_score(kind, rate):6.2f} {robust(kind, rate, spacing):7.2f}"
        for who, rate in (("hyperopt", found), ("trajviz", OURS[name].rate))
    )
    print(f"{name:8}", *results, sep="   ", flush=True)

with tempfile.TemporaryDirectory() as folder:
    words = [*TRAJVIZ, "plot", "rosenbrock", "--tune", "best", "--steps", str(STEPS)]
    own = medians({"plot": lambda _: timed(words, folder)}, rounds=5)["plot"].seconds
print(f"hyperopt {total:.0f} s, trajviz {own:.2f} s in all: {total / own:.0f} x as fast")
