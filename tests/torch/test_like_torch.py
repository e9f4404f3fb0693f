"""Torch's own arguments, group entries and checkpoints, with torch as the reference."""

import copy
import pickle
import subprocess
import sys

import pytest
import torch
from torch.distributed.checkpoint import load, save
from torch.distributed.checkpoint.state_dict import (
    get_optimizer_state_dict,
    set_optimizer_state_dict,
)

import trajviz.torch as backend
from trajviz.errors import InputError
from trajviz.optimizers import specs

from .rules import BUILT_IN
from .test_check import MY_RULE
from .test_drop_in import IMAGES, assert_close, closure_for, network, train, weights

DECAY = dict(weight_decay=0.1)
OPTIONS = [
    ("SGD", dict(momentum=0.9, **DECAY)),
    ("SGD", dict(momentum=0.9, nesterov=True)),
    ("SGD", dict(momentum=0.9, dampening=0.3, maximize=True, **DECAY)),
    ("SGD", {}),
    ("Adagrad", dict(lr_decay=0.5, **DECAY)),
    ("RMSprop", dict(alpha=0.5)),
    ("RMSprop", dict(centered=True, momentum=0.5, **DECAY)),
    ("Adadelta", dict(rho=0.5)),
    ("Adam", dict(amsgrad=True, betas=(0.5, 0.5))),
    ("Adam", dict(decoupled_weight_decay=True, **DECAY)),
    ("AdamW", dict(maximize=True, foreach=True)),
    ("AdamW", dict(amsgrad=True, betas=(0.5, 0.5), **DECAY)),
    ("Adamax", dict(maximize=True, foreach=False)),
    ("NAdam", dict(decoupled_weight_decay=True, **DECAY)),
    ("RAdam", dict(decoupled_weight_decay=True, **DECAY)),
]


@pytest.fixture(autouse=True)
def torchs_scalars_in_float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def assert_like_torch(name, run):
    assert_close(run(getattr(backend, name)), run(getattr(torch.optim, name)), 1e-11)


@pytest.mark.parametrize(("name", "options"), OPTIONS, ids=str)
@pytest.mark.parametrize("where", ["keywords", "one group", "a later edit"])
def test_options(name, options, where):
    def run(kind):
        model = network()
        first, second = ({"params": part.parameters()} for part in (model[:2], model[2:]))
        second |= options if where == "one group" else {}
        optimizer = kind([first, second], lr=0.01, **options if where == "keywords" else {})
        if where == "a later edit":
            optimizer.param_groups[1].update(options)
        return train(model, optimizer, range(7))

    assert_like_torch(name, run)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("SGD", (0.01, 0.9, 0, 0.1, True)),
        ("Adagrad", (0.1, 0.2, 0.3, 0.4, 0.5)),
        ("RMSprop", (0.01, 0.5, 0.1, 0.2, 0.3, True, False, None, True)),
        ("Adadelta", (0.5, 0.6, 0.1, 0.2)),
        ("AdamW", (0.01, (0.5, 0.6), 0.1, 0.2, True)),
        ("NAdam", (0.01, (0.5, 0.6), 0.1, 0.2, 0.3, True)),
    ],
)
def test_positional_arguments(name, arguments):
    def run(kind):
        model = network()
        return train(model, kind(model.parameters(), *arguments), range(4))

    assert_like_torch(name, run)


@pytest.mark.parametrize(("name", "options"), OPTIONS, ids=str)
def test_torchs_checkpoints_load(name, options):
    def run(kind):
        model = network()
        theirs = getattr(torch.optim, name)(model.parameters(), lr=0.01, **options)
        train(model, theirs, range(3))
        optimizer = kind(model.parameters())
        optimizer.load_state_dict(theirs.state_dict())
        train(model, optimizer, range(3, 5))
        again = kind(model.parameters())
        again.load_state_dict(optimizer.state_dict())
        return train(model, again, range(5, 8))

    assert_like_torch(name, run)


def test_one_cycle_gives_sgd_momentum():
    def run(kind):
        model = network()
        optimizer = kind(model.parameters())
        return train(
            model, optimizer, range(5), torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, 9).step
        )

    assert_like_torch("SGD", run)


def test_tensors_that_are_changed_in_place_are_followed():
    def run(kind):
        model, lr = network(), torch.tensor(0.1)
        betas = torch.tensor(0.9), torch.tensor(0.8)
        optimizer = kind(model.parameters(), lr=lr, betas=betas)

        def change():
            lr.mul_(0.5), betas[0].mul_(0.9)
            optimizer.state[model[0].weight]["step"] += 1

        after = train(model, optimizer, range(3), change)
        assert [optimizer.state[p]["step"].item() for p in model[:2].parameters()] == [6, 3, 3]
        return after

    assert_like_torch("Adam", run)


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize(
    ("name", "edit", "same"),
    [
        ("DMAdam", dict(betas=(0.5, 0.6)), dict(eta=0.5, beta2=0.6)),
        ("Adam", dict(beta1=0.5), dict(betas=(0.5, 0.999))),
        ("RMSprop", dict(alpha=0.5), dict(beta2=0.5)),
    ],
)
def test_an_edit_under_another_name_is_followed(name, edit, same, fused):
    def run(change):
        model = network()
        optimizer = getattr(backend, name)(model.parameters(), fused=fused)
        train(model, optimizer, range(2))
        optimizer.param_groups[0].update(change)
        return train(model, optimizer, range(2))

    assert run(edit).equal(run(same)) and not run(edit).equal(run({}))


@pytest.mark.parametrize("fused", [True, False])
def test_maximize_is_the_negated_loss_at_every_evaluation(fused):
    def run(sign):
        p = torch.tensor([1.0, -2.0])
        optimizer = backend.SAM([p], lr=0.1, maximize=sign < 0, fused=fused)
        for _ in range(3):
            optimizer.step(lambda: setattr(p, "grad", sign * p**3))
        return p

    assert run(1).equal(run(-1))


def test_a_parameter_listed_twice_is_refused():
    p = torch.ones(2)
    with pytest.raises(InputError, match="listed twice"), pytest.warns(UserWarning, match="dupl"):
        backend.Adam([p, p])


@pytest.mark.parametrize("rule", [r for r in BUILT_IN if "lr" in r.parameters], ids=repr)
def test_at_a_rate_of_zero_the_weights_stay(rule):
    model = network(torch.float32)
    before = weights(model)
    optimizer = backend.optimizer_class(type(rule))(model.parameters(), fused=False, **rule.given)
    optimizer.param_groups[0]["lr"] = 0.0
    assert train(model, optimizer, range(7)).equal(before)


@pytest.mark.parametrize("name", ["STORM", "SAM", "Polyak"])
@pytest.mark.parametrize("set_to_none", [True, False])
def test_accumulation_works_inside_the_closure_and_is_refused_around_it(name, set_to_none):
    def run(parts, first_outside=False):
        model = network()[5]
        optimizer, inputs = getattr(backend, name)(model.parameters()), IMAGES.flatten(1)[:, :36]

        def backward(part):
            loss = model(part.double()).square().sum() / len(inputs)
            loss.backward()
            return loss

        def closure():
            optimizer.zero_grad(set_to_none)
            return sum(map(backward, inputs.chunk(parts)))

        for _ in range(3):
            optimizer.step(closure)
        if first_outside:
            before = weights(model)
            optimizer.zero_grad(set_to_none)
            backward(inputs[:8])
            with pytest.raises(InputError, match="accumulate inside it"):
                optimizer.step(lambda: backward(inputs[8:]))
            assert weights(model).equal(before)
        return weights(model)

    assert_close(run(4, first_outside=True), run(1))


@pytest.mark.filterwarnings("ignore:torch.distributed is disabled")
@pytest.mark.parametrize("name", ["SAM", "STORM", "AdaNormSGD", "Armijo", "Prodigy", "NAdam"])
def test_a_distributed_checkpoint_restores_a_new_optimizer(name, tmp_path):
    def new(model):
        return getattr(backend, name)(model.parameters())

    model, asked = network(), network()
    optimizer, untouched = new(model), new(asked)
    expected = train(model, optimizer, range(3))
    if optimizer.evaluations > 1:  # Asking for the state of a new one must not be a step.
        get_optimizer_state_dict(asked, untouched)
        assert train(asked, untouched, range(3)).equal(expected)
    save(get_optimizer_state_dict(model, optimizer), checkpoint_id=tmp_path)
    model.zero_grad()
    resumed = copy.deepcopy(model)
    state = get_optimizer_state_dict(resumed, restored := new(resumed))
    load(state, checkpoint_id=tmp_path)
    set_optimizer_state_dict(resumed, restored, state)
    resumed.load_state_dict(model.state_dict())
    assert train(resumed, restored, range(3, 6)).equal(train(model, optimizer, range(3, 6)))


def test_options_that_format_1_ignored_stay_ignored_in_its_checkpoints():
    p = torch.ones(1)
    saved = backend.SGD([p], lr=0.25).state_dict()
    saved["param_groups"][0].update(format=1, maximize=True, momentum=0.9)
    (optimizer := backend.SGD([p])).load_state_dict(saved)
    for _ in range(2):
        optimizer.step(lambda: setattr(p, "grad", torch.ones(1)))
    assert p.item() == 0.5


def test_an_optimizer_of_a_users_rule_unpickles_in_another_process(tmp_path):
    (tmp_path / "mine.py").write_text(MY_RULE)
    (rule,) = specs.resolve([str(tmp_path / "mine.py")])
    optimizer = backend.optimizer_class(rule.kind)([torch.ones(1)], lr=0.25)
    script = (
        "import pickle, sys; o = pickle.load(sys.stdin.buffer); (p,) = o.param_groups[0]['params'];"
        "p.grad = p.clone(); o.step(); print(type(o).__name__, p.item())"
    )
    ran = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(optimizer), capture_output=True
    )
    assert ran.stdout.split() == [b"Signed", b"0.75"], ran.stderr


def test_torch_compile_leaves_the_step_alone():
    model, plain, traced = network(), network(), []
    optimizer, other = (backend.DMAdam(m.parameters()) for m in (model, plain))
    for own in (model, plain):
        torch.manual_seed(0)
        closure_for(own)()
    torch._dynamo.utils.counters.clear()
    torch.compile(
        lambda: optimizer.step(), backend=lambda graph, _: traced.append(graph) or graph
    )()
    other.step()
    assert weights(model).equal(weights(plain)) and not traced
    assert sum(torch._dynamo.utils.counters["graph_break"].values()) <= 2
