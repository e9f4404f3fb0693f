"""`plot`, `--help` and `animate` as whole processes, beside plain matplotlib scripts."""

import sys
import tempfile
from pathlib import Path

from timing import PEERS, TRAJVIZ, medians, timed

with tempfile.TemporaryDirectory() as folder:

    def ours(*words, cache="warm"):
        def job(index):
            unseen = ["--start", f"{0.9 + index / 47},{1.4 - index / 53}"] * (len(words) > 1)
            place = Path(folder, cache.format(index))
            return timed([*TRAJVIZ, *words, *unseen], folder, TRAJVIZ_CACHE=str(place))

        return job

    def peer(script):
        return lambda _: timed([sys.executable, PEERS / script], folder, MPLBACKEND="agg")

    ours("plot", "booth")(0)
    still = medians(
        {
            "plain matplotlib script": peer("plain_plot.py"),
            "trajviz plot beale": ours("plot", "beale"),
            "the same, vivid": ours("plot", "beale", "--theme", "vivid"),
            "the same, first ever run": ours("plot", "beale", cache="empty-{}"),
            "the same, 5,000 steps": ours("plot", "beale", "--steps", "5000"),
            "trajviz plot beale all": ours("plot", "beale", "all"),
            "trajviz --help": ours("--help"),
        },
        rounds=15,
    )
    for name, timing in still.items():
        ratio = timing.seconds / still["plain matplotlib script"].seconds
        print(f"{name:28} {timing.seconds:6.2f} s  {ratio:5.2f} x the script")

    moving = medians(
        {
            "FuncAnimation": peer("plain_animation.py"),
            "trajviz animate": ours("animate", "beale", "--frames", "200", "-o", "ours.gif"),
        },
        rounds=3,
    )
    for (name, timing), gif in zip(moving.items(), ("plain.gif", "ours.gif"), strict=True):
        ratio, size = moving["FuncAnimation"].seconds / timing.seconds, Path(folder, gif).stat()
        print(
            f"{name:28} {timing.seconds:6.2f} s  {ratio:5.2f} x faster  {size.st_size / 1e6:.2f} MB"
        )
