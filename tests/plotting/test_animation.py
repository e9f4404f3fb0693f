import tracemalloc

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

import trajviz
from trajviz.plotting.frames import FrameRenderer, timeline


@pytest.fixture(scope="module")
def animation():
    return trajviz.animate("beale", "adam:lr=0.1", "sgd:lr=1", frames=20, arrows=True)


def test_time_opens_slowly_and_ends_on_the_last_step():
    times = timeline(500, 100)
    assert (times[0], times[-1]) == (0, 500) and times[30] < 10 and (np.diff(times) > 0).all()


@pytest.mark.parametrize("kind", ["gif", "webp"])
def test_frames_move_over_a_steady_background_and_the_last_is_held(animation, kind, tmp_path):
    animation.save(tmp_path / f"a.{kind}")
    frames, durations = [], []
    for frame in ImageSequence.Iterator(Image.open(tmp_path / f"a.{kind}")):
        frames.append(np.asarray(frame.convert("RGB")).astype(int))
        durations.append(frame.info["duration"])
    assert frames[0].shape[1] >= 720
    assert sum(durations) == pytest.approx(20 * 40 + 1500, abs=60) and durations[-1] >= 1400
    assert 0.001 < (np.ptp(frames, axis=0) > 0).mean() < 0.06
    with animation.style.applied():
        true = animation.frame_renderer().frame(500)[..., :3]
    assert np.abs(frames[-1] - true).mean() < 1


def test_arrows_point_downhill_and_along_the_next_step():
    def frame(arrows):
        made = trajviz.animate(
            "ravine", "adam:lr=0.01", theme="light", arrows=arrows, convergence=False, view="domain"
        )
        with made.style.applied():
            renderer = made.frame_renderer()
            return renderer.frame(0)[..., :3].astype(int), renderer.panel.ax

    (plain, _), (arrowed, ax) = frame(False), frame(True)
    x, y = ax.transData.transform((-4.5, 1))
    for direction, colour in {(4.5, -50): (26, 26, 26), (1, -1): (0, 114, 178)}.items():
        dx, dy = 20 * np.array(direction) / np.hypot(*direction)

        def nearest(pixels):
            row, column = len(arrowed) - int(y + dy), int(x + dx)  # noqa: B023
            return np.abs(pixels[row - 2 : row + 2, column - 2 : column + 3] - colour).sum(2).min()  # noqa: B023

        assert nearest(arrowed) < 90 < 250 < nearest(plain)


def test_an_mp4_plays_at_any_width_and_repeats_its_bytes(tmp_path):
    odd = trajviz.animate("himmelblau", "adam:lr=0.1", frames=10, dpi=101, width=3, three_d=True)
    odd.save(tmp_path / "a.mp4")
    odd.save(tmp_path / "b.mp4")
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "a.mp4")[0] == pytest.approx(
        10 + 37.5, abs=1
    )
    assert (tmp_path / "a.mp4").read_bytes() == (tmp_path / "b.mp4").read_bytes()


def test_memory_does_not_grow_with_frames(tmp_path):
    def peak(frames):
        made = trajviz.animate("booth", "adam:lr=0.1", frames=frames, dpi=60)
        tracemalloc.start()
        made.save(tmp_path / "a.mp4")
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert peak(10) > peak(100) / 1.3


def test_a_long_title_leaves_room_for_the_step(tmp_path, monkeypatch):
    seen, frame = [], FrameRenderer.frame
    monkeypatch.setattr(FrameRenderer, "frame", lambda s, *a: (frame(s, *a), seen.append(s))[0])
    options = dict(preset="slide", steps=1000, frames=2, dpi=50)
    trajviz.animate("x^2" + " + y^2" * 30, "sgd:lr=0.01", output=tmp_path / "a.gif", **options)
    (title,) = seen[-1].panel.ax.findobj(lambda a: "f = " in getattr(a, "get_text", str)())
    assert title.get_window_extent().x1 < seen[-1].counter.get_window_extent().x0
