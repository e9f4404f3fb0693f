"""The LLVM printer means what NumPy means, on this machine and for others."""

import itertools
from math import inf, nan

import llvmlite.binding as binding
import mpmath
import numpy as np
import pytest

from trajviz.tracing import OPERATIONS, Graph, Subgraph, elementary, llvm

BINARY = {"maximum", "minimum", "atan2", "add", "sub", "mul", "div", "pow", "mod"}
BINARY |= {"lt", "le", "eq", "ne", "and", "or"}
EDGES = [-inf, -1e308, -750.0, -7.5, -3.0, -2.0, -1.0, -0.5, -5e-324, -0.0, nan]
EDGES += [-edge for edge in EDGES]
VECTOR = llvm.Vector("double", 8)


def source(op, count):
    graph = Graph()
    inputs = [graph.input(name) for name in "abc"[:count]]
    outputs = elementary.expanded(graph, graph.apply(op, *inputs).lanes, {})
    part = Subgraph(graph, outputs, range(count))
    loads = [line for k in range(count) for line in VECTOR.load(f"%a{k}", f"%in{k}", "%i")]
    lines, (result,) = VECTOR.arithmetic(part)
    body = llvm.loop("i", 0, "%n", 8, [*loads, *lines, *VECTOR.store(result, "%in0", "%i", "%to")])
    return llvm.module([f"in{k}" for k in range(count)], ["n"], body)


def run(op, *operands):
    size = len(operands[0])
    padded = [np.resize(np.asarray(operand, float), size + 8) for operand in operands]
    llvm.compiled(source(op, len(operands)))(*(array.ctypes.data for array in padded), size)
    return padded[0][:size]


def arity(op):
    return 3 if op == "where" else 1 + (op in BINARY)


@pytest.mark.parametrize("op", OPERATIONS)
@np.errstate(all="ignore")
def test_every_operation_agrees_with_numpy_at_zeros_infinities_and_nan(op):
    numbers = [True, False] if op in ("and", "or") else EDGES
    if op in ("sin", "cos"):
        numbers = [number for number in numbers if abs(number) != 1e308]
    operands = np.transpose(list(itertools.product(numbers, repeat=arity(op))))
    expected, found = OPERATIONS[op](*operands).astype(float), run(op, *operands)
    slack = 2e-13 if op in ("sin", "cos") else 0
    np.testing.assert_allclose(found, expected, rtol=1e-15, atol=slack)
    if op in ("pow", "tanh", "cbrt", "mod"):
        zero = expected == 0
        np.testing.assert_array_equal(np.signbit(found[zero]), np.signbit(expected[zero]))


def samples(op, rng, count=1500):
    wide, signs = 10 ** rng.uniform(-320, 308, count), rng.choice([-1, 1], count)
    near_one = 1 + signs * 10 ** rng.uniform(-15, -0.3, count)
    small = signs * 10 ** rng.uniform(-20, 1.5, count)
    if op == "pow":
        bases = np.r_[wide, near_one, rng.uniform(0.5, 2, count)]
        return bases, rng.uniform(-700, 700, 3 * count) / np.log(bases)
    return {
        "exp": [np.r_[rng.uniform(-745, 709.7, count), small]],
        "log": [np.r_[wide, near_one, rng.uniform(0.5, 2, count)]],
        "tanh": [np.r_[small, rng.uniform(-1, 1, count)]],
        "cbrt": [wide],
    }[op]


@pytest.mark.parametrize(("op", "ulps"), dict(exp=1.5, log=1.5, pow=2, tanh=3, cbrt=1.5).items())
def test_vector_forms_are_within_a_few_ulp_of_exact_arithmetic(op, ulps):
    operands = samples(op, np.random.default_rng(0))
    exact = mpmath.power if op == "pow" else getattr(mpmath, op)
    with mpmath.workprec(120):
        errors = [
            abs(exact(*map(mpmath.mpf, given)) - found) / np.spacing(abs(found))
            for found, *given in zip(run(op, *operands).tolist(), *operands, strict=True)
        ]
    assert all(error <= ulps for error in errors), max(errors)


@pytest.mark.parametrize("op", ["sin", "cos"])
def test_waves_err_no_more_than_rounding_their_angle_would(op):
    angles = np.random.default_rng(0).normal(size=5000) * np.geomspace(1e-3, 1e6, 5000)
    errors = np.abs(run(op, angles) - OPERATIONS[op](angles))
    assert (errors <= 4e-16 * (1 + np.abs(angles))).all()


@pytest.mark.parametrize("op", elementary.FORMS)
def test_vector_forms_call_no_library(op):
    declared = [line for line in source(op, arity(op)).splitlines() if line.startswith("declare")]
    assert declared and all("@llvm." in line for line in declared)


def test_a_cpu_whose_features_cannot_be_read_gets_baseline_code(monkeypatch):
    def hidden():
        raise RuntimeError("failed to get host cpu features.")

    operands = samples("pow", np.random.default_rng(1), 20)
    usual = run("pow", *operands)
    monkeypatch.setattr(binding, "get_host_cpu_features", hidden)
    monkeypatch.setattr(llvm, "_made", llvm._made.__wrapped__)
    monkeypatch.setattr(llvm, "_shared_machine", llvm._machine)
    np.testing.assert_array_equal(run("pow", *operands), usual)
