import math

import pytest
import torch

import trajviz.torch as backend
from trajviz.optimizers import RULES
from trajviz.torch import parity
from trajviz.torch.reference import Reference

from .rules import BUILT_IN, USERS

CPU = torch.device("cpu")


@pytest.mark.parametrize("fused", [True, False], ids=["kernel", "plain"])
@pytest.mark.parametrize("rule", BUILT_IN + USERS, ids=repr)
def test_follows_numpy_and_torch(rule, fused):
    result = parity.measure(rule, CPU, steps=7, fused=fused)
    assert result.matches, result
    assert result.last_loss != result.first_loss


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
    outcome = reference.step(x, reference.init(x), 1, [flat(p.grad for p in params)])
    assert outcome.x == pytest.approx(flat(params), abs=1e-15)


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
