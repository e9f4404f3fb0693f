import csv

import numpy as np
import pytest
import torch

import trajviz
from trajviz.api import build
from trajviz.cli import main
from trajviz.config import Check
from trajviz.optimizers import RULES, Rule, specs
from trajviz.torch import bucket, conduct, direct, parity, peers
from trajviz.torch.replay import Reevaluation
from trajviz.torch.trial import trial

from .rules import ON_SURFACES_ONLY

MY_RULE = """
from trajviz.optimizers import Rule

class Signed(Rule):
    lr = 0.01

    def step(self, xp, x, s, t, problem):
        return x - self.lr * xp.sign(problem.grad(x)), s
"""


def check(*arguments):
    return main(["check", "--device", "cpu", "--steps", "4", *map(str, arguments)])


def test_reports_a_users_rule_beside_a_built_in_one(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(MY_RULE)
    assert check("adam", tmp_path / "mine.py", "-o", tmp_path / "check.csv") == 0
    assert "on cpu" in capsys.readouterr().out
    adam, mine = csv.DictReader((tmp_path / "check.csv").read_text().splitlines())
    assert float(adam["peer"]) < 1e-14
    assert (mine["optimizer"], mine["peer"], mine["loss_fell"]) == ("signed", "", "True")


def test_by_default_every_first_order_rule_is_checked(monkeypatch):
    seen = []
    monkeypatch.setattr(parity, "measure", lambda rule, *_, **__: seen.append(rule.name))
    monkeypatch.setattr(conduct, "descent", lambda *_: None)
    notes = build(Check()).notes
    assert set(seen) == RULES.keys() - set(ON_SURFACES_ONLY)
    assert [note.split()[0] for note in notes] == list(ON_SURFACES_ONLY)


def scalars_slightly_off(monkeypatch):
    packed = bucket.Bucket._packed
    monkeypatch.setattr(bucket.Bucket, "_packed", lambda *a: packed(*a) * (1 + 1e-7))


def wrong_in_float32_only(monkeypatch):
    packed = bucket.Bucket._packed

    def rounded(self, scalars):
        values = packed(self, scalars)
        return values.half().float() if values.dtype == torch.float32 else values

    monkeypatch.setattr(bucket.Bucket, "_packed", rounded)


def second_gradient_at_the_wrong_point(monkeypatch):
    at = Reevaluation.at
    monkeypatch.setattr(Reevaluation, "at", lambda s, moving, _, fresh: at(s, moving, tuple, fresh))


def another_peer(monkeypatch):
    monkeypatch.setattr(parity, "PEERS", {RULES["adam"]: peers.PEERS[RULES["adamw"]]})


def half_precision_truncated(monkeypatch):
    move = direct.DirectStep._move
    monkeypatch.setattr(direct.DirectStep, "_move", lambda s, point: move(s, point * (1 - 1e-3)))


@pytest.mark.parametrize(
    ("name", "sabotage"),
    [
        ("dmadam", scalars_slightly_off),
        ("dmadam", wrong_in_float32_only),
        ("sam", second_gradient_at_the_wrong_point),
        ("adam", another_peer),
        ("adam", half_precision_truncated),
    ],
)
def test_a_wrong_backend_fails(name, sabotage, monkeypatch, capsys):
    assert check(name) == 0
    sabotage(monkeypatch)
    assert check(name) == 1
    printed = capsys.readouterr()
    assert "MISMATCH" in printed.out
    assert printed.err.endswith(f": {name}\n")


def test_a_rising_loss_is_reported_but_is_no_mismatch():
    (record,) = build(Check(optimizers=["adam:lr=3"], steps=2, device="cpu")).records()
    assert (record["loss_fell"], record["matches"]) == (False, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--device", "cuda"], "no CUDA GPU"),
        (["adam", "newton"], "second derivatives"),
        (["optax.adam"], "optax"),
        (["--against", "adam"], "takes one optimizer"),
        (["adam", "--against", "default"], "takes one optimizer"),
        (["adam:schedule=cosine"], "constant rate"),
    ],
)
def test_bad_input(arguments, message, monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert check(*arguments) == 2
    assert message in capsys.readouterr().err


def written_adam(bug=None):
    class MyAdam(torch.optim.Optimizer):
        def __init__(self, params, lr=0.5, betas=(0.5, 0.5), eps=0.5, weight_decay=0):
            super().__init__(params, dict(lr=lr, betas=betas, eps=eps, weight_decay=weight_decay))
            self.count = 0

        @torch.no_grad()
        def step(self):
            (group,) = self.param_groups
            (b1, b2), lr, eps, decay = (group[k] for k in ("betas", "lr", "eps", "weight_decay"))
            self.count += 1
            for p in group["params"]:
                s, g = self.state[p], p.grad + decay * p * (bug == "coupled")
                g = g.float() if bug == "float32" else g
                s["t"] = s.get("t", 0) + 1
                s["m"] = b1 * s.get("m", 0) + (1 - b1) * g
                s["v"] = b2 * s.get("v", 0) + (1 - b2) * g * g
                t = self.count if bug == "unsaved" else s["t"] + (bug == "off by one")
                t = min(t, 11) if bug == "late" else t
                m, v = s["m"] / (1 - b1**t), s["v"] / (1 if bug == "uncorrected" else 1 - b2**t)
                move = m / ((v + eps).sqrt() if bug == "eps inside" else v.sqrt() + eps)
                if bug == "memory order":
                    move = move.as_strided([p.numel()], [1]).view(p.shape)
                p.mul_(1 - lr * decay * (bug != "coupled")).sub_(lr * move)

    return MyAdam


@pytest.mark.parametrize(
    ("bug", "step"),
    [
        (None, None),
        ("float32", None),
        ("uncorrected", 1),
        ("eps inside", 1),
        ("coupled", 1),
        ("off by one", 1),
        ("late", 12),
    ],
)
def test_a_class_is_held_to_its_rule_whatever_its_own_defaults(bug, step):
    report = trajviz.check("adamw", against=written_adam(bug), steps=15, device="cpu")
    (record,) = report.records()
    assert (record["first_step"], report.failure is None) == (step, step is None)
    assert (f"part at step {step}:" in " ".join(str(report).split())) == (step is not None)


def test_the_size_of_a_parting_is_that_of_the_bug():
    # Adam's first step is lr long. Without v's correction it is 1 / sqrt(1 - beta2) times that.
    bugged = written_adam("uncorrected")
    (record,) = trajviz.check("adamw:lr=0.01,beta2=0.99", against=bugged, steps=1).records()
    assert (record["movement"], record["difference"]) == pytest.approx((0.01, 0.09), rel=0.02)


@pytest.mark.parametrize(
    ("rule", "other", "status"),
    [
        ("dmadam", "dmadam-released", 1),
        ("dmadam-released", "trajviz.torch.DMAdamReleased", 0),
        ("dmadam", "trajviz.torch.DMAdamReleased", 1),
        ("rmsprop:beta2=0.5", "torch.optim.RMSprop", 0),
        ("adam", "torch.optim.Adam:betas=(0.5,0.6)", 0),
        ("adam:beta1=0.9", "torch.optim.Adam:betas=(0.5,0.6)", 1),
        ("adam", "torch.optim.Adam:amsgrad=true,beta2=0.5", 1),
        ("storm", "trajviz.torch.STORM", 0),
        ("torch.optim.AdamW", "torch.optim.Adam", 1),
    ],
)
def test_against_on_the_command_line(rule, other, status, tmp_path):
    assert check(rule, "--against", other, "--save-experiment", tmp_path / "a.toml") == status
    rendered = main(["render", str(tmp_path / "a.toml")])
    assert rendered == (2 if "." in other else status)  # Code runs only if it is allowed to.


@pytest.mark.parametrize(
    ("bug", "failed"), [(None, None), ("unsaved", "resumed"), ("memory order", "channels-last")]
)
def test_a_class_alone_gets_the_checks_that_need_no_reference(bug, failed):
    report = trajviz.check(written_adam(bug), steps=3, device="cpu")
    (record,) = report.records()
    assert [key for key, value in record.items() if value == "DIFFERS"] == [failed] * bool(bug)
    assert (report.failure is None) == (bug is None)


class Ascent(Rule):
    lr, weight_decay = 0.01, 0.0

    def step(self, xp, x, s, t, problem):
        return x + self.lr * (problem.grad(x) - self.weight_decay * x), s


class Still(Ascent):
    def step(self, xp, x, s, t, problem):
        return x - 0 * self.lr * problem.grad(x), s


@pytest.mark.parametrize("optimizer", [Ascent, Still, "torch.optim.SGD:maximize=true"])
def test_what_lowers_the_loss_at_no_rate_fails(optimizer):
    report = trajviz.check(optimizer, steps=2, device="cpu")
    assert report.failure.startswith("no rate lowers the loss")
    assert "NO DESCENT" in str(report)


def test_the_path_that_ran_is_named_and_can_be_chosen(capsys):
    assert check("adam") == 0
    assert "CPU kernel; direct in 16 bits" in capsys.readouterr().out
    assert check("adam", "--no-fused") == 0
    assert "kernel" not in capsys.readouterr().out


def test_a_sam_class_gets_its_first_gradient_before_its_step():
    sam = pytest.importorskip("pytorch_optimizer").SAM
    with trial(*specs.resolve([sam]), "float64", device=torch.device("cpu")) as run:
        here, there = run.step()
    ascent = 0.05 * here.gradient / np.linalg.norm(here.gradient)
    assert there.point - here.point == pytest.approx(ascent, abs=1e-6)
