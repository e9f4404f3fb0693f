"""A rule's named memory, and the flat form in which every target stores it."""

from collections.abc import Collection, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from trajviz.tracing import Array


class State(SimpleNamespace):
    """Each entry is a number, a point or a matrix for each run, or an inner rule's `State`."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the state has no {name!r}; it has {', '.join(vars(self)) or 'none'}")


def unshadowed(owner: str, name: str, taken: Collection[str]) -> str:
    """What an inner name is called outside: itself or, if that is taken, as in `inner_k`."""
    return unshadowed(owner, f"{owner}_{name}", taken) if name in taken else name


def flattened(state: State) -> dict[str, Array]:
    """Its own entries, and then those of the states within it."""
    flat = {name: value for name, value in vars(state).items() if not isinstance(value, State)}
    for owner, inner in vars(state).items():
        for name, value in flattened(inner).items() if isinstance(inner, State) else ():
            flat[unshadowed(owner, name, flat)] = value
    return flat


def rebuilt(template: State, flat: Mapping[str, Array]) -> State:
    """The state that is nested like `template`, and flattens to `flat`."""
    return _filled(template, map(flat.__getitem__, flattened(template)))


def _filled(template: State, values: Iterator[Array]) -> State:
    entries = vars(template).items()
    own = {name: next(values) for name, value in entries if not isinstance(value, State)}
    inner = {name: _filled(value, values) for name, value in entries if isinstance(value, State)}
    return State(**own, **inner)
