import numpy as np
import pytest
from support import path_of, task_on

import trajviz
from trajviz.engine import noise
from trajviz.engine.outcomes import Outcome
from trajviz.optimizers import RULES, specs
from trajviz.studies import tuning
from trajviz.surfaces import catalogue


def length(runs):
    return np.hypot(*np.diff(runs.points, axis=0).T).sum()


@pytest.mark.parametrize("name", catalogue.names())
def test_every_default_run_makes_progress(name):
    paths = trajviz.run(name)
    surface = paths.task.surface
    for runs in paths:
        assert not runs.trajectories[0].failed, runs.label
        assert runs.values[-1] < runs.values[0], runs.label
        assert length(runs) > 0.04 * surface.view.size, runs.label


def test_best_finds_the_rate_that_theory_gives_for_a_quadratic():
    optimum = 2 / (1 + 50)
    assert 0.8 * optimum <= trajviz.run("ravine", "sgd", tune="best")[0].rate <= optimum


@pytest.mark.parametrize("name", ["beale", "booth", "goldstein-price"])
def test_smooth_keeps_the_outcome_of_best_by_a_way_no_longer(name):
    for calm, fast in zip(trajviz.run(name), trajviz.run(name, tune="best"), strict=True):
        assert calm.choice.fastest_rate == pytest.approx(fast.rate, rel=0.45)
        if fast.outcome == Outcome.REACHED:
            assert calm.outcome == Outcome.REACHED
            assert length(calm) <= tuning.DETOUR * length(fast)


@pytest.mark.parametrize("surface", ["beale", "ackley"])
def test_typing_a_printed_rate_back_gives_the_same_bits(surface):
    for runs in trajviz.run(surface, "all", steps=60):
        typed = f"{runs.source}:{runs.rate_text.replace(' ', '=')}"
        np.testing.assert_array_equal(path_of(surface, typed, steps=60), runs.points, typed)


def test_a_lucky_spike_cannot_win():
    assert tuning.best_index(np.array([5, 0, 5, 2, 1, 2, 5.0])) == 4


def test_smooth_does_not_show_a_success_that_only_a_lucky_rate_has():
    assert trajviz.run("goldstein-price", "dmadam:lr=0.026")[0].outcome == Outcome.REACHED
    for policy in ("best", "smooth"):
        assert trajviz.run("goldstein-price", "dmadam", tune=policy)[0].outcome != Outcome.REACHED


def test_a_rate_that_touches_the_minimum_and_blows_up_cannot_win():
    assert trajviz.run("sphere", "rmsprop", tune="best")[0].outcome == Outcome.REACHED
    assert trajviz.compare("rmsprop", on="sphere", starts=64).results[0][0].success > 0.75


@pytest.mark.parametrize("optimum", [1e-7, 1e4])
def test_an_optimum_past_the_edge_widens_the_range_within_the_budget(optimum):
    task, (sgd,) = task_on("sphere"), specs.resolve(["sgd"])
    start = np.array([[1.0], [1.0]])
    low, high = tuning.rate_range(task, start)
    assert not low <= optimum <= high
    table = tuning.search(task, sgd, start, 200, lambda r: {"score": np.abs(np.log(r / optimum))})
    assert table["rate"][tuning.best_index(table["score"])] == pytest.approx(optimum, rel=0.25)
    assert len(table["rate"]) <= 250 and (np.diff(table["rate"]) > 0).all()


@pytest.mark.parametrize("scale", ["1e-8", "1e12"])
def test_tuning_does_not_depend_on_the_scale_of_f(scale):
    assert trajviz.run(f"{scale}(x^2 + 3y^2)", "sgd")[0].outcome == Outcome.REACHED


def test_off_uses_defaults_and_given_rates_are_left_alone():
    assert [runs.rate for runs in trajviz.run("booth", "adam", "sgd:lr=0.0123", tune="off")] == [
        1e-3,
        0.0123,
    ]
    assert "given for SGD" in trajviz.run("booth", "adam", "sgd:lr=0.0123").method()
    assert trajviz.run("booth", "ada-norm-sgd")[0].rate != RULES["ada-norm-sgd"].B


def test_tuning_never_sees_the_seeds_that_are_shown(monkeypatch):
    asked, draws = [], noise.draws
    monkeypatch.setattr(
        noise, "draws", lambda seeds, block: asked.append({*seeds}) or draws(seeds, block)
    )
    trajviz.run("booth", "adam", noise=1, seeds=5, steps=20)
    assert asked[-1] == {0, 1, 2, 3, 4}
    assert all(len(seeds) == tuning.SEEDS and not seeds & asked[-1] for seeds in asked[:-1])
