"""Renders tables and sentences for a terminal, in Markdown, in LaTeX or as CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence

from redraft.errors import InputError
from redraft.report.latex import as_latex
from redraft.report.tables import Amount, Block, Cell, Score, Table, padded
from redraft.report.text import columns, not_a_formula, printable


def formatted(blocks: Sequence[Block], format: str = "text") -> str:
    if format not in FORMATS:
        raise InputError(f"the format is one of {', '.join(FORMATS)}, not {format!r}")
    texts = [FORMATS[format](block) for block in blocks]
    return printable("\n\n".join(text for text in texts if text))


def _as_text(block: Block) -> str:
    if not isinstance(block, Table):
        return "\n".join(block)
    rows = list(block.rows)
    if block.spans:
        spans = [cell for span, width in block.span_widths() for cell in padded([span], width)]
        rows.insert(0, spans)
    body = columns([list(map(str, row)) for row in rows])
    return "\n".join(filter(None, [block.title, body, *block.notes]))


def _as_csv(block: Block) -> str:
    """The figures alone, with rates from 0 to 1. The rest of a score gets columns at the end."""
    if not isinstance(block, Table):
        return ""
    file = io.StringIO()
    own = list(zip(*block.flat(), strict=True))
    rows = zip(*own, *(more for column in own for more in _further_columns(column)), strict=True)
    csv.writer(file, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)
    return file.getvalue().removesuffix("\n")


def _further_columns(column: Sequence[Cell]) -> Iterator[Sequence[Cell]]:
    """The spreads, marks and plus scores in a column, each as a column if there are any."""
    heading, *cells = column
    scores = [cell if isinstance(cell, Score) else Score(0.0) for cell in cells]
    if any(score.spread is not None for score in scores):
        yield [f"{heading} sd", *("" if one.spread is None else one.spread for one in scores)]
    if any(score.mark for score in scores):
        yield [f"{heading} marks", *(score.mark for score in scores)]
    if any(score.plus for score in scores):
        plus: list[Cell] = [f"{heading} plus", *(score.plus or "" for score in scores)]
        yield plus
        yield from _further_columns(plus)


def _csv_cell(cell: Cell) -> str | float:
    if isinstance(cell, Score):
        return cell.rate
    if isinstance(cell, Amount):
        return cell.value
    return not_a_formula(cell.strip()) if isinstance(cell, str) else cell


def _as_markdown(block: Block) -> str:
    if not isinstance(block, Table):
        return "\n".join(f"- {_markdown_escaped(line)}" for line in block)
    rows = [[_markdown_escaped(str(cell)) for cell in row] for row in block.flat()]
    rows.insert(1, ["---"] * len(rows[0]))
    title = f"**{_markdown_escaped(block.title)}**" if block.title else ""
    body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    notes = _as_markdown(list(block.notes))
    return "\n\n".join(filter(None, [title, body, notes]))


def _markdown_escaped(text: str) -> str:
    # A bracket makes a link only when a parenthesis follows, so intervals stay as they are.
    return re.sub(r"[\\`*_<>|&~$]|(?<=\])[(\[:]", r"\\\g<0>", " ".join(text.split()))


FORMATS: dict[str, Callable[[Block], str]] = {
    "text": _as_text,
    "markdown": _as_markdown,
    "latex": as_latex,
    "csv": _as_csv,
}
