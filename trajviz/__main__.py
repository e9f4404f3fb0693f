"""The `trajviz` process."""

import gc
import os
import signal
import sys


def run() -> int:
    # Collecting garbage during the imports and at exit finds none, and takes a tenth of a plot.
    gc.set_threshold(200_000)
    # NumPy's idle BLAS threads spin for a while, on the cores that compile. Only networks use BLAS.
    if {"check", "train", "render"}.isdisjoint(sys.argv[1:2]):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # As an exception, it lets drafts be removed and ffmpeg be stopped.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    from trajviz.cli import main

    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(run())
