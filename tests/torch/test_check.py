import csv

import pytest
import torch

from trajviz.api import build
from trajviz.cli import main
from trajviz.config import Check
from trajviz.optimizers import RULES
from trajviz.torch import bucket, parity
from trajviz.torch.replay import Reevaluation

from .rules import ON_SURFACES_ONLY

MY_RULE = """
from trajviz.torch.replay import Reevaluation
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
    monkeypatch.setattr(parity, "measure", lambda rule, *_: seen.append(rule.name))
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
    monkeypatch.setitem(parity._PEERS, RULES["adam"], (torch.optim.AdamW, {}))


@pytest.mark.parametrize(
    ("name", "sabotage"),
    [
        ("dmadam", scalars_slightly_off),
        ("dmadam", wrong_in_float32_only),
        ("sam", second_gradient_at_the_wrong_point),
        ("adam", another_peer),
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
        (["torch.optim.Adam"], "not a trajviz rule"),
        (["adam:schedule=cosine"], "constant rate"),
    ],
)
def test_bad_input(arguments, message, monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert check(*arguments) == 2
    assert message in capsys.readouterr().err
