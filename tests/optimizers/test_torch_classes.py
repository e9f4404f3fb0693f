import contextlib
import functools
import math

import numpy as np
import pytest

import trajviz
from tests.support import path_of, task_on
from trajviz import Caution, InputError, progress
from trajviz.engine import numpy_engine
from trajviz.engine.task import Batch
from trajviz.optimizers import specs
from trajviz.optimizers.stepper import Stacking

torch = pytest.importorskip("torch")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("sgd:lr=0.005", "SGD:lr=0.005"),
        ("sgdm:lr=0.001", "SGD:lr=0.001,momentum=0.9"),
        ("nesterov:lr=0.001", "SGD:lr=0.001,momentum=0.9,nesterov=true"),
        ("adagrad:lr=0.3", "Adagrad:lr=0.3"),
        ("rmsprop:lr=0.003,momentum=0.5", "RMSprop:lr=0.003,momentum=0.5"),
        ("adadelta:lr=1", "Adadelta:lr=1"),
        ("adam:lr=0.05,beta1=0.8", "Adam:lr=0.05,betas=(0.8,0.999)"),
        ("adamw:lr=0.05", "AdamW:lr=0.05"),
        ("amsgrad:lr=0.05,beta2=0.9", "Adam:lr=0.05,amsgrad=true,betas=(0.9,0.9)"),
        ("adamax:lr=0.05", "Adamax:lr=0.05"),
        ("nadam:lr=0.05", "NAdam:lr=0.05"),
        ("radam:lr=0.005", "RAdam:lr=0.005"),
    ],
)
@pytest.mark.parametrize(
    "conditions", [{}, dict(noise=0.5, clip=20, schedule="cosine", box=(0.5, 2, 0.4, 2))]
)
def test_rules_match_torch_optim(ours, theirs, conditions):
    specs = (f"{spec},weight_decay=0.1" for spec in (ours, f"torch.optim.{theirs}"))
    first, second = (path_of("beale", spec, steps=100, **conditions) for spec in specs)
    np.testing.assert_allclose(first, second, rtol=0, atol=1e-10)


def test_lbfgs_gets_a_true_closure_and_is_tuned():
    searching = functools.partial(torch.optim.LBFGS, line_search_fn="strong_wolfe")
    paths = trajviz.run("rosenbrock", searching, steps=6)
    np.testing.assert_allclose(paths[0].points[-1], (1, 1), atol=1e-3)
    assert "40 rates each" in paths.method()
    assert torch.get_default_dtype() == torch.float32


def test_a_rate_that_arrives_through_kwargs_is_tuned_and_none_is_not_said_to_be():
    class Passing(torch.optim.SGD):
        def __init__(self, params, **kwargs):
            torch.optim.Optimizer.__init__(
                self, params, torch.optim.SGD([torch.ones(1)], **kwargs).defaults
            )

    class Hidden(torch.optim.Optimizer):
        def __init__(self, params, **kwargs):
            super().__init__(params, {"lr": 1e-3} | kwargs)

        def step(self, closure):
            (p,) = self.param_groups[0]["params"]
            p.data -= self.param_groups[0]["lr"] * p.grad.data

    class Fixed(Hidden):
        def __init__(self, params, **kwargs):
            super().__init__(params)

    paths = trajviz.run("booth", Passing, Hidden, Fixed, "sgd", steps=80, tune="best")
    assert [paths[i].rate for i in (0, 1, 3)] == pytest.approx(3 * [0.1], rel=0.2)
    assert "nothing to tune in Fixed" in paths.method()
    assert trajviz.run("booth", Hidden, tune="off", steps=2)[0].rate == 1e-3


def authored(update):
    """A class as papers' code has them: its `step` takes no closure."""

    class Authored(torch.optim.Optimizer):
        def __init__(self, params, lr=1e-2, momentum=0.0):
            super().__init__(params, dict(lr=lr, momentum=momentum))
            self.t, self.m = 0, 0

        @torch.no_grad()
        def step(self):
            (group,) = self.param_groups
            (p,) = group["params"]
            self.t, self.m = self.t + 1, group["momentum"] * self.m + p.grad
            p -= update(group["lr"], self.m, self.t, group["momentum"])

    return Authored


def fails_at_seven(lr, m, t, _):
    return lr * m / {7: {}}.get(t, {"scale": 1})["scale"]


UPDATES = {
    "plain": (Stacking.RATES, lambda lr, m, t, _: lr * m),
    "a rate inside a clamp": (Stacking.STARTS, lambda lr, m, t, _: (lr * m).clamp(-1, 1)),
    "the root of the rate": (Stacking.STARTS, lambda lr, m, t, _: math.sqrt(lr) * m.sign()),
    "a norm": (Stacking.NONE, lambda lr, m, t, _: lr * m / m.norm()),
    "a norm only when large": (Stacking.NONE, lambda lr, m, t, _: lr * m / max(m.norm() / 100, 1)),
    "a norm only late": (Stacking.NONE, lambda lr, m, t, _: lr * m / (m.norm() if t > 50 else 1)),
    "a norm only with momentum": (
        Stacking.NONE,
        lambda lr, m, t, b: lr * m / (1 + b * m.norm() if b else 1),
    ),
    "a guard for all": (Stacking.NONE, lambda lr, m, t, _: lr * m if m.isfinite().all() else 0),
    "the size": (Stacking.NONE, lambda lr, m, t, _: lr * m / m.numel()),
}


@pytest.mark.parametrize(("stacking", "update"), UPDATES.values(), ids=list(UPDATES))
def test_runs_are_stacked_only_as_far_as_that_is_exact(stacking, update):
    task = task_on("booth", steps=60)
    optimizer = specs.resolve([authored(update)])[0].verified(task.steps)
    assert (optimizer.stacking, optimizer.random) == (stacking, False)
    starts = np.random.default_rng(0).uniform(-9, 9, (2, 6))
    varied = {"lr": np.tile([1e-3, 0.02, 0.05], 2), "momentum": np.tile([0, 0.5], 3)}
    batch = Batch(task, optimizer, starts, varied)
    singly = [numpy_engine.paths(batch[run : run + 1]) for run in range(6)]
    np.testing.assert_allclose(numpy_engine.paths(batch), np.dstack(singly), 1e-9, 1e-12)


def test_a_class_and_its_rule_get_the_same_budget_and_the_same_result():
    options = dict(on="booth", steps=60, starts=50, checks=False)
    comparison = trajviz.compare("torch.optim.Adam", "adam", **options)
    theirs, ours = comparison.records()
    assert theirs["settings"] == ours["settings"] and "beta1" in ours["settings"]
    assert theirs["score"] == pytest.approx(ours["score"]) and ours["score"] > 10
    assert f"{comparison.budget.runs:,} runs each" in comparison.method()
    assert comparison.budget.runs < trajviz.compare("adam", **options).budget.runs
    (typed,) = trajviz.compare(f"torch.optim.Adam:{theirs['settings']}", **options).records()
    assert typed["score"] == theirs["score"]


def test_maps_of_a_class_are_those_of_its_rule():
    both = "torch.optim.SGD:momentum=0.5{}", "sgdm:momentum=0.5{}"
    found = trajviz.basins("himmelblau", *(s.format(",lr=0.005") for s in both), grid=20, steps=150)
    np.testing.assert_array_equal(*found.basin)
    assert len(np.unique(found.basin)) >= 4
    options = dict(vary=["lr", "momentum"], grid=5, steps=30, noise=0.1)
    theirs, ours = trajviz.sensitivity("booth", "torch.optim.SGD", "sgdm", **options).responses
    np.testing.assert_allclose(theirs.gap, ours.gap, 1e-6)


def test_a_class_that_takes_norms_is_compared_too_and_the_wait_is_announced(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LONG_SECONDS", 0)
    monkeypatch.setattr(progress, "_UNITS", [(1e-9, "nanoseconds")])
    normalised = authored(UPDATES["a norm"][1])
    comparison = trajviz.compare(normalised, "sgd", on="sphere", steps=10, starts=8)
    assert "Authored must take one run at a time" in capsys.readouterr().err
    assert comparison.verdict().startswith("SGD leads")
    assert "These checks keep the tuned settings" in comparison.verdict()
    assert "given for" not in comparison.method()


def test_lbfgs_pays_for_its_inner_iterations():
    (runs,) = trajviz.run("rosenbrock", "torch.optim.LBFGS:lr=1", steps=8)
    calls, point = [], torch.tensor(runs.points[0], requires_grad=True)

    def closure():
        optimizer.zero_grad()
        calls.append(loss := (1 - point[0]) ** 2 + 100 * (point[1] - point[0] ** 2) ** 2)
        loss.backward()
        return loss

    optimizer = torch.optim.LBFGS([point], lr=1)
    for _ in range(runs.trajectories[0].at):
        optimizer.step(closure)
    assert runs.evaluations == len(calls) > 20
    assert runs.costed_outcome.endswith(f"({len(calls)} evaluations)")


@pytest.mark.parametrize(
    "draw", [torch.randn_like, lambda m: torch.tensor(np.random.randn(*m.shape))]
)
def test_a_class_that_draws_random_numbers_gives_a_fan(draw):
    noisy = authored(lambda lr, m, t, _: lr * (m + draw(m)))
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    fan, again = (trajviz.run("booth", noisy, "sgd", seeds=3, steps=9, tune="off") for _ in "ab")
    assert len({tuple(t.points[-1]) for t in fan[0].trajectories}) == 3
    assert fan.to_csv() == again.to_csv() and len(fan["sgd"].trajectories) == 1
    assert before[0].equal(torch.get_rng_state()) and (before[1] == np.random.get_state()[1]).all()
    with pytest.raises(InputError, match="same path"):
        trajviz.run("booth", "torch.optim.SGD", seeds=3)


def test_a_class_that_needs_a_matrix_gets_one_and_says_so():
    if not hasattr(torch.optim, "Muon"):
        pytest.skip("this torch has no Muon")
    paths = trajviz.run("sphere", "torch.optim.Muon:lr=0.1,weight_decay=0", steps=3)
    first = paths[0].points[1] - paths[0].points[0]
    np.testing.assert_allclose(
        first / np.linalg.norm(first), np.array([4, -2.5]) / 22.25**0.5, 0.02
    )
    assert "runs on a 1 x 2 matrix." in paths.method()


def test_failures_name_the_cause():
    with pytest.raises(InputError, match=r"at step 7: test_torch_classes.py, line \d+: KeyError"):
        trajviz.run("booth", authored(fails_at_seven), steps=20)
    with pytest.raises(InputError, match=r"SparseAdam fails at step 1.*dense"):
        trajviz.run("booth", "torch.optim.SparseAdam")
    with pytest.raises(InputError, match="did you mean 'LBFGS'"):
        trajviz.run("booth", "torch.optim.LBFG")
    picky = authored(lambda lr, m, t, _: lr * m * math.sqrt(40 - m.max()))
    with pytest.warns(Caution, match="some runs count as undefined.*domain error|nonnegative"):
        found = trajviz.basins("booth", functools.partial(picky, lr=1e-3), grid=4, steps=3)
    assert 0 < found.shares[0]["gradient undefined"] < 1


class TestPytorchOptimizer:
    @pytest.fixture(autouse=True)
    def package(self):
        return pytest.importorskip("pytorch_optimizer")

    @pytest.mark.parametrize(
        ("ours", "theirs"),
        [
            ("sam:momentum=0.5", "SAM:base_optimizer=torch.optim.SGD,momentum=0.5"),
            ("sam:inner=adam", "SAM:base_optimizer=torch.optim.Adam"),
            ("lookahead:inner=rmsprop,k=3", "Lookahead:base_optimizer=torch.optim.RMSprop,k=3"),
            ("lookahead:inner=sgd,k=3", "Lookahead:k=3"),
            ("cautious:inner=lion", "Lion:cautious=True,weight_decay=0"),
        ],
    )
    def test_wrappers_agree_with_ours(self, ours, theirs, tmp_path):
        paths = trajviz.run(
            "booth", f"{ours},lr=0.03", f"pytorch_optimizer.{theirs},lr=0.03", steps=400
        )
        np.testing.assert_allclose(paths[0].points[:250], paths[1].points[:250], atol=1e-5)
        assert paths[0].trajectories[0].spent[40] == paths[1].trajectories[0].spent[40]
        assert ("around torch.optim.SGD" in paths.method()) == (theirs == "Lookahead:k=3")
        paths.save(tmp_path / "saved.toml")
        assert trajviz.render(tmp_path / "saved.toml", allow_code=True).to_csv() == paths.to_csv()

    def test_a_hessian_is_paid_for_when_it_is_used(self):
        (runs,) = trajviz.run("booth", "pytorch_optimizer.AdaHessian:lr=0.1", steps=5)
        assert runs.evaluations == 15

    @pytest.mark.filterwarnings("ignore")
    def test_most_classes_draw_a_path(self, package):
        kinds = [
            k for k in vars(package).values() if isinstance(k, type) and hasattr(k, "zero_grad")
        ]
        moved = 0
        for kind in kinds:
            with contextlib.suppress(InputError):
                moved += np.ptp(path_of("booth", kind, steps=12), axis=0).max() > 0
        assert moved >= 125
        with pytest.raises(InputError, match="did you mean 'lr'"):
            trajviz.run("booth", "pytorch_optimizer.DiffGrad:lrr=0.1")
