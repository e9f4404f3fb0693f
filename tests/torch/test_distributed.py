import sys
from datetime import timedelta

import pytest
import torch
from torch import distributed, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.optim import ZeroRedundancyOptimizer

import trajviz.torch as backend
from trajviz.errors import InputError
from trajviz.torch.sharding import is_distributed, whole


def rate(kind):
    return 50 if kind is backend.Armijo else 0.05  # So that its search has to backtrack.


def closure_of(model, optimizer, inputs):
    def closure():
        optimizer.zero_grad()
        (loss := (model(inputs) - 1).square().mean()).backward()
        return loss

    return closure


def fitted(build, rows, wrap):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1)).double()
    inputs = torch.randn(8, 3, dtype=torch.float64)[rows]
    wrapped = wrap(model)
    optimizer = build(wrapped.parameters(), lr=rate(build))
    closure = closure_of(wrapped, optimizer, inputs)
    for _ in range(4):
        optimizer.step(closure)
    return nn.utils.parameters_to_vector(model.parameters()).detach()


def sharded(name):
    """Under FSDP2, with a reload of the state and an edit of the weights on the way."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 6), nn.Tanh(), nn.Linear(6, 1)).double()
    inputs = torch.randn(8, 3, dtype=torch.float64)
    if distributed.is_initialized():
        inputs = inputs[distributed.get_rank() :: 2]
        fully_shard(model, mesh=init_device_mesh("cpu", (2,)))
    options = dict(delta=1.5) if name == "AdamP" else {}
    optimizer = getattr(backend, name)(
        model.parameters(), lr=rate(getattr(backend, name)), **options
    )
    closure = closure_of(model, optimizer, inputs)
    for step in range(6):
        optimizer.step(closure)
        if step == 2:
            optimizer.load_state_dict(optimizer.state_dict())
        if step == 4:
            next(model.parameters()).data.mul_(0.9)
    entries = (value for state in optimizer.state.values() for value in state.values())
    assert not any(is_distributed(value) and not value.ndim for value in entries)
    return torch.cat([whole(p).detach().flatten() for p in model.parameters()])


def under_zero(name):
    def build(params, lr):
        return ZeroRedundancyOptimizer(params, getattr(backend, name), lr=lr)

    try:
        return fitted(build, slice(None), lambda model: model)
    except InputError as error:
        return str(error)


REPLICATED = ("DMAdam", "STORM", "Armijo")
SHARDED = ("Armijo", "AdamW", "AdagradNorm", "Prodigy", "AdamP", "SAM", "STORM", "Langevin", "NIGT")
SEPARABLE, GLOBAL = (
    ("DMAdam", "AdamP", "ScheduleFreeSGD"),
    ("AdagradNorm", "Prodigy", "SAM", "Langevin"),
)


def replica(rank, folder):
    store = distributed.FileStore(str(folder / "store"), 2)
    distributed.init_process_group(
        "gloo", store=store, rank=rank, world_size=2, timeout=timedelta(seconds=60)
    )
    torch.set_num_threads(1)

    def wrap(model):
        return nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)

    results = dict(
        ddp={
            name: fitted(getattr(backend, name), slice(rank, None, 2), wrap) for name in REPLICATED
        },
        fsdp={name: sharded(name) for name in SHARDED},
        zero={name: under_zero(name) for name in SEPARABLE + GLOBAL},
    )
    torch.save(results, folder / f"{rank}.pt")
    distributed.destroy_process_group()


@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
def test_two_processes_agree_with_each_other_and_with_one_or_refuse(tmp_path, monkeypatch):
    def alone(name):
        return fitted(getattr(backend, name), slice(None), lambda model: model)

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(replica, (tmp_path,), nprocs=2)
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    for name in GLOBAL:
        assert "gives each process a share" in first["zero"].pop(name) + second["zero"].pop(name)
    expected = dict(
        ddp={name: alone(name) for name in REPLICATED},
        fsdp={name: sharded(name) for name in SHARDED},
        zero={name: alone(name) for name in SEPARABLE},
    )
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    torch.testing.assert_close(first, expected, rtol=0, atol=1e-12)
