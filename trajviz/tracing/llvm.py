"""Printing a subgraph as LLVM IR on vectors, and compiling that for this machine.

The IR is already what an optimiser would make of it, so no passes run, and compiling takes
milliseconds. No instruction has fast-math flags: each rounds as NumPy's does.
"""

import ctypes
import re
import struct
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import llvmlite.binding as binding

from trajviz.tracing.graph import Loop
from trajviz.tracing.subgraph import Subgraph

# {v} names the result, and {v}.a a step towards it. {F} is the vector type, {B} its booleans and
# {I} its bits; {S} is its suffix in the names of intrinsics.
_TEMPLATES = {
    **{op: f"{{v}} = f{op} {{F}} {{0}}, {{1}}" for op in ("add", "sub", "mul", "div")},
    **{op: f"{{v}} = fcmp o{op} {{F}} {{0}}, {{1}}" for op in ("lt", "le", "eq")},
    **{op: f"{{v}} = {op} {{B}} {{0}}, {{1}}" for op in ("and", "or")},
    "ne": "{v} = fcmp une {F} {0}, {1}",
    "not": "{v} = xor {B} {0}, splat (i1 true)",
    "neg": "{v} = fneg {F} {0}",
    "number": "{v} = uitofp {B} {0} to {F}",
    "where": "{v} = select {B} {0}, {F} {1}, {F} {2}",
    **{
        op: f"""{{v}}.a = fcmp {test} {{F}} {{0}}, {{1}}
            {{v}}.b = select {{B}} {{v}}.a, {{F}} {{0}}, {{F}} {{1}}
            {{v}}.c = fcmp uno {{F}} {{0}}, {{0}}
            {{v}} = select {{B}} {{v}}.c, {{F}} {{0}}, {{F}} {{v}}.b"""
        for op, test in (("maximum", "ogt"), ("minimum", "olt"))
    },
    "sign": """{v}.a = fcmp one {F} {0}, zeroinitializer
        {v}.b = call {F} @llvm.copysign.{S}({F} {one}, {F} {0})
        {v} = select {B} {v}.a, {F} {v}.b, {F} {0}""",
    # NumPy's remainder has the sign of the divisor, and C's that of the dividend.
    "mod": """{v}.a = frem {F} {0}, {1}
        {v}.b = call {F} @llvm.copysign.{S}({F} {v}.a, {F} {1})
        {v}.c = fcmp oeq {F} {v}.a, {v}.b
        {v}.d = fadd {F} {v}.a, {1}
        {v} = select {B} {v}.c, {F} {v}.b, {F} {v}.d""",
    "exponent": f"""{{v}}.a = bitcast {{F}} {{0}} to {{I}}
        {{v}}.b = lshr {{I}} {{v}}.a, splat (i64 52)
        {{v}}.c = or {{I}} {{v}}.b, splat (i64 {(1023 + 52) << 52})
        {{v}}.d = bitcast {{I}} {{v}}.c to {{F}}
        {{v}} = fsub {{F}} {{v}}.d, splat (double {2.0**52 + 1023})""",
    "mantissa": f"""{{v}}.a = bitcast {{F}} {{0}} to {{I}}
        {{v}}.b = and {{I}} {{v}}.a, splat (i64 {2**52 - 1})
        {{v}}.c = or {{I}} {{v}}.b, splat (i64 {1023 << 52})
        {{v}} = bitcast {{I}} {{v}}.c to {{F}}""",
    **{
        f"power_of{part}": f"""{{v}}.all = bitcast {{F}} {{0}} to {{I}}
            {{v}}.lower = lshr {{I}} {{v}}.all, splat (i64 1)
            {{v}}.upper = sub {{I}} {{v}}.all, {{v}}.lower
            {{v}}.a = shl {{I}} {{v}}.{bits}, splat (i64 52)
            {{v}} = bitcast {{I}} {{v}}.a to {{F}}"""
        for part, bits in (("", "all"), ("_lower_half", "lower"), ("_upper_half", "upper"))
    },
}
_INTRINSICS = {"abs": "fabs", **{op: op for op in ("sqrt", "floor", "ceil", "fma", "copysign")}}

_COMPILER = threading.Lock()


@dataclass(frozen=True)
class Vector:
    """An LLVM vector type, and the instructions on it. Each method returns lines of IR."""

    real: str
    """`double` or `float`."""
    width: int

    def __str__(self) -> str:
        return f"<{self.width} x {self.real}>"

    def constant(self, value: float) -> str:
        exact = ctypes.c_float(value).value if self.real == "float" else value
        return f"splat ({self.real} 0x{struct.pack('>d', exact).hex()})"

    def load(self, name: str, pointer: str, index: object) -> list[str]:
        return [
            f"{name}.at = getelementptr {self.real}, ptr {pointer}, i64 {index}",
            f"{name} = load {self}, ptr {name}.at, align 4",
        ]

    def store(self, value: str, pointer: str, index: object, place: str) -> list[str]:
        """`place` is an unused name, for the address."""
        return [
            f"{place} = getelementptr {self.real}, ptr {pointer}, i64 {index}",
            f"store {self} {value}, ptr {place}, align 4",
        ]

    def broadcast(self, name: str, pointer: str, index: object) -> list[str]:
        """Load one number into every lane."""
        return [
            *(one := Vector(self.real, 1)).load(f"{name}.one", pointer, index),
            f"{name} = shufflevector {one} {name}.one, {one} poison, "
            f"<{self.width} x i32> zeroinitializer",
        ]

    def convert(self, name: str, value: str, target: "Vector") -> str:
        change = "bitcast" if target == self else "fpext" if self.real == "float" else "fptrunc"
        return f"{name} = {change} {self} {value} to {target}"

    def arithmetic(self, part: Subgraph, prefix: str = "%") -> tuple[list[str], list[str]]:
        """The lines that compute a subgraph's outputs, and their names. All begin with `prefix`."""
        suffix = f"v{self.width}f{64 if self.real == 'double' else 32}"
        types = dict(F=str(self), B=f"<{self.width} x i1>", I=f"<{self.width} x i64>", S=suffix)
        types["one"] = self.constant(1.0)
        graph, names = part.graph, dict[int, str]()
        for index in graph.needed_for(part.outputs):
            op, args, text = graph.nodes[index]
            if op == "result":
                loop = graph.loop(args[0])
                names[index] = names[loop.nexts[loop.carried.index(args[1])]]
            elif op == "constant":
                names[index] = self.constant(float(text))
            else:
                names[index] = prefix + (text if op == "input" else f"v{index}")

        def instructions(order: Iterable[int]) -> Iterator[str]:
            for index in order:
                op, args, _ = graph.nodes[index]
                name, operands = names[index], [names[arg] for arg in args]
                if op in _TEMPLATES:
                    yield _TEMPLATES[op].format(*operands, v=name, **types)
                elif op in _INTRINSICS:
                    passed = ", ".join(f"{self} {operand}" for operand in operands)
                    yield f"{name} = call {self} @llvm.{_INTRINSICS[op]}.{suffix}({passed})"
                elif op == "loop":
                    loop = graph.loop(index)
                    yield from self._repeated(name, loop, names, instructions(loop.body))
                elif args and op != "result":
                    yield from self._lane_by_lane(name, op, operands)

        lines = list(instructions(graph.statements(part.outputs)))
        return lines, [names[index] for index in part.outputs]

    def _repeated(
        self, name: str, loop: Loop, names: Mapping[int, str], body: Iterable[str]
    ) -> Iterator[str]:
        """A loop that goes on while any lane does."""
        label, width = name.removeprefix("%"), self.width
        yield f"br label {name}.entry\n{label}.entry:\nbr label {name}\n{label}:"
        yield f"{name}.count = phi i64 [1, {name}.entry], [{name}.next, {name}]"
        for own, first, following in zip(loop.carried, loop.firsts, loop.nexts, strict=True):
            sources = f"[{names[first]}, {name}.entry], [{names[following]}, {name}]"
            yield f"{names[own]} = phi {self} {sources}"
        yield from body
        yield f"""{name}.next = add i64 {name}.count, 1
            {name}.lanes = fcmp une {self} {names[loop.nexts[0]]}, zeroinitializer
            {name}.bits = bitcast <{width} x i1> {name}.lanes to i{width}
            {name}.any = icmp ne i{width} {name}.bits, 0
            {name}.allowed = icmp slt i64 {name}.count, {loop.limit}
            {name}.more = and i1 {name}.any, {name}.allowed
            br i1 {name}.more, label {name}, label {name}.done\n{label}.done:"""

    def _lane_by_lane(self, name: str, function: str, operands: Sequence[str]) -> list[str]:
        """Calls of the C library, for the rarer functions that have no vector form."""
        real, lines, result = self.real, [], "poison"
        for lane in range(self.width):
            parts = [f"{name}.{lane}.{k}" for k in range(len(operands))]
            for part, operand in zip(parts, operands, strict=True):
                lines.append(f"{part} = extractelement {self} {operand}, i64 {lane}")
            passed = ", ".join(f"{real} {part}" for part in parts)
            value, filled = f"{name}.{lane}", name + f".to{lane}" * (lane + 1 < self.width)
            lines.append(f"{value} = call {real} @{function}{'f' * (real == 'float')}({passed})")
            lines.append(f"{filled} = insertelement {self} {result}, {real} {value}, i64 {lane}")
            result = filled
        return lines


def index(name: str, row: object, length: object, column: object) -> list[str]:
    """`name.index = row * length + column`."""
    return [
        f"{name}.start = mul i64 {row}, {length}",
        f"{name}.index = add i64 {name}.start, {column}",
    ]


def loop(name: str, first: object, last: object, stride: int, body: Sequence[str]) -> list[str]:
    """`for %name in range(first, last, stride)`."""
    return [
        f"br label %{name}.entry\n{name}.entry:",
        f"br label %{name}.test\n{name}.test:",
        f"%{name} = phi i64 [{first}, %{name}.entry], [%{name}.next, %{name}.latch]",
        f"%{name}.more = icmp slt i64 %{name}, {last}",
        f"br i1 %{name}.more, label %{name}.body, label %{name}.done\n{name}.body:",
        *body,
        f"br label %{name}.latch\n{name}.latch:",
        f"%{name}.next = add i64 %{name}, {stride}",
        f"br label %{name}.test\n{name}.done:",
    ]


def module(pointers: Sequence[str], counts: Sequence[str], body: Sequence[str]) -> str:
    """The function `kernel`, which takes addresses and then integers, and all that it calls."""
    parameters = [*(f"ptr %{name}" for name in pointers), *(f"i64 %{name}" for name in counts)]
    # LLVM 20 miscounts the unwinding tables of Windows on arm64, and a kernel never needs them.
    head = f"define void @kernel({', '.join(parameters)}) nounwind {{"
    code = "\n".join([head, *body, "ret void\n}"])
    calls = re.findall(r"call (\w+|<.*?>) (@[\w.]+)\((.*)\)", code)
    declared = {
        f"declare {kind} {function}({', '.join([kind] * (passed.count(',') + 1))})"
        for kind, function, passed in calls
    }
    return "\n".join([code, *sorted(declared)])


def compiled(source: str, *, hasty: bool = False) -> Callable[..., None]:
    """A module's `kernel`, which takes Python integers and releases the GIL.

    A `hasty` one compiles in half the time and runs more slowly, to the same bits.
    """
    with _COMPILER:  # Threads often want the same kernel at the same moment.
        made, effort = _made(source), 0 if hasty else 2
        if effort > max(made, default=-1):
            made[effort] = _compiled(source, effort)
        return made[max(made)]


@lru_cache(maxsize=1024)
def _made(source: str) -> dict[int, Callable[..., None]]:
    """The kernels of this source so far, by the effort that compiled them."""
    return {}


def _compiled(source: str, effort: int) -> Callable[..., None]:
    parsed = binding.parse_assembly(source)
    count = len(list(parsed.get_function("kernel").arguments))
    # An engine that did its own compiling would keep megabytes of tables for as long as its code.
    code = binding.ObjectFileRef.from_data(_shared_machine(effort).emit_object(parsed))
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _machine(effort))
    engine.add_object_file(code)
    prototype = ctypes.CFUNCTYPE(None, *count * [ctypes.c_int64])
    kernel: Any = prototype(engine.get_function_address("kernel"))
    kernel.engine = engine  # The code lives as long as its engine.
    return kernel


def _machine(effort: int) -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    cpu = features = ""
    with suppress(RuntimeError):  # Some systems hide the features; the baseline is always safe.
        features, cpu = binding.get_host_cpu_features().flatten(), binding.get_host_cpu_name()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(cpu=cpu, features=features, opt=effort, jit=True)


_shared_machine = cache(_machine)
