import math

import numpy as np
import pytest
import torch
from torch import nn

from trajviz.errors import InputError
from trajviz.torch import Recorder
from trajviz.torch.recorder import principal_plane


def test_the_plane_is_that_of_a_singular_value_decomposition():
    path = torch.randn(12, 70_000).cumsum(0)
    centre, directions, points, explained = principal_plane(list(path))
    centred = path.double().numpy() - path.double().numpy().mean(0)
    _, lengths, rows = np.linalg.svd(centred, full_matrices=False)
    assert abs(directions.numpy() @ rows[:2].T) == pytest.approx(np.eye(2), abs=1e-5)
    assert explained == pytest.approx(lengths[:2] ** 2 / (lengths**2).sum())
    assert points == pytest.approx(((path - centre) @ directions.T).numpy(), abs=1e-2)
    # The warning on the figure: a mere random walk gives 6/(pi k)^2 to direction k.
    assert explained == pytest.approx([6 / math.pi**2, 6 / (2 * math.pi) ** 2], abs=0.01)


@pytest.mark.parametrize("most", [4, 5, 10])
def test_memory_is_bounded_and_snapshots_stay_even(most):
    recorder = Recorder(nn.Linear(1, 1), most)
    for step in range(1, 200):
        recorder.record()
        steps = list(recorder.snapshots)
        assert min(step + 1, most // 2) <= len(steps) < most
        assert steps == list(range(0, step + 1, steps[1]))


def descended(width):
    model = nn.Linear(width, 1, bias=False)
    curvatures = torch.logspace(-1.5, 0, width)
    nn.init.ones_(model.weight)

    def loss():
        return (curvatures * model.weight**2).sum()

    recorder = Recorder(model, snapshots=16)
    for _ in range(21):
        model.weight.data *= 1 - 0.4 * curvatures
        recorder.record()
    return recorder.landscape(loss, grid=5), loss().item()


def test_a_flat_path_loses_nothing_and_a_twisted_one_says_what_it_lost():
    flat, final_loss = descended(2)
    assert (flat.steps[0], flat.steps[-1], flat.true_loss[-1]) == (0, 21, final_loss)
    assert flat.explained.sum() == pytest.approx(1)
    assert flat.plane_loss == pytest.approx(flat.true_loss, rel=1e-4)
    twisted, _ = descended(20)
    assert twisted.explained.sum() < 0.999
    assert twisted.plane_loss != pytest.approx(twisted.true_loss, rel=1e-2)


def test_the_contours_are_the_loss_where_they_are_drawn():
    landscape, _ = descended(2)

    def quadratic(x, y):
        return np.column_stack([x**0, x, y, x * x, x * y, y * y])

    fit, *_ = np.linalg.lstsq(
        quadratic(*landscape.view.grid(5).reshape(2, -1)), landscape.heights.ravel()
    )
    assert quadratic(*landscape.points.T) @ fit == pytest.approx(landscape.true_loss, abs=1e-5)
    plane, losses = landscape.figure().axes
    assert any(np.array_equal(line.get_xydata(), landscape.points) for line in plane.lines)
    assert f"{landscape.explained[0]:.0%} of variance" in plane.get_xlabel()
    assert [text.get_text() for text in losses.get_legend().get_texts()] == ["true", "on the plane"]


def test_a_straight_path_has_a_landscape_too():
    landscape, _ = descended(1)
    assert landscape.explained.tolist() == pytest.approx([1, 0])
    assert np.isfinite(landscape.heights).all()


def test_the_model_is_left_as_it_was_and_dropout_is_off():
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(0.5), nn.Linear(4, 1))
    inputs, recorder = torch.randn(8, 3), Recorder(model)
    with pytest.raises(InputError, match="two recorded steps"):
        recorder.landscape(float)
    for _ in range(3):
        model[0].weight.data += torch.randn(4, 3)
        recorder.record()
    model[1].eval()
    before = {key: value.clone() for key, value in model.state_dict().items()}
    first, second = (recorder.landscape(lambda: model(inputs).square().mean(), 3) for _ in "12")
    assert np.array_equal(first.heights, second.heights)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert [layer.training for layer in model] == [True, False, True, True]
