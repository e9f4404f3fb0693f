import contextlib
import random

import numpy as np
import pytest

import trajviz
from tests.support import MY_RULE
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
        ("self.lr * m, State(m=m)", "self.lr * m", "line 13.*point and a State"),
        ("State(m=m)", "State(v=m)", r"line 13.*\['v'\]"),
        ("xp.zeros_like(x)", "0.0", "line 13.*zeros_like"),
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


@pytest.mark.parametrize(
    ("body", "says"),
    [
        (
            "return s.m + s.typo, s.v",
            r"line 7: AttributeError: the state has no 'typo'; it has m, v",
        ),
        ("return s.m, s.v, g", r"line 7: ValueError: too many values"),
        ("return s.m, g.sqrt()", r"line 7: AttributeError: 'array' object has no attribute 'sqrt'"),
        ("return s.m, len(g)", "line 7: TypeError"),
        ("return s.m, f'{g:.2f}'", "line 7: TypeError"),
        ("return s.m, {}[g]", "line 7: TypeError"),
        ("return s.m, None", "line 7: TypeError"),
        ("return s.m, g @ g", "line 7: .*xp.dot"),
        ("assert False, (g, s)", r"line 7: AssertionError: \(<a point>, State\(m=<a point>"),
    ],
)
@pytest.mark.parametrize("wrapped", [False, True])
def test_an_error_in_an_overridden_method_is_blamed_on_that_method(body, says, wrapped, tmp_path):
    code = "from trajviz.optimizers import Adam\n\n\nclass Mine(Adam):\n    lr = 0.1\n"
    (tmp_path / "mine.py").write_text(f"{code}    def moments(self, s, g):\n        {body}\n")
    with pytest.raises(InputError, match=f"^mine.py, ({says})") as raised:
        trajviz.run("booth", "lookahead:inner=" * wrapped + f"{tmp_path}/mine.py:Mine")
    assert not any(word in str(raised.value) for word in ("Traced", "Namespace", "adam.py"))


@pytest.mark.parametrize(
    ("spec", "says"),
    [
        ("rmsprop:alpha=0.9", "did you mean 'beta2'"),
        ("adadelta:rho=0.9", "did you mean 'beta2'"),
        ("adam:momentum=0.9", "did you mean 'beta1'"),
        ("adam:learning_rate=0.9", "did you mean 'lr'"),
        ("adam:amsgrad=True", "use the optimizer amsgrad$"),
        ("sgd:nesterov=True", "use the optimizer nesterov$"),
        ("sgd:momentum=0.9", "use the optimizer sgdm$"),
        ("adam:foreach=True", r"'foreach' \(choices"),
        ("bfgs:lr=1", r"'lr' \(choices"),
        ("sam:inner=default", "one rule, not a group"),
        ("nolibrary.adam", "needs nolibrary, which is not installed"),
    ],
)
def test_a_suggestion_is_right_or_absent(spec, says):
    with pytest.raises(InputError, match=says):
        specs.resolve([spec])
