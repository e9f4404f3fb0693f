import numpy as np
import pytest

import trajviz
from tests.support import path_of, reference, task_on
from trajviz.engine import noise
from trajviz.engine.numpy_engine import paths
from trajviz.engine.task import Batch
from trajviz.optimizers import GROUPS, RULES, specs, verification
from trajviz.tracing import NUMPY

GOLDEN = reference("golden.json")


def assert_matches(case, path):
    for step, point in case["points"].items():
        np.testing.assert_allclose(path[int(step)], point, rtol=0, atol=1e-9, err_msg=step)


@pytest.mark.parametrize("case", GOLDEN, ids=lambda case: case["optimizer"])
def test_golden_iterates(case):
    rule = RULES[case["optimizer"]](**case["params"])
    options = {key: case.get(key) for key in ("start", "steps", "box")}
    assert_matches(case, path_of(case["surface"], rule, **options))


@pytest.mark.parametrize(
    "case", reference("golden-sampled.json"), ids=lambda case: case["optimizer"]
)
def test_golden_iterates_under_a_sample_shared_within_each_step(case, monkeypatch):
    t = np.arange(1, 201)
    samples = np.zeros((200, noise.DRAWS, 2, 1))
    samples[:, 0, :, 0] = np.c_[np.cos(3 * t), np.sin(5 * t)]
    samples[:, 1, :, 0] = np.c_[np.sin(t), np.cos(t)] / 2
    monkeypatch.setattr(noise, "draws", lambda *_, **__: iter([samples]))
    rule = RULES[case["optimizer"]](**case["params"])
    options = dict(start=case["start"], steps=200, noise=1, noise_kind="minibatch")
    assert_matches(case, path_of(case["surface"], rule, **options))


@pytest.mark.parametrize("rule", RULES.values(), ids=list(RULES))
def test_each_rule_keeps_the_protocol_and_documents_itself(rule):
    verification.verify(rule())
    assert "<-" in rule.manual() or "as adamp" in rule.manual()
    assert rule.manual() != rule.__base__.manual()


@pytest.mark.parametrize("name", RULES)
def test_runs_in_a_batch_do_not_touch_each_other(name):
    task, (optimizer,) = task_on("booth", steps=25), specs.resolve([name])
    rng = np.random.default_rng(0)
    starts = rng.uniform(-3, 3, (2, 5))
    varied = {key: value * rng.uniform(0.9, 1, 5) for key, value in optimizer.rule.numbers.items()}
    batch = Batch(task, optimizer, starts, varied)
    together = paths(batch)[:, :8]
    alone = paths(batch[3:4])[:, :8]
    np.testing.assert_allclose(together[..., 3:4], alone, rtol=1e-12)


@pytest.mark.parametrize(
    ("one", "same"),
    [
        ("adafom:lr=0.3,beta1=0,eps=1e-10", "adagrad:lr=0.3"),
        ("generalized-adam:h=one,lr=0.01,eps=0", "sgdm:lr=0.001"),
        ("generalized-adam:h=mean,lr=0.3,eps=0,schedule=inverse-sqrt", "adafom:lr=0.3,eps=0"),
        ("generalized-adam:h=max,lr=0.02", "amsgrad-uncorrected:lr=0.02"),
        ("adamp:lr=0.05,weight_decay=0.1", "adamw:lr=0.05,weight_decay=0.1"),
        ("storm:c=1", "storm:c=1000"),
        ("super-adam:tau=1,lr=0.02,c=1", "super-adam:tau=1,lr=0.02,c=40"),
        ("adam-plus:beta=1,lr=0.01,a=1", "adam-plus:beta=1,lr=0.01,a=3"),
    ],
)
def test_identities_between_rules(one, same):
    np.testing.assert_allclose(
        path_of("beale", one, steps=60), path_of("beale", same, steps=60), atol=1e-10
    )


def states(spec, surface="beale", steps=30, seed=0, **conditions):
    """Each step's point, and the state after it."""
    task, rule = task_on(surface, **conditions), specs.resolve([spec])[0].rule
    rule, x = rule.replace(**rule.numbers), np.array(task.surface.start)
    state = rule.init(NUMPY, x)
    for t, sample in enumerate(next(noise.draws([seed]))[:steps, ..., 0], 1):
        with np.errstate(all="ignore"):
            moved, state = rule.step(NUMPY, x, state, np.float64(t), task.oracle(NUMPY, sample))
        yield x, state
        x = moved


def test_weighted_adaema_with_equal_weights_is_adafom_rescaled():
    first = [
        np.diff(path_of("beale", spec, steps=1), axis=0)
        for spec in ("weighted-adaema:r=0,eps=0", "adafom:eps=0")
    ]
    np.testing.assert_allclose(first[0], first[1] * np.sqrt(2))


def test_ada_norm_sgd_follows_its_printed_recurrence():
    bound, gradient = 3.0, trajviz.surface("booth").function.gradient
    scale = np.sqrt(7 / (26 * bound ** (6 / 7)))
    totals = [scale ** (-14 / 3), 3 * bound**2 + scale ** (-14 / 3)]
    path, m = [np.array([2.0, 1.0])] * 2, 0
    rate = lambda t: scale / (totals[t] ** 2 * (t + 1) ** 3) ** (1 / 7)  # noqa: E731
    for t in range(1, 21):
        a = 1 / (t * rate(t - 1) ** 2 * totals[t - 1])
        assert t > 1 or a == pytest.approx(1)
        m = (1 - a) * m + a * gradient(path[-1] + (1 - a) / a * (path[-1] - path[-2]))
        totals.append(totals[t] + bound**2 * ((t + 1) ** 0.25 - t**0.25))
        path.append(path[-1] - rate(t) * m / (np.linalg.norm(m) + 1e-8))
    np.testing.assert_allclose(
        path_of("booth", "ada-norm-sgd:B=3", start=(2, 1), steps=20), path[1:]
    )


def test_adam_plus_follows_its_published_form():
    gradient, x = trajviz.surface("booth").function.gradient, np.array([2.0, 1.0])
    z = gradient(x)
    for _ in range(20):
        moved = x - 0.1 * 0.1 * z / np.sqrt(np.linalg.norm(z))
        z, x = 0.9 * z + 0.1 * gradient((1 - 1 / 0.1) * x + moved / 0.1), moved
    np.testing.assert_allclose(path_of("booth", "adam-plus", start=(2, 1), steps=20)[-1], x)


def test_newton_solves_a_quadratic_in_one_step_and_leaves_a_saddle():
    np.testing.assert_allclose(path_of("booth", "newton:damping=0", steps=1)[1], (1, 3))
    np.testing.assert_allclose(path_of("saddle", "newton")[-1], (0, 2**0.5), atol=1e-9)


def test_barzilai_borwein_finds_the_curvature_of_a_sphere():
    curvatures = [state.b for _, state in states("super-adam:case=3,lr=0.1", "sphere")]
    np.testing.assert_allclose(curvatures, [1] + 29 * [2])


def test_without_noise_tau_1_tracks_the_gradient_exactly():
    gradient = trajviz.surface("beale").function.gradient
    for x, state in states("super-adam:tau=1,lr=0.02,c=1"):
        np.testing.assert_allclose(state.d, gradient(x), atol=1e-12)


@pytest.mark.parametrize("kind", ["additive", "minibatch"])
@pytest.mark.parametrize("spec", ["super-adam:tau=1,lr=0.05,c=2", "storm:lr=0.1,w=1000,c=10000"])
def test_variance_reduction_tracks_the_gradient_better_than_any_plain_momentum(spec, kind):
    task = task_on("booth", noise=0.2, noise_kind=kind)
    weights, reduced, plain = np.geomspace(0.02, 1, 12)[:, None], [], []
    for seed in range(10):
        samples, average = next(noise.draws([seed]))[:100, ..., 0], None
        run = states(spec, "booth", 100, seed, noise=0.2, noise_kind=kind)
        for (x, state), sample in zip(run, samples, strict=True):
            true, seen = (
                task.surface.function.gradient(x),
                task.oracle(NUMPY, sample).grad(x),
            )
            average = (
                seen + 0 * weights if average is None else average + weights * (seen - average)
            )
            reduced.append(np.sum((state.d - true) ** 2))
            plain.append(np.sum((average - true) ** 2, axis=1))
    late = np.tile(np.arange(100) >= 20, 10)
    assert np.mean(np.array(reduced)[late]) < 0.8 * np.array(plain)[late].mean(axis=0).min()


def test_the_released_dmadam_takes_a_far_shorter_first_step():
    printed, released = (
        np.diff(path_of("beale", n, steps=1), axis=0) for n in ("dmadam", "dmadam-released")
    )
    np.testing.assert_allclose(printed, -0.9e-3 / np.sqrt(1e-3), rtol=1e-6)
    np.testing.assert_allclose(printed / released, 1 / np.sqrt(1 - 0.999**2), rtol=1e-6)


def test_groups_expand_and_pass_settings_on():
    assert [o.source for o in specs.resolve(["all"])] == list(RULES)
    paper = specs.resolve(["super-adam-paper:lr=0.5"])
    assert len(paper) == len(GROUPS["super-adam-paper"]) and {o.rate for o in paper} == {0.5}
    assert paper[-1].settings == {"tau": 1, "lr": 0.5}
