"""What the benchmarks share: whole processes, timed in turn."""

import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

PEERS = Path(__file__).parent / "peers"
TRAJVIZ = [sys.executable, "-m", "trajviz"]


class Timing(NamedTuple):
    seconds: float
    megabytes: float


def timed(command, folder, **environment):
    """The wall time and peak memory of one process.

    It is started from a small go-between, since a child's peak counts its parent's memory too.
    """
    launch = [sys.executable, __file__, *command]
    printed = subprocess.check_output(launch, cwd=folder, env=os.environ | environment)
    return Timing(*map(float, printed.split()))


def medians(jobs, rounds):
    """Each job's median `Timing`. Jobs take turns, so that drift in the machine hits all alike."""
    results = [[job(index) for job in jobs.values()] for index in range(rounds)]
    return {
        name: Timing(*map(statistics.median, zip(*timings, strict=True)))
        for name, timings in zip(jobs, zip(*results, strict=True), strict=True)
    }


if __name__ == "__main__":
    began = time.perf_counter()
    subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    print(
        time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    )
