import copy
import io
import pickle
import weakref
from functools import partial

import pytest
import torch
from torch import nn
from torch.optim import lr_scheduler as schedulers

import trajviz.torch as backend
from tests.support import DATA
from trajviz.errors import InputError
from trajviz.optimizers import RULES, Rule

from .rules import BUILT_IN, ON_SURFACES_ONLY

IMAGES = torch.randn(16, 2, 5, 5, generator=torch.Generator().manual_seed(0))


def network(dtype=torch.float64):
    torch.manual_seed(1)
    layers = [nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4), nn.Tanh(), nn.Flatten()]
    return nn.Sequential(*layers, nn.Dropout(0.3), nn.Linear(36, 1)).to(dtype)


def closure_for(model):
    def closure():
        model.zero_grad()
        loss = (model(IMAGES.to(model[0].weight.dtype)) - 1).square().mean()
        loss.backward()
        return loss

    return closure


def train(model, optimizer, steps, after=lambda: None):
    for step in steps:
        torch.manual_seed(step)
        optimizer.step(closure_for(model))
        after()
    return weights(model)


def weights(model):
    return torch.cat([p.detach().flatten() for p in model.parameters()])


def assert_close(ours, theirs, tolerance=1e-12):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance)


def test_every_rule_has_a_class_that_pickles():
    for rule in RULES.values():
        kind = getattr(backend, rule.__name__)
        assert issubclass(kind, torch.optim.Optimizer)
        assert pickle.loads(pickle.dumps(kind)) is backend.optimizer_class(rule)


def test_groups_and_betas_as_in_torch():
    def run(kind):
        model = network()
        first = {"params": model[0].parameters(), "lr": 0.1, "betas": (0.5, 0.6), "name": "stem"}
        optimizer = kind([first, {"params": model[1].parameters()}], 0.02, betas=(0.8, 0.9))
        train(model, optimizer, range(2))
        optimizer.add_param_group({"params": model[5].parameters(), "weight_decay": 0.5})
        assert optimizer.param_groups[0]["name"] == "stem"
        return train(model, optimizer, range(3))

    assert_close(run(backend.AdamW), run(torch.optim.AdamW))


def test_dmadam_reads_betas_as_eta_and_beta2():
    group = backend.DMAdam(network().parameters(), betas=(1.4, 0.99)).param_groups[0]
    assert (group["eta"], group["beta2"]) == (1.4, 0.99)


SCHEDULERS = {
    "one-cycle": lambda o: schedulers.OneCycleLR(o, 0.1, total_steps=10),
    "cyclic": lambda o: schedulers.CyclicLR(o, 0.01, 0.1, step_size_up=2),
    "cosine": lambda o: schedulers.CosineAnnealingLR(o, 4),
    "warm-up": lambda o: schedulers.LambdaLR(o, lambda step: step / 5),
}


@pytest.mark.parametrize("schedule", SCHEDULERS.values(), ids=SCHEDULERS)
@pytest.mark.parametrize("name", ["Adam", "RMSprop"])
def test_schedulers_as_in_torch(name, schedule):
    def run(kind):
        model = network()
        optimizer = kind(model.parameters())
        return train(model, optimizer, range(6), schedule(optimizer).step)

    assert_close(run(getattr(backend, name)), run(getattr(torch.optim, name)))


def test_one_cycle_drives_every_rule_that_has_a_rate():
    for rule in (rule for rule in BUILT_IN if "lr" in rule.parameters):
        p = torch.ones(3)
        optimizer = backend.optimizer_class(type(rule))([p], fused=False, **rule.given)
        scheduler = schedulers.OneCycleLR(optimizer, 0.1, total_steps=10)
        for _ in range(2):
            optimizer.step(lambda p=p: setattr(p, "grad", torch.ones(3)) or p.sum())
            scheduler.step()
        assert optimizer.param_groups[0]["lr"] == pytest.approx(0.1)
        assert (p < 1).all() or rule.name == "langevin", rule


def test_a_schedule_scales_adabounds_final_rate_too():
    first, second = network(), network()
    scheduled = backend.AdaBound(first.parameters(), lr=0.02, final_lr=0.2, gamma=10)
    scheduled.param_groups[0]["lr"] = 0.01
    halved = backend.AdaBound(second.parameters(), lr=0.01, final_lr=0.1, gamma=10)
    assert_close(train(first, scheduled, range(3)), train(second, halved, range(3)))


def test_a_parameter_without_a_gradient_keeps_its_own_step_count():
    def run(kind):
        torch.manual_seed(0)
        params = [torch.randn(3, dtype=torch.float64) for _ in range(3)]
        optimizer = kind(params, lr=0.1)
        for step in range(7):
            params[0].grad = torch.randn_like(params[0])
            params[1].grad = torch.randn_like(params[1]) if step % 3 else None
            optimizer.step()
        assert [int(optimizer.state[p].get("step", 0)) for p in params] == [7, 4, 0]
        return torch.cat(params)

    assert_close(run(backend.NAdam), run(torch.optim.NAdam), 1e-7)  # torch has a float32 scalar.


def test_norms_span_groups_and_dtypes():
    a, b = torch.zeros(1), torch.zeros(1, dtype=torch.float64)
    a.grad, b.grad = torch.full_like(a, 3), torch.full_like(b, 4)
    backend.AdagradNorm([{"params": [a]}, {"params": [b], "lr": 2}], b0=1e-9).step()
    assert (a.item(), b.item()) == pytest.approx((-3 / 5, -2 * 4 / 5))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    "name", ["DMAdam", "NAdam", "Prodigy", "STORM", "AdamP", "ScheduleFreeAdamW", "AdaNormSGD"]
)
def test_resumes_to_the_same_bits(name, dtype):
    model, resumed = network(dtype), network(dtype)
    optimizer, other = (getattr(backend, name)(m.parameters()) for m in (model, resumed))
    train(model, optimizer, range(3))
    optimizer.eval()
    file = io.BytesIO()
    torch.save([model.state_dict(), optimizer.state_dict()], file)
    file.seek(0)
    saved_model, saved_optimizer = torch.load(file, weights_only=True)
    resumed.load_state_dict(saved_model)
    other.load_state_dict(saved_optimizer)
    optimizer.train()
    other.train()
    assert torch.equal(train(model, optimizer, range(3, 6)), train(resumed, other, range(3, 6)))


def test_checkpoints_of_format_1_resume_to_the_values_that_they_gave_then():
    for name, saved in torch.load(DATA / "version-1/optimizers.pt", weights_only=True).items():
        for fused in (True, False):
            params = [p.clone() for p in saved["params"]]
            optimizer = getattr(backend, name)(params)
            optimizer.load_state_dict(saved["optimizer"])
            optimizer.param_groups[0]["fused"] = fused
            for _ in range(3):
                optimizer.step(
                    partial(lambda own: [setattr(p, "grad", p**3 - 1) for p in own], params)
                )
            assert_close(params, saved["later"], 1e-14)


def test_a_deep_copy_goes_its_own_way():
    model = network()
    optimizer = backend.DMAdam(model.parameters())
    train(model, optimizer, range(2))
    twin, twin_optimizer = copy.deepcopy((model, optimizer))
    assert torch.equal(train(model, optimizer, range(2)), train(twin, twin_optimizer, range(2)))


def test_state_of_another_rule_format_or_model_is_refused_and_nothing_is_lost():
    model = network()
    optimizer = backend.Adam(model.parameters())
    train(model, optimizer, range(2))
    newer, misshapen = (copy.deepcopy(optimizer.state_dict()) for _ in range(2))
    newer["param_groups"][0]["format"] = 3
    misshapen["state"][0]["m"] = torch.zeros(7)
    for saved, message in [
        (backend.Lion(model.parameters()).state_dict(), "saved by lion"),
        (torch.optim.SGD(model.parameters()).state_dict(), "outside trajviz"),
        (newer, "format 3"),
        (misshapen, r"shape \(7,\)"),
    ]:
        with pytest.raises(InputError, match=message):
            optimizer.load_state_dict(saved)
        assert optimizer.state[model[0].weight]["step"] == 2


def test_autocast_and_grad_scaler_as_in_torch():
    def run(kind):
        model = network(torch.float32)
        optimizer, scaler = kind(model.parameters()), torch.amp.GradScaler("cpu")
        for step in range(4):
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.bfloat16):
                loss = model(IMAGES).float().square().mean() * (torch.inf if step == 1 else 1)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        assert optimizer.state[model[0].weight]["step"] == 3
        return weights(model)

    assert_close(run(backend.AdamW), run(torch.optim.AdamW), 1e-6)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_low_precision_parameters_keep_float32_state(dtype):
    p = torch.zeros(3, dtype=dtype)
    p.grad = torch.full_like(p, 2**-14)  # Its square is zero in float16.
    optimizer = backend.Adam([p], lr=0.25, eps=0)
    optimizer.step()
    assert optimizer.state[p]["v"].dtype == torch.float32
    assert p.tolist() == [-0.25] * 3


def test_awkward_layouts_as_in_torch():
    def run(kind):
        torch.manual_seed(0)
        whole = torch.randn(6, 4, dtype=torch.float64)
        images = torch.randn(2, 3, 4, 5).double().contiguous(memory_format=torch.channels_last)
        params = [whole[:, ::2], images, whole.t().clone(), whole[0, 0].clone(), whole.new_empty(0)]
        optimizer = kind(params, lr=0.1)
        for step in range(4):
            for p in params:
                gradient = torch.randn(p.shape, dtype=p.dtype)
                p.grad = gradient if step == 2 else torch.empty_like(p).copy_(gradient)
            optimizer.step()
        return torch.cat([t.flatten() for t in (whole, *params)])

    assert_close(run(backend.Adam), run(torch.optim.Adam))


def reset(model, optimizer):
    optimizer.state.clear()


def replace_memory(model, optimizer):
    model.to(memory_format=torch.channels_last)
    for p in model.parameters():
        p.data = p.data.clone()


def replace_state(model, optimizer):
    for state in optimizer.state.values():
        first, second = (key for key in state if key != "step")
        state[first] = state[first] / 2
        state[second].data = state[second] * 2


@pytest.mark.parametrize("disturb", [reset, replace_memory, replace_state])
def test_changes_between_steps_are_noticed(disturb):
    def run(kind):
        model = network()
        optimizer = kind(model.parameters())
        train(model, optimizer, range(2))
        disturb(model, optimizer)
        return train(model, optimizer, range(2))

    assert_close(run(backend.Adam), run(torch.optim.Adam))


def test_state_follows_a_model_to_another_dtype_and_device():
    model, unmoved = network(), network()
    optimizer = backend.Prodigy(model.parameters())
    train(model, optimizer, range(2))
    expected = train(unmoved, backend.Prodigy(unmoved.parameters()), [0, 1, 0, 1])
    assert_close(train(model.float(), optimizer, range(2)).double(), expected, 1e-6)

    # The meta device has no values, so a step on it also proves that none is read back.
    for p in model.parameters():
        p.grad = None
        torch.utils.swap_tensors(p, nn.Parameter(p.to("meta").detach()))
        p.grad = torch.empty_like(p)
    optimizer.step()
    optimizer.step()
    state = optimizer.state[model[0].weight]
    assert (state["m"].device.type, state["d"].device.type, state["step"]) == ("meta", "meta", 6)


def test_a_step_lets_go_of_gradients_and_tells_autograd():
    p = torch.ones(3, requires_grad=True)
    p.grad, loss = torch.ones(3), p.square().sum()
    optimizer, gradient = backend.Adam([p]), weakref.ref(p.grad)
    optimizer.step()
    optimizer.zero_grad()
    assert gradient() is None
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_second_evaluation_sees_the_same_dropout_and_leaves_no_mark():
    model, once = network(), network()
    torch.manual_seed(0)
    expected_loss, expected_next = closure_for(once)(), torch.rand(1)
    masks = []
    model[4].register_forward_hook(lambda module, inputs, output: masks.append(output == 0))
    torch.manual_seed(0)
    assert backend.SAM(model.parameters()).step(closure_for(model)) == expected_loss
    assert torch.rand(1) == expected_next
    assert len(masks) == 2
    assert torch.equal(*masks)
    assert all(map(torch.equal, model.buffers(), once.buffers()))
    assert torch.equal(model[0].weight.grad, once[0].weight.grad)


def test_a_second_evaluation_under_autocast_sees_the_moved_weights():
    p = torch.ones(1, 1, requires_grad=True)
    seen = []

    def closure():
        seen.append(nn.functional.linear(torch.ones(1, 1), p))
        seen[-1].backward()

    with torch.autocast("cpu", torch.bfloat16):
        backend.SAM([p], rho=0.5).step(closure)
    assert [output.item() for output in seen] == [1, 1.5]


def test_an_independent_sample_draws_new_dropout():
    model, masks = network(), []
    model[4].register_forward_hook(lambda module, inputs, output: masks.append(output == 0))
    backend.AdaNormSGD(model.parameters()).step(closure_for(model))
    assert not torch.equal(*masks)


def test_a_closure_that_fails_the_second_time_leaves_the_weights_alone():
    model = network()
    before, calls = weights(model), iter([closure_for(model), lambda: 1 / 0])
    with pytest.raises(ZeroDivisionError):
        backend.SAM(model.parameters()).step(lambda: next(calls)())
    assert torch.equal(weights(model), before)


def test_schedule_free_holds_y_until_eval():
    p = torch.ones(1, dtype=torch.float64)
    optimizer = backend.ScheduleFreeSGD([p], lr=0.5, momentum=0.9)
    for _ in range(2):
        p.grad = torch.ones_like(p)
        optimizer.step()
    y = p.item()
    assert y == pytest.approx(0.9 * 0.25)  # z went to 0.5, then 0, and x is their mean.
    optimizer.eval()
    optimizer.eval()
    assert p.item() == 0.25
    with pytest.raises(InputError, match="eval mode"):
        optimizer.step()
    optimizer.train()
    assert p.item() == y


def test_sparse_gradients_and_a_missing_closure_are_refused():
    table = nn.Embedding(5, 2)
    optimizer = backend.Adam(table.parameters())
    table(torch.tensor([1])).sum().backward()
    optimizer.step()
    with pytest.raises(InputError, match=r"more than once a step; call step\(closure\)"):
        backend.SuperAdam(table.parameters(), tau=1).step()
    with pytest.raises(InputError, match="must call backward"):
        backend.SAM(table.parameters()).step(lambda: None)
    table.weight.grad = table.weight.grad.to_sparse()
    with pytest.raises(InputError, match="dense gradients"):
        optimizer.step()


class Branching(Rule):
    def step(self, xp, x, s, t, problem):
        return (x if x > 1 else -x), s


@pytest.mark.parametrize(
    ("kind", "options", "group", "message"),
    [
        *((RULES[name], {}, {}, "on surfaces only") for name in ON_SURFACES_ONLY),
        (Branching, {}, {}, "use xp.where"),
        (RULES["adam"], dict(lr=-1), {}, "lr must be"),
        (RULES["adam"], dict(weight_decy=1), {}, "did you mean 'weight_decay'"),
        (RULES["adam"], dict(betas=(0.9, 0.9, 0.9)), {}, r"betas must be \(beta1, beta2\)"),
        (RULES["adam"], dict(betas=(0.9, 0.9), beta1=0.5), {}, "not both"),
        (RULES["adam"], {}, dict(betas=(1.5, 0.9)), "beta1 must be"),
        (RULES["sgd"], dict(momentum=0.9, nesterov=True), dict(dampening=0.1), "no dampening"),
        (RULES["sgd"], dict(momentum=-1), {}, "momentum must be"),
        (RULES["rmsprop"], dict(alpha=0.9, beta2=0.9), {}, "not both"),
        (RULES["adam"], dict(capturable=True), {}, "CUDA graph"),
        (RULES["lion"], {}, dict(amsgrad=True), "unknown lion parameter"),
        (RULES["polyak"], {}, dict(maximize=True), "cannot maximize"),
        (RULES["super-adam"], {}, dict(tau=1), "structural"),
    ],
)
def test_bad_settings_are_refused_at_once(kind, options, group, message):
    groups = [{"params": [torch.ones(1)]}, {"params": [torch.ones(1)], **group}]
    with pytest.raises(InputError, match=message):
        backend.optimizer_class(kind)(groups, **options)


def test_a_rule_that_needs_the_loss_asks_for_it():
    p = torch.tensor([3.0, 4.0], requires_grad=True)
    optimizer = backend.Polyak([p])
    p.square().sum().backward()
    with pytest.raises(InputError, match="needs the loss"):
        optimizer.step()
    optimizer.step(lambda: p.square().sum())
    assert p.tolist() == [1.5, 2]


def test_random_numbers_follow_the_optimizers_seed_and_resume():
    def walk(seed, pause=False):
        p = torch.zeros(4000)
        optimizer = backend.Langevin([p], lr=0.5, temperature=1, seed=seed)
        for step in range(4):
            p.grad = torch.zeros(4000)
            optimizer.step()
            if pause and step == 1:
                saved, optimizer = optimizer.state_dict(), backend.Langevin([p])
                optimizer.load_state_dict(saved)
        return p

    assert walk(1).equal(walk(1, pause=True)) and not walk(1).equal(walk(2))
    assert walk(1).var().item() == pytest.approx(4, rel=0.1)
