"""Experiment files, embedded recipes, exported runs and imported paths."""

import csv
import getpass
import json

import numpy as np
import pytest

import trajviz
from tests.support import MY_RULE
from trajviz.io import overlays
from trajviz.tuning import many_starts, one_start

POINTS = [[1.0, 1.5], [0.5, -2.25], [3.0, 0.001]]


def test_exports_round_trip_exactly(cli, tmp_path):
    outputs = [word for kind in ("csv", "json", "npz") for word in ("-o", f"p.{kind}")]
    assert cli("run", "beale", "dmadam", "sgd:lr=1", "--steps", 40, *outputs).status == 0
    paths = trajviz.run("beale", "dmadam", "sgd:lr=1", steps=40)
    rows = list(csv.DictReader((tmp_path / "p.csv").open()))
    assert list(rows[0])[:5] == ["optimizer", "step", "x", "y", "f"]
    stored, arrays = json.loads((tmp_path / "p.json").read_text()), np.load(tmp_path / "p.npz")
    for index, runs in enumerate(paths):
        table = [
            [float(r[k]) for k in ("step", "x", "y", "f")]
            for r in rows
            if r["optimizer"] == runs.key
        ]
        np.testing.assert_array_equal(
            table, np.c_[range(len(runs.points)), runs.points, runs.values]
        )
        assert stored["runs"][index]["x"] == runs.points[:, 0].tolist()
        np.testing.assert_array_equal(arrays["path"][index, : len(runs.points)], runs.points)
    assert stored["runs"][1]["outcome"] == "diverged" and np.isnan(arrays["f"][1, -1])
    again = overlays.read(str(tmp_path / "p.csv"))
    assert [(label, len(points)) for label, points in again.items()] == [
        (runs.key, len(runs.points)) for runs in paths
    ]


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
@pytest.mark.parametrize(
    "command",
    [
        [
            "plot",
            "-x+x^2+y^2",
            "adam:label=é $\\alpha$ <&>",
            "sgd",
            "--noise",
            0.1,
            "--zoom",
            "--title",
            "Ü",
        ],
        ["compare", "adam", "sgd", "--on", "booth", "--starts", 8],
        ["basins", "booth", "adam", "--grid", 8],
        ["sensitivity", "booth", "adam", "--vary", "beta1", "--grid", 4],
    ],
    ids=lambda command: command[0],
)
def test_a_figure_rebuilds_to_the_same_bytes_without_tuning(
    command, kind, cli, tmp_path, monkeypatch
):
    assert (
        cli(
            *command, "--steps", 30, "--dpi", 80, "-o", f"a.{kind}", "--save-experiment", "a.toml"
        ).status
        == 0
    )
    monkeypatch.setattr(one_start, "tune", None)
    monkeypatch.setattr(many_starts, "sweep", None)
    assert cli("render", f"a.{kind}", "-o", f"b.{kind}").status == 0
    assert cli("render", "a.toml", "-o", f"c.{kind}").status == 0
    assert len({(tmp_path / f"{name}.{kind}").read_bytes() for name in "abc"}) == 1
    assert cli("render", f"a.{kind}", "--extract").out == (tmp_path / "a.toml").read_text()


def test_an_edited_recipe_is_tuned_again_but_a_new_look_is_not(cli, tmp_path):
    cli("plot", "booth", "sgd", "--save-experiment", "a.toml")
    text = (tmp_path / "a.toml").read_text()
    (tmp_path / "b.toml").write_text(text.replace('"light"', '"dark"'))
    assert "warning" not in cli("render", "b.toml").err
    (tmp_path / "b.toml").write_text(text.replace('"booth"', '"matyas"'))
    done = cli("render", "b.toml")
    assert "tuned again" in done.err and done.out == cli("plot", "matyas", "sgd").out


HELPED = (
    MY_RULE.replace("self.lr * m", "GAIN * scaled(self.lr) * m")
    + """

GAIN = 1.0


def scaled(rate):
    return rate / 2
"""
)
TORCH_CLASS = """\
import torch

GAIN = 1.0


class Mine(torch.optim.Optimizer):
    def __init__(self, params, **kwargs):
        super().__init__(params, dict(lr=kwargs.get("lr", 0.01)))

    def step(self, closure=None):
        for group in self.param_groups:
            for p in group["params"]:
                p.data -= GAIN * group["lr"] * p.grad.data
"""


@pytest.mark.parametrize(
    ("code", "old", "new", "changes"),
    [
        (HELPED, "beta = 0.8", "beta = 0.25", True),
        (HELPED, "GAIN = 1.0", "GAIN = 50.0", True),
        (HELPED, "rate / 2", "rate * 9", True),
        (HELPED, "+ problem.grad(x)", "+ problem.grad(x) * xp.where(t > 40, 2.0, 1.0)", True),
        (HELPED, "scaled", "halved", False),
        (HELPED, "    lr = 0.01", "    'A docstring.'\n    lr = 0.01  # A comment.", False),
        (TORCH_CLASS, "GAIN = 1.0", "GAIN = 50.0", True),
        (TORCH_CLASS, "for p in", "for p in  ", False),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_rule_is_tuned_again_exactly_when_it_computes_something_else(
    code, old, new, changes, cli, tmp_path
):
    if code is TORCH_CLASS:
        pytest.importorskip("torch")
    (tmp_path / "rule.py").write_text(code)
    command = "run", "booth", "rule.py", "--steps", 60
    assert "Rates tuned" in cli(*command, "--save-experiment", "a.toml").out
    (tmp_path / "rule.py").write_text(code.replace(old, new))
    done = cli("render", "a.toml", "--allow-code")
    assert ("tuned again" in done.err) == changes
    assert done.out == cli(*command).out


def test_a_lower_minimum_that_a_run_found_is_kept_with_the_figure(cli, tmp_path):
    well = "x^2 + y^2 - 9exp(-((x-1.2345)^2 + (y-0.777)^2)/1e-6)"
    first = cli(
        "run", well, "sgd:lr=1e-8", "adam", "--start", "1.2346,0.777", "--save-experiment", "a.toml"
    )
    assert "f* is the lowest minimum found, -6.87" in first.out
    assert cli("render", "a.toml") == (0, first.out, "")


def test_recipes_are_self_contained_anonymous_and_run_code_only_when_allowed(cli, tmp_path):
    (tmp_path / "rule.py").write_text(MY_RULE + "\nopen('ran', 'w').close()\n")
    (tmp_path / "bowl.toml").write_text("formula = 'x^2 + 2y^2'")
    np.save(tmp_path / "julia.npy", POINTS)
    cli(
        "plot",
        tmp_path / "bowl.toml",
        f"{tmp_path}/rule.py:MyRule",
        "--overlay",
        tmp_path / "julia.npy",
        "-o",
        "a.svg",
    )
    saved = (tmp_path / "a.svg").read_text()
    assert tmp_path.name not in saved and f"/{getpass.getuser()}" not in saved
    for name in ("ran", "bowl.toml", "julia.npy"):
        (tmp_path / name).unlink()
    nested = "command = 'panels'\n[[panels]]\nsurface = 'booth'\noptimizers = "
    for index, spec in enumerate(["'rule.py'", "[['rule.py:MyRule']]", "['this.Optimizer']"]):
        (tmp_path / f"{index}.toml").write_text(nested + spec)
        assert cli("render", f"{index}.toml").status == 2
    assert "--allow-code" in cli("render", "a.svg").err
    assert not (tmp_path / "ran").exists()
    assert cli("render", "a.svg", "--allow-code", "-o", "b.svg").status == 0
    assert (tmp_path / "b.svg").read_text() == saved


def test_files_are_found_beside_the_experiment(cli, tmp_path):
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper/rule.py").write_text(MY_RULE)
    (tmp_path / "paper/bowl.toml").write_text("formula = 'x^2 + 2y^2'")
    (tmp_path / "paper/a.toml").write_text("surface = 'bowl.toml'\noptimizers = ['rule.py:MyRule']")
    (tmp_path / "paper/b.toml").write_text(f"command = 'run'\nsurface = '{'0.5x^2 + ' * 50}y^2'")
    assert "MyRule" in cli("render", "paper/a.toml", "--allow-code").out
    assert cli("render", "paper/b.toml").status == 0


def test_panels_are_lettered_and_rebuild(tmp_path):
    parts = (
        trajviz.plot("booth", "adam"),
        dict(surface="beale", optimizers=["sgd"], convergence=False),
    )
    figure = trajviz.panels(*parts, output=tmp_path / "a.pdf")
    assert [ax.get_title("left") for ax in figure.axes] == [
        "(a) Booth",
        "(b) Convergence",
        "(c) Beale",
    ]
    trajviz.render(tmp_path / "a.pdf", tmp_path / "b.pdf")
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()
