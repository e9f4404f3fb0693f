"""A traced step, scheduled as passes over the weights."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from trajviz.optimizers.purity import impurity
from trajviz.torch.pattern import Structure, pattern_of, rule_of
from trajviz.torch.replay import RandomState
from trajviz.torch.tensors import Weights
from trajviz.torch.trace import Trace, record
from trajviz.tracing import Array, Graph, Subgraph, python_function

_XP = Weights()


class Scalars:
    """Values that all weights share: NumPy's, or left on the device if they depend on a sum."""

    def __init__(self, trace: Trace, nodes: Sequence[int]) -> None:
        part = Subgraph(trace.graph, nodes, _inputs(trace))
        self.names = _names(trace, part.sources)
        self.function = python_function(part.graph, part.arguments, part.outputs)

    def __call__(self, known: Mapping[str, Any]) -> Sequence[Array]:
        with np.errstate(all="ignore"):  # The unused side of a `where` may be undefined.
            return self.function(_XP, *map(known.__getitem__, self.names))


class Pass:
    """One pass over the weights, which either adds its results up or writes them."""

    def __init__(self, trace: Trace, results: Mapping[str, int], *, summed: bool) -> None:
        shared = set(range(len(trace.graph.nodes))) - trace.by_weight
        self.graph, self.results, self.summed = trace.graph, results, summed
        self.part = Subgraph(trace.graph, list(results.values()), shared | _inputs(trace))
        sources = self.part.sources
        self.scalars = Scalars(trace, [index for index in sources if index in shared])
        self.names = [None if i in shared else trace.graph.nodes[i].text for i in sources]
        """For each argument of the subgraph: a tensor to read, or None for the next scalar."""
        written = () if summed else results
        self.tensors = list(dict.fromkeys(filter(None, [*self.names, *written])))


class Phase:
    """The sums that some new values need, then the values themselves."""

    def __init__(self, trace: Trace, changes: Mapping[str, int], known_sums: set[str]) -> None:
        changed = {name: node for name, node in changes.items() if node != trace.node(name)}
        written = {k: node for k, node in changed.items() if trace.node(k) in trace.by_weight}
        self.sums = list(_sums_for(trace, changes.values(), known_sums))
        self.write = Pass(trace, written, summed=False) if written else None
        self.scalar_names = [name for name in changed if name not in written]
        self.scalars = Scalars(trace, [changed[name] for name in self.scalar_names])


class Probe(NamedTuple):
    """A gradient evaluation after the first: a move of the parameters, then the closure."""

    move: Phase
    independent: bool


class Program:
    def __init__(self, trace: Trace) -> None:
        keys = (name.partition(".")[2] for name in trace.finish if name != "p")
        self.by_weight = {key: trace.node(f"state.{key}") in trace.by_weight for key in keys}
        """For each entry of the state, whether it is a tensor like its parameter."""
        sums: set[str] = set()
        self.probes = [Probe(Phase(trace, {"p": at}, sums), fresh) for at, fresh in trace.probes]
        self.finish = Phase(trace, trace.finish, sums)
        self.fusable = not trace.sliced
        self.separable = not (sums or self.probes)
        """Whether each tensor can take its step without the others."""


@cache
def program_of(structure: Structure) -> Program | None:
    """None for a rule that cannot be traced. It depends on no numeric value."""
    rule, pattern = rule_of(structure), pattern_of(structure)
    try:
        with RandomState([]).replayed():
            pure = not impurity(rule, lambda graph: record(rule, pattern, graph))
            return Program(record(rule, pattern, Graph())) if pure else None
    except (TypeError, AttributeError):
        return None


def _sums_for(trace: Trace, nodes: Iterable[int], known: set[str]) -> Iterator[Pass]:
    """Passes for the sums that `nodes` need, with independent sums sharing one."""
    needed = [name for name in _names(trace, trace.graph.needed_for(nodes)) if name in trace.terms]
    if not known.issuperset(needed):
        yield from _sums_for(trace, [trace.terms[name] for name in needed], known)
        terms = {name: trace.terms[name] for name in needed if name not in known}
        known.update(terms)
        yield Pass(trace, terms, summed=True)


def _inputs(trace: Trace) -> set[int]:
    return {index for index, node in enumerate(trace.graph.nodes) if node.op == "input"}


def _names(trace: Trace, nodes: Iterable[int]) -> list[str]:
    return [trace.graph.nodes[index].text for index in nodes]
