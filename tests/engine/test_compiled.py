import tracemalloc

import numpy as np
import pytest

from tests.support import MY_RULE, object_code, task_on
from trajviz.engine import kernel
from trajviz.engine.outcomes import COUNTED, RESTING, WATCHED
from trajviz.engine.sweep import numpy_sweep, rounds_as_numpy, sweep
from trajviz.engine.task import Batch
from trajviz.optimizers import RULES, specs
from trajviz.surfaces.vocabulary import BINARY, ELEMENTARY, VARIADIC

EVERY_RECORD = WATCHED | RESTING | {"length": "add", "total_gap": "add", "longest_step": "maximum"}
VARIANTS = [f"super-adam:tau=1,case={case}" for case in (2, 3, 4)]


def everything(ends):
    return {"final": ends.final, "outcome": ends.outcome, **ends.records}


def both_engines(task, spec, watched=WATCHED, runs=70, varied=None, seeds=(0,)):
    starts = task.surface.view.at(np.random.default_rng(0).random((2, runs)))
    batch = Batch(task, specs.resolve([spec])[0], starts, varied or {}, seeds)
    return (engine(batch, everything, watched) for engine in (numpy_sweep, sweep))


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
    rates = (
        {"lr": np.geomspace(1e-4, 0.1, 70)} if specs.resolve([name])[0].rate_name == "lr" else {}
    )
    assert_agree(*both_engines(task_on("beale", steps=40), name, WATCHED | COUNTED, varied=rates))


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
        *both_engines(task, "super-adam:tau=1,lr=0.01", EVERY_RECORD, 1100, varied, range(5, 8)),
        rtol=1e-7,
    )


def every_function():
    second = BINARY | VARIADIC
    terms = [
        f"{n}({1.5 if n == 'acosh' else 0.4} + 0.01xy{', 1 + y^2' * (n in second)})"
        for n in sorted(ELEMENTARY)
    ]
    return " + ".join([*terms, "x^2 + y^2 + sin(40x)/100"])


@pytest.mark.parametrize(
    "triple",
    [
        "aarch64-unknown-linux-gnu",
        "arm64-apple-darwin",
        "x86_64-pc-windows-msvc",
        "aarch64-pc-windows-msvc",
    ],
)
def test_kernels_compile_for_other_machines(triple):
    task, (adam,) = task_on(every_function(), noise=0.1), specs.resolve(["padam"])
    assert b"kernel" in object_code(
        kernel.kernel_for(task, adam, ["lr", "beta1"], WATCHED).source, triple
    )


def test_powers_of_decays_that_differ_by_run_agree():
    varied = {"beta1": np.linspace(0, 0.99, 70), "beta2": np.linspace(0.9999, 0.5, 70)}
    for spec in ("adam:lr=0.001", "dmadam-released:lr=0.001"):
        own = {k: v for k, v in varied.items() if k in specs.resolve([spec])[0].parameters}
        assert_agree(*both_engines(task_on("booth", steps=1500), spec, varied=own))


@pytest.mark.parametrize(
    ("surface", "spec", "exact"),
    [("beale", "adam", True), ("ackley", "sgd", False), ("beale", "storm", False)],
)
def test_a_kernel_knows_whether_it_has_numpys_bits(surface, spec, exact):
    task = task_on(surface, steps=30)
    batch = Batch.from_start(task, specs.resolve([spec])[0], [0])
    reference, compiled = both_engines(task, spec)
    assert rounds_as_numpy(batch, WATCHED) == exact
    assert np.array_equal(reference["final"], compiled["final"], equal_nan=True) == exact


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


@pytest.mark.parametrize("engine", [numpy_sweep, sweep])
def test_memory_does_not_grow_with_runs_times_steps(engine):
    def peak(steps):
        batch = Batch(task_on("sphere", steps=steps), specs.resolve(["sgd"])[0], np.ones((2, 1000)))
        tracemalloc.start()
        engine(batch, everything, WATCHED)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(10)
    assert peak(2000) < 1.5 * peak(200)
