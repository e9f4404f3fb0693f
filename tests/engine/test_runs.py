import numpy as np
import pytest
import scipy.optimize

import trajviz
from tests.support import path_of, task_on
from trajviz.engine.outcomes import Outcome
from trajviz.engine.schedules import Schedule
from trajviz.surfaces.constraints import Disc
from trajviz.tracing import NUMPY


def only(surface, optimizer, **options):
    return trajviz.run(surface, optimizer, **options)[0].trajectories[0]


def test_reached_is_the_step_that_the_closed_form_gives():
    gaps = (16 + 6.25) * 0.8 ** (2 * np.arange(501))
    run = only("sphere", "sgd:lr=0.1")
    np.testing.assert_allclose(run.values, gaps)
    assert (run.outcome, run.at) == (Outcome.REACHED, np.argmax(gaps <= 1e-4))


def test_a_diverging_run_is_cut_at_its_step():
    run = only("sphere", "sgd:lr=2")
    step = np.argmax(6.5 * 3.0 ** np.arange(50) > 1e4 * 10.24)
    assert (run.outcome, run.at, len(run.points), run.left_at) == (
        Outcome.DIVERGED,
        step,
        step + 1,
        1,
    )


@pytest.mark.parametrize("optimizer", ["sgd:lr=0.1", "lion:lr=0.1", "msvag:lr=0.1", "prodigy:lr=1"])
def test_an_undefined_gradient_is_never_taken_for_convergence(optimizer):
    run = only("bukin", optimizer, start=(-5, 0.25))
    assert (run.outcome, run.at, len(run.points)) == (Outcome.UNDEFINED, 0, 1)


@pytest.mark.parametrize(
    ("surface", "optimizer", "start", "outcome"),
    [
        ("goldstein-price", "adam:lr=0.003", (1.75, 0.18), Outcome.SETTLED),
        ("saddle", "sgd:lr=0.1", (1, 0), Outcome.SETTLED),
        ("booth", "sgd:lr=1e-12", (5, 5), Outcome.MOVING),
        ("sphere", "adam:lr=0.5,beta1=0,beta2=0", (1.25, 1), Outcome.MOVING),
        ("sqrt(x) + y^2", "sgd:lr=0.3", (1, 1), Outcome.UNDEFINED),
        ("exp(x^2) + y^2", "sgd:lr=1", (2, 1), Outcome.DIVERGED),
    ],
)
def test_outcomes(surface, optimizer, start, outcome):
    assert only(surface, optimizer, start=start).outcome == outcome


def test_swinging_through_the_minimum_on_the_last_step_is_not_reaching_it():
    run = only("|x| + |y|", "sgd:lr=0.5", start=(0.25 + 1e-6, 0), steps=100, tolerance=0.25)
    assert run.values[-1] <= 0.25 or run.values[-2] <= 0.25
    other = only("|x| + |y|", "sgd:lr=0.5", start=(0.25 + 1e-6, 0), steps=101, tolerance=0.25)
    assert run.outcome == other.outcome == Outcome.MOVING


def test_lower_values_outside_the_domain_are_not_the_global_minimum():
    beyond = only("eggholder", "sgd:lr=0.02", start=(511, 403.5), steps=3000)
    assert beyond.values[-1] < -959.65 and beyond.left_at and beyond.outcome != Outcome.REACHED


def test_a_start_outside_the_domain_does_not_inherit_the_claim_to_be_global():
    paths = trajviz.run("mccormick", "sgd:lr=0.1", start=(-4, -5))
    assert paths.task.surface.minimum < -5 and "global" not in repr(paths)


@pytest.mark.parametrize("kind", ["additive", "minibatch"])
def test_noise_is_seeded_shared_and_unbiased(kind):
    options = dict(noise=0.5, noise_kind=kind, steps=1, start=(1, 2))
    paths = trajviz.run("sphere", "sgd:lr=0.1", "sgdm:lr=0.1", seeds=1000, **options)
    first, second = (np.array([t.points[1] for t in runs.trajectories]) for runs in paths)
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(first[7], path_of("sphere", "sgd:lr=0.1", seed=7, **options)[1])
    gradients = ((1, 2) - first) / 0.1
    spread = 0.5 * np.sqrt(1 + np.square([2, 4]) * (kind == "minibatch"))
    np.testing.assert_allclose(gradients.mean(axis=0), (2, 4), atol=0.2)
    np.testing.assert_allclose(gradients.std(axis=0), spread, rtol=0.08)


@pytest.mark.parametrize(
    ("text", "scheduler", "settings"),
    [
        ("cosine", "CosineAnnealingLR", dict(T_max=60)),
        ("step(7,0.5)", "StepLR", dict(step_size=7, gamma=0.5)),
        ("step", "StepLR", dict(step_size=20)),
        ("linear", "LinearLR", dict(start_factor=1, end_factor=0, total_iters=60)),
        ("warmup(10)", "LinearLR", dict(start_factor=0.1, total_iters=9)),
        ("cyclic", "CyclicLR", dict(base_lr=0.1, max_lr=1, step_size_up=6, cycle_momentum=False)),
        ("inverse-sqrt", "LambdaLR", dict(lr_lambda=lambda done: (done + 1) ** -0.5)),
    ],
)
def test_schedules_match_torch(text, scheduler, settings):
    torch = pytest.importorskip("torch")
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1)
    theirs = getattr(torch.optim.lr_scheduler, scheduler)(optimizer, **settings)
    for t in np.arange(1.0, 61):
        assert Schedule.parse(text).factor(NUMPY, t, 60) == pytest.approx(theirs.get_last_lr()[0])
        optimizer.step()
        theirs.step()


def test_an_optimizers_own_schedule_overrides_the_figures():
    paths = trajviz.run(
        "x + 0*y", "sgd:lr=1", "sgd:lr=1,schedule=constant", schedule="warmup(2)+linear", steps=4
    )
    np.testing.assert_allclose(-np.diff(paths[0].points[:, 0]), [0.5, 0.75, 0.5, 0.25])
    np.testing.assert_allclose(-np.diff(paths[1].points[:, 0]), 1)


def test_clipping_happens_only_on_request():
    free, clipped = (
        path_of("sphere", "sgd:lr=0.1", start=(3, 4), steps=1, clip=c)[1] for c in (None, 1)
    )
    np.testing.assert_allclose([free, clipped], [(2.4, 3.2), (2.94, 3.92)])


def test_the_disc_projection_in_a_metric_solves_its_problem():
    disc, rng = Disc((1.0, -2.0), 1.5), np.random.default_rng(0)
    for _ in range(200):
        metric, point = 10 ** rng.uniform(-4, 4, 2), rng.normal(size=2) * 10 ** rng.uniform(0.3, 3)
        offset = point - disc.centre
        if np.hypot(*offset) > disc.radius:

            def excess(k):
                return np.hypot(*(metric * offset / (metric + k))) - disc.radius  # noqa: B023

            k = scipy.optimize.brentq(excess, 0, 1e12, xtol=1e-300, maxiter=500)
            expected = disc.centre + metric * offset / (metric + k)
            np.testing.assert_allclose(disc.project(NUMPY, point, metric), expected, atol=1e-9)


def test_constrained_runs_stay_feasible_and_super_adam_finds_the_constrained_minimum():
    paths = trajviz.run("booth", "adam", "super-adam", disc=(-3, 4.5, 2), steps=2000)
    ring = np.array([[-3], [4.5]]) + 2 * np.array(
        [f(np.linspace(0, 7, 100_001)) for f in (np.cos, np.sin)]
    )
    assert paths.task.surface.minimum == pytest.approx(
        paths.task.surface.function.value(ring).min(), abs=1e-6
    )
    assert all(np.hypot(*(runs.points - (-3, 4.5)).T).max() <= 2 + 1e-12 for runs in paths)
    assert paths["super-adam"].outcome == Outcome.REACHED
    assert "global" not in repr(paths)
    assert task_on("booth", box=(0, 2, 0, 4)).surface.known
