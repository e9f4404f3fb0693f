"""The results of a training as figures."""

import math
from typing import TYPE_CHECKING

import numpy as np

from trajviz.plotting import landscape
from trajviz.plotting.curves import add_panel
from trajviz.plotting.layout import Layout
from trajviz.plotting.pens import MOST_OVERLAID, pens
from trajviz.training.loop import REMOVED

if TYPE_CHECKING:
    from trajviz.training.report import Training


def curves(training: "Training", layout: Layout) -> None:
    """The training loss and the test score. Many optimizers get several rows on the same axes."""
    optimizers, score = training.optimizers, training.score
    count = len(optimizers)
    rows = np.array_split(range(count), 1 if count <= MOST_OVERLAID else math.ceil(count / 5))
    name, scale = ("accuracy (%)", 100) if score == "test_accuracy" else (score[5:], 1)
    panels = [
        ("Training", "loss", [training.curves(o, "train_loss") for o in optimizers], True),
        ("Test", name, [scale * training.curves(o, score) for o in optimizers], scale == 1),
    ]
    labels = []
    for optimizer, curve in zip(optimizers, panels[1][2], strict=True):
        final = curve[:, -1].mean()
        result = f"{final:.1f}%" if scale == 100 else f"{final:.4g}"
        labels.append(
            f"{optimizer.rated_label}: {training.outcome(optimizer) if np.isnan(final) else result}"
        )
    for row in rows:
        drawn_with = pens([optimizers[index] for index in row], layout.style)
        for cell, panel in zip(layout.grid(2, layout.across(2, 22)), panels, strict=True):
            add_panel(cell, *panel, dict(zip(row, drawn_with, strict=True)))
        layout.legend([pen.line(markevery=None) for pen in drawn_with], [labels[i] for i in row])
    layout.note(training.method())


def stability(training: "Training", layout: Layout) -> None:
    drawn_with = pens([f"without {removed}" for removed in REMOVED], layout.style)
    for optimizer in training.optimizers:
        parts = {"train_loss": "training", "test_loss": "test"}.items()
        for cell, (measure, part) in zip(layout.grid(2, layout.across(2, 22)), parts, strict=True):
            gaps = [abs(training.differences(optimizer, measure, n)) for n in REMOVED]
            title = f"{optimizer.label}: {part}"
            add_panel(cell, title, "|difference in loss|", gaps, False, dict(enumerate(drawn_with)))
    labels = [f"{removed} removed" for removed in REMOVED]
    layout.legend([pen.line(markevery=None) for pen in drawn_with], labels)
    layout.note(f"Against the run on all samples, with batches aligned. {training.method()}")


def landscapes(training: "Training", layout: Layout) -> None:
    optimizers = training.optimizers
    drawn_with = pens(optimizers, layout.style)
    for optimizer, pen in zip(optimizers, drawn_with, strict=True):
        first = training.runs_of(optimizer)[0]
        if first.landscape:
            first.landscape.draw(layout, pen, optimizer.label)
        else:
            layout.text(f"{optimizer.label}: {first.history.outcome}")
    layout.note(f"{landscape.NOTE} {training.method(one_seed=True)}")
