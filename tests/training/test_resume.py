"""A saved run is used again only if it is the run that was asked for."""

import runpy
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from torch import nn

from tests.support import DATA
from trajviz.analyses.saved import opened
from trajviz.torch import Task
from trajviz.training.digests import digest

from .test_train import losses, small_task, training

SCRIPT = """
import os
import torch
import trajviz.torch
from torch import nn

WARM_UP = 6

class MyOpt(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1):
        super().__init__(params, dict(lr=lr))
        self.count = 0

    @torch.no_grad()
    def step(self):
        self.count += 1
        for p in self.param_groups[0]["params"]:
            p -= 0.1 * p.grad * (1.0 if self.count < WARM_UP else 0.5)

class MyRule(trajviz.Rule):
    lr = 0.1

    @staticmethod
    def gain(xp, t):
        return xp.where(t < 7, 1.0, 0.25)

    def step(self, xp, x, s, t, problem):
        return x - self.lr * self.gain(xp, t) * problem.grad(x), s

class Bend(nn.Module):
    def forward(self, x, slope=0.2):
        shift = float(os.environ.get("SHIFT", 0))
        return nn.functional.leaky_relu(x + shift, slope) * (1 if self.training else 1.5)

def smoothed(amount):
    return lambda a, b: nn.functional.cross_entropy(a, b, label_smoothing=amount, reduction="mean")

def task():
    inputs = torch.randn(320, 4, generator=torch.Generator().manual_seed(0))
    labels = (inputs[:, 0] > 0).long()
    labels[0] = 0
    model = lambda: nn.Sequential(nn.Linear(4, 8), Bend(), nn.Linear(8, 2))
    data = torch.utils.data.StackDataset(inputs, labels)
    recipe = dict(loss=smoothed(0.1), epochs=2, batch_size=32)
    return trajviz.torch.Task(model, data, (inputs, labels), **recipe)

if __name__ == "__main__":
    print(trajviz.train(task(), MyOpt, MyRule, tune="off", dpi=50, output="out"))
"""

EDITS = {
    "a step under no_grad": ("p -= 0.1 *", "p -= 0.2 *"),
    "a branch that is taken late": ("else 0.5", "else 0.4"),
    "a global that matters late": ("WARM_UP = 6", "WARM_UP = 8"),
    "a static method": ("1.0, 0.25", "1.0, 0.5"),
    "a closed-over value": ("smoothed(0.1)", "smoothed(0.2)"),
    "a string": ('"mean"', '"sum"'),
    "a default argument": ("slope=0.2", "slope=0.3"),
    "a submodule, in testing only": ("else 1.5", "else 2.5"),
    "one label": ("labels[0] = 0", "labels[0] = 1"),
}


def runs(text, folder, saved=True):
    (folder / "script.py").write_text(text)
    own = runpy.run_path(str(folder / "script.py"))
    report = training(own["task"](), own["MyOpt"], own["MyRule"])
    report.run(folder if saved else None)
    return report


def results(report):
    return list(map(losses, report.run()))


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_after_an_edit_the_result_is_that_of_a_new_folder_and_the_old_run_is_kept(edit, tmp_path):
    first, edited = runs(SCRIPT, tmp_path), SCRIPT.replace(*edit)
    second = runs(edited, tmp_path)
    assert results(second) == results(runs(edited, tmp_path, saved=False)) != results(first)
    back = runs(SCRIPT, tmp_path)
    assert [run.reused_epochs for run in back.run()] == [2, 2]
    assert results(back) == results(first)


def test_a_change_outside_the_code_shows_in_the_replay_and_all_is_said(tmp_path, monkeypatch):
    assert "Reused" not in runs(SCRIPT, tmp_path).table().note
    commented = runs(SCRIPT.replace("WARM_UP = 6", "\n# A comment.\nWARM_UP = 6"), tmp_path)
    assert commented.table().note.endswith("Reused from the folder: 2 finished runs.")
    monkeypatch.setenv("SHIFT", "0.1")
    note = runs(SCRIPT, tmp_path).table().note
    assert "Reused" not in note and "other code or data: runs of MyOpt, MyRule" in note


def test_a_script_reuses_its_runs_in_another_process(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    for said in (False, True):
        printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
        assert ("2 finished runs" in " ".join(printed.split())) == said


def test_other_settings_never_take_up_an_old_checkpoint(tmp_path):
    task = small_task(epochs=1)
    changed = [
        training(task, "sgd"),
        training(task, "sgd:lr=0.1"),
        training(task, "sgd", seed=1),
        training(task, "sgd", limit=64),
        training(replace(task, model=nn.Linear(4, 2)), "sgd"),
        training(replace(task, loss=nn.CrossEntropyLoss()), "sgd"),
        training(replace(task, loss=nn.CrossEntropyLoss(label_smoothing=1e-6)), "sgd"),
    ]
    assert len({report.run(tmp_path)[0].checkpoint for report in changed}) == len(changed)


def test_tuning_is_reused_too(tmp_path):
    first, second = (training(small_task(), "sgd", tune="best") for _ in range(2))
    assert list(map(losses, first.run(tmp_path))) == list(map(losses, second.run(tmp_path)))
    assert f"1 finished run, {len(first.tuning.trials)} tuning runs" in second.table().note


@pytest.mark.parametrize("relabelled", [False, True])
def test_checkpoints_of_format_1_resume_if_their_first_epoch_replays(relabelled, tmp_path):
    shutil.copytree(DATA / "version-1/training", tmp_path, dirs_exist_ok=True)
    inputs, model = (torch.arange(192.0).view(48, 4) * 7 % 13 - 6) / 4, nn.Linear(4, 2)
    for p in model.parameters():
        nn.init.constant_(p, 0.25)
    labels = (inputs[:, 0] > 0).long()
    last = torch.randperm(48, generator=torch.Generator().manual_seed(0))[-1]
    labels[last] ^= relabelled  # It is in no first batch, so the files' names are the same.
    task = Task(model, (inputs, labels), (inputs, labels), epochs=3, batch_size=16)
    found = training(task, "adam:lr=0.1", "storm:lr=0.5").run(tmp_path)
    assert [run.reused_epochs for run in found] == ([0, 0] if relabelled else [3, 2])
    assert all(run.checkpoint.endswith("-2.pt") == relabelled for run in found)
    if not relabelled:  # As version 1 gave without an interruption.
        assert [losses(run)[-1][1] for run in found] == pytest.approx([0.2577001, 0.2218965], 1e-5)


def test_a_training_of_format_1_keeps_the_rates_that_its_task_gave(tmp_path):
    (tmp_path / "old.toml").write_text(
        'version = 1\ncommand = "train"\ntask = "spirals"\n'
        'optimizers = ["adam", "sgd:lr=0.5", "super-adam:tau=1", "lion"]'
    )
    experiment = opened(tmp_path / "old.toml")
    assert experiment.tune == "off"
    assert experiment.optimizers == (
        "adam:lr=0.01",
        "sgd:lr=0.5",
        "super-adam:tau=1,lr=0.01",
        "lion",
    )


def test_a_digest_ends_on_objects_that_hold_each_other():
    def ring(size):
        first, second = nn.Identity(), nn.Identity()
        first.others, second.others, second.size = {second}, {first}, size
        return first

    assert digest(ring(1)) == digest(ring(1)) != digest(ring(2))
