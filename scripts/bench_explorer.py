"""How long the explorer takes to recompute and redraw six optimizers of 1,000 steps.

python scripts/bench_explorer.py [--frames N] [--density D]
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from tabulate import tabulate

import trajviz

WARM_UP = 20

# Each frame moves the start along a circle, as a drag does. Reading a pixel back makes the
# browser rasterise the canvas at once, so that the time covers more than queueing commands.
DRAG = """async ({ index, frames, noisy, turning }) => {
  document.querySelectorAll("#surfaces button")[index].click();
  explorer.draw();
  const { starts: [[x, y]], view, gradient } = explorer.state.surface;
  const radius = (view[1] - view[0]) / 20;
  const noise = noisy ? Math.hypot(...gradient(x, y)) / 100 : 0;
  const times = [];
  for (let i = 0; i < frames; i++) {
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const start = [x + radius * Math.cos(i / 9), y + radius * Math.sin(i / 9)];
    const began = performance.now();
    explorer.update(turning ? { camera: [40, 2 * i] } : { starts: [start], noise, camera: null });
    explorer.draw();
    document.body.getBoundingClientRect();
    for (const id of ["map", "chart"]) {
      document.getElementById(id).getContext("2d").getImageData(0, 0, 1, 1);
    }
    times.push(performance.now() - began);
  }
  return times;
}"""

# From a change of the rate to the first picture of basins, and the longest wait for a frame until
# the finest one.
BASINS = """async (index) => {
  document.querySelectorAll("#surfaces button")[index].click();
  explorer.update({ basins: 4, camera: null, noise: 0 });
  const frame = () => new Promise(requestAnimationFrame);
  const [firsts, gaps] = [[], []];
  for (let i = 0; i < 9; i++) {
    await frame();
    const [{ values }, shown, began] = [explorer.state, explorer.basins.shown, performance.now()];
    explorer.update({ values: values.with(4, values[4].with(0, 1.05 * values[4][0])) });
    explorer.draw();
    while (explorer.basins.shown === shown) await new Promise((done) => setTimeout(done));
    firsts.push(performance.now() - began);
  }
  const [began, columns] = [performance.now(), explorer.basins.shown.columns];
  for (let last = began; explorer.basins.shown.columns < 320; last = performance.now()) {
    await frame();
    gaps.push(performance.now() - last);
  }
  explorer.update({ basins: -1 });
  return [firsts.sort((a, b) => a - b)[4], columns, Math.max(...gaps), performance.now() - began];
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=200, help="timed frames per row")
    parser.add_argument("--density", type=float, default=1, help="device pixels per CSS pixel")
    arguments = parser.parse_args()
    report = trajviz.explore(None, "default", steps=1000)
    rows = []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "page.html")
        report.save(path)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(
            viewport={"width": 1440, "height": 900}, device_scale_factor=arguments.density
        )
        page.goto(path.as_uri())
        for index, tab in enumerate(report.tabs):
            row = [tab.title]
            for noisy in (False, True):
                job = {"index": index, "frames": WARM_UP + arguments.frames, "noisy": noisy}
                row += list(np.percentile(page.evaluate(DRAG, job)[WARM_UP:], [50, 95]))
            job = {"index": index, "frames": WARM_UP + arguments.frames, "turning": True}
            rows.append([*row, np.median(page.evaluate(DRAG, job)[WARM_UP:])])
        basins = [[tab.title, *page.evaluate(BASINS, i)] for i, tab in enumerate(report.tabs)]
        print(f"Chromium {browser.version}, milliseconds per frame")
    headers = ["surface", "median", "95th percentile", "with noise: median", "95th percentile"]
    print(tabulate(rows, [*headers, "turning in 3D"], "github", floatfmt=".1f"))
    headers = ["Adam's basins", "first picture", "its columns", "longest frame", "finest picture"]
    print(tabulate(basins, headers, "github", floatfmt=".0f"))


if __name__ == "__main__":
    main()
