import sys
from datetime import timedelta

import pytest
import torch
from torch import distributed, nn

import trajviz.torch as backend


def fitted(name, rows, wrap):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1)).double()
    inputs = torch.randn(8, 3, dtype=torch.float64)[rows]
    wrapped = wrap(model)
    optimizer = getattr(backend, name)(wrapped.parameters(), lr=0.05)

    def closure():
        optimizer.zero_grad()
        (wrapped(inputs) - 1).square().mean().backward()

    for _ in range(4):
        optimizer.step(closure)
    return nn.utils.parameters_to_vector(model.parameters()).detach()


def replica(rank, folder):
    store = distributed.FileStore(str(folder / "store"), 2)
    distributed.init_process_group(
        "gloo", store=store, rank=rank, world_size=2, timeout=timedelta(seconds=60)
    )

    def wrap(model):
        return nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)

    results = {name: fitted(name, slice(rank, None, 2), wrap) for name in ("DMAdam", "STORM")}
    torch.save(results, folder / f"{rank}.pt")
    distributed.destroy_process_group()


@pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback interface")
def test_two_replicas_agree_with_each_other_and_with_one_process(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(replica, (tmp_path,), nprocs=2)
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    for name in ("DMAdam", "STORM"):
        assert torch.equal(first[name], second[name])
        alone = fitted(name, slice(None), lambda model: model)
        torch.testing.assert_close(first[name], alone, rtol=0, atol=1e-12)
