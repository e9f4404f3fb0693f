"""Each classic shows the behaviour that it is known for, or falls short as its caption says."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import trajviz
from tests.support import ROOT
from trajviz.engine import quantities

CLASSICS = ROOT / "gallery/classics"


def classic(name):
    return trajviz.render(CLASSICS / f"{name}.toml")


def first(condition):
    return np.flatnonzero(condition).min(initial=10**6)


def sharpness(paths, runs):
    return quantities.named("sharpness", paths.task, []).series(runs)[0]


@pytest.mark.parametrize("path", sorted(CLASSICS.glob("*.toml")), ids=lambda path: path.stem)
def test_each_is_short_and_draws(path, tmp_path):
    report = trajviz.render(path)
    assert len(path.read_text().splitlines()) <= 22
    report.frame_renderer().frame(3) if "gif" in report.experiment.formats else report.figure()
    assert path.stem in (CLASSICS / "README.md").read_text()


def test_momentum_overshoots_on_beale():
    depth = {runs.source: runs.points[:, 1].min() for runs in classic("radford-beale")}
    assert max(depth.pop("sgdm"), depth.pop("nesterov")) < -1 < -0.5 < min(depth.values())


def test_scaled_methods_leave_the_saddle_first():
    left = {runs.source: first(runs.points[:, 1] > 0.5) for runs in classic("radford-saddle")}
    scaled, momentum = (
        [left[n] for n in ("adagrad", "adadelta", "rmsprop")],
        [left["sgdm"], left["nesterov"]],
    )
    assert max(scaled) < min(momentum) and max(momentum) < left["sgd"] / 3 < 200


def test_momentum_crawls_arrives_or_rings():
    none, critical, much = classic("distill-momentum")
    assert critical.values[60] < 1e-4 * min(none.values[60], much.values[60])
    crossings = [np.count_nonzero(np.diff(np.sign(r.points[:, 0]))) for r in (none, critical, much)]
    assert crossings[0] == 0 and crossings[1] <= 2 and crossings[2] >= 6


def test_the_end_points_are_those_that_d2l_prints():
    ends = [runs.points[-1] for runs in classic("d2l-adagrad-rmsprop")]
    np.testing.assert_allclose(
        ends, [(-2.382563, -0.158591), (-0.002295, 0), (-0.010599, 0)], atol=2e-5
    )


def test_smaller_batches_wander_more():
    paths = classic("regression-batches")
    late = [np.mean(runs.values[150:]) - paths.task.surface.minimum for runs in paths]
    assert late[0] > 2 * late[1] > 100 * late[2]


def test_adabelief_gains_on_the_axis_and_hardly_on_the_diagonal():
    axis, diagonal = classic("adabelief-kinks").parts
    assert first(axis["adabelief"].values < 0.01) < first(axis["adam"].values < 0.01) / 4
    assert 0.7 < diagonal["adabelief"].values[-1] / diagonal["adam"].values[-1] < 1


def test_adam_takes_the_wrong_end_of_reddis_rows():
    paths = classic("reddi")
    assert paths.task.surface.minima[0][0] == -1
    assert paths["adam"].points[-1, 0] > 0.9 and paths["amsgrad"].points[-1, 0] < -0.9


def test_sam_leaves_the_sharp_well_and_stalls_beside_it():
    paths = classic("sam-sharp-flat")
    away = [np.hypot(*(runs.points[-1] - paths.task.surface.minima[0])) for runs in paths]
    assert away == pytest.approx([0, 0, 0.8, 1.5], abs=0.08)
    assert sharpness(paths, paths[3])[-1] < sharpness(paths, paths[0])[-1] / 10


def test_large_steps_end_just_under_their_stability_limit():
    paths = classic("edge-of-stability")
    calm, *bouncing = (sharpness(paths, runs) * runs.rate / 2 for runs in paths)
    assert calm.max() < 0.85
    assert all(ratio[0] > 1 > ratio[-1] > 0.75 for ratio in bouncing)


def test_shorter_steps_keep_nearer_to_the_flow():
    *discrete, flow = classic("gradient-flow")
    time = np.linspace(0, 12, 20_000)
    exact = np.c_[-3 * np.exp(-time), 1.5 * np.exp(-5 * time)]
    errors = [cdist(runs.points, exact).min(axis=1).max() for runs in (flow, *discrete)]
    assert errors[0] < 5e-3 and 2 < errors[2] / errors[1] < 2.7 and errors[3] > 2 * errors[2]


def test_turning_the_ravine_slows_adam_and_not_soap():
    aligned, turned = (
        [runs.trajectories[0].at for runs in part] for part in classic("adam-soap-rotated").parts
    )
    assert turned[0] > 2 * aligned[0] and turned[1] == pytest.approx(aligned[1], abs=2)
