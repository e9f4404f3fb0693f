"""The compiled engine beside optax under jit(vmap(scan)), a first sweep, and `compare`."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from timing import TRAJVIZ, Timing, medians, timed

from trajviz.analyses.setup import make_task
from trajviz.config import Conditions
from trajviz.engine.sweep import sweep
from trajviz.engine.task import Batch
from trajviz.optimizers import specs

jax.config.update("jax_enable_x64", True)
STEPS, RATE = 500, 0.05


def beale(p):
    x, y = p
    return (1.5 - x + x * y) ** 2 + (2.25 - x + x * y**2) ** 2 + (2.625 - x + x * y**3) ** 2


def rastrigin(p):
    return 20 + jnp.sum(p**2 - 10 * jnp.cos(2 * jnp.pi * p))


def ackley(p):
    waves = jnp.mean(jnp.cos(2 * jnp.pi * p))
    return -20 * jnp.exp(-0.2 * jnp.sqrt(jnp.mean(p**2))) - jnp.exp(waves) + jnp.e + 20


def softplus(p):
    x, y = p
    return jnp.log(1 + jnp.exp(x + y)) + jnp.exp(-x) + jnp.exp(-y) + 0.1 * jnp.tanh(x * y)


SURFACES = {
    beale: "beale",
    rastrigin: "rastrigin",
    ackley: "ackley",
    softplus: "log(1+exp(x+y))+exp(-x)+exp(-y)+0.1*tanh(x*y)",
}
NEW_RULE = """
import time, trajviz.analyses.basins
class Mine(trajviz.optimizers.Adam):
    def direction(self, xp, m, v, t):
        return m / (xp.sqrt(v) + 1e-3)
seconds = []
for _ in range(2):
    began = time.perf_counter()
    trajviz.basins("himmelblau", Mine(lr=0.01), grid=256)
    seconds.append(time.perf_counter() - began)
print(seconds[0] - seconds[1])
"""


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
    task = make_task(SURFACES[function], Conditions(steps=STEPS))
    starts = task.surface.domain.cells(512).reshape(2, -1)
    batch = Batch(task, specs.resolve([f"adam:lr={RATE}"])[0], starts)
    theirs = optax_finals(function)

    def ours():
        return sweep(batch, lambda ends: {"final": ends.final, "outcome": ends.outcome})["final"]

    apart = np.median(np.abs(ours() - theirs(starts)))
    times = medians({"optax": clocked(lambda: theirs(starts)), "ours": clocked(ours)}, rounds=5)
    peer, own = (1e9 * timing.seconds / (512**2 * STEPS) for timing in times.values())
    print(
        f"{function.__name__:10} optax {peer:.2f} ns, trajviz {own:.2f} ns per run and step: "
        f"{peer / own:.1f} x as fast (final points {apart:.0e} apart at the median)"
    )


def whole_process(function, grid, folder):
    surface, size = SURFACES[function], ["--grid", str(grid)]
    words = [*TRAJVIZ, "basins", surface, f"adam:lr={RATE}", *size, "-o", "map.npz"]
    starts = make_task(surface, Conditions()).surface.domain.cells(grid).reshape(2, -1)
    theirs = optax_finals(function)
    jobs = {"optax": clocked(lambda: theirs(starts)), "basins": lambda _: timed(words, folder)}
    medians(jobs, rounds=1)
    peer, own = medians(jobs, rounds=7).values()
    print(
        f"basins of {function.__name__}, grid {grid}: optax {peer.seconds:.2f} s computing, "
        f"trajviz {own.seconds:.2f} s in all: {peer.seconds / own.seconds:.1f} x as fast, "
        f"in {own.megabytes:.0f} MB"
    )


def first_uses(folder):
    extra = [float(subprocess.check_output([sys.executable, "-c", NEW_RULE])) for _ in range(5)]
    print(f"a new rule's first sweep takes {statistics.median(extra):.3f} s longer than its second")

    def compare(index):
        return timed([*TRAJVIZ, "compare"], folder, TRAJVIZ_CACHE=str(Path(folder, str(index))))

    print(f"compare takes {medians({'': compare}, 3)[''].seconds:.1f} s with an empty cache")


for each in SURFACES:
    engines(each)
with tempfile.TemporaryDirectory() as scratch:
    whole_process(beale, 1024, scratch)
    whole_process(softplus, 512, scratch)
    first_uses(scratch)
