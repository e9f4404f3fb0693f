"""Other libraries' optimizers in sweeps: stacked, beside one run at a time.

The single runs are the same class through the same engine, timed on a sample of the starts.
"""

import tempfile
import time
from dataclasses import replace

import numpy as np
from timing import TRAJVIZ, medians, timed

import trajviz
from trajviz.engine.sweep import sweep
from trajviz.engine.task import Batch
from trajviz.optimizers import specs
from trajviz.optimizers.foreign.trials import Findings

CLASSES = (
    "torch.optim.Adam",
    "pytorch_optimizer.DiffGrad",
    "pytorch_optimizer.MADGRAD",
    "optax.adam",
)
TASK = trajviz.run("beale", "sgd:lr=0.001").task


def seconds_per_run(batch):
    began = time.perf_counter()
    sweep(batch, lambda result: {"outcome": result.outcome})
    return (time.perf_counter() - began) / batch.runs


for name in CLASSES:
    optimizer = specs.resolve([f"{name}:lr=0.01"])[0].verified(TASK.steps)
    grid = Batch(TASK, optimizer, TASK.surface.domain.cells(256).reshape(2, -1))
    rates = grid[::4099].for_each({"lr": np.geomspace(1e-4, 1, 160)})
    single = seconds_per_run(replace(grid[::2003], optimizer=replace(optimizer, found=Findings())))
    with tempfile.TemporaryDirectory() as folder:
        words = [*TRAJVIZ, "compare", name, "adam", "--on", "beale"]
        whole = medians({name: lambda _, words=words: timed(words, folder)}, rounds=3)[name]
    print(
        f"{name:28} stacks {optimizer.stacking.name.lower():9} alone {1e3 * single:4.0f} ms a run; "
        f"grid {single / seconds_per_run(grid):5.0f} x, "
        f"rates {single / seconds_per_run(rates):5.0f} x as fast; compare {whole.seconds:.1f} s",
        flush=True,
    )
