"""Models that are divided or copied between processes."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel


def is_distributed(tensor: Any) -> bool:
    """Whether it is a DTensor, as under FSDP2. Those know of their other shards."""
    return hasattr(tensor, "device_mesh")


def local(tensor: Any) -> Any:
    """This process's share of a tensor, in the same memory."""
    return tensor.to_local() if is_distributed(tensor) else tensor


def whole(tensor: Any) -> Tensor:
    """The same plain tensor in every process. A DTensor's sum is otherwise its shard's alone."""
    return tensor.full_tensor() if is_distributed(tensor) else tensor


def placed_like(p: Any, tensor: Any) -> Tensor:
    """Sharded like `p` if it has that shape. Otherwise a whole tensor is replicated."""
    if not is_distributed(p):
        return tensor
    from torch.distributed.tensor import DTensor

    if not is_distributed(tensor):
        tensor = DTensor.from_local(tensor, p.device_mesh, run_check=False)
    return tensor.redistribute(placements=p.placements) if tensor.shape == p.shape else tensor


def blind_sharder(params: Iterable[Tensor]) -> str:
    """The name of what gives this optimizer only a share of the weights, with no way to the
    rest."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return ""
    if distributed.get_world_size() == 1:
        return ""
    if any(hasattr(p, "_fsdp_flattened") for p in params):
        return "FullyShardedDataParallel"
    # It tells the optimizer that it builds nothing, so it is looked for among the callers.
    callers = (frame.frame.f_locals.get("self") for frame in inspect.stack(0))
    names = {kind.__name__ for caller in callers for kind in type(caller).__mro__}
    return "ZeroRedundancyOptimizer" if "ZeroRedundancyOptimizer" in names else ""


def with_mean_loss(closure: Callable[[], Any], first: Any) -> Callable[[], Any]:
    """The closure with its loss averaged over the replicas, as its gradient is.

    Otherwise a rule that uses the loss would take another step in each. `first` is a parameter.
    """

    def averaged() -> Any:
        groups = [*first.device_mesh.get_all_groups()] if is_distributed(first) else []

        def note(module: nn.Module, _: object) -> None:
            if isinstance(module, DistributedDataParallel) and module.process_group not in groups:
                groups.append(module.process_group)

        with nn.modules.module.register_module_forward_pre_hook(note):
            loss = closure()
        for group in groups if loss is not None else ():
            loss = whole(torch.as_tensor(loss)).detach().to(first.device) / group.size()
            distributed.all_reduce(loss, group=group)
        return loss

    return averaged
