import json
import os
import re
import signal
import subprocess
import sys
from functools import partial

import pytest

import trajviz
from trajviz.config import COMMANDS
from trajviz.optimizers import RULES
from trajviz.plotting.figure import RecipeFigure

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def process(*arguments, **options):
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-m", "trajviz", *arguments], **pipes | options)


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        (["plot", "beale"], "beale.png"),
        (
            ["plot", "Goldstein Price", "adam:lr=0.1", "super-adam:tau=1", "-o", "é x.PDF"],
            "é x.PDF",
        ),
        (["plot", "(1-x)^2 + 100(y-x^2)^2", "adam", "--start", "-1.5,2"], "formula-688e46.png"),
        (["plot", "--zoom", "-exp(-x^2-y^2)", "adam", "--view", "-2,2,-2,2"], "formula-aed911.png"),
        (["run", "bukin", "dmadam:lr=0.01", "--steps", "200", "-o", "paths.csv"], "paths.csv"),
        (["basins", "booth", "sgd:lr=0.05", "--grid", "8"], "booth-basins.png"),
    ],
)
def test_a_command_writes_one_file_and_prints_a_table(arguments, written, cli, tmp_path):
    done = cli(*arguments)
    assert (done.status, done.err) == (0, f"wrote {written}\n")
    assert "f(x, y) = " in done.out and "optimizer" in done.out
    assert [path.name for path in tmp_path.iterdir()] == [written]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("plot beal", "did you mean 'beale'"),
        ("plot beale adamm", "did you mean 'adam'"),
        ("plot beale adam:beta=0.9", "did you mean 'beta"),
        ("plot beale adam:beta1=1", "beta1 must be a number in [0, 1)"),
        ("plot beale adam:lr=0,1", "not '0,1'"),
        ("plot beale adam:lr=nan", "lr must be"),
        ("plot beale adam=0.1", "adam:lr=0.1"),
        ("plot beale super-adam:tau=2", "one of 0, 1"),
        ("plot beale lookahead:k=2.5", "whole number"),
        ("plot beale adam:schedule=cosin", "did you mean 'cosine'"),
        ("plot beale --schedule step(-1)", "step(EVERY,FACTOR)"),
        ("plot beale --steps 100001", "from 1 to 100,000"),
        ("plot beale --stpes 5", "did you mean '--steps'"),
        ("plot beale --start 1", "2 numbers"),
        ("plot beale --view 1,0,0,1", "XLO < XHI"),
        ("plot beale --tune bst", "did you mean 'best'"),
        ("plot beale --highlight lion", "unknown optimizer 'lion'"),
        ("plot beale --box 0,1,0,1 --start 2,2", "outside the box"),
        ("plot beale --seeds 3", "need noise"),
        ("plot beale all --noise 1 --seeds 1000", "limit"),
        ("plot log(x) --start -1,0", "no finite value"),
        ("plot sqrt(-1-x^2)", "no finite value"),
        ("plot -x+?", "column 4"),
        ("plot missing.toml", "cannot read missing.toml"),
        ("plot beale -o missing/a.png", "does not exist"),
        ("plot beale -o a.jpg", "unknown output format"),
        ("plot", "Missing argument"),
        ("plto beale", "did you mean 'plot'"),
        ("basins beale --grid 4097", "from 2 to 4,096"),
        ("basins beale --grid 4096 --steps 100000", "limit"),
        ("animate beale --frames 5001", "from 2 to 5,000"),
        ("list optimizers adm", "did you mean 'adam'"),
        ("render old.png", "not a readable PNG"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(arguments, says, cli, tmp_path):
    (tmp_path / "old.png").write_text("precious")
    output = ["-o", "old.png"] if arguments.startswith("plot ") else []
    done = cli(*arguments.split(), *output)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert says in done.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_listings_come_from_the_registry(cli):
    assert [entry["name"] for entry in json.loads(cli("list", "optimizers", "--json").out)] == list(
        RULES
    )
    assert json.loads(cli("list", "surfaces", "--json").out) == trajviz.list_surfaces()
    assert "monkey-saddle" in cli("list").out
    assert "m <- m / sqrt(t+1) + lr*g" in cli("list", "optimizers", "DMAdam").out
    assert "[-15.0, -5.0, -3.0, 3.0]" in cli("list", "surfaces", "bukin n.6").out


def test_the_caption_gives_the_method_and_every_hyperparameter(cli):
    caption = cli("plot", "booth", "dmadam", "--schedule", "cosine", "--caption").out.splitlines()[
        -1
    ]
    assert all(f"{name.replace('_', ' ')} = " in caption for name in RULES["dmadam"].parameters)
    assert "schedule cosine" in caption and re.search(r"smooth, \d+ rates", caption)


def test_help_loads_nothing_heavy():
    commands = [name for name, kind in COMMANDS.items() if kind.in_cli]
    script = (
        f"import sys; from trajviz.cli import main; [main([c, '--help']) for c in {commands}];"
        "sys.exit(', '.join({'numpy', 'matplotlib', 'sympy', 'torch'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("plot gold", "goldstein-price"),
        ("plot beale dmadam-r", "dmadam-released"),
        ("plot x --tune s", "smooth"),
        ("sens", "sensitivity"),
    ],
)
def test_shell_completion(words, offered, cli, monkeypatch, capsys):
    monkeypatch.setenv("_TRAJVIZ_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"trajviz {words}")
    monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
    with pytest.raises(SystemExit):
        cli()
    assert capsys.readouterr().out == f"plain,{offered}\n"


def test_ctrl_c_during_a_write_leaves_the_old_file(cli, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "a.pdf").write_text("precious")
    monkeypatch.setattr(RecipeFigure, "draw", interrupt)
    assert cli("plot", "booth", "sgd:lr=0.01", "-o", "a.pdf").status == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@posix
@pytest.mark.parametrize(
    ("command", "name"), [("plot", "a.pdf"), ("run", "a.csv"), ("animate", "a.gif")]
)
def test_a_full_disk_leaves_the_old_file(command, name, tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / name).write_text("precious")
    limited = process(
        command,
        "beale",
        "-o",
        name,
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    complaint = limited.communicate()[1].decode()
    assert (
        limited.returncode == 2
        and f"cannot write {name}" in complaint
        and "Traceback" not in complaint
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@posix
@pytest.mark.parametrize(
    "command", ["basins beale adam:lr=0.05 --grid 2048 --steps 50000", "compare --steps 5000"]
)
def test_a_long_job_shows_progress_on_a_terminal_and_stops_on_ctrl_c(command, tmp_path):
    import pty
    import termios

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
    job = process(*command.split(), cwd=tmp_path, stderr=terminal, preexec_fn=heed)
    try:
        shown = b""
        while shown.count(b"%|") < 2:
            shown += os.read(screen, 4096)
        job.send_signal(signal.SIGINT)
        assert job.wait(timeout=20) == 130
        assert b"Traceback" not in os.read(screen, 4096)
    finally:
        job.kill()
    assert not list(tmp_path.iterdir())


def test_progress_is_silent_where_standard_error_is_no_terminal(cli, monkeypatch):
    monkeypatch.setattr("trajviz.progress._PATIENCE_SECONDS", -1)
    assert cli("run", "booth").err == ""


@posix
def test_a_closed_pipe_an_ascii_terminal_and_no_home(tmp_path):
    listing = process("list")
    listing.stdout.close()
    assert listing.stderr.read() == b""
    listing.wait()
    hostile = {"PYTHONIOENCODING": "latin-1", "HOME": os.devnull, "PATH": os.environ["PATH"]}
    running = process("run", "beale", "adam:label=τ=1", cwd=tmp_path, env=hostile)
    assert rb"\u03c4=1" in running.communicate()[0] and running.returncode == 0
