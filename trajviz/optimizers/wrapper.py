"""The protocol of a rule that holds another."""

from functools import cache
from typing import Any, ClassVar, Self

from trajviz.errors import InputError
from trajviz.optimizers.classical import SGD
from trajviz.optimizers.rule import Rule
from trajviz.optimizers.state import State, unshadowed
from trajviz.tracing import Array, Namespace


class Wrapper(Rule):
    """A rule around `self.inner`, whose class is `wraps` unless `inner=` names another.

    The inner rule's parameters are the wrapper's too, so every target tunes and stores them as
    it does any others. One whose name is taken gets the prefix `inner_`.
    """

    wraps: ClassVar[type[Rule]] = SGD
    inner_names: ClassVar[dict[str, str]] = {}
    """The wrapper's name for each of the inner rule's parameters."""
    declared: ClassVar[Any] = None
    """For a class that `around` made, the one that was written."""

    def __init_subclass__(cls, title: str | None = None, name: str | None = None) -> None:
        super().__init_subclass__(title, name)
        # A subclass that only sets attributes changes defaults, the inner rule's among them.
        writer = next(base for base in cls.__mro__ if "step" in vars(base))
        own = {key: p for key, p in cls.parameters.items() if key != "declared"}
        taken = [key for key in own if hasattr(writer, key)]
        cls.inner_names = names = dict[str, str]()
        for key, parameter in cls.wraps.parameters.items():
            names[key] = outer = unshadowed("inner", key, [*taken, *names.values()])
            own[outer] = parameter._replace(
                name=outer, default=getattr(cls, outer, parameter.default)
            )
        cls.parameters = {key: own[key] for key in (*names.values(), *own)}
        if "lr" not in taken:  # A wrapper with a rate of its own is tuned by that.
            cls.tuned = cls.wraps.tuned and names[cls.wraps.tuned]
            cls.scheduled = tuple(names[key] for key in cls.wraps.scheduled if key in names)
        cls.synonyms = cls.wraps.synonyms
        cls.declared = vars(cls).get("declared")

    def __new__(cls, inner: Rule | type[Rule] | None = None, **values: Any) -> Self:
        kind = type(inner) if isinstance(inner, Rule) else inner or cls.wraps
        return object.__new__(around(cls, kind))

    def __init__(self, inner: Rule | type[Rule] | None = None, **values: Any) -> None:
        given = inner.given if isinstance(inner, Rule) else {}
        super().__init__(**{self.inner_names[key]: v for key, v in given.items()} | values)

    def __getattr__(self, name: str) -> Any:
        if name not in self.parameters:
            raise AttributeError(f"{self.title} has no {name!r}")
        return self.parameters[name].default

    def __repr__(self) -> str:
        return super().__repr__().replace(type(self).__name__, self.title, 1)

    @property
    def inner(self) -> Rule:
        """The rule inside, with the values that this one has now."""
        return self.wraps().replace(**{k: getattr(self, n) for k, n in self.inner_names.items()})

    @property
    def has_momentum(self) -> bool:
        return self.inner.has_momentum

    def init(self, xp: Namespace, x: Array) -> State:
        return self.inner.init(xp, x)


def around(wrapper: Any, inner: Any) -> Any:
    """The class of `wrapper` around the class `inner`."""
    if Rule not in getattr(inner, "__mro__", ()):
        raise InputError(f"{wrapper.name} wraps only trajviz rules, not {inner!r:.60}")
    return wrapper if inner is wrapper.wraps else _around(wrapper.declared or wrapper, inner)


@cache
def _around(declared: Any, inner: Any) -> Any:
    if inner is declared.wraps:
        return declared
    members = dict(
        wraps=inner, declared=declared, __doc__=declared.__doc__, __module__=declared.__module__
    )
    names = dict(title=f"{declared.title}({inner.title})", name=f"{declared.name}({inner.name})")
    return type(declared.__name__, (declared,), members, **names)
