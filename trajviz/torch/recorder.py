"""Recording a network's path, and finding the plane that shows the most of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from trajviz.errors import InputError
from trajviz.progress import tracked
from trajviz.surfaces.rectangle import Rectangle
from trajviz.torch.replay import buffers_kept

if TYPE_CHECKING:
    from trajviz.plotting.landscape import Landscape

_STRETCH = 2**16
"""Weights are widened to float64 this many at a time, so that the snapshots are never doubled."""


class Recorder:
    """Keeps at most `snapshots` float32 copies of a model's weights, evenly spaced, on the CPU.

    Create it before training, and call `record` after each step.
    """

    def __init__(self, model: nn.Module, snapshots: int = 40) -> None:
        if snapshots < 4:
            raise InputError(f"a landscape needs at least 4 snapshots, not {snapshots}")
        self.model, self.most = model, snapshots
        self.params = [p for p in model.parameters() if p.requires_grad]
        self.step, self.stride = 0, 1
        self.snapshots = {0: self._weights()}

    def record(self) -> None:
        self.step += 1
        if self.step % self.stride == 0 and len(self.snapshots) == self.most - 1:
            self.stride *= 2  # The last place stays free for the final weights.
            self.snapshots = {t: w for t, w in self.snapshots.items() if t % self.stride == 0}
        if self.step % self.stride == 0:
            self.snapshots[self.step] = self._weights()

    def state_dict(self) -> dict[str, Any]:
        return dict(step=self.step, stride=self.stride, snapshots=dict(self.snapshots))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step, self.stride = state["step"], state["stride"]
        self.snapshots = dict(state["snapshots"])

    def landscape(self, loss: Callable[[], Any], grid: int = 31) -> "Landscape":
        """Project the path so far, and call `loss` with the model at each point of a grid.

        `loss` evaluates the model on fixed data. The model is left as it was found.
        """
        from trajviz.plotting.landscape import Landscape

        path = self.snapshots | {self.step: self._weights()}
        if len(path) < 3 or not all(weights.isfinite().all() for weights in path.values()):
            raise InputError("a landscape needs finite weights from at least two recorded steps")
        centre, directions, points, explained = principal_plane(list(path.values()))
        held = Rectangle.around(points)
        width, height = (
            1.4 * max(side, 0.6 * held.size) or 1.0 for side in (held.width, held.height)
        )
        view = Rectangle.centred(held.centre, width, height)

        def at(weights: Tensor) -> float:
            parts = weights.split([p.numel() for p in self.params])
            for p, part in zip(self.params, parts, strict=True):
                p.copy_(part.view(p.shape))
            return float(loss())

        def on_plane(point: np.ndarray) -> float:
            return at(centre + torch.from_numpy(point).float() @ directions)

        with self._borrowed():
            heights = list(map(on_plane, tracked(view.grid(grid).reshape(2, -1).T, "landscape")))
            true, projected = list(map(at, path.values())), list(map(on_plane, points))
        steps, true_loss, plane_loss = map(np.array, (list(path), true, projected))
        surface = np.reshape(heights, (grid, grid))
        return Landscape(steps, points, true_loss, plane_loss, explained, surface, view)

    def _weights(self) -> Tensor:
        return torch.cat([p.detach().flatten().to("cpu", torch.float32) for p in self.params])

    @contextmanager
    def _borrowed(self) -> Iterator[None]:
        """No dropout, and batch statistics: the running ones fit only the final weights."""
        weights = [p.detach().clone() for p in self.params]
        modes = {module: module.training for module in self.model.modules()}
        for module in modes:
            module.training = getattr(module, "track_running_stats", False)
        with torch.no_grad(), buffers_kept():
            try:
                yield
            finally:
                for p, before in zip(self.params, weights, strict=True):
                    p.copy_(before)
                for module, mode in modes.items():
                    module.training = mode


def principal_plane(path: list[Tensor]) -> tuple[Tensor, Tensor, np.ndarray, np.ndarray]:
    """The mean, two directions, the path's coordinates, and each direction's share of variance."""

    def stretches() -> Iterator[Tensor]:
        for parts in zip(*(weights.split(_STRETCH) for weights in path), strict=True):
            yield torch.stack(parts).double()

    gram = torch.zeros(len(path), len(path), dtype=torch.float64)
    for stretch in stretches():
        centred = stretch - stretch.mean(0)
        gram += centred @ centred.T
    variances, vectors = (part.flip(-1)[..., :2] for part in torch.linalg.eigh(gram))
    # Signs are arbitrary, so make every path run from left to right and set out upwards.
    vectors = vectors * torch.where(vectors[0] > 0, -1, 1)
    lengths = torch.where(variances > 1e-12 * variances[0], variances, 0).sqrt()
    mixes = torch.where(lengths > 0, vectors / lengths, 0).T
    centre = torch.cat([stretch.mean(0).float() for stretch in stretches()])
    directions = torch.cat([(mixes @ (s - s.mean(0))).float() for s in stretches()], dim=1)
    return centre, directions, (vectors * lengths).numpy(), (lengths**2 / gram.trace()).numpy()
