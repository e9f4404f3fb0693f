"""The error for bad input, and the "did you mean" that goes with it."""

import difflib
import unicodedata
from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user gave cannot be used. The message is one line and names the cause."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows. Frames inside trajviz would only bury the message."""
        return [f"InputError: {self}"]


class Caution(UserWarning):
    """The result stands, but it may not be what the user meant."""


_SYNONYMS = {
    "sgd": "gd gradientdescent",
    "sgdm": "momentum heavyball sgdmomentum",
    "nesterov": "nag",
    "lr": "lr learningrate rate stepsize",
    "beta1": "momentum b1 betas",
    "momentum": "beta1 b1 betas",
    "beta2": "b2 rho decay",
    "eps": "epsilon",
    "weight_decay": "wd",
    "start": "x0 init initial initialpoint",
    "steps": "iterations iters niter maxiter nsteps numsteps epochs",
    "view": "xlim ylim xrange yrange bounds limits extent",
}
"""What other tools call our optimizers, parameters and options."""


def simplified(name: str) -> str:
    """The name without case, accents, spaces or punctuation."""
    letters = unicodedata.normalize("NFKD", name.casefold()).replace("+", "plus")
    return "".join(filter(str.isalnum, letters))


def hint(name: str, choices: Iterable[str], nearness: float = 0.6) -> str:
    """The end of a message, which names a valid choice if one is really near."""
    valid, word = {choice.casefold(): choice for choice in choices}, simplified(name)
    nearest = [choice for choice in valid if word in _SYNONYMS.get(choice, "").split()]
    nearest = nearest or difflib.get_close_matches(name[:60].casefold(), valid, 1, nearness)
    return f"; did you mean {valid[nearest[0]]!r}?" if nearest else ""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """An error that names a valid choice that is near, and all of them when they are few."""
    if kind in ("key", "option") and simplified(name) in _SYNONYMS["lr"].split():
        return InputError(
            "a rate goes with its optimizer, as in 'adam:lr=0.1'; without, it is tuned"
        )
    valid = {choice.casefold(): choice for choice in choices}
    message = f"unknown {kind} {name[:60]!r}{hint(name, valid.values())}"
    if 1 < len(valid) <= 10:
        message += f" (choices: {', '.join(valid.values())})"
    return InputError(message)


def choose(kind: str, name: str, choices: Iterable[str]) -> str:
    """The choice that `name` spells, whatever its case and punctuation."""
    spellings = {simplified(choice): choice for choice in choices}
    if simplified(name) not in spellings:
        raise unknown(kind, name, spellings.values())
    return spellings[simplified(name)]
