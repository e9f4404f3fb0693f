"""Run all that needs a GPU, and print the tables for docs/checking.md and docs/performance.md.

    python scripts/on_gpu.py [--data /usr/share/datasets/fashion-mnist]

Each part has a time limit, and together they stay under eight minutes. The exit status is 1 if a
part fails, misses a target or runs out of time. `--device cpu` rehearses it without a GPU.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCRIPTS = Path(__file__).parent
STRICT = ["-W", "error:trajviz:RuntimeWarning"]  # A kernel that gives way is a failure here.
SAMPLE = ["dmadam", "adamw", "super-adam:tau=1", "prodigy", "schedule-free-adamw"]


def parts(device, data, folder):
    """The seconds that each part may take, with its arguments for Python."""
    on, trajviz = ["--device", device], [*STRICT, "-m", "trajviz"]
    yield 200, [*trajviz, "check", "--steps", "8", *on]
    yield 30, [*trajviz, "check", *SAMPLE, "--no-fused", "--steps", "8", *on]
    yield 120, [*STRICT, SCRIPTS / "bench_torch.py", "--rounds", "5", *on]
    for _ in ("train", "resume"):
        yield (
            35,
            [*trajviz, "train", "spirals", "adam", "storm", "--epochs", "5", *on, "-o", folder],
        )
    if data:
        yield 50, [*STRICT, SCRIPTS / "bench_train.py", "--data", data, "--rounds", "3", *on]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument(
        "--data", help="Fashion-MNIST's folder. Without it, throughput is left out."
    )
    options, failures = parser.parse_args(), 0
    with tempfile.TemporaryDirectory() as folder:
        for limit, arguments in parts(options.device, options.data, folder):
            print("\n$ python", *arguments, flush=True)
            began = time.monotonic()
            try:
                status = subprocess.run([sys.executable, *arguments], timeout=limit).returncode
            except subprocess.TimeoutExpired:
                status = "out of time"
            print(f"[{time.monotonic() - began:.0f} s of {limit}; exit status: {status}]")
            failures += status != 0
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
