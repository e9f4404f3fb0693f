"""One table, written for a terminal, a notebook, Markdown or LaTeX. Cells always stay text."""

import csv
import html
import io
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from trajviz.io import latex

_SCRIPTSIZE = 92  # The characters that fit across a page in that type.


class Best(str):
    """A cell that is set in bold."""


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    note: str = ""

    def __str__(self) -> str:
        body = self._tabulated("simple", lambda cell: textwrap.fill(cell, 72), "{}")
        note = textwrap.fill(self.note, 100, break_on_hyphens=False)
        return "\n".join(filter(None, [self.title, body, note]))

    def markdown(self) -> str:
        def escape(text: str) -> str:
            parts = enumerate(latex.split(text))
            return "".join(
                part
                if index % 2 and not re.search(r"[<>|`\[]", part)
                else re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", part)
                for index, part in parts
            )

        parts = [escape(self.title), self._tabulated("github", escape, "**{}**"), escape(self.note)]
        return "\n\n".join(filter(None, parts)) + "\n"

    def latex(self, label: str) -> str:
        """A table environment that needs the booktabs package. A wide one is folded to fit."""
        escape, label = latex.escaped, re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-")
        table, headings = self, {}
        grouped = not all(row[0] for row in self.rows)  # Under their first column.
        if grouped and self._width() > _SCRIPTSIZE:
            headings = {place: row[0] for place, row in enumerate(self.rows) if row[0]}
            table = Table(self.headers[1:], [row[1:] for row in self.rows])
        if table._width() > _SCRIPTSIZE:
            table = Table(table.headers, [[*map(_stacked, row)] for row in table.rows])
        header, *rows = (" & ".join(row) + r" \\" for row in table._cells(_lines, r"\textbf{{{}}}"))
        columns = "".join("r" if right else "l" for right in table._numeric())
        for place, heading in headings.items():
            span = rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{escape(heading)}}}}}"
            rows[place] = f"{span} \\\\\n{rows[place]}"
        if grouped:
            spaced = zip(self.rows[1:], rows[1:], strict=True)
            rows[1:] = [r"\addlinespace " * bool(cells[0]) + row for cells, row in spaced]
        width = table._width()
        size = "footnotesize" if width <= 80 else "scriptsize" if width <= _SCRIPTSIZE else "tiny"
        return "\n".join(
            [
                r"\begin{table*}",
                rf"\caption{{{escape(' '.join(filter(None, [self.title, self.note])))}}}",
                rf"\label{{tab:{label}}}",
                rf"\smallskip\centering\{size}\setlength{{\tabcolsep}}{{2.5pt}}",
                rf"\begin{{tabular}}{{{columns}}}",
                *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
                r"\end{tabular}",
                "\\end{table*}\n",
            ]
        )

    def _width(self) -> int:
        columns = zip(self.headers, *self.rows, strict=True)
        return sum(max(map(len, "\n".join(cells).split("\n"))) for cells in columns)

    def html(self) -> str:
        body = self._tabulated("unsafehtml", html.escape, "<b>{}</b>")
        return f"<p>{html.escape(self.title)}</p>{body}<p>{html.escape(self.note)}</p>"

    def _cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        return [
            [(bold if isinstance(cell, Best) else "{}").format(escape(cell)) for cell in row]
            for row in (self.headers, *self.rows)
        ]

    def _numeric(self) -> list[bool]:
        columns = zip(*self.rows, strict=True)
        return [all(re.match(r"[=<]?[-\d]|$", cell) for cell in column) for column in columns]

    def _tabulated(self, form: str, escape: Callable[[str], str], bold: str) -> str:
        from tabulate import tabulate

        header, *rows = self._cells(escape, bold)
        align = ["right" if right else "left" for right in self._numeric()]
        return tabulate(rows, header, form, disable_numparse=True, colalign=align)


def _stacked(cell: str) -> str:
    """A list of settings, with a line for each."""
    settings = re.fullmatch(r"\w+=[\w.+-]+(,\w+=[\w.+-]+)+", cell)
    return cell.replace(",", "\n") if settings else cell


def _lines(cell: str) -> str:
    text = r"\\".join(map(latex.escaped, cell.split("\n")))
    return rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{text}\end{{tabular}}" if "\n" in cell else text


def short(value: float | None, form: str = ".3g") -> str:
    """A number for a table, or a dash where there is none."""
    if value is None or not math.isfinite(value):
        return "-"
    return re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", format(value, form))


def listed(words: Sequence[str], most: int = 99) -> str:
    """`a, b and c`."""
    *first, last = (
        words if len(words) <= most else [*words[: most - 1], f"{len(words) - most + 1} more"]
    )
    separator = "; " if any(", " in word for word in words) else ", "
    return f"{separator.join(first)} and {last}" if first else last


def percent(share: float) -> str:
    """To a tenth, but never 0% or 100% unless it is exactly so."""
    return f"{100 * share:.0f}%" if share in (0, 1) else f"{min(max(100 * share, 0.1), 99.9):.1f}%"


def inert(cell: Any) -> Any:
    """A cell that a spreadsheet will not run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell


def to_csv(headers: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([headers, *(map(inert, row) for row in rows)])
    return text.getvalue()


def to_json(value: Any) -> bytes:
    """Strict JSON: NaN and infinities become null."""
    return msgspec.json.format(msgspec.json.encode(value), indent=0) + b"\n"
