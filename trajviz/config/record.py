"""Validated, immutable records: the one description behind the CLI, files and Python calls."""

import dataclasses
import os
import re
import types
import typing
from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, Literal, Self, dataclass_transform

import msgspec

from trajviz.errors import InputError, choose, unknown

Number = Annotated[float, msgspec.Meta(ge=-1e100, le=1e100)]
Pair = tuple[Number, Number]
Bounds = tuple[Number, Number, Number, Number]


_PARAGRAPHS = {"formula", "surface", "on", "about", "source"}
"""The fields whose text may run over several lines."""


def whole(low: int, high: int) -> msgspec.Meta:
    return msgspec.Meta(ge=low, le=high)


def between(low: float, high: float = 1e100) -> msgspec.Meta:
    return msgspec.Meta(ge=float(low), le=float(high))


def option(default: Any, help: str, metavar: str | None = None, **cli: Any) -> Any:
    """A field that is also an option. `cli` may set `flag`, `argument`, `repeated` or `hidden`."""
    return dataclasses.field(default=default, metadata={"help": help, "metavar": metavar, **cli})


REQUIRED: Any = dataclasses.MISSING


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Record:
    """A frozen dataclass whose fields are converted to their annotated types and checked."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, frozen=True, kw_only=True, repr=False)

    @classmethod
    def fields(cls) -> dict[str, dataclasses.Field[Any]]:
        return {field.name: field for field in dataclasses.fields(typing.cast(Any, cls))}

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        """A record from keys in any letter case, with - or _ between words."""
        fields, values = cls.fields(), {}
        for key, value in table.items():
            name = choose("key", key, fields)
            if name in values:
                raise InputError(f"the key {name!r} is given twice")
            values[name] = value
        for name, field in fields.items():
            if field.default is REQUIRED and name not in values:
                raise InputError(f"the key {name!r} is missing")
        return cls(**values)

    def to_table(self) -> dict[str, Any]:
        """Every value that is set. Defaults are included, so a later default changes nothing."""
        values = {name: getattr(self, name) for name in self.fields()}
        plain = {name: _plain(value) for name, value in values.items()}
        if len(plain.get("start") or ()) == 1:
            (plain["start"],) = plain["start"]
        return {k: v for k, v in plain.items() if v is not None and (type(v) is not list or v)}

    def replace(self, **changes: Any) -> Self:
        return self.from_table({name: getattr(self, name) for name in self.fields()} | changes)

    def __post_init__(self) -> None:
        for name, field in self.fields().items():
            value = getattr(self, name)
            if value is not field.default:
                object.__setattr__(self, name, _convert(name, value, field.type))
        for base in reversed(type(self).__mro__):
            if "check" in vars(base):
                vars(base)["check"](self)

    def check(self) -> None:
        """Refuse values that are wrong together. Every base class's check runs."""

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in self.to_table().items())
        return f"{type(self).__name__}({values})"


class Constants(dict[str, float]):
    """Named numbers, from a mapping or from texts such as `k=10` and `a=1,b=2`."""

    @classmethod
    def of(cls, given: Any) -> Self:
        if isinstance(given, Mapping):
            pairs = [(str(name), value) for name, value in given.items()]
        else:
            texts = map(str, given) if isinstance(given, list | tuple) else [str(given)]
            pairs = [part.partition("=")[::2] for text in texts for part in text.split(",")]
        constants = cls()
        for name, value in ((name.strip(), value) for name, value in pairs):
            if not name.isidentifier() or (isinstance(value, str) and not value):
                raise InputError(f"cannot read the constant {name[:40]!r}; write NAME=NUMBER")
            if name.lower() in map(str.lower, constants):
                raise InputError(f"the constant {name} is given twice")
            constants[name] = _convert(name, value, Number)
        return constants

    def to_table(self) -> dict[str, float]:
        return dict(self)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def check_bounds(name: str, bounds: Any) -> None:
    if isinstance(bounds, tuple):
        for low, high in (bounds[:2], bounds[2:]):
            if not high - low > max(1e-9 * max(abs(low), abs(high)), 1e-100):
                raise InputError(f"{name} must be XLO,XHI,YLO,YHI with XLO < XHI and YLO < YHI")


def alternatives(hint: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    return typing.get_args(hint) if is_union else (hint,)


def choices(hint: Any) -> tuple[str, ...]:
    literals = [part for part in alternatives(hint) if typing.get_origin(part) is Literal]
    return tuple(value for literal in literals for value in typing.get_args(literal))


def _plain(value: Any) -> Any:
    if hasattr(type(value), "to_table"):
        return value.to_table()
    if isinstance(value, str):
        return "".join(value)  # Without a subclass, which serialisers refuse.
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _convert(name: str, value: Any, hint: Any) -> Any:
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    value = str(value) if hasattr(value, "free_symbols") else value  # A sympy expression.
    value = value.tolist() if hasattr(value, "tolist") else value
    parts = alternatives(hint)
    if hint is Any or (value is None and type(None) in parts):
        return value
    if value is None and typing.get_args(hint)[-1:] == (...,):
        return ()
    if isinstance(value, str) and (words := choices(hint)) and value[:1].isalpha():
        return choose(name, value, words)
    if Constants in parts:
        return Constants.of(value) or None
    for part in parts:
        if isinstance(part, type) and issubclass(part, Record) and not isinstance(value, str):
            if callable(value) and "function" in part.fields():
                return part.from_table({"function": value})
            if isinstance(value, Mapping):
                return part.from_table(value)
            if isinstance(value, part):
                return value
        if typing.get_origin(part) is tuple:
            return _convert_sequence(name, value, typing.get_args(part))
    return _convert_scalar(name, value, next(p for p in parts if not choices(p) or len(parts) == 1))


def _convert_sequence(name: str, value: Any, items: tuple[Any, ...]) -> tuple[Any, ...]:
    if items[-1] is ...:
        given = value if isinstance(value, list | tuple) else [value]
        if items[0] == Pair and given and all(map(_is_number, given)):
            given = [given]
        return tuple(_convert(name, item, items[0]) for item in given)
    given = re.split(r"\s*,\s*|\s+", value.strip("()[] ")) if isinstance(value, str) else value
    if isinstance(given, list | tuple) and len(items) == 4 and len(given) == 2:
        given = [end for axis in given for end in _convert_sequence(name, axis, items[:2])]
    if not isinstance(given, list | tuple) or len(given) != len(items):
        raise InputError(
            f"{name} needs {len(items)} numbers with commas between, not {value!r:.60}"
        )
    return tuple(_convert(name, item, hint) for item, hint in zip(given, items, strict=True))


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) or (
        isinstance(value, str) and not re.search(r"\S[, ]+\S", value)
    )


def _convert_scalar(name: str, value: Any, hint: Any) -> Any:
    if choices(hint):
        raise unknown(name, str(value), choices(hint))
    kind, *marks = typing.get_args(hint) or (hint,)
    wanted = {int: "a whole number", float: "a number", bool: "true or false"}.get(kind, "text")
    if marks and marks[0].ge > -1e100:
        top = f" to {marks[0].le:,.12g}" if marks[0].le < 1e100 else " up"
        wanted += f" from {marks[0].ge:g}{top}"
    try:
        typed = isinstance(value, str) and kind in (int, float)
        given = float(value.replace("−", "-")) if typed else value
        converted = msgspec.convert(given, hint, strict=kind is not int)
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{name} must be {wanted}, not {value!r:.60}") from error
    if isinstance(converted, str):
        check_text(name, converted)
    return converted


def check_text(name: str, text: str) -> None:
    line = " ".join(text.split()) if name in _PARAGRAPHS else text
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", line):
        raise InputError(
            f"{name} {text!r:.60} holds a control character; in TOML, put backslashes in "
            "'single quotes'"
        )
