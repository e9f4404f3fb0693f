"""Hashes of a user's code and data, by which a saved run is known to be the one asked for."""

import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import torch
from torch import Tensor

from trajviz.optimizers.loading import names_in

_LIBRARIES = (sysconfig.get_path("stdlib"), Path(torch.__file__).parent, Path(__file__).parents[1])


def digest(thing: Any) -> str:
    """Of an object with all that it can reach, short of the code of installed libraries."""
    total, pending = hashlib.sha256(), [thing]
    seen: dict[int, Any] = {}
    while pending:
        part = pending.pop()
        if isinstance(part, bytes | memoryview):
            total.update(part)
        elif part is None or isinstance(part, str | int | float | complex):
            total.update(repr(part).encode())
        elif isinstance(part, tuple) or id(part) not in seen:
            seen[id(part)] = part  # Held, so that its id is not used again.
            pending += _parts(part)
    return total.hexdigest()


def _parts(thing: Any) -> Iterable[Any]:
    match thing:
        case Tensor():
            dense = thing.detach().to_dense().cpu().contiguous().view(-1).view(torch.uint8)
            return [str(thing.dtype), *thing.shape, dense.numpy().data]
        case tuple() | list():
            return [len(thing), *thing]
        case set() | frozenset():
            return sorted(thing, key=repr)
        case dict():
            return [*thing.items()]
        case CodeType():
            return [thing.co_code, thing.co_consts, thing.co_names]
        case FunctionType():
            return _function(thing)
        case MethodType():
            return [thing.__func__, thing.__self__]
        case staticmethod() | classmethod():
            return [thing.__func__]
        case property():
            return [thing.fget]
        case ModuleType():
            return [thing.__name__]
        case type() if _installed(thing.__module__):
            return _release(thing.__module__, thing.__qualname__)
        case type():
            members = vars(thing).items()
            own = (pair for pair in members if callable(pair[1]) or not pair[0].startswith("__"))
            return [*own, *thing.__bases__]
    with suppress(Exception):  # What cannot be copied, such as an open file, counts by its type.
        made = thing.__reduce_ex__(4)
        if isinstance(made, str):
            return [made, getattr(thing, "__wrapped__", None)]
        return [list(part) if isinstance(part, Iterator) else part for part in made]
    return [type(thing)]


def _function(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():  # A decorator holds the user's function here.
        with suppress(ValueError):
            yield cell.cell_contents
    if _installed(home := function.__globals__.get("__name__", "")):
        yield from _release(home, function.__qualname__)
        return
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    names, scopes = list(names_in(function.__code__)), [function.__globals__]
    for scope in scopes:  # It grows by the user's other modules, such as `settings.WARMUP`.
        for value in (scope[name] for name in names if name in scope):
            yield value
            mine = inspect.ismodule(value) and not _installed(value.__name__)
            if mine and all(known is not vars(value) for known in scopes):
                scopes.append(vars(value))


def _installed(module: str) -> bool:
    if not (file := getattr(sys.modules.get(module), "__file__", None)):
        return module.partition(".")[0] in (*sys.stdlib_module_names, "torch")
    packaged = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return packaged or any(Path(file).is_relative_to(folder) for folder in _LIBRARIES)


def _release(module: str, name: str) -> list[str]:
    """trajviz itself counts by name alone, so that its runs outlive an upgrade."""
    package = module.partition(".")[0]
    version = getattr(sys.modules.get(package), "__version__", "")
    return [name, "" if package == "trajviz" else str(version)]
