import pytest

from trajviz import InputError
from trajviz.config import recipes


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("surface = 'booth'\nstepz = 3", "unknown key 'stepz'; did you mean 'steps'"),
        ("surface = 'booth'\nsteps = 2.5", "steps must be a whole number"),
        ("surface = 'booth'\nsteps = true", "steps must be a whole number"),
        ("surface = 'booth'\nnoise = nan", "noise must be a number"),
        ("surface = 'booth'\nzoom = 'no'", "zoom must be true or false"),
        ("surface = 'booth'\nsteps = 3\nSteps = 4", "twice"),
        ("surface = 'booth'\ntitle = \"$\\theta$\"", "single quotes"),
        ("command = 'polt'", "did you mean 'plot'"),
        ("version = 3", "version 3"),
        ("command = 'panels'\n[[panels]]\nsurfac = 'x'", "panel 1: unknown key 'surfac'"),
    ],
)
def test_mistakes_in_an_experiment_name_the_key(text, says):
    with pytest.raises(InputError, match=says):
        recipes.loads(text)


def test_keys_and_values_are_read_as_people_write_them():
    experiment, version = recipes.loads("Surface = 'Booth'\nsteps = 1e2\nnoise-kind = 'Minibatch'")
    assert (experiment.steps, experiment.noise_kind, version) == (100, "minibatch", 2)
