"""The results of a training as rows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from trajviz.io.tables import Table, short
from trajviz.training.loop import REMOVED
from trajviz.training.tuning import RateSearch

if TYPE_CHECKING:
    from trajviz.training.report import Training

Rows = tuple[list[str], list[list[Any]]]


def _measures(training: "Training") -> list[str]:
    return list(dict.fromkeys([training.score, "test_loss", "train_loss"]))


def summary(training: "Training") -> list[dict[str, Any]]:
    """A record for each optimizer and seed. A run that diverged has NaN for its measures."""
    return [
        dict(optimizer=optimizer.key, seed=run.job.seed)
        | {key: run.curve(key, training.task.epochs)[-1] for key in _measures(training)}
        | dict(
            outcome=run.history.outcome,
            seconds=run.history.seconds,
            gradient_evaluations=run.history.evaluations,
            settings=str(optimizer),
            device=run.history.device,
            checkpoint=run.checkpoint,
            rate_from=training.origins[optimizer.key],
            reused_epochs=run.reused_epochs,
        )
        for optimizer in training.optimizers
        for run in training.runs_of(optimizer)
    ]


def table(training: "Training") -> Table:
    def cell(values: Any, form: str) -> str:
        spread = len(values) > 1 and np.isfinite(values).all()
        limits = f" ({min(values):{form}} to {max(values):{form}})" if spread else ""
        return short(np.mean(values), form) + limits

    measures, rows = _measures(training), []
    for optimizer in training.optimizers:
        histories = [run.history for run in training.runs_of(optimizer)]
        score, *losses = (training.curves(optimizer, key)[:, -1] for key in measures)
        rows.append(
            [
                optimizer.label,
                short(optimizer.rate),
                training.origins[optimizer.key],
                cell(score, ".1%" if training.score == "test_accuracy" else ".4g"),
                *(short(loss.mean(), "#.3g") for loss in losses),
                f"{np.mean([history.seconds for history in histories]):.1f}",
                f"{np.mean([history.evaluations for history in histories]):.0f}",
                training.outcome(optimizer),
            ]
        )
    names = [measure.replace("_", " ") for measure in measures]
    headers = ["optimizer", "lr", "from", *names, "seconds", "gradients", "outcome"]
    return Table(
        headers, rows, note=" ".join([training.method(), *training.notes, *_reuse(training)])
    )


def _reuse(training: "Training") -> Iterator[str]:
    runs, trials = training.run(), training.tuning.trials if training.tuning else []
    whole = sum(0 < run.reused_epochs == len(run.history.epochs) for run in runs)
    counts = {
        "finished run": whole,
        "unfinished run": sum(run.reused_epochs > 0 for run in runs) - whole,
        "tuning run": sum(trial.run.reused_epochs > 0 for trial in trials),
    }
    if reused := [f"{count} {what}{'s' * (count > 1)}" for what, count in counts.items() if count]:
        yield f"Reused from the folder: {', '.join(reused)}."
    if stale := dict.fromkeys(run.job.optimizer.label for run in runs if "-" in run.checkpoint):
        yield f"Kept but not used, as made with other code or data: runs of {', '.join(stale)}."


def trials(tuning: RateSearch) -> Rows:
    return ["optimizer", "rate", "steps", "held_out_loss"], [
        [trial.run.job.optimizer.key, trial.run.job.optimizer.rate, trial.steps, trial.loss]
        for trial in tuning.trials
    ]


def curves(training: "Training") -> Rows:
    runs = [run for optimizer in training.optimizers for run in training.runs_of(optimizer)]
    names = next((list(run.history.epochs[0]) for run in runs if run.history.epochs), ["epoch"])
    return ["optimizer", "seed", *names], [
        [run.job.optimizer.key, run.job.seed, *epoch.values()]
        for run in runs
        for epoch in run.history.epochs
    ]


def stability(training: "Training") -> Rows:
    rows = []
    for optimizer in training.optimizers:
        for removed in REMOVED:
            both = [
                training.differences(optimizer, k, removed) for k in ("train_loss", "test_loss")
            ]
            for seed, by_epoch in zip(training.seeds, np.stack(both, -1).tolist(), strict=True):
                rows += [[optimizer.key, seed, removed, n, *d] for n, d in enumerate(by_epoch, 1)]
    differences = ["train_loss_difference", "test_loss_difference"]
    return ["optimizer", "seed", "removed", "epoch", *differences], rows


def landscapes(training: "Training") -> Rows:
    rows = []
    for run in training.run():
        if drawn := run.landscape:
            columns = (drawn.steps, *drawn.points.T, drawn.true_loss, drawn.plane_loss)
            for values in zip(*(column.tolist() for column in columns), strict=True):
                rows.append([run.job.optimizer.key, *values, float(drawn.explained.sum())])
    return ["optimizer", "step", "x", "y", "true_loss", "plane_loss", "variance_explained"], rows
