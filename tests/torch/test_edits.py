import copy

import pytest
import torch

import trajviz.torch as backend

NAMES = ["ScheduleFreeSGD", "ScheduleFreeAdamW", "NIGT", "AdamPlus", "AdaNormSGD"]


def started(name, **options):
    p = torch.tensor([1.0, -2.0, 0.5], dtype=torch.float64, requires_grad=True)
    return p, getattr(backend, name)([p], **options)


def descend(p, optimizer, centre, steps=3):
    def closure():
        optimizer.zero_grad()
        (loss := ((p - centre) ** 4).sum() / 10).backward()
        return loss

    for _ in range(steps):
        optimizer.step(closure)


@pytest.mark.parametrize("mode", ["train", "eval"])
@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_moving_the_weights_and_the_problem_alike_moves_the_rest_of_the_path(name, fused, mode):
    (still, one), (moved, other) = started(name, fused=fused), started(name, fused=fused)
    descend(still, one, 0, 6)
    descend(moved, other, 0)
    getattr(other, mode)()
    moved.data += 5
    other.train()
    descend(moved, other, 5)
    torch.testing.assert_close(moved - 5, still, rtol=0, atol=1e-12)
    one.eval(), other.eval()
    torch.testing.assert_close(moved - 5, still, rtol=0, atol=1e-12)


def test_loading_the_weights_after_the_optimizer_is_no_edit():
    (p, optimizer), (fresh, resumed) = started("NIGT"), started("NIGT")
    descend(p, optimizer, 0)
    descend(fresh, resumed, 9)
    resumed.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    resumed.train()
    fresh.data.copy_(p)
    descend(p, optimizer, 0)
    descend(fresh, resumed, 0)
    assert torch.equal(fresh, p)
