"""No command loses a file, or leaves half of one."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import trajviz
from tests.support import MY_RULE
from trajviz import InputError

INPUTS = {
    "wells.toml": 'formula = "(x^2 - 1)^2 + y^2"\n',
    "fit.toml": 'formula = "(w*x + b - y)^2"\ndata = "mine.csv"\n',
    "mine.csv": "x,y\n1,2\n3,5\n",
    "saved.toml": 'command = "run"\nsurface = "wells.toml"\n',
}
TRAJVIZ = [sys.executable, "-m", "trajviz"]


@pytest.mark.parametrize(
    "command",
    [
        "run wells.toml sgd --save-experiment wells.toml",
        "run wells.toml sgd -o ./wells.toml",
        "compare sgd --on wells.toml -o wells.toml",
        "run sphere sgd --overlay mine.csv -o mine.csv",
        "run sphere sgd --overlay mine.csv -o link.csv",
        "run (w*x+b-y)^2 sgd --data mine.csv -o mine.csv",
        "run fit.toml sgd -o mine.csv",
        "render saved.toml -o wells.toml",
        "render saved.toml --save-experiment saved.toml",
        "render saved.toml --extract -o saved.toml",
    ],
)
def test_an_input_is_never_an_output(command, cli):
    for name, text in INPUTS.items():
        Path(name).write_text(text)
    os.link("mine.csv", "link.csv")
    done = cli(*command.split())
    assert done.status == 2 and "is an input" in done.err
    assert {name: Path(name).read_text() for name in INPUTS} == INPUTS


def test_a_result_is_not_saved_over_its_input_later(tmp_path):
    (file := tmp_path / "mine.csv").write_text(INPUTS["mine.csv"])
    paths = trajviz.run("sphere", "sgd", overlay=file)
    with pytest.raises(InputError, match="is an input"):
        paths.save(file)


def test_two_formulas_get_two_files(cli, tmp_path):
    for formula in ("x^2 + y^2", "x^2 + 2y^2", "x**2+y**2"):
        cli("plot", formula, "sgd:lr=0.1", "--dpi", 50)
    assert len(list(tmp_path.glob("formula-*.png"))) == 2


def test_a_rule_in_one_folder_is_found_from_a_figure_in_another(cli, tmp_path, monkeypatch):
    for folder in ("rules", "figs", "elsewhere"):
        Path(folder).mkdir()
    Path("rules/mine.py").write_text(MY_RULE)
    first = cli("plot", "booth", "rules/mine.py:MyRule", "-o", "figs/a.png")
    for folder in (".", "figs", "elsewhere"):
        monkeypatch.chdir(tmp_path / folder)
        again = cli("render", tmp_path / "figs/a.png", "--allow-code", "-o", "b.png")
        assert again == (0, first.out, "wrote b.png\n")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_standard_output_is_one_line():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*TRAJVIZ, "run", "booth", "sgd"], stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1) and b"No space" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_termination_leaves_no_draft(tmp_path):
    command = [*TRAJVIZ, "animate", "booth", "sgd", "--frames", "5000", "-o", "a.mp4"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        while not any(tmp_path.iterdir()) and process.poll() is None:
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM and not any(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script")
@pytest.mark.parametrize(
    ("script", "says"),
    [("exit 3", "status 3"), ("kill -9 $$", "Killed"), ("echo why >&2; exit 1", "why")],
)
def test_a_failed_video_says_how(script, says, cli, monkeypatch):
    (fake := Path("ffmpeg").absolute()).write_text(f"#!/bin/sh\n{script}\n")
    fake.chmod(0o755)
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", str(fake))
    done = cli("animate", "booth", "sgd", "--frames", 3, "-o", "a.mp4")
    assert done.status == 2 and says in done.err and not Path("a.mp4").exists()
