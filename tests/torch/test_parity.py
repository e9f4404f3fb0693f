import math

import numpy as np
import pytest
import torch

import trajviz
import trajviz.torch as backend
from tests.support import object_code
from trajviz.optimizers import RULES, Rule, State
from trajviz.torch import cpu_kernel, parity
from trajviz.torch.pattern import structure_of
from trajviz.torch.program import program_of
from trajviz.torch.reference import Call, Reference

from .rules import BUILT_IN, USERS

CPU = torch.device("cpu")


@pytest.mark.parametrize("fused", [True, False], ids=["kernel", "direct"])
@pytest.mark.parametrize("rule", BUILT_IN + USERS, ids=repr)
def test_follows_numpy_and_torch(rule, fused):
    result = parity.measure(rule, CPU, steps=7, fused=fused)
    assert result.matches, result


@pytest.mark.parametrize("name", ["adam", "sgdm", "rmsprop", "nadam"])
def test_rules_that_torch_has_are_compared_with_it(name):
    assert parity.measure(RULES[name](), CPU, steps=2).peer < 1e-14


def test_a_run_that_is_not_finite_is_no_match():
    result = parity.measure(RULES["sgd"](lr=1e300, weight_decay=1e300), CPU, steps=3)
    assert math.isnan(result.path)
    assert not result.matches


def test_adamp_projects_by_row_then_by_tensor_and_never_a_vector():
    rows = torch.tensor([[1.0, 2.0], [3.0, 1.0]], dtype=torch.float64)
    params = [rows.clone(), rows.clone(), rows[0].clone()]
    gradients = [[[2, -1], [-1, 3]], [[10, 20], [-15, -5]], [2, -1]]
    for p, gradient in zip(params, gradients, strict=True):
        p.grad = torch.tensor(gradient, dtype=torch.float64)
    before = [p.clone() for p in params]
    backend.AdamP(params, lr=0.1, eps=0).step()

    by_row, whole, vector = ((p - x) * x for p, x in zip(params, before, strict=True))
    assert by_row.sum(1).abs().max() < 1e-15
    assert whole.sum().abs() < 1e-15 < 0.1 < whole.sum(1).abs().min()
    assert vector.sum().item() == pytest.approx(0.1)

    def flat(tensors):
        return torch.cat([t.flatten() for t in tensors]).numpy()

    reference = Reference(RULES["adamp"](lr=0.1, eps=0), [p.shape for p in params])
    x = flat(before)
    after, *_ = reference.step(
        x, reference.init(x), 1, [Call(x, False, 0, flat(p.grad for p in params))], None
    )
    assert after == pytest.approx(flat(params), abs=1e-15)


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("name", ["Lion", "AMSGrad", "AdaBound", "ADOPT"])
def test_nan_is_never_replaced_by_a_number(name, fused):
    p = torch.ones(2)
    p.grad = torch.tensor([math.nan, 1.0])
    getattr(backend, name)([p], fused=fused).step()
    assert p.isnan().tolist() == [True, False]


def test_threads_share_a_large_tensor_without_changing_a_bit():
    start, gradient = torch.randn(2, 1_600_001)
    results = []
    for threads, fused in ((1, True), (3, True), (1, False)):
        torch.set_num_threads(threads)
        p = start.clone()
        p.grad = gradient
        backend.DMAdam([p], fused=fused).step()
        results.append(p)
    assert torch.equal(results[0], results[1])
    torch.testing.assert_close(results[0], results[2])


class Untraceable(Rule):
    """It branches on the step and on a norm, and uses math, torch and a tensor's methods."""

    lr = 0.1

    def init(self, xp, x):
        return State(m=xp.zeros_like(x))

    def step(self, xp, x, s, t, problem):
        g = problem.grad(x)
        if xp.norm(g) > 1:
            g = g / float(xp.norm(g))
        m = torch.lerp(s.m, g, 0.5) if t > 2 else g.clamp(min=-0.2)
        return x - self.lr / math.sqrt(t) * m, State(m=m)


def test_a_rule_that_cannot_be_traced_steps_as_its_formulas_say():
    x, m = torch.tensor([3.0, -4.0, 0.5], dtype=torch.float64), None
    params = [part.clone() for part in x.split([2, 1])]
    optimizer = backend.optimizer_class(Untraceable)(params)
    for t in range(1, 6):
        g = x / t**2
        for p, part in zip(params, g.split([2, 1]), strict=True):
            p.grad = part
        optimizer.step()
        g = g / max(1, g.norm())
        m = (m + g) / 2 if t > 2 else g.clamp(min=-0.2)
        x = x - 0.1 / t**0.5 * m
    torch.testing.assert_close(torch.cat(params), x, rtol=0, atol=1e-14)
    (record,) = trajviz.train("spirals", Untraceable(lr=1), epochs=8, device="cpu").records()
    assert record["train_loss"] < 0.9


def test_random_numbers_are_drawn_afresh_and_never_frozen_into_a_kernel():
    class Langevin(Rule):
        lr = 0.1

        def step(self, xp, x, s, t, problem):
            return x - self.lr * problem.grad(x) + np.random.randn(), s

    p = torch.zeros(1)
    p.grad, optimizer, moves = torch.zeros(1), backend.optimizer_class(Langevin)([p]), set()
    for _ in range(4):
        p.zero_()
        optimizer.step()
        moves.add(p.item())
    assert len(moves) == 4


@pytest.mark.parametrize("name", ["Adam", "Prodigy", "STORM", "ScheduleFreeAdamW", "Lookahead"])
def test_the_two_paths_can_take_turns(name):
    def run(direct_steps):
        params = [torch.linspace(-1, 2, 40, dtype=torch.float64).view(5, 8).clone()]
        optimizer = getattr(backend, name)(params)
        for step in range(6):

            def closure():
                gradient = params[0] ** 3 - 1
                params[0].grad = gradient.t().contiguous().t() if step in direct_steps else gradient  # noqa: B023

            optimizer.step(closure)
            assert (optimizer.path == "direct") == (step in direct_steps)
        return params[0]

    torch.testing.assert_close(run({0, 2, 3}), run(()), rtol=0, atol=1e-13)


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "x86_64-pc-windows-msvc"])
@pytest.mark.parametrize("rule", [RULES["prodigy"](), USERS[0]], ids=repr)
def test_the_cpu_loop_compiles_for_other_machines(rule, triple):
    phase = program_of(structure_of(type(rule), rule.values)).finish
    for work in (*phase.sums, phase.write):
        assert b"kernel" in object_code(cpu_kernel.source(work, "float"), triple)


@pytest.mark.parametrize("name", ["conjugate-gradient", "barzilai-borwein"])
def test_rules_that_choose_their_steps_raise_no_false_alarm_in_a_long_run(name):
    assert parity.measure(RULES[name](), CPU, steps=150, seed=2, forms=()).matches
