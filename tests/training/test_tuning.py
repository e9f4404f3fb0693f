import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from torch import nn

from trajviz.cli import main
from trajviz.errors import InputError
from trajviz.torch import Task
from trajviz.training import presets
from trajviz.training.splits import Text

from .test_train import rows, small_task, training


def line(scale):
    """Least squares with curvature 2 scale^2, on which SGD is stable below lr = 1 / scale^2."""
    inputs = scale * torch.tensor([[1.0], [-1.0]]).repeat(100, 1)
    model = nn.Linear(1, 1, bias=False)
    nn.init.zeros_(model.weight)
    data = inputs, inputs / scale
    return Task(model, data, data, loss=nn.MSELoss(), epochs=2, batch_size=2)


@pytest.mark.parametrize("scale", [0.1, 1, 50])
def test_the_tuned_rate_is_near_the_one_that_the_curvature_gives(scale):
    report = training(line(scale), "sgd", tune="best")
    assert 0.05 < report.optimizers[0].rate * scale**2 < 1
    assert report.records()[0]["test_loss"] < 1e-10


def test_a_class_fares_as_its_rule_does_and_budgets_are_equal_and_stated(tmp_path, capsys):
    names = ["adam", "torch.optim.Adam", "ada-norm-sgd", "sgd:lr=0.5"]
    assert (
        main(["train", "spirals", *names, "--epochs", "6", "--dpi", "50", "-o", str(tmp_path)]) == 0
    )
    ours, theirs, *_ = summary = rows(tmp_path / "summary.csv")
    assert [row["rate_from"] for row in summary] == ["tuned", "tuned", "tuned", "given"]
    assert ours["settings"].partition(":")[2] == theirs["settings"].partition(":")[2]
    assert min(float(row["test_accuracy"]) for row in (ours, theirs)) > 0.97
    trials = rows(tmp_path / "tuning.csv")
    (spent,) = {
        sum(int(trial["steps"]) for trial in trials if trial["optimizer"] == row["optimizer"])
        for row in summary[:3]
    }
    assert f"halving in {spent:,} steps" in " ".join(capsys.readouterr().out.split())


def test_tuning_never_sees_the_test_data_and_scores_on_samples_that_it_does_not_train_on():
    numbers, seen = torch.arange(100.0)[:, None], {True: set(), False: set()}

    def loss(outputs, targets):
        seen[torch.is_grad_enabled()].update(targets.flatten().tolist())
        return (outputs - targets).square().mean()

    task = Task(nn.Linear(1, 1), (0 * numbers, numbers), (0 * numbers, -1 - numbers), loss=loss)
    report = training(replace(task, epochs=2), "sgd", tune="best")
    report._jobs = list  # No full runs.
    report.run()
    assert len(seen[False]) == 10
    assert seen[True] ^ seen[False] == set(range(100))


def test_a_papers_rates_are_kept_and_labelled(monkeypatch):
    recipe = presets.PRESETS["resnet18-cifar10"].recipe | dict(epochs=1)
    monkeypatch.setattr(presets, "load", lambda *_: small_task(**recipe))
    report = training("resnet18-cifar10", "storm", "adam", "super-adam:tau=1", "lion", tune="best")
    assert [r["rate_from"] for r in report.records()] == ["published"] * 3 + ["tuned"]
    assert [o.rate for o in report.optimizers[:3]] == [10, 0.001, 0.001]
    assert "STORM, Adam, SUPER-ADAM (tau=1): the paper's settings, not tuned." in report.method()


def test_text_is_parted_at_its_end_and_too_little_data_is_refused():
    rest, held = Text(torch.arange(10)).parted(3)
    assert (rest.tokens.tolist(), held.tokens.tolist()) == ([*range(7)], [7, 8, 9])
    with pytest.raises(InputError, match="give each lr"):
        training(small_task(), "sgd", limit=3, tune="best")


@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
def test_two_ranks_share_the_runs_and_give_what_one_process_gives(tmp_path):
    (tmp_path / "noted.py").write_text(
        "import os, torch\n"
        "class Noted(torch.optim.SGD):\n"
        "    def step(self, closure):\n"
        "        if len(self.param_groups[0]['params']) > 1:\n"
        "            print(self.defaults['lr'], file=open(os.environ.get('RANK', 'alone'), 'a'))\n"
        "        return super().step(closure)\n"
    )
    job = ["-m", "trajviz", "train", "spirals", "noted.py:Noted", "storm", "--seeds", "2"]
    job += ["--epochs", "2", "--limit", "256", "--dpi", "50", "--device", "cpu", "-o"]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    settings = os.environ | dict(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    for launcher, folder in ((torchrun, "two"), ([], "one")):
        command = [sys.executable, *launcher, *job, folder]
        ran = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        assert ran.stdout.count("test accuracy") == ran.stderr.count("wrote") == 1
    first, second, alone = ((tmp_path / n).read_text().split() for n in ("0", "1", "alone"))
    assert sorted(first + second) == sorted(alone) and min(len(first), len(second)) > len(alone) / 3
    for name in ("summary.csv", "tuning.csv"):
        two, one = (
            [row | {"seconds": 0} for row in rows(tmp_path / f / name)] for f in ("two", "one")
        )
        assert two == one


def test_a_rate_that_a_class_refuses_only_loses_but_a_broken_class_is_reported():
    class Fussy(torch.optim.SGD):
        most = 0.5

        def step(self, closure):
            assert self.defaults["lr"] < self.most, "too fast"
            return super().step(closure)

    assert training(line(1), Fussy, tune="best").optimizers[0].rate == 0.3
    Fussy.most = 0
    with pytest.raises(InputError, match="too fast"):
        training(line(1), Fussy, tune="best").run()
