"""What f* is, and how runs are labelled, never rests on a border that was guessed or on a look."""

import numpy as np
import pytest

import trajviz
from trajviz.engine.outcomes import Outcome
from trajviz.surfaces import Lowest, catalogue

REACHED, SETTLED, MOVING, DIVERGED = (Outcome(code) for code in range(4))
WELLS = "x^2/20+y^2/20-3exp(-(x-6)^2-y^2)"
REGRESSION = "((x+y-300)^2+(2x+y-500)^2)/4"


@pytest.mark.parametrize(
    ("surface", "optimizer", "options", "minimum", "outcome"),
    [
        ("sin(x)+cos(y)", "sgd:lr=0.5", {}, -2, REACHED),
        ("sin(x)+cos(y)", "sgd:lr=0.5", dict(start=(1000, -1000)), -2, REACHED),
        (
            "rastrigin",
            "sgd:lr=0.002",
            dict(box=(0.5, 100, 0.5, 100), start=(1.1, 1.1)),
            1.98992,
            REACHED,
        ),
        ("rastrigin", "sgd:lr=0.002", dict(disc=(60, 0, 59.5), start=(1.1, 0.1)), 0.99496, REACHED),
        (WELLS, "sgd:lr=0.2", dict(start=(5, 1)), -1.22965, REACHED),
        (WELLS, "sgd:lr=0.2", dict(start=(1, 1)), -1.22965, SETTLED),
        ("(x-1e5)^2+y^2", "sgd:lr=0.4", {}, 0, REACHED),
        ("(x-1e5)^2+y^2", "sgd:lr=0.4", dict(start=(1, 1)), 0, REACHED),
        ("abs(x)/10+abs(y)", "adabelief:lr=1e-3", dict(start=(-2.5, 0.1), steps=3000), 0, None),
        ("x^3+y^3-3xy", "sgd:lr=0.05", dict(start=(2, 1.5)), -1, REACHED),
        ("x^3+y^3-3xy", "sgd:lr=0.05", dict(start=(-1, -1)), -1, DIVERGED),
        ("x^3+y^3-3xy", "sgd:lr=1e-9", dict(start=(-1, 0)), -1, MOVING),
        ("log(1+exp(-x))+log(1+exp(-y))", "sgd:lr=1e3", {}, 0, MOVING),
        ("rosenbrock", "radam:lr=0.000455", dict(steps=100), 0, MOVING),
        (REGRESSION, "sgd:lr=0.8", dict(start=(0, 0), steps=10), 0, DIVERGED),
        (REGRESSION, "sgd:lr=0.5", dict(start=(0, 0), steps=10), 0, MOVING),
        ("sphere", "adam:lr=0.1", dict(start=(1e-6, 1e-6), steps=1), 0, MOVING),
        ("sphere", "adagrad:lr=1000,weight_decay=1e-9", dict(steps=2), 0, MOVING),
    ],
)
def test_minimum_and_outcome(surface, optimizer, options, minimum, outcome):
    paths = trajviz.run(surface, optimizer, **options)
    assert paths.task.surface.minimum == pytest.approx(minimum, abs=1e-5 * abs(minimum) + 1e-12)
    assert outcome in (None, paths[0].outcome)
    assert paths.task.surface.lowest == Lowest.LOCAL or not paths.table().rows[0][3].startswith(
        "-0"
    )


@pytest.mark.parametrize(
    "formula",
    ["sin(x)+cos(y)", "sin(x)cos(y)", "cos(x+y)+sin(x-y)", "cos(x)+y^2", "(x+2y)^2", "(xy-1)^2"],
)
def test_all_arrive_where_minima_lie_on_every_side(formula):
    assert {runs.outcome for runs in trajviz.run(formula)} == {REACHED}


@pytest.mark.parametrize(
    ("lowest", "formulas"),
    {
        Lowest.FOUND: {
            "(x-3e9)^2+(y+1e7)^2": 0,
            "|x-1.2345+y|/50+|y-0.777-2x|": 0,
            "relu(3-x)^2+y^2": 0,
            "sqrt(x)+y^2": 0,
            "|x|^0.2+|y|^0.2": 0,
            "x^2-2xy+y^2": 0,
            "(y-x^2)^2+(x-1000)^2": 0,
            catalogue.entry("goldstein-price").formula: 3,
            catalogue.entry("shubert").formula: -186.7309088,
        },
        Lowest.LOCAL: {"x^3+y^3-3xy": -1, "sin(x)+0.1x+y^2": -1.1620838, "x sin(x)+y^2": 0},
        Lowest.LIMIT: {
            "log(1+exp(-x))+log(1+exp(-y))": 0,
            "exp(-(x+y))+(x-y-1)^2": 0,
            "exp(100-x)+y^2": 0,
            "1/(1+x^2+y^2)": 0,
            "tanh(x)+y^2": -1,
        },
        Lowest.NONE: dict.fromkeys(
            ["x", "x^2-y^2", "log(|x-1.1|)+y^2", "-exp(x)+y^2", "-log(1+x^2)+y^2"]
        ),
    }.items(),
)
def test_the_search_tells_what_kind_of_lowest_value_there_is(lowest, formulas):
    for formula, minimum in formulas.items():
        surface = trajviz.surface(formula)
        assert surface.lowest == lowest, formula
        assert minimum is None or surface.minimum == pytest.approx(minimum, abs=1e-6), formula


def test_an_unbounded_function_is_starred_at_its_local_minimum_and_says_so():
    figure = trajviz.plot("x^3+y^3-3xy", "sgd", "adam")
    (star,) = (line for line in figure.axes[0].lines if line.get_marker() == "*")
    np.testing.assert_allclose(star.get_xydata(), [(1, 1)], atol=1e-6)
    assert "falls without bound" in figure.report.method()
    assert {runs.outcome for runs in figure.report} == {REACHED}


@pytest.mark.parametrize("formula", ["log(1+exp(-x))+log(1+exp(-y))", "x^2-y^2", "x+y"])
def test_without_a_minimum_runs_escape_in_steps_that_can_be_seen(formula):
    paths = trajviz.run(formula)
    domain = paths.task.surface.domain
    assert "o minimum" in repr(paths) and "eached" not in repr(paths)
    for runs in paths:
        assert runs.outcome == MOVING and not domain.holds(runs.points[-1]), runs.label
        assert domain.holds(runs.points[:6].T).all(), runs.label


def test_no_run_ends_below_f_star_in_a_well_that_no_search_would_find():
    rng = np.random.default_rng(0)
    for x, y in rng.uniform(-3, 3, (5, 2)).round(4):
        well = f"x^2 + y^2 - 50exp(-((x - ({x}))^2 + (y - ({y}))^2)/1e-7)"
        stated = dict(formula=well, minima=[(0, 0)], domain=(-4, 4, -4, 4))
        for surface in (well, stated):
            paths = trajviz.run(surface, "sgd:lr=1e-9", "sgd:lr=0.1", start=(x + 1e-4, y))
            assert paths.task.surface.minimum == pytest.approx(x * x + y * y - 50, abs=1e-4)
            assert paths[0].outcome == REACHED != paths[1].outcome and "global" not in repr(paths)


@pytest.mark.filterwarnings("ignore:no path enters")
@pytest.mark.parametrize(
    ("surface", "options"),
    [
        ("beale", dict(start=(0.7, 1.4))),
        ("mccormick", dict(start=(2.9, -2.4))),
        ("eggholder", {}),
        ("sin(x)+cos(y)", {}),
        (WELLS, dict(noise=0.1)),
        ("x^2-y^2", {}),
        ("rosenbrock", dict(disc=(0, 0, 1))),
    ],
)
def test_looks_never_change_numbers(surface, options):
    def numbers(**look):
        report = trajviz.plot(
            surface, "nesterov", "adam", "adam:lr=0.085", steps=200, dpi=50, **options, **look
        ).report
        return repr(report), report.records(), report.experiment.tuned

    rng, plain = np.random.default_rng(0), numbers()
    views = [np.sort(rng.normal(size=(2, 2)) * 10.0**k).ravel() for k in (-1, 0, 1, 3)]
    for view in ("domain", (-3.52, 6.2, -3, 3.2), *views):
        look = dict(theme=rng.choice(["dark", "grey"]), split=rng.choice(["each", "momentum"]))
        assert numbers(view=view, width=rng.uniform(3, 9), **look) == plain, view


def test_a_view_that_misses_every_path_says_where_they_are():
    with pytest.warns(trajviz.Caution, match=r"they start at \(-4.3, -5.7\)"):
        trajviz.plot("sin(x)+cos(y)", "adam", view=(20, 26, 20, 26))
