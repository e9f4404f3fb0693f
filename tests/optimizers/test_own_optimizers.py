import contextlib
import functools
import random

import numpy as np
import pytest

import trajviz
from tests.support import MY_RULE, path_of
from trajviz import InputError, Rule, State
from trajviz.optimizers import specs


def test_a_rule_from_a_file_is_tuned_drawn_and_swept(cli, tmp_path):
    (tmp_path / "my rule.py").write_text(MY_RULE)
    done = cli("plot", "booth", "my rule.py:MyRule", "sgdm:momentum=0.8")
    assert done.status == 0
    mine, builtin = (row.split()[-6:] for row in done.out.splitlines()[3:5])
    assert mine == builtin and "reached" in mine
    assert cli("basins", "booth", "my rule.py:MyRule:lr=0.01,beta=0.5", "--grid", 4).status == 0


def test_a_class_defined_in_a_function_works_everywhere():
    class Local(Rule):
        lr = 0.1

        def step(self, xp, x, s, t, problem):
            return x - self.lr * problem.grad(x), State()

    paths = trajviz.run("sphere", Local, Local(lr=0.25), steps=3)
    np.testing.assert_allclose(paths[1].points[3], np.array([-4, 2.5]) / 8)
    assert paths.plot(split="each").report[0].rate == paths[0].rate


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("return x - self.lr * m,", "x -= self.lr * m\n        return x,", "line 13.*in place"),
        ("m = self.beta * s.m", "m = (1 if t > 3 else 0) * s.m", "line 12.*xp.where"),
        ("self.lr * m,", "__import__('numpy').sqrt(m),", "line 13.*xp.sqrt"),
        ("self.lr * m,", "__import__('math').sqrt(t),", "line 13.*xp.sqrt"),
        ("s.m +", "((x > 0) + (x > 1)) +", "line 12.*conditions"),
        ("s.m +", "s.v +", "line 12.*'v'"),
        ("self.lr * m, State(m=m)", "self.lr * m", "line 11.*point and a State"),
        ("State(m=m)", "State(v=m)", r"line 11.*\['v'\]"),
        ("xp.zeros_like(x)", "0.0", "line 11.*zeros_like"),
        ("m = self.beta", "self.count = 1\n        m = self.beta", "line 12.*State"),
        ("self.lr * m,", "xp.sqr(m),", "line 13.*sqr"),
        ("lr = 0.01", "lr = = 0.01", "line 5.*SyntaxError"),
        ("lr = 0.01", "rate = 0.01", "no parameter 'lr'"),
        ("class MyRule", "class MyRules", "did you mean 'MyRules'"),
        ("MyRule(Rule)", "MyRule", "neither"),
    ],
)
def test_a_broken_rule_is_blamed_at_its_line(old, new, says, tmp_path):
    (tmp_path / "rule.py").write_text(MY_RULE.replace(old, new))
    with pytest.raises(InputError, match=says):
        trajviz.run("booth", f"{tmp_path}/rule.py:MyRule")


PRELUDE = "import itertools, random, time, numpy as np; from trajviz import Rule, State\n"
PRELUDE += "RNG, CALLS = np.random.default_rng(0), itertools.count()"


@pytest.mark.parametrize(
    "value",
    [
        "np.random.randn()",
        "random.gauss(0, 1)",
        "RNG.normal()",
        "np.random.default_rng().normal()",
        "0.0 if np.random.rand() < 1 - 1e-9 else 1.0",
        "0.0 if RNG.random() < 1 - 1e-9 else 1.0",
        "next(CALLS)",
        "time.perf_counter()",
    ],
)
@pytest.mark.parametrize("command", [trajviz.run, trajviz.basins, trajviz.explore])
def test_a_rule_that_is_not_a_pure_function_is_refused_at_its_line(value, command, tmp_path):
    code = MY_RULE.replace("from trajviz import Rule, State\n", PRELUDE)
    code = code.replace(
        "        m = self.beta * s.m", f"        kick = {value}\n        m = kick + self.beta * s.m"
    )
    (tmp_path / "rule.py").write_text(code)
    with pytest.raises(InputError, match=r"rule.py, line 12: a rule must be a pure function"):
        command("booth", f"{tmp_path}/rule.py:MyRule")


def test_a_rule_that_only_seeds_a_constant_is_pure():
    class Seeded(Rule):
        lr = 0.1

        def step(self, xp, x, s, t, problem):
            return x - self.lr * np.random.default_rng(0).random() * problem.grad(x), s

    assert trajviz.run("sphere", Seeded)[0].trajectories[0].at < 9


def test_labels_and_keys_tell_optimizers_apart():
    made = specs.resolve(["adam:lr=0.1", "ADAM:LR=0.2", "sgd", "sgd", "adam:label=a, b,beta1=0.5"])
    assert [o.label for o in made] == ["Adam (lr=0.1)", "Adam (lr=0.2)", "SGD", "SGD #2", "a, b"]
    assert [o.key for o in made[:3]] == ["adam:lr=0.1", "adam:lr=0.2", "sgd"]


def test_random_specs_survive_being_written_or_are_refused_cleanly():
    names = ["adam", "super-adam", "lookahead", "Generalized Adam", "adam+"]
    keys = ["lr", "tau", "k", "h", "label", "label", "schedule", "eps", ""]
    pieces = [
        "0",
        "1",
        ".5",
        "e-3",
        "nan",
        ",",
        "=",
        ":",
        "'",
        '"',
        " ",
        "max",
        "(",
        ")",
        "a=",
        "9" * 400,
    ]
    rng, accepted = random.Random(0), 0
    for _ in range(3000):
        values = [
            "".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(rng.randint(1, 2))
        ]
        text = f"{rng.choice(names)}:" + ",".join(f"{rng.choice(keys)}={v}" for v in values)
        made = []
        with contextlib.suppress(InputError):
            made = specs.resolve([text])
        if made:
            accepted += 1
            assert specs.resolve([str(made[0])]) == made, text
    assert accepted > 100


class TestTorchClasses:
    @pytest.fixture(autouse=True)
    def torch(self):
        return pytest.importorskip("torch")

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
    def test_rules_match_torch_optim(self, ours, theirs, conditions):
        specs = (f"{spec},weight_decay=0.1" for spec in (ours, f"torch.optim.{theirs}"))
        first, second = (path_of("beale", spec, steps=100, **conditions) for spec in specs)
        np.testing.assert_allclose(first, second, rtol=0, atol=1e-10)

    def test_lbfgs_gets_a_true_closure_and_is_tuned(self, torch):
        searching = functools.partial(torch.optim.LBFGS, line_search_fn="strong_wolfe")
        paths = trajviz.run("rosenbrock", searching, steps=6)
        np.testing.assert_allclose(paths[0].points[-1], (1, 1), atol=1e-3)
        assert "40 rates each" in paths.method()
        assert torch.get_default_dtype() == torch.float32

    def test_a_rate_that_arrives_through_kwargs_is_tuned_and_none_is_not_said_to_be(self, torch):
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
        assert "no rate to tune in Fixed" in paths.method()
        assert trajviz.run("booth", Hidden, tune="off", steps=2)[0].rate == 1e-3

    def test_failures_name_the_cause(self):
        with pytest.raises(InputError, match=r"SparseAdam cannot run on.*dense"):
            trajviz.run("booth", "torch.optim.SparseAdam")
        with pytest.raises(InputError, match="did you mean 'LBFGS'"):
            trajviz.run("booth", "torch.optim.LBFG")
        with pytest.raises(InputError, match="torch class"):
            trajviz.compare("torch.optim.Adam")

    def test_most_of_pytorch_optimizer_draws_a_path(self):
        package = pytest.importorskip("pytorch_optimizer")
        moved = 0
        for kind in set(package.optimizer.OPTIMIZER_LIST):
            with contextlib.suppress(InputError):
                moved += np.ptp(path_of("booth", kind, steps=12), axis=0).max() > 0
        assert moved >= 100
        with pytest.raises(InputError, match="did you mean 'lr'"):
            trajviz.run("booth", "pytorch_optimizer.DiffGrad:lrr=0.1")
