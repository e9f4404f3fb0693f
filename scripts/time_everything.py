"""Every command and its Python call at three sizes, on inputs that no other benchmark uses.

The command is timed as a whole process, with its peak memory, after one run to fill the cache. The
call is timed after a small one within the same process. Both write the output file.
"""

import importlib.util
import sys
import tempfile
from pathlib import Path

from timing import TRAJVIZ, timed

from trajviz.io.tables import Table

FORMULA = "log(1 + (x-1)^2 + 4(y+x^2/3)^2) + sin(2x)cos(y)/5"
RULES = ["nadam", "madgrad", "storm", "yogi"]
JOBS = [
    ("plot", [FORMULA, *RULES], "f.pdf", "steps", (50, 500, 5000)),
    ("run", ["branin", *RULES], "p.csv", "steps", (50, 500, 5000)),
    ("animate", ["mccormick", *RULES], "a.mp4", "frames", (12, 120, 1200)),
    ("explore", ["zakharov", *RULES], "e.html", "steps", (50, 500, 5000)),
    ("compare", RULES, "t.tex", "starts", (102, 1024, 10240)),
    ("basins", ["six-hump-camel", *RULES], "b.png", "grid", (81, 256, 810)),
    ("sensitivity", ["dixon-price", *RULES], "s.png", "grid", (16, 160, 1024)),
    ("render", ["f.pdf"], "again.pdf", None, (None,)),
    ("paper", ["dmadam"], "paper", "starts", (102, 1024, 10240)),
    ("check", RULES, "c.csv", "steps", (3, 30, 300)),
    ("train", ["spirals", *RULES], "trained", "epochs", (1, 10, 100)),
    ("plot", ["branin", *RULES], "d.png", "steps", (500, 5000), dict(three_d=True)),
    ("plot", ["branin", *RULES], "s.png", "steps", (500, 5000), dict(show="sharpness")),
    ("compare", RULES, "r.md", "rotations", (1, 10), dict(on="zakharov", checks=False)),
    ("check", ["adam"], "a.csv", "steps", (30, 300), dict(against="torch.optim.Adam")),
]
FLAGS = {"three_d": "--3d", "checks": "--no-checks"}
CALL = """
import pathlib, sys, time, trajviz
name, arguments, output, attempts = {!r}
for attempt, options in zip(("first-", "second-"), attempts):
    began = time.perf_counter()
    getattr(trajviz, name)(*arguments, output=attempt + output, **options)
pathlib.Path("seconds").write_text(str(time.perf_counter() - began))
"""


def measure(name, arguments, output, small, options, folder):
    cache = dict(TRAJVIZ_CACHE=str(Path(folder, "cache")))
    call = CALL.format((name, arguments, output, (small, options)))
    timed([sys.executable, "-c", call], folder, **cache)
    flags = [FLAGS.get(key, f"--{key}={value}") for key, value in options.items()]
    process = timed([*TRAJVIZ, name, *arguments, *flags, "-o", output], folder, **cache)
    seconds = float(Path(folder, "seconds").read_text())
    return [f"{process.seconds:.2f}", f"{process.megabytes:.0f}", f"{seconds:.2f}"]


rows = []
with tempfile.TemporaryDirectory() as scratch:
    for name, arguments, output, option, sizes, *further in JOBS:
        wanted = name in sys.argv[1:] or not sys.argv[1:]
        if wanted and (name not in ("check", "train") or importlib.util.find_spec("torch")):
            for size in sizes:
                fixed = dict(*further)
                small, options = ({option: n, **fixed} if option else {} for n in (sizes[0], size))
                cells = measure(name, arguments, output, small, options, scratch)
                words = [FLAGS.get(key, f"--{key}") for key in fixed]
                rows.append(
                    [
                        " ".join([name, *words]),
                        f"{size:,} {option}" if option else "the last plot",
                        *cells,
                    ]
                )
    listing = timed([*TRAJVIZ, "list"], scratch)
    rows.append(["list", "", f"{listing.seconds:.2f}", f"{listing.megabytes:.0f}", ""])
print(Table(["command", "size", "process (s)", "peak (MB)", "Python call (s)"], rows).markdown())
