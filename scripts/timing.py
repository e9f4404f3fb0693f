"""What the benchmarks share: whole processes, timed in turn."""

import os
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
    """The wall time and peak memory of one process."""
    began = time.perf_counter()
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return Timing(time.perf_counter() - began, usage.ru_maxrss / 1024)


def medians(jobs, rounds):
    """Each job's median `Timing`. Jobs take turns, so that drift in the machine hits all alike."""
    results = [[job(index) for job in jobs.values()] for index in range(rounds)]
    return {
        name: Timing(*map(statistics.median, zip(*timings, strict=True)))
        for name, timings in zip(jobs, zip(*results, strict=True), strict=True)
    }
