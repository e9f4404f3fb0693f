"""From what a user names to a function: a catalogue entry, a file, a formula, code or data."""

import re
from collections.abc import Mapping
from typing import Any

from trajviz.config import Conditions
from trajviz.config.surface_file import SurfaceFile
from trajviz.errors import InputError, unknown
from trajviz.io import files
from trajviz.io.tables import listed
from trajviz.optimizers import loading
from trajviz.surfaces import catalogue
from trajviz.surfaces.finite_sum import FiniteSum
from trajviz.surfaces.formula import parse
from trajviz.surfaces.function import TRACED, Expression, Function
from trajviz.surfaces.rectangle import Rectangle
from trajviz.surfaces.tokens import canonical, tokenise


class Code(str):
    """A function's place as text, which remembers the function, since it may have no file."""

    member: Any
    name: str

    @classmethod
    def of(cls, given: Any) -> "Code":
        if isinstance(given, Code):
            return given
        member = given
        if not isinstance(given, str):
            text = loading.source_of(given)
        elif match := loading.IN_FILE.fullmatch(given):
            if match["settings"] is not None:
                raise InputError(f"cannot read {given!r}; write FILE.py:NAME, and use --set")
            name, member = loading.from_file(match["file"], match["name"] or "")
            text = f"{files.portable(match['file'])}:{name}"
        else:
            text, member = given, loading.from_import_path(given)
        if not callable(member) or isinstance(member, type):
            raise InputError(f"{text} is not a function")
        code = cls(text)
        code.member, code.name = member, re.split("[:.]", text)[-1]
        return code

    def __reduce__(self) -> tuple[Any, ...]:
        return str, ("".join(self),)


def names_code(surface: str) -> bool:
    return bool(loading.IN_FILE.fullmatch(surface))


def table_of(data: Any, formula: str | None) -> Any:
    """The data as `Columns`. The formula's names tell a header from the titles above it."""
    from trajviz.io.columns import Columns

    if isinstance(data, Columns):
        return data
    return Columns(data, {token.text for token in tokenise(formula or "").tokens})


def portable(given: str | SurfaceFile, conditions: Conditions) -> str | SurfaceFile:
    """The surface as a saved experiment holds it: a file's content in place of its path.

    A function that came from no file becomes its traced formula, if that is all there is to it.
    """
    if isinstance(given, str) and not (files.suffix_of(given) == "toml" or names_code(given)):
        return given
    entry = described(given)
    if conditions.data is None and not isinstance(entry.data, dict | None):
        entry = entry.replace(data=table_of(entry.data, entry.formula))
    elif isinstance(entry.data, str):
        entry = entry.replace(data=files.portable(entry.data))
    if entry.function is None:
        return entry
    code = Code.of(entry.function)
    named = len(code.name) > 1 and code.name.isidentifier() and code.name != "partial"
    loaded = entry.replace(function=code, name=entry.name or code.name * named)
    if isinstance(entry.function, str) or conditions.set or entry.constants or conditions.gradient:
        return loaded
    function = function_of(loaded, conditions)
    if isinstance(function, Expression) and function.parsed.text:
        formula = f"f({', '.join(function.variables)}) = {function.formula}"
        if _reads_back(formula):
            return loaded.replace(function=None, formula=formula, source=TRACED)
    return loaded


def _reads_back(formula: str) -> bool:
    try:
        return bool(parse(formula))
    except InputError:  # It is nested too deeply, or a parameter has a function's name.
        return False


def described(surface: str | SurfaceFile) -> SurfaceFile:
    if isinstance(surface, SurfaceFile):
        return surface
    if files.suffix_of(surface) == "toml":
        return catalogue.read(surface)
    if names_code(surface):
        return SurfaceFile(function=surface)
    if name := catalogue.find(surface):
        return catalogue.entry(name)
    if re.fullmatch(r"[^\W\d]{3}[\w .'-]*", surface):
        try:
            own = parse(surface).variables not in (("x", "y"), ("x1", "x2"))
        except InputError as error:
            own = "unknown name" in str(error) or "two variables" in str(error)
        if own:
            raise unknown("surface", surface, catalogue.names())
    return SurfaceFile(formula=surface)


def function_of(entry: SurfaceFile, conditions: Conditions) -> Function:
    """Constants that it does not have are passed over. Its `constants` are those that it has."""
    own, given = spelt(entry.constants), spelt(conditions.set)
    if catalogue.holds(entry):
        given = {name: value for name, value in given.items() if name in own}
    data = entry.data if conditions.data is None else conditions.data
    if entry.formula is None:
        if data is not None:
            raise InputError("data goes with a formula, which names its columns")
        return _from_python(entry, conditions, own | given)
    if conditions.gradient is not None:
        raise InputError("a formula has exact derivatives; gradient goes with a Python function")
    if data is not None:
        return _from_data(entry.formula, own | given, table_of(data, entry.formula))
    function = Expression(parse(entry.formula, own | given))
    function.remark = TRACED * (entry.source == TRACED)
    return function


def border_of(entry: SurfaceFile) -> Rectangle | None:
    """The domain that was given, or else the extent of an interpolator's data."""
    if entry.domain or entry.function is None:
        return Rectangle(*entry.domain) if entry.domain else None
    from trajviz.surfaces.python_function import domain_of

    return domain_of(Code.of(entry.function).member)


def spelt(constants: Mapping[str, float] | None) -> dict[str, float]:
    """The constants, under the names that a parsed formula knows them by."""
    return {canonical(name): value for name, value in (constants or {}).items()}


def _from_python(
    entry: SurfaceFile, conditions: Conditions, constants: dict[str, float]
) -> Function:
    from trajviz.surfaces.python_function import from_python

    code = Code.of(entry.function)
    gradient = conditions.gradient and Code.of(conditions.gradient).member
    region = border_of(entry) or (Rectangle(*conditions.box) if conditions.box else None)
    name = code if ".py:" in code and code.name.isidentifier() else entry.name or "the function"
    return from_python(code.member, "".join(name), gradient, constants, region)


def _from_data(formula: str, constants: dict[str, float], table: Any) -> Function:
    spellings = [canonical(name) for name in table.names]
    columns = f"the columns are {listed([*filter(None, table.names)] or ['unnamed'], 12)}"
    try:
        parsed = parse(formula, constants, [*filter(None, spellings)])
    except InputError as error:
        raise InputError(f"{error} ({columns})") from error
    if not parsed.columns:
        raise InputError(f"the formula uses none of the data; {columns}")
    for name in parsed.columns:
        if spellings.count(name) > 1:
            raise InputError(f"the data has {spellings.count(name)} columns named {name}")
    return FiniteSum(
        parsed, table.numbers([table.names[spellings.index(n)] for n in parsed.columns])
    )
