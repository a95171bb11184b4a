"""One model of a table, and its forms: for a terminal, in Markdown, in LaTeX and as CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from textwrap import wrap
from typing import NamedTuple

from redraft.errors import InputError
from redraft.report.text import columns, not_a_formula, percent, printable, spelt_out


class Score(NamedTuple):
    rate: float
    interval: Sequence[float] = ()
    mark: str = ""  # a sign that a note explains
    so_far: bool = False
    signed: bool = False  # it is a difference

    @property
    def figure(self) -> str:
        return ("+" if self.signed and self.rate > 0 else "") + percent(self.rate)

    @property
    def bounds(self) -> str:
        return f"[{', '.join(map(percent, self.interval))}]" if self.interval else ""

    def __str__(self) -> str:
        text = f"{self.figure} {self.bounds}".rstrip() + self.mark
        return f"{text} so far" if self.so_far else text


Cell = str | float | Score


class Table(NamedTuple):
    rows: Sequence[Sequence[Cell]]  # the first is the heading
    title: str = ""
    notes: Sequence[str] = ()  # they belong under the table, even in a paper
    labels: int = 1  # how many columns name a row
    spans: Sequence[str] = ()  # for each column, a heading that it may share with its neighbours

    def flat(self) -> list[Sequence[Cell]]:
        """For the forms whose heading is one row."""
        spans = self.spans or [""] * len(self.rows[0])
        heading = [f"{span} {own}".strip() for span, own in zip(spans, self.rows[0], strict=True)]
        return [heading, *self.rows[1:]]


Block = Table | list[str]  # a table, or sentences


def formatted(blocks: Sequence[Block], format: str = "text") -> str:
    if format not in FORMATS:
        raise InputError(f"the format is one of {', '.join(FORMATS)}, not {format!r}")
    return printable("\n\n".join(filter(None, map(FORMATS[format], filter(None, blocks)))))


def _text(block: Block) -> str:
    if not isinstance(block, Table):
        return "\n".join(block)
    rows = [[printable(str(cell)) for cell in row] for row in block.rows]
    if block.spans:
        rows.insert(
            0, [cell for span, n in _stretches(block.spans) for cell in [span, *[""] * (n - 1)]]
        )
    return "\n".join(filter(None, [block.title, columns(rows), *block.notes]))


def _stretches(names: Sequence[str]) -> list[tuple[str, int]]:
    return [(name, len(list(same))) for name, same in groupby(names)]


def _csv(block: Block) -> str:
    """Figures alone, with rates from 0 to 1."""
    if not isinstance(block, Table):
        return ""

    def plain(cell: Cell) -> str | float:
        if isinstance(cell, Score):
            return cell.rate
        return not_a_formula(cell) if isinstance(cell, str) else cell

    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(map(plain, row) for row in block.flat())
    return file.getvalue().removesuffix("\n")


def _markdown(block: Block) -> str:
    if not isinstance(block, Table):
        return "\n".join(f"- {_markdown_escaped(line)}" for line in block)
    heading, *rows = ([_markdown_escaped(str(cell)) for cell in row] for row in block.flat())
    table = "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])
    title = block.title and f"**{_markdown_escaped(block.title)}**"
    return "\n\n".join(filter(None, [title, table, _markdown(list(block.notes))]))


def _markdown_escaped(text: str) -> str:
    # A bracket makes a link only when a parenthesis follows, so intervals stay as they are.
    return re.sub(r"[\\`*_<>|&~$]|(?<=\])[(\[:]", r"\\\g<0>", " ".join(text.split()))


def _latex(block: Block) -> str:
    """A bare tabular, which goes into any float. Sentences become comments, for its caption."""
    if not isinstance(block, Table):
        return "\n".join(f"% {' '.join(line.split())}" for line in block)
    # Rows that have two labels are grouped under the first, which saves a column.
    skipped = int(block.labels > 1)
    width = len(block.rows[0]) - skipped

    def across(text: str) -> str:
        return rf"\multicolumn{{{width}}}{{@{{}}l}}{{{text}}} \\"

    lines = [r"{\small\setlength{\tabcolsep}{4pt}%"]
    lines.append(rf"\begin{{tabular}}{{@{{}}l{'c' * (width - 1)}@{{}}}}")
    lines += [across(_latex_escaped(block.title))] if block.title else []
    lines += [r"\toprule", *_latex_spans(block.spans), *_latex_row(block.rows[0][skipped:])]
    for group, rows in groupby(block.rows[1:], lambda row: row[:skipped]):
        lines += [r"\midrule", *(across(rf"\emph{{{_latex_escaped(str(g))}}}") for g in group)]
        lines += (line for row in rows for line in _latex_row(row[skipped:]))
    lines.append(r"\bottomrule")
    for line in (line for note in block.notes for line in wrap(note, LATEX_NOTE_WIDTH)):
        lines.append(across(rf"\scriptsize {_latex_escaped(line)}"))
    return "\n".join([*lines, r"\end{tabular}}"])


def _latex_spans(spans: Sequence[str]) -> Iterator[str]:
    cells, rules, start = [], [], 1
    for span, count in _stretches(spans):
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{_latex_escaped(span)}}}")
        rules += [rf"\cmidrule(lr){{{start}-{start + count - 1}}}"] if span else []
        start += count
    if cells:
        yield " & ".join(cells) + r" \\"
        yield " ".join(rules)


def _latex_row(row: Sequence[Cell]) -> Iterator[str]:
    """Intervals go on a line under their scores, so that the table fits a page."""
    cells, intervals = [], []
    for cell in row:
        if isinstance(cell, Score):
            mark = cell.mark and rf"\rlap{{$^{{{cell.mark.replace('†', LATEX_DAGGER)}}}$}}"
            cells.append(cell.figure.replace("-", "$-$") + mark + " so far" * cell.so_far)
            intervals.append(cell.bounds and rf"{{\scriptsize {cell.bounds.replace('-', '$-$')}}}")
        else:
            cells.append(r"\quad " * str(cell).startswith("  ") + _latex_escaped(str(cell)))
            intervals.append("")
    if any(intervals):
        yield " & ".join(cells) + r" \\[-2pt]"
    yield " & ".join(intervals if any(intervals) else cells) + r" \\"


LATEX_NOTE_WIDTH = 70
LATEX_DAGGER = r"\dagger"
LATEX_SIGNS = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"\`{}",
    "†": f"${LATEX_DAGGER}$",
}


def _latex_escaped(text: str) -> str:
    """pdfLaTeX stops at a character that its fonts lack, so such a one is spelt out."""
    text = spelt_out(" ".join(text.split()), re.compile("[ -~À-ÏÑ-Ýß-ïñ-ýÿ†]").match)
    text = "".join(LATEX_SIGNS.get(character, character) for character in text)
    # Two hyphens would make a dash, and the row before would take a [ or a * for its argument.
    return re.sub(r"(?<=-)(?=-)|^(?=[\[*(])", "{}", text)


FORMATS: dict[str, Callable[[Block], str]] = {
    "text": _text,
    "markdown": _markdown,
    "latex": _latex,
    "csv": _csv,
}
