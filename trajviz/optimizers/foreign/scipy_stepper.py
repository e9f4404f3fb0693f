"""`scipy.optimize.minimize` as a stepper. A step is one of the method's own iterations."""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np

from trajviz.errors import InputError, choose
from trajviz.optimizers.foreign import trials
from trajviz.optimizers.foreign.base import Foreign
from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.stepper import Points, StepInput
from trajviz.tracing import Array

_ORDERS = {
    **dict.fromkeys(["Nelder-Mead", "Powell", "COBYLA", "COBYQA"], 0),
    **dict.fromkeys(["CG", "BFGS", "L-BFGS-B", "TNC", "SLSQP", "trust-constr"], 1),
    **dict.fromkeys(["Newton-CG", "dogleg", "trust-ncg", "trust-exact", "trust-krylov"], 2),
}
"""Each method, with the highest derivative that it is given."""
_BOUNDED = ("Nelder-Mead", "Powell", "COBYLA", "COBYQA", "L-BFGS-B", "TNC", "SLSQP", "trust-constr")


class _OutOfSteps(Exception):
    pass


class ScipyStepper(Foreign):
    """Its settings are `method`, `tol` and the method's options. It stops when scipy does."""

    @classmethod
    def defaults(cls, kind: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
        return {"method": "BFGS"}

    @classmethod
    def checked(cls, kind: Any, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        flat = {k: v for k, v in settings.items() if k != "options"} | settings.get("options", {})
        return flat | {"method": choose("scipy method", str(flat.get("method", "BFGS")), _ORDERS)}

    @property
    def names(self) -> tuple[str, str]:
        return f"scipy {self.settings['method']}", f"scipy-{self.settings['method'].lower()}"

    @property
    def shown_settings(self) -> Mapping[str, Any]:
        return {key: value for key, value in self.settings.items() if key != "method"}

    def verified(self, steps: int, varied: Collection[str] = ()) -> Self:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Unknown solver options")
            return trials.first_working([replace(self)])

    def advancing(self, x: Array, values: Mapping[str, Any], seeds: Sequence[int]) -> NoReturn:
        raise NotImplementedError("scipy keeps the loop to itself")

    def path(
        self,
        x: Array,
        varied: Mapping[str, Array],
        seeds: Sequence[int],
        steps: Iterator[StepInput],
    ) -> Points:
        options, points = dict(self.settings), []
        method, oracle, latest = options.pop("method"), next(steps).oracle, x

        def at(point: Array) -> Array:
            """The same object for the same point, so that value and gradient count once."""
            nonlocal latest
            latest = latest if np.array_equal(point, latest) else np.array(point)
            return latest

        def iterated(point: Array, *_: Any) -> None:
            nonlocal oracle
            points.append(oracle.project(np.array(point)))
            if (following := next(steps, None)) is None:
                raise _OutOfSteps
            oracle = following.oracle

        def hessian(point: Array) -> Array:
            xx, xy, yy = oracle.hessian(at(point))
            return np.array([[xx, xy], [xy, yy]])

        arguments = dict(
            method=method,
            jac=(lambda point: oracle.grad(at(point)).copy()) if _ORDERS[method] else None,
            hess=hessian if _ORDERS[method] == 2 else None,
            bounds=self._bounds(oracle),
            tol=options.pop("tol", None),
            options={"maxfun" if method == "TNC" else "maxiter": 10**6} | options,
        )
        try:
            with suppress(_OutOfSteps):
                result = self.kind(lambda p: oracle.value(at(p)), x, callback=iterated, **arguments)
                points.append(oracle.project(result.x))
        except Exception as error:
            raise self.failure(error, len(points) + 1) from error
        yield from points

    def _bounds(self, oracle: Oracle) -> Array:
        """A box is known by where it projects far corners to."""
        far = 1e101 * np.array([[-1.0, -1], [1, 1], [1, 2]])
        low, high, also_high = map(oracle.project, far)
        if (low == far[0]).all():
            return None
        if self.settings["method"] not in _BOUNDED or (high != also_high).any():
            raise InputError(f"scipy takes a box but no disc, and only in {', '.join(_BOUNDED)}")
        return np.transpose([low, high])
