"""Plots of Python functions and of data, as whole processes, beside the plain formula."""

import tempfile
from pathlib import Path

import numpy as np
from timing import TRAJVIZ, medians, timed

FORMULA = "(1.5 - x + x*y)^2 + (2.25 - x + x*y^2)^2 + (2.625 - x + x*y^3)^2"
CODE = f"""
import numpy as np

def traced(x, y):
    return {FORMULA.replace("^", "**")}

def on_arrays(x, y):
    return np.asarray(traced(x, y)).astype(float)

def one_by_one(x, y):
    return float.__abs__(traced(x, y))
"""
LOSS = "(w*size + b - price)^2"

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "loss.py").write_text(CODE)
    problems = {"beale": ["beale"], "its formula": [FORMULA]}
    problems |= {name: [f"loss.py:{name}"] for name in ("traced", "on_arrays", "one_by_one")}
    rng = np.random.default_rng(0)
    for count in (1000, 10_000, 100_000):
        size = rng.uniform(0.5, 3, count)
        rows = np.c_[size, 2 * size + 1 + 0.3 * rng.standard_normal(count)]
        np.savetxt(Path(folder, f"{count}.csv"), rows, delimiter=",", header="size,price")
        problems[f"{count:,} rows"] = data = [LOSS, "--data", f"{count}.csv"]
        problems[f"{count:,} rows, batches of 8"] = [*data, "--batch-size", "8"]

    def job(words):
        return lambda _: timed([*TRAJVIZ, "plot", *words], folder)

    timings = medians({name: job(words) for name, words in problems.items()}, rounds=3)
    for name, (seconds, megabytes) in timings.items():
        ratio = seconds / timings["beale"].seconds
        print(f"{name:30} {seconds:6.2f} s  {ratio:5.2f} x beale  {megabytes:5.0f} MB")
