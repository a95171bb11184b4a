"""Renders a table in LaTeX, with no package but booktabs."""

import re
from collections.abc import Iterator
from itertools import groupby
from textwrap import wrap

from redraft.report.tables import PARTIAL_MARK, Block, Cell, Row, Score, Table
from redraft.report.text import percent, spelt_out

NOTE_WIDTH = 56  # characters, so that notes do not push a small table out of a paper's column
# What pdfLaTeX's default fonts can show. It stops at any other character.
SHOWABLE = re.compile("[ -~À-ÏÑ-Ýß-ïñ-ýÿ†±]")
ESCAPES = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"\`{}",
    "†": r"$\dagger$",
    "±": r"$\pm$",
}


def as_latex(block: Block) -> str:
    """A bare tabular, which goes into any float. Sentences become comments, for its caption."""
    if isinstance(block, Table):
        return "\n".join(_tabular(block))
    return "\n".join(f"% {' '.join(line.split())}" for line in block)


def _tabular(table: Table) -> Iterator[str]:
    heading, *rows = table.rows
    # Rows that have two labels are grouped under the first, which saves a column.
    is_grouped = table.labels > 1
    first_column = 1 if is_grouped else 0
    width = len(heading) - first_column

    def across(text: str) -> str:
        return rf"\multicolumn{{{width}}}{{@{{}}l}}{{{text}}} \\"

    yield r"{\small\setlength{\tabcolsep}{4pt}%"
    yield rf"\begin{{tabular}}{{@{{}}l{'c' * (width - 1)}@{{}}}}"
    if table.title:
        yield across(_escaped(table.title))
    yield r"\toprule"
    if table.spans:
        yield from _spans(table)
    yield from _row(heading[first_column:])
    for group, own_rows in groupby(rows, lambda row: str(row[0]) if is_grouped else ""):
        yield r"\midrule"
        if is_grouped:
            yield across(rf"\emph{{{_escaped(group)}}}")
        for row in own_rows:
            yield from _row(row[first_column:])
    yield r"\bottomrule"
    for note in table.notes:
        for line in wrap(note, NOTE_WIDTH):
            yield across(rf"\scriptsize {_escaped(line)}")
    yield r"\end{tabular}}"


def _spans(table: Table) -> Iterator[str]:
    """The line of shared headings, and the rules under them."""
    cells, rules = [], []
    start = 1
    for span, width in table.span_widths():
        cells.append(rf"\multicolumn{{{width}}}{{c}}{{{_escaped(span)}}}")
        if span:
            rules.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
        start += width
    yield " & ".join(cells) + r" \\"
    yield " ".join(rules)


def _row(row: Row) -> Iterator[str]:
    """A row, with its intervals on a line under their scores, so that the table fits a page."""
    figures = " & ".join(map(_figure, row))
    intervals = list(map(_interval, row))
    if any(intervals):
        yield figures + r" \\[-2pt]"
        yield " & ".join(intervals) + r" \\"
    else:
        yield figures + r" \\"


def _figure(cell: Cell, *, is_last: bool = True) -> str:
    if not isinstance(cell, Score):
        indent = r"\quad " if str(cell).startswith("  ") else ""
        return indent + _escaped(str(cell))
    text = _with_minus_signs(cell._replace(spread=None).figure)
    if cell.spread is not None:
        text += rf"{{\scriptsize$\pm${percent(cell.spread)}}}"
    mark = cell.mark.replace(PARTIAL_MARK, r"\dagger")
    raised = f"$^{{{mark}}}$" if mark else ""
    if cell.plus:
        text += f"{raised} ({_figure(cell.plus, is_last=False)})"
    elif raised:  # at the end of a cell it takes no room, so that the figures stay aligned
        text += rf"\rlap{{{raised}}}" if is_last and not cell.so_far else raised
    return f"{text} so far" if cell.so_far else text


def _interval(cell: Cell) -> str:
    if isinstance(cell, Score) and cell.interval:
        return rf"{{\scriptsize {_with_minus_signs(cell.bounds)}}}"
    return ""


def _with_minus_signs(numbers: str) -> str:
    return numbers.replace("-", "$-$")


def _escaped(text: str) -> str:
    text = spelt_out(" ".join(text.split()), SHOWABLE.match)
    text = "".join(ESCAPES.get(character, character) for character in text)
    # Two hyphens would make a dash, and the row before would take a [ or a * for its argument.
    return re.sub(r"(?<=-)(?=-)|^(?=[\[*(])", "{}", text)
