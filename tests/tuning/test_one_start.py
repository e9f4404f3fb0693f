from math import inf

import numpy as np
import pytest

import trajviz
from tests.support import path_of, task_on
from trajviz.engine import noise
from trajviz.engine.outcomes import DECISIVE, Outcome
from trajviz.engine.sweep import numpy_sweep
from trajviz.engine.task import Batch
from trajviz.optimizers import RULES
from trajviz.surfaces import catalogue
from trajviz.tuning import one_start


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


@pytest.mark.parametrize("name", catalogue.names())
def test_best_is_the_fastest_and_smooth_nearly_so_by_a_way_no_longer(name):
    for calm, fast in zip(trajviz.run(name), trajviz.run(name, tune="best"), strict=True):
        assert (calm.outcome == Outcome.REACHED) == (fast.outcome == Outcome.REACHED), calm.label
        if fast.outcome == Outcome.REACHED:
            least, steps = fast.trajectories[0].at, calm.trajectories[0].at
            assert least <= steps <= max(1.25 * least, least + 3), calm.label
            assert length(calm) <= 1.000001 * length(fast) or fast.trajectories[0].left_at, (
                calm.label
            )


@pytest.mark.parametrize("surface", ["booth", "styblinski-tang", "beale"])
def test_no_rate_of_another_grid_that_arrives_with_its_neighbours_is_much_faster_than_best(surface):
    for runs in trajviz.run(surface, tune="best"):
        batch = Batch.from_start(task_on(surface), runs.optimizer, [0])
        batch = batch.for_each({"lr": np.geomspace(1.3e-5, 47, 150)})
        steps = numpy_sweep(batch, lambda result: {"at": result.reached_at}, DECISIVE)["at"]
        steady = np.maximum(steps[1:-1], np.maximum(steps[:-2], steps[2:]))
        assert runs.trajectories[0].at <= steady.min(), runs.label


def test_best_arrives_wherever_smooth_does():
    for policy in ("best", "smooth"):
        assert trajviz.run("beale", "adam:beta2=0.95", tune=policy)[0].outcome == Outcome.REACHED


def test_a_success_that_only_the_kernels_rounding_has_is_not_chosen():
    for policy in ("best", "smooth"):
        assert trajviz.run("easom", "nadam", tune=policy)[0].outcome == Outcome.REACHED


def test_where_nothing_arrives_paths_stay_in_the_domain():
    assert not any(
        runs.trajectories[0].left_at for runs in trajviz.run("rastrigin", start=(-2, 3.5))
    )


@pytest.mark.parametrize("surface", ["beale", "ackley"])
def test_typing_a_printed_rate_back_gives_the_same_bits(surface):
    for runs in trajviz.run(surface, "all", steps=60):
        typed = f"{runs.source}:{runs.rate_text.replace(' ', '=')}"
        np.testing.assert_array_equal(path_of(surface, typed, steps=60), runs.points, typed)


def trials(steps, length):
    steps, level = np.array(steps, float), np.zeros(len(steps))
    return one_start.Trials(level, np.isfinite(steps), steps, level, np.array(length), level)


def test_a_lucky_spike_cannot_win_and_smooth_trades_few_steps_for_a_shorter_path():
    tried = trials([inf, 5, inf, 60, 51, 50, 40, 45, 41, inf], [1, 1, 1, 1, 2, 3, 9, 4, 1, 1])
    assert (one_start.chosen(tried, "best"), one_start.chosen(tried, "smooth")) == (6, 5)


def test_a_rate_that_touches_the_minimum_and_blows_up_cannot_win():
    assert trajviz.run("sphere", "rmsprop", tune="best")[0].outcome == Outcome.REACHED
    assert trajviz.compare("rmsprop", on="sphere", starts=64).results[0][0].success > 0.75


@pytest.mark.parametrize("factor", [1e-6, 1e8])
def test_an_optimum_past_the_edge_widens_the_range(factor):
    class Rescaled(trajviz.Rule):
        lr = 1.0

        def step(self, xp, x, s, t, problem):
            return x - factor * self.lr * problem.grad(x), s

    (runs,) = trajviz.run("sphere", Rescaled, tune="best")
    assert factor * runs.rate == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize("scale", ["1e-8", "1e12"])
def test_tuning_does_not_depend_on_the_scale_of_f(scale):
    assert trajviz.run(f"{scale}(x^2 + 3y^2)", "sgd")[0].outcome == Outcome.REACHED


def test_off_uses_defaults_and_given_rates_are_left_alone():
    assert [runs.rate for runs in trajviz.run("booth", "adam", "sgd:lr=0.0123", tune="off")] == [
        1e-3,
        0.0123,
    ]
    assert "given for SGD" in trajviz.run("booth", "adam", "sgd:lr=0.0123").method()
    assert trajviz.run("matyas", "ada-norm-sgd")[0].rate != RULES["ada-norm-sgd"].B


def test_tuning_never_sees_the_seeds_that_are_shown(monkeypatch):
    asked, draws = [], noise.draws
    monkeypatch.setattr(
        noise, "draws", lambda seeds, *_, **__: asked.append({*seeds}) or draws(seeds)
    )
    trajviz.run("booth", "adam", noise=1, seeds=5, steps=20)
    assert asked[-1] == {0, 1, 2, 3, 4}
    assert all(len(seeds) == one_start.SEEDS and not seeds & asked[-1] for seeds in asked[:-1])
