"""A traced step, scheduled as sweeps over the weights."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from trajviz.errors import InputError
from trajviz.optimizers import Rule
from trajviz.torch.formula import Formula
from trajviz.torch.trace import Level, Trace, record
from trajviz.tracing import OPERATIONS, Graph

_NUMPY = SimpleNamespace(**OPERATIONS, number=np.float64)


class HostScalars:
    """Values that follow from the hyperparameters and the step number."""

    def __init__(self, trace: Trace, nodes: Sequence[int]) -> None:
        self.formula = Formula(trace.graph, nodes, _inputs(trace))
        self.names = _names(trace, self.formula.sources)

    def __call__(self, known: Mapping[str, Any]) -> list[float]:
        with np.errstate(all="ignore"):  # The unused side of a `where` may be undefined.
            results = self.formula.function(_NUMPY, *[np.float64(known[n]) for n in self.names])
        return list(map(float, results))


class Scalars:
    """Values that all coordinates share. Those that depend on a sum are finished on the device."""

    def __init__(self, trace: Trace, nodes: Sequence[int]) -> None:
        on_host = {index for index, level in enumerate(trace.levels) if level == Level.HOST}
        self.formula = Formula(trace.graph, nodes, on_host | _inputs(trace))
        sources = self.formula.sources
        self.host = HostScalars(trace, [index for index in sources if index in on_host])
        self.names = [None if i in on_host else trace.graph.nodes[i].text for i in sources]
        """For each argument of the formula: a reduced input, or None for the next host value."""
        self.all_on_host = sources == list(nodes) and not any(self.names)


class Sweep:
    """One pass over the weights, which either adds its results up or writes them."""

    def __init__(self, trace: Trace, results: Mapping[str, int], *, summed: bool) -> None:
        shared = {index for index, level in enumerate(trace.levels) if level < Level.COORDINATE}
        self.formula = Formula(trace.graph, list(results.values()), shared | _inputs(trace))
        sources = self.formula.sources
        self.scalars = Scalars(trace, [index for index in sources if index in shared])
        self.names = [None if i in shared else trace.graph.nodes[i].text for i in sources]
        """For each argument of the formula: a tensor to read, or None for the next scalar."""
        self.results = list(results)
        self.tensors = list(
            dict.fromkeys(filter(None, [*self.names, *(() if summed else results)]))
        )
        self.passed_through = set(_names(trace, results.values())).intersection(self.names)
        self.summed = summed


class Phase:
    """The sums that some new values need, then the values themselves."""

    def __init__(self, trace: Trace, changes: Mapping[str, int], known_sums: set[str]) -> None:
        def at(level: Level) -> dict[str, int]:
            return {
                name: node
                for name, node in changes.items()
                if trace.level_of(name) == level and trace.graph.nodes[node].text != name
            }

        host, reduced, written = map(at, Level)
        self.sums = list(_sums_for(trace, changes.values(), known_sums))
        self.write = Sweep(trace, written, summed=False) if written else None
        self.host_names, self.host = list(host), HostScalars(trace, list(host.values()))
        self.reduced_names, self.reduced = list(reduced), Scalars(trace, list(reduced.values()))


class Probe(NamedTuple):
    """A gradient evaluation after the first: a move of the parameters, then the closure."""

    move: Phase
    independent: bool


class Program:
    """All that the optimizer does for one kind of tensor."""

    def __init__(self, trace: Trace) -> None:
        self.entries = {name.removeprefix("state."): trace.level_of(name) for name in trace.start}
        self.start = Phase(trace, trace.start, set())
        known_sums: set[str] = set()
        here, *others = trace.evaluations
        self.probes = [
            Probe(Phase(trace, {} if point == here.point else {"p": point}, known_sums), fresh)
            for point, fresh in others
        ]
        self.finish = Phase(trace, trace.finish, known_sums)
        self.phases = [self.start, *(probe.move for probe in self.probes), self.finish]


class Programs(NamedTuple):
    flat: Program
    """For tensors with fewer than two axes."""
    sliced: Program
    """For the others. It is the same object unless the rule reduces by row or by tensor."""


def programs(rule: Rule) -> Programs:
    """The programs of `rule`. They depend on its structural options and on no numeric value."""
    numbers = rule.numbers
    structure = ((key, 1.0 if key in numbers else value) for key, value in rule.values.items())
    return _programs(type(rule), tuple(structure))  # type: ignore[arg-type]


@cache
def _programs(kind: type[Rule], structure: tuple[tuple[str, Any], ...]) -> Programs:
    rule, graph = kind().replace(**dict(structure)), Graph()
    flat, sliced = (record(rule, graph, sliced=sliced) for sliced in (False, True))
    results = attrgetter("start", "evaluations", "finish")
    if results(flat) == results(sliced):
        return Programs(*[Program(flat)] * 2)
    both = Programs(Program(flat), Program(sliced))
    first, second = ([[s.results for s in phase.sums] for phase in p.phases] for p in both)
    if first != second:
        raise InputError(f"{rule.name}: a sum over all weights cannot depend on xp.slices")
    return both


def _sums_for(trace: Trace, nodes: Iterable[int], known: set[str]) -> Iterator[Sweep]:
    """Sweeps for the sums that `nodes` need, with independent sums sharing one."""
    needed = [name for name in _names(trace, trace.graph.needed_for(nodes)) if name in trace.terms]
    if not known.issuperset(needed):
        yield from _sums_for(trace, [trace.terms[name] for name in needed], known)
        terms = {name: trace.terms[name] for name in needed if name not in known}
        known.update(terms)
        yield Sweep(trace, terms, summed=True)


def _inputs(trace: Trace) -> set[int]:
    return {index for index, node in enumerate(trace.graph.nodes) if node.op == "input"}


def _names(trace: Trace, nodes: Iterable[int]) -> list[str]:
    return [trace.graph.nodes[index].text for index in nodes]
