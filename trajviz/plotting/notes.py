"""The notes of several panels as one."""

import re
from collections.abc import Sequence
from itertools import takewhile


def merged(notes: Sequence[tuple[str, str]]) -> str:
    """Each note comes with its panel's letter. Words that all have in common are said once."""
    alike: dict[tuple[str, int], dict[str, list[str]]] = {}
    for letter, note in notes:
        sentences = re.split(r"(?<=\.) (?=[A-Z])", note)
        openings = [re.sub(r"\d+", "0", sentence.split()[0]) for sentence in sentences]
        for index, (opening, sentence) in enumerate(zip(openings, sentences, strict=True)):
            kind = opening, openings[:index].count(opening)
            alike.setdefault(kind, {}).setdefault(sentence, []).append(letter)
    return " ".join(_joined(forms, len(notes)) for forms in alike.values())


def _joined(forms: dict[str, list[str]], panels: int) -> str:
    if len(forms) == 1:
        ((sentence, letters),) = forms.items()
        return sentence if len(letters) == panels else f"{sentence[:-1]} in {', '.join(letters)}."
    words = [re.findall(r"\([-\d.e]+, [-\d.e]+\)\S*|\S+", sentence[:-1]) for sentence in forms]
    head = _in_common(words)
    tail = _in_common([each[head:][::-1] for each in words])
    if any(head + tail == len(each) for each in words):
        head, tail = 0, 0
    middles = [" ".join(each[head : len(each) - tail]) for each in words]
    if all(map(str.isdigit, middles)) and sum(map(len, forms.values())) == panels:
        span = "{} to {}".format(*(extreme(map(int, middles)) for extreme in (min, max)))
        return " ".join([*words[0][:head], span, *words[0][head + 1 :]]) + "."
    parts = (
        f"{middle.rstrip(',')} in {', '.join(letters)}"
        for middle, letters in zip(middles, forms.values(), strict=True)
    )
    return " ".join([*words[0][:head], "; ".join(parts), *words[0][len(words[0]) - tail :]]) + "."


def _in_common(lists: Sequence[Sequence[str]]) -> int:
    """How many words all begin with."""
    return len([*takewhile(lambda words: len({*words}) == 1, zip(*lists, strict=False))])
