import numpy as np
import pytest

import trajviz
from tests.support import DATA
from trajviz import InputError
from trajviz.io import overlays

POINTS = [[1.0, 1.5], [0.5, -2.25], [3.0, 0.001]]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,1.5\n0.5,-2.25\n3,0.001\n",
        "1,1.5\n0.5,-2.25\n3,1e-3",
        "\ufeffX;Y\r\n1;1,5\r\n;\r\n0,5;-2,25\r\n\r\n3;1,0E-03\r\n",
        "1\t1,5\n0,5\t−2,25\n3\t0,001\n",
        "My run, 2 March\n\nIter,Loss,Y,X\n0,9,1.5,1\n2,7,0.001,3\n1,8,-2.25,0.5\n",
        '"x_1","x_2"\n"1","1,5"\n"0,5","-2,25"\n"3","0,001"\n',
        "# x y\n   1.0e+00   1.5e+00\n   5.0e-01  -2.25e+00\n   3.0e+00   1.0e-03\n",
        ",0,1\n0,1,1.5\n1,0.5,-2.25\n2,3,0.001\n",
        "Var1,Var2\n1,1.5\n0.5,-2.25\n3,0.001\n",
        ",,\n,1,1.5\n,0.5,-2.25\n,3,0.001\n",
        "1,0.5,3\n1.5,-2.25,0.001\n",
        "x, y,\r1, 1.5,\r0.5, -2.25,\r3, .001,\r",
    ],
)
def test_paths_read_as_people_save_them(text, tmp_path):
    (tmp_path / "run.csv").write_bytes(text.encode())
    ((label, points),) = overlays.read(str(tmp_path / "run.csv")).items()
    assert (label, points.tolist()) == ("run", POINTS)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("0,1,1.5\n1,0.5,2\n2,3,4\n", "which of its 3 columns"),
        ("x,y\n1,5,1,5\n0,5,2,0\n", "decimal mark"),
        ("x,y\n1,2\n3,oops\n4,5\n", "line 3.*'oops'"),
        ("x,y\n1,\n3,4\n4,5\n", "line 2"),
        ("x,y\nNA,NA\n3,4\n4,5\n", "line 2"),
        ("x,y\n1,2\nnan,3\n", "step 1 is not finite"),
        ("x;y\n1.234,5;2\n3;4\n", "line 2"),
        ('x,y\n"1,234",2.5\n3,4\n', "both"),
        ("step,loss\n0,5\n1,4\n", "which of its 2 columns"),
        ('x,y\n"1,234",2\n3,4\n', "thousands"),
        ("optimizer,x,y\nadam,1,2\nadam,3,4\nTotal,4,6\n", "summary"),
        ("", "no rows"),
    ],
)
def test_doubtful_paths_name_the_cause(text, says, tmp_path):
    (tmp_path / "run.csv").write_text(text)
    with pytest.raises(InputError, match=says):
        overlays.read(str(tmp_path / "run.csv"))


def test_an_overlay_is_judged_and_drawn_like_any_run(tmp_path):
    np.save(tmp_path / "scipy.npy", np.transpose([*POINTS, (3, 0.5)]))
    figure = trajviz.plot("beale", "adam:lr=0.1", overlay=tmp_path / "scipy.npy")
    assert figure.legends[0].get_texts()[1].get_text() == "scipy: reached at step 3"


TRUE_PATH = [[-4, 2.5], [-2.25, 1.5], [-1, 0.75], [-0.5, 0.25], [1e-05, -2e-06]]


@pytest.mark.parametrize(
    ("name", "scales"),
    [
        ("r-matrix.csv", [1]),
        ("r-table.txt", [1]),
        ("pandas-index-w-b.csv", [1]),
        ("savetxt-comment.txt", [1]),
        ("two-rates.csv", [1, 2]),
        ("two-runs.csv", [1, 2]),
    ],
)
def test_what_pandas_r_and_numpy_write(name, scales):
    paths = overlays.read(str(DATA / "overlays" / name))
    np.testing.assert_allclose([*paths.values()], np.multiply.outer(scales, TRUE_PATH))


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("pandas-numbered-header.csv", "may be a header"),
        ("index-and-one-column.csv", "y is missing"),
    ],
)
def test_ambiguous_files_get_a_message(name, says):
    with pytest.raises(InputError, match=says):
        overlays.read(str(DATA / "overlays" / name))


def test_columns_are_taken_by_the_surfaces_variables(tmp_path):
    (tmp_path / "run.csv").write_text("b,w\n1,2\n3,4\n")
    paths = trajviz.run("w^2 + b^2", "sgd:lr=0.1", overlay=tmp_path / "run.csv")
    assert paths["run"].points.tolist() == [[2, 1], [4, 3]]


def test_overlays_are_limited_before_they_are_parsed(tmp_path):
    (tmp_path / "long.csv").write_text("x,y\n" + "1,2\n" * 300_000 + "oops,\n")
    with pytest.raises(InputError, match="2 to 100,001 points"):
        overlays.read(str(tmp_path / "long.csv"))
    with pytest.raises(InputError, match="limit of 200"):
        trajviz.run("sphere", "sgd", overlay=200 * [np.array(POINTS)])
