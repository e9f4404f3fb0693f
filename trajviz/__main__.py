"""The `trajviz` process."""

import gc
import sys


def run() -> int:
    # Collecting garbage during the imports and at exit finds none, and takes a tenth of a plot.
    gc.set_threshold(200_000)
    from trajviz.cli import main

    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(run())
