"""Telling whether a user's optimizer still computes what it did, however its code is written."""

import hashlib
from dataclasses import replace

import numpy as np

from trajviz.engine import numpy_engine
from trajviz.engine.task import Batch, Task
from trajviz.engine.traced import probe_task, trace
from trajviz.errors import InputError
from trajviz.optimizers import RULES
from trajviz.optimizers.stepper import Stacking, Stepper
from trajviz.surfaces.constraints import Disc


def fingerprint(optimizer: Stepper, steps: int) -> str:
    """A rule is known by its traced arithmetic, and any other optimizer by a path that it takes."""
    if optimizer.kind in RULES.values():
        return optimizer.source
    task, optimizer = probe_task(steps), replace(optimizer, schedule=None, batch_size=None)
    facts = (_arithmetic if optimizer.stacking == Stacking.COMPILED else _path)(task, optimizer)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _arithmetic(task: Task, optimizer: Stepper) -> object:
    # With a constraint, the rule's own projections are in the trace too.
    step = trace(replace(task, constraint=Disc((0.0, 0.0), 9.0)), optimizer)
    values = optimizer.rule.numbers
    hashes = {
        traced.lanes[0]: f"{name} {float(values[name])}" for name, traced in step.parameters.items()
    }
    for index, (op, args, text) in enumerate(step.graph.nodes):
        described = repr((op, text, [hashes[arg] for arg in args])).encode()
        hashes.setdefault(index, hashlib.sha256(described).hexdigest())
    rows = [[hashes[node] for node in row.first.lanes + row.after.lanes] for row in step.rows]
    return rows, optimizer.kind.scheduled


def _path(task: Task, optimizer: Stepper) -> object:
    """At a rate so small that the path is calm, and to so few digits that any machine agrees."""
    calm = optimizer.setting(lr=1e-4) if optimizer.lacks_rate else optimizer
    # At such a rate, LBFGS would use all of its twenty evaluations in every step.
    batch = replace(Batch.from_start(task, calm, [0]), allowance=2 * task.steps)
    try:
        path = numpy_engine.paths(batch)[:2, :, 0]
    except InputError:
        return None
    moves = path[:, np.geomspace(1, task.steps, 8).astype(int)] - path[:, :1]
    return [f"{move:.4g}" for move in moves.flat]
