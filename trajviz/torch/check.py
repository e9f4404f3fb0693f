"""`check`: every rule's torch backend against its references, as a table."""

import math
from dataclasses import asdict
from typing import Any

import torch

from trajviz.analyses.report import Report
from trajviz.config import Check
from trajviz.errors import InputError
from trajviz.io.tables import Table, short
from trajviz.optimizers.specs import Spec
from trajviz.progress import tracked
from trajviz.torch import devices, parity
from trajviz.torch.choosing import runnable

EVERY_RULE = ("all", "super-adam:tau=1", *(f"super-adam:case={case}" for case in (2, 3, 4)))


class Checked(Report[Check]):
    def __init__(self, experiment: Check) -> None:
        device = devices.named(experiment.device)
        self.device = devices.describe(device)
        self.optimizers, self.notes = runnable(experiment.optimizers or EVERY_RULE)
        rules = [optimizer.rule for optimizer in self.optimizers]
        if any(optimizer.batch_size for optimizer in self.optimizers):
            raise InputError("check has its own batches; drop batch_size=")
        if any(optimizer.schedule for optimizer in self.optimizers):
            raise InputError("check runs at a constant rate; drop schedule=")
        super().__init__(experiment.replace(optimizers=list(map(Spec.of, self.optimizers))))
        self.results = [
            parity.measure(rule, device, experiment.steps, experiment.seed)
            for rule in tracked(rules, "checking")
        ]

    @property
    def failure(self) -> str | None:
        wrong = [record["optimizer"] for record in self.records() if not record["matches"]]
        return f"mismatch on {self.device}: {', '.join(wrong)}" if wrong else None

    def records(self) -> list[dict[str, Any]]:
        return [
            dict(optimizer=optimizer.key, device=self.device, **asdict(result))
            | dict(loss_fell=result.loss_fell, matches=result.matches)
            for optimizer, result in zip(self.optimizers, self.results, strict=True)
        ]

    def table(self) -> Table:
        rows = [
            [
                optimizer.label,
                *(
                    short(gap, ".1e") if gap is None or gap < math.inf else str(gap)
                    for gap in (r.path, r.step, r.peer)
                ),
                f"{r.first_loss:.3f} -> {r.last_loss:.3f}",
                "yes" if r.loss_fell else "NO",
                "ok" if r.matches else "MISMATCH",
            ]
            for optimizer, r in zip(self.optimizers, self.results, strict=True)
        ]
        headers = [
            "optimizer",
            "float64 path",
            "float32 step",
            "torch.optim",
            "loss",
            "fell",
            "result",
        ]
        title = f"{self.experiment.steps} steps on {self.device}, torch {torch.__version__}"
        note = (
            "The largest difference in any weight from NumPy and from torch.optim, fed the same "
            f"gradients. The limits are {parity.PATH_TOLERANCE:g} in float64 and "
            f"{parity.STEP_TOLERANCE:g} in float32; nan means that the run diverged."
        )
        return Table(headers, rows, title, " ".join([note, *self.notes]))
