"""What protects a device that the tests do not have, tried with stand-ins."""

import warnings

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import trajviz.torch as backend
from trajviz.errors import InputError
from trajviz.torch import bucket, cpu_kernel, proving, tensors
from trajviz.torch.replay import RandomState

from .rules import FUSED
from .test_drop_in import network, train


def slightly_wrong(work, blocks, scalars, tables):
    return cpu_kernel.launch(work, blocks, scalars * 1.01, tables)


def misses_the_last_block(work, blocks, scalars, tables):
    return cpu_kernel.launch(work, blocks[:-1], scalars, tables)


def will_not_build(*_):
    raise RuntimeError("Failed to find C compiler")


@pytest.fixture
def unproven():
    proving.proven.cache_clear()
    yield
    proving.proven.cache_clear()


@pytest.mark.parametrize("name", ["SGD", "DMAdam", "Prodigy", "SAM"])
@pytest.mark.parametrize(
    ("launch", "message"),
    [
        (slightly_wrong, "other results"),
        (misses_the_last_block, "other results"),
        (will_not_build, "C compiler"),
    ],
)
def test_a_bad_kernel_gives_way_to_the_direct_path(name, launch, message, monkeypatch, unproven):
    def run(fused):
        model = network()
        optimizer = getattr(backend, name)(model.parameters(), fused=fused)
        return train(model, optimizer, range(3)), optimizer.path

    monkeypatch.setattr(bucket, "launcher", lambda *_: launch)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        (first, path), (second, _) = run(True), run(True)
    assert [message in str(warning.message) for warning in caught] == [True]
    assert path == "direct" and first.equal(second) and first.equal(run(False)[0])


def test_no_step_is_captured_in_a_cuda_graph(monkeypatch):
    for question in ("is_initialized", "is_current_stream_capturing"):
        monkeypatch.setattr(torch.cuda, question, lambda: True)
    with pytest.raises(InputError, match="CUDA graph"):
        backend.Adam([torch.ones(1)]).step()


class NoFloat64OnTheDevice(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        result = function(*arguments, **keywords or {})
        assert not (torch.is_tensor(result) and result.is_meta and result.dtype == torch.float64)
        assert not (keywords or {}).get("non_blocking")
        return result


@pytest.mark.parametrize("name", sorted({type(rule).__name__ for rule in FUSED} | {"Polyak"}))
def test_a_device_like_mps_gets_no_float64(name, monkeypatch):
    monkeypatch.setattr(tensors, "WITHOUT_FLOAT64", ("meta",))
    monkeypatch.setattr("trajviz.torch.optimizer.RandomState", lambda _: RandomState([]))
    p = torch.ones(2, 3, device="meta")
    optimizer = getattr(backend, name)([p])
    with NoFloat64OnTheDevice():
        for _ in range(2):
            optimizer.step(lambda: setattr(p, "grad", p * 2) or p.sum())
    assert optimizer.state[p]["step"] == 2
