import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from support import MY_RULE, task_on

from trajviz.engine import machine_code
from trajviz.engine.outcomes import RESTING, SCORED, WATCHED
from trajviz.engine.reference import Batch
from trajviz.engine.sweep import sweep
from trajviz.optimizers import RULES, specs
from trajviz.surfaces.formula import FUNCTION_NAMES

VARIANTS = [f"super-adam:tau=1,case={case}" for case in (2, 3, 4)]


def everything(ends):
    return {"final": ends.final, "outcome": ends.outcome, **ends.records}


def both_engines(task, spec, watched=WATCHED, runs=70, varied=None, seeds=(0,)):
    starts = task.surface.view.at(np.random.default_rng(0).random((2, runs)))
    batch = Batch(task, specs.resolve([spec])[0], starts, varied or {}, seeds)
    return (sweep(batch, everything, watched, compiled=compiled) for compiled in (False, True))


def assert_agree(reference, compiled, rtol=1e-9):
    np.testing.assert_array_equal(compiled["outcome"], reference["outcome"])
    sound = reference["outcome"] < 3
    assert sound.any()
    failed_at = [np.minimum(e["diverged_at"], e["undefined_at"]) for e in (reference, compiled)]
    np.testing.assert_array_equal(*failed_at)
    for name, values in reference.items():
        np.testing.assert_allclose(
            compiled[name][..., sound], values[..., sound], rtol, 1e-13, err_msg=name
        )


@pytest.mark.parametrize("name", [*RULES, *VARIANTS])
def test_every_rule_agrees_with_numpy(name):
    rates = {"lr": np.geomspace(1e-4, 0.1, 70)} if name != "ada-norm-sgd" else {}
    assert_agree(*both_engines(task_on("beale", steps=40), name, varied=rates))


def test_chaotic_runs_on_a_polynomial_agree_to_the_bit():
    task = task_on("beale", steps=700, schedule="cosine")
    reference, compiled = both_engines(
        task, "adam", runs=1100, varied={"lr": np.geomspace(0.01, 30, 1100)}
    )
    np.testing.assert_array_equal(compiled["final"], reference["final"])


def test_noise_clipping_constraints_and_per_run_parameters_agree():
    task = task_on("booth", steps=150, noise=0.5, noise_kind="minibatch", clip=5, disc=(-3, 4, 3))
    varied = {"beta2": np.linspace(0.5, 0.99, 1100)}
    assert_agree(
        *both_engines(
            task, "super-adam:tau=1,lr=0.01", SCORED | RESTING, 1100, varied, range(5, 8)
        ),
        rtol=1e-7,
    )


def every_function():
    second = {"atan2", "hypot", "mod", "pow", "max", "min"}
    terms = [
        f"{n}({1.5 if n == 'acosh' else 0.4} + 0.01xy{', 1 + y^2' * (n in second)})"
        for n in FUNCTION_NAMES
    ]
    return " + ".join([*terms, "x^2 + y^2 + sin(40x)/100"])


def test_a_kernel_that_would_need_numba_at_run_time_is_refused():
    with pytest.raises(RuntimeError, match="numba_"):
        machine_code.load("def kernel(a, b, c, k, m, n):\n    a[0] = np.random.random()")


def test_every_function_of_a_formula_compiles():
    task = task_on(every_function(), steps=10)
    assert_agree(*both_engines(task, "sgd:lr=0.01"))


def test_failures_agree():
    task = task_on("x - log(x) + y^4", steps=60)
    reference, compiled = both_engines(task, "sgd:lr=0.4", runs=300)
    assert {0, 3, 4} <= set(reference["outcome"])
    np.testing.assert_array_equal(compiled["outcome"], reference["outcome"])


def test_a_users_rule_compiles(tmp_path):
    (tmp_path / "rule.py").write_text(
        MY_RULE.replace("problem.grad(x)", "~(x < 0) * problem.grad(x) % 7")
    )
    assert_agree(*both_engines(task_on("booth", steps=30), f"{tmp_path}/rule.py:MyRule"))


def test_a_damaged_swapped_or_unwritable_cache_changes_nothing(tmp_path, monkeypatch):
    def finals():
        machine_code.load.cache_clear()
        return [
            list(both_engines(task_on("sphere", steps=9), spec))[1]["final"]
            for spec in ("sgd", "sgdm")
        ]

    finals_before = finals()
    monkeypatch.setenv("TRAJVIZ_CACHE", str(tmp_path))
    finals()
    one, other = tmp_path.iterdir()
    other.write_bytes(one.read_bytes())
    one.write_bytes(one.read_bytes()[:-200] + bytes(200))
    np.testing.assert_array_equal(finals(), finals_before)
    monkeypatch.setenv("TRAJVIZ_CACHE", str(one / "not a folder"))
    np.testing.assert_array_equal(finals(), finals_before)


def test_processes_share_a_cache_and_a_warm_one_needs_no_compiler(tmp_path):
    def launch(name):
        script = (
            "import sys, trajviz, trajviz.engine.sweep as sweep; sweep.COMPILED_FROM = 0;"
            f"trajviz.basins('{every_function()}', 'storm:lr=0.1', grid=8, output='{name}');"
            "print('numba' in sys.modules, 'sympy' in sys.modules)"
        )
        environment = os.environ | {"TRAJVIZ_CACHE": str(tmp_path / "cache")}
        return subprocess.Popen(
            [sys.executable, "-c", script],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )

    racing = [launch("a.npz"), launch("b.npz")]
    assert "True True\n" in [process.communicate()[0] for process in racing]
    assert launch("c.npz").communicate()[0] == "False False\n"
    assert len({(tmp_path / f"{name}.npz").read_bytes() for name in "abc"}) == 1


@pytest.mark.parametrize("compiled", [False, True])
def test_memory_does_not_grow_with_runs_times_steps(compiled):
    def peak(steps):
        batch = Batch(task_on("sphere", steps=steps), specs.resolve(["sgd"])[0], np.ones((2, 1000)))
        tracemalloc.start()
        sweep(batch, everything, compiled=compiled)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(10)
    assert peak(1000) < 1.5 * peak(100)
