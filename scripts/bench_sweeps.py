"""The compiled engine beside optax under jit(vmap(scan)), and `compare` from an empty cache."""

import tempfile
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from timing import TRAJVIZ, Timing, medians, timed

from trajviz.config import Conditions
from trajviz.engine.reference import Batch
from trajviz.engine.sweep import sweep
from trajviz.optimizers import specs
from trajviz.studies.setup import make_task

jax.config.update("jax_enable_x64", True)
STEPS, RATE = 500, 0.05


def beale(p):
    x, y = p
    return (1.5 - x + x * y) ** 2 + (2.25 - x + x * y**2) ** 2 + (2.625 - x + x * y**3) ** 2


def rastrigin(p):
    return 20 + jnp.sum(p**2 - 10 * jnp.cos(2 * jnp.pi * p))


def optax_finals(function):
    optimizer = optax.adam(RATE)

    def step(carried, _):
        point, state = carried
        update, state = optimizer.update(jax.grad(function)(point), state)
        return (optax.apply_updates(point, update), state), None

    def run(start):
        return jax.lax.scan(step, (start, optimizer.init(start)), length=STEPS)[0][0]

    compiled = jax.jit(jax.vmap(run))
    return lambda starts: np.asarray(compiled(starts.T)).T


def clocked(work):
    def job(_):
        began = time.perf_counter()
        work()
        return Timing(time.perf_counter() - began, 0)

    return job


def engines(function):
    task = make_task(function.__name__, Conditions(steps=STEPS))
    starts = task.surface.domain.cells(512).reshape(2, -1)
    batch = Batch(task, specs.resolve([f"adam:lr={RATE}"])[0], starts)
    theirs = optax_finals(function)

    def ours():
        return sweep(batch, lambda ends: {"final": ends.final, "outcome": ends.outcome})["final"]

    apart = np.median(np.abs(ours() - theirs(starts)))
    times = medians({"optax": clocked(lambda: theirs(starts)), "ours": clocked(ours)}, rounds=5)
    peer, own = (1e9 * timing.seconds / (512**2 * STEPS) for timing in times.values())
    print(
        f"{task.surface.name:10} optax {peer:.2f} ns, trajviz {own:.2f} ns per run and step: "
        f"{peer / own:.1f} x as fast (final points {apart:.0e} apart at the median)"
    )


def processes(folder):
    words = [*TRAJVIZ, "basins", "beale", f"adam:lr={RATE}", "--grid", "1024", "-o", "map.npz"]
    starts = make_task("beale", Conditions()).surface.domain.cells(1024).reshape(2, -1)
    theirs = optax_finals(beale)
    jobs = {
        "optax": clocked(lambda: theirs(starts)),
        "basins": lambda _: timed(words, folder, TRAJVIZ_CACHE=str(Path(folder, "warm"))),
    }
    medians(jobs, rounds=1)
    peer, own = medians(jobs, rounds=5).values()
    print(
        f"basins     optax {peer.seconds:.2f} s computing, trajviz {own.seconds:.2f} s in all: "
        f"{peer.seconds / own.seconds:.1f} x as fast, in {own.megabytes:.0f} MB"
    )
    cold = medians(
        {"compare": lambda i: timed([*TRAJVIZ, "compare"], folder, TRAJVIZ_CACHE=f"{folder}/{i}")},
        3,
    )
    print(f"compare    {cold['compare'].seconds:.1f} s with an empty cache")


engines(beale)
engines(rastrigin)
with tempfile.TemporaryDirectory() as scratch:
    processes(scratch)
