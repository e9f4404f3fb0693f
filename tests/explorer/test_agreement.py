"""The page computes what Python computes."""

import itertools
import shlex
from dataclasses import replace
from math import inf, nan

import numpy as np
import pytest

import trajviz
from trajviz.config import Appearance
from trajviz.engine.outcomes import Outcome
from trajviz.engine.trajectories import Runs
from trajviz.explorer import javascript
from trajviz.plotting.pens import pens
from trajviz.plotting.style import Style
from trajviz.surfaces import catalogue
from trajviz.tracing import OPERATIONS, Graph

from .conftest import explore

VARIANTS = [
    *(f"super-adam:tau={tau},case={case}" for tau in (0, 1) for case in (1, 2, 3, 4)),
    *("super-adam:c=5", "generalized-adam:h=max", "adam:schedule=cyclic,weight_decay=0.1"),
]


def reference(report, start=None):
    tab = report.opening
    task = replace(
        tab.task, surface=replace(tab.task.surface, start=start or tab.task.surface.start)
    )
    return [Runs.of(task, o, [report.experiment.seed]).trajectories[0] for o in tab.optimizers]


def test_every_operation_means_what_it_does_in_numpy(visit):
    tab = visit("<!doctype html>")
    numbers = [-inf, -7.5, -3.0, -1.0, -0.5, 0.0, 0.5, 1.0, 3.0, 7.5, inf, nan]
    binary = {"maximum", "minimum", "atan2", "add", "sub", "mul", "div", "pow", "mod"}
    binary |= {"lt", "le", "eq", "ne", "and", "or"}
    for op, meaning in OPERATIONS.items():
        graph, count = Graph(), 3 if op == "where" else 1 + (op in binary)
        inputs = {name: graph.input(name) for name in "abc"[:count]}
        code = bytes(javascript.function(graph, inputs, graph.apply(op, *inputs.values()))).decode()
        cases = list(
            itertools.product([True, False] if op in ("and", "or") else numbers, repeat=count)
        )
        script = f"(cases) => {{ {javascript.PRELUDE} return cases.map((c) => +({code})(...c)); }}"
        with np.errstate(all="ignore"):
            expected = meaning(*np.transpose(cases)).astype(float)
        found = tab.evaluate(script, list(map(list, cases)))
        np.testing.assert_allclose(found, expected, rtol=1e-14, err_msg=op)


@pytest.mark.parametrize(
    ("surface", "options"),
    [
        ("beale", {}),
        ("sin(3x)*cos(y) + exp(x/4) + abs(y)^1.5", dict(noise=0.3, seed=7, start=(1, 0.7))),
        ("booth", dict(noise=0.2, noise_kind="minibatch", clip=20, box=(-2, 0, -2, 2))),
        ("booth", dict(schedule="warmup(3)+step(5,0.5)", disc=(0, 0, 1), start=(0.6, 0.79))),
        ("linear-regression", dict(batch_size=3, seed=2, rotate=20)),
        (lambda w, b: (w - 1) ** 2 + (b**2 if b > 0 else -b), dict(start=(0.3, 1))),
    ],
    ids=[
        "plain",
        "formula with noise",
        "minibatch, clip and box",
        "schedule and disc",
        "turned data",
        "python",
    ],
)
@pytest.mark.filterwarnings("ignore:.*has no lr")
def test_every_rule_takes_numpys_path(visit, surface, options):
    report = explore(surface, "all", *VARIANTS, steps=20, tune="off", **options)
    rules = report.opening.optimizers
    for rule, path, run in zip(rules, visit(report).paths(), reference(report), strict=True):
        np.testing.assert_allclose(path, run.points, rtol=1e-9, atol=1e-9, err_msg=rule.label)


def test_each_tab_shows_its_own_surface(visit, everything):
    tab = visit(everything)
    for offer, name in zip(everything.tabs, catalogue.PAPER_SURFACES, strict=True):
        tab.get_by_role("button", name=catalogue.entry(name).name).click()
        for path, runs in zip(tab.paths(), offer.runs, strict=True):
            np.testing.assert_allclose(path, runs.points, rtol=1e-9, atol=1e-9)


def test_outcomes_are_named_as_python_names_them(visit):
    # These rules use only arithmetic that rounds alike everywhere, so whole runs can be compared.
    rules = [f"{name}:lr={lr}" for name in ("sgd", "sgdm", "adagrad") for lr in (1e-4, 0.01, 0.2)]
    # At some of these rates, the heavy ball only swings through the minimum at the last step.
    swinging = [f"sgdm:momentum=0.999,lr={lr:.5f}" for lr in np.linspace(0.001, 0.002, 60)]
    problems = {
        "three-hump-camel": (rules, [(1.9, 1.0), (0.3, 0.4), (-4.0, 3.0), (0.0, 0.0)]),
        "mccormick": (["sgd:lr=0.01"], [(-1.4, -2.9)]),
        "sqrt(x) + y^2": (rules, [(0.5, 1.0), (0.0, 1.0)]),
        "x^3 + y^3 - 3xy": (rules, [(1.4, 0.9), (-1.0, -1.0)]),
        "rosenbrock": (["radam:lr=0.000455"], [(-1.1, -0.4)]),
        "(x + 2y)^2": (rules, [(1.9, -1.9)]),
        # Far steeper than the tolerance allows for: runs come to rest while f still falls.
        "1e12*(x^2 + y^2)": (["sgd:lr=2e-14"], [(1.0, 1.0)]),
        "sphere": (swinging, [(0.1, 0.0)]),
    }
    seen = []
    for surface, (optimizers, starts) in problems.items():
        report = explore(surface, *optimizers, steps=200)
        tab = visit(report)
        for start in starts:
            tab.enter("start", "{}, {}".format(*start))
            expected = reference(report, start)
            assert tab.outcomes() == list(map(str, expected))
            assert list(map(len, tab.paths())) == [len(run.points) for run in expected]
            seen += expected
    assert {run.outcome for run in seen} == set(Outcome)
    assert any("left the domain" in str(run) for run in seen)
    assert any(run.outcome == Outcome.MOVING and 0 <= run.values[-1] < 1e-4 for run in seen)


@pytest.mark.parametrize("theme", ["light", "dark", "vivid"])
def test_pens_are_those_of_the_figures(visit, theme):
    names = ["adam", "lion", "adam", "sgd", "yogi", "adan", "nadam"]
    tab = visit(
        explore(
            "booth", *names, steps=5, tune="off", theme="vivid" if theme == "vivid" else "quiet"
        ),
        color_scheme=theme.replace("vivid", "dark"),
    )
    expected = [
        [pen.colour, list(pen.dashes)] for pen in pens(names, Style.of(Appearance(theme=theme)))
    ]
    assert tab.read("explorer.pens.map((pen) => [pen.colour, pen.dashes])") == expected


def test_a_page_on_data_names_its_variables_and_copies_its_problem(visit, cli):
    rows = np.random.default_rng(0).random((1000, 2))
    np.savetxt("rows.csv", rows, delimiter=",", header="size,price")
    options = dict(data="rows.csv", batch_size=8, set="k=2", rotate=10, steps=50)
    report = explore("k*(w*size + b - price)^2", "sgd", **options)
    tab = visit(report)
    assert tab.locator("#variables").text_content() == "w, b"
    assert cli(*shlex.split(tab.copied("Copy command"))[1:], "-o", "a.toml").status == 0
    np.testing.assert_allclose(tab.paths()[0], trajviz.render("a.toml")[0].points, rtol=1e-9)
