import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from trajviz.optimizers import RULES
from trajviz.torch.pattern import structure_of
from trajviz.torch.program import program_of

from .rules import FUSED, USERS

triton = pytest.importorskip("triton")


def programs(rule):
    return program_of(structure_of(type(rule), rule.values))


def test_every_rule_in_the_interpreter():
    command = [sys.executable, "-m", "tests.torch.interpreted"]
    ran = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    report = json.loads(ran.stdout)
    assert len(report["parity"]) == len(FUSED + USERS)
    assert {rule: gaps for rule, (matches, *gaps) in report["parity"].items() if not matches} == {}
    assert max(report["layouts"].values()) <= 8  # In units of the dtype's epsilon.


def assembly(sweep, dtype, aligned=True):
    """The sweep's PTX for an H100 or H200. Compiling needs no GPU."""
    from triton.backends.compiler import GPUTarget

    from trajviz.torch import triton_kernel

    real = torch.promote_types(dtype, torch.float32)
    dtypes = tuple(real if name.startswith("state") else dtype for name in sweep.tensors)
    kernel = triton_kernel.kernel(sweep, dtypes, aligned)
    pointer = f"*fp{torch.finfo(real).bits}"
    signature = dict.fromkeys(kernel.arg_names, "*i64") | dict(scalars=pointer, sums=pointer)
    source = triton.compiler.ASTSource(kernel, signature)
    return triton.compile(source, GPUTarget("cuda", 90, 32), triton_kernel.OPTIONS).asm["ptx"]


@pytest.mark.parametrize(
    ("rule", "dtype"),
    [
        *((rule, torch.float32) for rule in FUSED + USERS),
        (RULES["prodigy"](), torch.float64),
        (RULES["super-adam"](case=2), torch.bfloat16),
    ],
    ids=str,
)
def test_compiles_for_sm_90(rule, dtype):
    phases = [*(probe.move for probe in programs(rule).probes), programs(rule).finish]
    for sweep in filter(None, (sweep for phase in phases for sweep in (*phase.sums, phase.write))):
        assert ".target sm_90" in assembly(sweep, dtype)


def test_wide_loads_are_used_only_on_aligned_tensors():
    sweep = programs(RULES["dmadam"]()).finish.write
    assert "ld.global.v4" in assembly(sweep, torch.float32, aligned=True)
    assert "ld.global.v4" not in assembly(sweep, torch.float32, aligned=False)


def test_results_are_rounded_to_the_nearest_bfloat16():
    sweep = programs(RULES["sgd"]()).finish.write
    assert "cvt.rn.bf16" in assembly(sweep, torch.bfloat16)


def test_roots_and_quotients_are_correctly_rounded():
    text = assembly(programs(RULES["adam"]()).finish.write, torch.float32)
    assert "sqrt.rn.f32" in text and "div.rn.f32" in text
    assert "approx" not in text and "div.full" not in text


def test_numbers_never_change_the_program():
    adam = RULES["adam"]
    assert programs(adam(lr=0.5, beta1=0, weight_decay=0.1)) is programs(adam())


@pytest.mark.parametrize(("name", "sweeps"), [("dmadam", 0), ("nadam", 0), ("prodigy", 1)])
def test_independent_sums_share_one_sweep(name, sweeps):
    assert len(programs(RULES[name]()).finish.sums) == sweeps
