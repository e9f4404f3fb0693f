"""optax, scipy and plain functions."""

import functools
import itertools

import numpy as np
import pytest
from scipy import optimize

import trajviz
from tests.support import path_of
from trajviz import InputError

ROSENBROCK = trajviz.surface("rosenbrock")


def heavy_ball(x, grad, state, lr, momentum=0.9):
    state["m"] = momentum * state.get("m", 0) + grad
    return x - lr * state["m"]


def returning_its_state(x, grad, state, lr):
    state = grad if state is None else 0.9 * state + grad
    return x - lr * state, state


def in_place(x, grad, state, step_size=0.1):
    grad += 0.9 * state.get("m", 0)
    state["m"] = grad
    x -= step_size * grad
    return x, state


@pytest.mark.parametrize("function", [heavy_ball, returning_its_state, in_place])
def test_a_plain_function_is_tuned_and_drawn_like_its_rule(function):
    mine, rule = trajviz.run("booth", function, "sgdm", steps=200, schedule="cosine")
    assert (mine.label, mine.rate) == (function.__name__, rule.rate)
    np.testing.assert_allclose(mine.points, rule.points, atol=1e-12)


def test_a_plain_function_has_its_momentum_tuned_and_comes_from_a_file(cli, tmp_path):
    mine, rule = trajviz.compare(heavy_ball, "sgdm", on="ravine", steps=80, checks=False).records()
    assert mine["settings"] == rule["settings"] and "momentum" in mine["settings"]
    (tmp_path / "f.py").write_text("def step(x, grad, state, lr):\n    return x - lr * grad[:1]\n")
    assert cli("run", "booth", "f.py:step").status == 0
    (tmp_path / "f.py").write_text("def step(x, grad, state, lr):\n    x -= lr * grad\n")
    assert "must return the new point" in cli("run", "booth", "f.py").err


@pytest.mark.parametrize("method", ["Nelder-Mead", "Powell", "BFGS", "L-BFGS-B", "trust-exact"])
def test_scipy_takes_its_own_path_and_pays_for_it(method):
    function, seen, asked = ROSENBROCK.function, [ROSENBROCK.start], []
    derivatives = {} if method in ("Nelder-Mead", "Powell") else {"jac": function.gradient}
    derivatives |= {"hess": optimize.rosen_hess} if method == "trust-exact" else {}
    result = optimize.minimize(
        lambda p: asked.append(tuple(p)) or function.value(p),
        ROSENBROCK.start,
        method=method,
        callback=lambda p: seen.append(p.copy()),
        **derivatives,
    )
    (runs,) = trajviz.run("rosenbrock", f"scipy.optimize.minimize:method={method.lower()}")
    np.testing.assert_allclose(runs.points[: len(seen)], seen, atol=1e-9)
    np.testing.assert_allclose(runs.points[-1], result.x)
    repeats = sum(a == b for a, b in itertools.pairwise(asked))
    # A trust region asks for the gradient a step later than for the value, and so pays again.
    extra = result.njev - 1 + 2 * result.nhev if method == "trust-exact" else 0
    assert runs.trajectories[0].spent[-1] == result.nfev - repeats + extra


def test_scipy_in_a_box_and_in_a_comparison():
    bounded = functools.partial(optimize.minimize, method="L-BFGS-B")
    np.testing.assert_allclose(
        path_of("booth", bounded, box=(-9, 0, -9, 9))[-1], (0, 3.8), atol=1e-5
    )
    comparison = trajviz.compare(bounded, "sgd", on="ravine", starts=16, steps=100, checks=False)
    assert comparison.verdict().startswith("scipy L-BFGS-B leads")
    assert (
        "118,784 runs each" in comparison.method()
        and "nothing to tune in scipy" in comparison.method()
    )
    assert "evaluations" in comparison.table().headers


@pytest.mark.parametrize(
    ("settings", "options", "says"),
    [
        ("method=Nelder", {}, "did you mean 'Nelder-Mead'"),
        ("method=BFGS,gtoll=1", {}, "Unknown solver options: gtoll"),
        ("method=BFGS", {"box": (-9, 0, -9, 9)}, "only in Nelder-Mead"),
        ("method=Powell", {"disc": (0, 0, 20)}, "no disc"),
    ],
)
def test_what_scipy_cannot_do_is_refused(settings, options, says):
    with pytest.raises(InputError, match=says):
        trajviz.run("booth", f"scipy.optimize.minimize:{settings}", **options)


class TestOptax:
    @pytest.fixture(autouse=True)
    def optax(self):
        return pytest.importorskip("optax")

    def test_by_path_as_a_function_and_ready_made(self, optax):
        forms = (
            "optax.adam:learning_rate=0.05,b1=0.8",
            functools.partial(optax.adam, lr=0.05, b1=0.8),
        )
        made = optax.chain(optax.scale_by_adam(b1=0.8), optax.scale(-0.05))
        paths = trajviz.run("beale", "adam:lr=0.05,beta1=0.8", *forms, {"Chain": made}, steps=80)
        for runs in paths:
            np.testing.assert_allclose(runs.points, paths[0].points, atol=1e-12)
        assert "nothing to tune in Chain" in paths.method()

    def test_it_is_tuned_and_compared_like_its_rule(self):
        options = dict(on="booth", steps=60, starts=50, checks=False, schedule="cosine")
        theirs, ours = trajviz.compare("optax.adam", "adam", **options).records()
        assert theirs["settings"] == ours["settings"].replace("beta", "b")
        assert theirs["score"] == pytest.approx(ours["score"]) and ours["score"] > 10

    def test_polyak_and_armijo_are_optaxs(self, optax):
        search = optax.scale_by_backtracking_linesearch(
            60, decrease_factor=0.5, increase_factor=1e300, max_learning_rate=0.7
        )
        pairs = {
            "polyak:longest=0.01": "optax.polyak_sgd:max_learning_rate=0.01",
            "armijo:lr=0.7": optax.chain(optax.sgd(1.0), search),
        }
        for pair in pairs.items():
            ours, theirs = trajviz.run("rosenbrock", *pair, steps=40)
            np.testing.assert_allclose(ours.points, theirs.points, atol=1e-9)
            assert ours.evaluations == theirs.evaluations

    def test_noise_follows_the_seeds(self):
        (runs,) = trajviz.run("booth", "optax.noisy_sgd:lr=0.01", seeds=3, steps=5)
        assert len({tuple(t.points[-1]) for t in runs.trajectories}) == 3


def test_overlays_may_be_arrays(tmp_path):
    points = path_of("booth", "sgd:lr=0.1", steps=60)
    for given in points, points.T, points.tolist(), [points], list(points), {"path": points}:
        _, overlay = trajviz.run("booth", "sgd:lr=0.1", steps=60, overlay=given)
        np.testing.assert_array_equal(overlay.points, points)
        assert overlay.label == "path"
    trajviz.plot("booth", "sgd:lr=0.1", overlay=[points, points[:9]], output=tmp_path / "a.svg")
    assert [runs.label for runs in trajviz.render(tmp_path / "a.svg")] == [
        "SGD",
        "path 1",
        "path 2",
    ]
    for bad in np.ones((5, 3)), np.ones((1, 2)), np.full((4, 2), np.nan), np.ones(4):
        with pytest.raises(InputError):
            trajviz.run("booth", "sgd:lr=0.1", overlay=bad)
