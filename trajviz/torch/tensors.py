"""`xp` on a network's weights: a value is one tensor for each parameter."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor

from trajviz.torch.sharding import placed_like, whole
from trajviz.tracing import OPERATIONS, Arithmetic, Array, Namespace
from trajviz.tracing.namespace import FUNCTIONS, OPERATORS

WITHOUT_FLOAT64 = ("mps",)
_PLANAR = "it uses coordinates or 2x2 matrices, so it runs on surfaces only"
_ON_NUMBERS: dict[str, Callable[..., Any]] = {
    "and": lambda a, b: (a != 0) & (b != 0),
    "or": lambda a, b: (a != 0) | (b != 0),
    "not": lambda a: a == 0,
}
_IN_NUMPY = OPERATIONS | _ON_NUMBERS
_IN_TORCH: dict[str, Callable[..., Any]] = {
    **{name: getattr(torch, name) for name in FUNCTIONS.keys() - {"cbrt"}},
    **OPERATORS,
    **_ON_NUMBERS,
    "where": lambda condition, a, b: torch.where(condition != 0, a, b),
    "sign": lambda x: torch.where(x.isnan(), x, x.sign()),
    "cbrt": lambda x: x.abs().pow(1 / 3).copysign(x),
}


def working_dtype(p: Tensor) -> torch.dtype:
    """The dtype of the arithmetic and the state: never below float32."""
    return torch.promote_types(p.dtype, torch.float32)


def widest_dtype(tensor: Tensor) -> torch.dtype:
    """That of sums and losses."""
    return torch.float32 if tensor.device.type in WITHOUT_FLOAT64 else torch.float64


class Tensors(Arithmetic):
    """A tensor or a number for each parameter, or one for them all. Conditions are 0 and 1.

    torch's own functions and tensor methods act on each parameter's tensor in turn.
    """

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = parts

    def apply(self, op: str, *operands: Array) -> Array:
        return each(partial(operate, op), *operands)

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Array:
        return each(partial(function, **kwargs or {}), *args)

    def __getattr__(self, name: str) -> Callable[..., Array]:
        if not callable(method := getattr(Tensor, name, None)) or name.endswith("_"):
            raise AttributeError(f"a rule's values have no {name!r}; use xp or torch's functions")
        return lambda *args, **kwargs: each(partial(method, **kwargs), self, *args)

    def __getitem__(self, coordinate: int) -> NoReturn:
        raise TypeError(_PLANAR)

    def __float__(self) -> float:
        if any(np.ndim(part) for part in self.parts) or len({*map(float, self.parts)}) > 1:
            raise TypeError(
                "this value differs between weights, so it is not one number; use xp.where"
            )
        return float(self.parts[0])

    def __bool__(self) -> bool:
        return bool(float(self))


def parts_of(value: Array, count: int) -> Sequence[Any]:
    parts = value.parts if isinstance(value, Tensors) else [value]
    return parts if len(parts) == count else [parts[0]] * count


def gathered(values: Sequence[Any]) -> Array:
    """One value from each parameter's own. It is a plain number where they all have the same."""
    if any(isinstance(value, Tensor) for value in values):
        return Tensors(values[:1] if all(value is values[0] for value in values) else values)
    return np.float64(values[0]) if len({*values}) == 1 else Tensors(values)


def each(function: Callable[..., Any], *operands: Array) -> Array:
    counts = [len(operand.parts) for operand in operands if isinstance(operand, Tensors)]
    if not counts:
        return function(*operands)
    return Tensors(list(map(function, *(parts_of(operand, max(counts)) for operand in operands))))


def operate(op: str, *values: Any) -> Any:
    """An operation with NumPy's meaning, in the dtype and on the device of its widest operand."""
    tensors = [value for value in values if isinstance(value, Tensor)]
    if not tensors:
        return np.float64(_IN_NUMPY[op](*map(np.float64, values)))
    like = max(tensors, key=lambda tensor: (tensor.ndim, tensor.device.type != "cpu"))

    def operand(value: Any) -> Any:
        if isinstance(value, Tensor):
            return value.to(like.device, like.dtype)
        number = float(value)
        return (
            number
            if op in OPERATORS
            else torch.full((), number, dtype=like.dtype, device=like.device)
        )

    return _IN_TORCH[op](*map(operand, values)).to(like.dtype)


class Weights(Namespace):
    """Sums span all the parameters, and stay on the device."""

    def __init__(self, params: Sequence[Tensor] = ()) -> None:
        self.params = params
        self.size = np.float64(sum(p.numel() for p in params))

    def _elementwise(self, name: str) -> Callable[..., Array]:
        return partial(each, partial(operate, name))

    def number(self, condition: Array) -> Array:
        return condition * 1.0

    @property
    def slices(self) -> tuple[Namespace, ...]:
        return _Slices(self.params, first_axis=1), _Slices(self.params, first_axis=0)

    def zeros_like(self, x: Array) -> Array:
        return each(lambda part: torch.zeros_like(part) if isinstance(part, Tensor) else 0.0, x)

    def point(self, first: Array, second: Array) -> Array:
        raise TypeError(_PLANAR)

    def _any(self, flags: Array) -> bool:
        return any(torch.as_tensor(part).any() for part in getattr(flags, "parts", [flags]))

    def sum(self, x: Array) -> Array:
        totals = each(lambda p, part: whole(spread(p, part).sum()), Tensors(self.params), x).parts
        place = totals[0].device, widest_dtype(totals[0])
        return Tensors([torch.stack([total.to(*place) for total in totals]).sum()])


class _Slices(Weights):
    """Sums stay within each row of a tensor, or within the tensor. A vector has no slices."""

    def __init__(self, params: Sequence[Tensor], first_axis: int) -> None:
        self.params, self.first_axis = params, first_axis
        self.size = Tensors([float(np.prod(p.shape[first_axis:])) for p in params])

    def sum(self, x: Array) -> Array:
        def within(p: Tensor, part: Any) -> Tensor:
            axes = tuple(range(self.first_axis, p.ndim))
            return placed_like(p, whole(spread(p, part).sum(axes, keepdim=True)))

        return each(within, Tensors(self.params), x)

    def everywhere(self, condition: Array) -> Array:
        def throughout(p: Tensor, part: Any) -> Any:
            return (
                (whole((spread(p, part) == 0).sum()) == 0).to(working_dtype(p))
                if p.ndim > 1
                else 0.0
            )

        return each(throughout, Tensors(self.params), condition)


def spread(p: Tensor, part: Any) -> Tensor:
    """A part with the parameter's shape."""
    if not isinstance(part, Tensor):
        return torch.full_like(p, part, dtype=working_dtype(p))
    return placed_like(p, part if part.shape == p.shape else part.to(p.device).expand(p.shape))
