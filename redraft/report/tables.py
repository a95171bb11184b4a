"""One model of a table, from which every format is rendered."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from redraft.report.text import percent

SHOWN_MARK = "*"
PARTIAL_MARK = "†"
MARK_NOTES = {
    SHOWN_MARK: "* The scoring tests also chose the attempt that counts.",
    PARTIAL_MARK: "† Partial: on only some of the problems, or unfinished.",
}


class Score(NamedTuple):
    """A rate from 0 to 1, which is shown as a percentage."""

    rate: float
    interval: Sequence[float] = ()
    mark: str = ""  # keys of MARK_NOTES
    so_far: bool = False
    signed: bool = False  # it is a difference
    spread: float | None = None  # the standard deviation over seeds
    plus: "Score | None" = None  # the score on the plus tests, where this is that on the base tests

    @property
    def figure(self) -> str:
        sign = "+" if self.signed and self.rate > 0 else ""
        spread = "" if self.spread is None else f" ± {percent(self.spread)}"
        return sign + percent(self.rate) + spread

    @property
    def bounds(self) -> str:
        return f"[{', '.join(map(percent, self.interval))}]" if self.interval else ""

    def __str__(self) -> str:
        text = f"{self.figure} {self.bounds}".rstrip() + self.mark
        if self.plus:
            text += f" ({self.plus})"
        return f"{text} so far" if self.so_far else text


class Amount(NamedTuple):
    """A number that people read rounded, and a spreadsheet gets whole."""

    value: float
    spec: str

    def __str__(self) -> str:
        return format(self.value, self.spec)


Cell = str | float | Score | Amount
Row = Sequence[Cell]


class Table(NamedTuple):
    rows: Sequence[Row]  # the first is the heading
    title: str = ""
    notes: Sequence[str] = ()  # they belong under the table, even in a paper
    labels: int = 1  # how many columns name a row
    spans: Sequence[str] = ()  # for each column, a heading that it may share with its neighbours

    def flat(self) -> list[Row]:
        """The rows with the spans joined to the heading, for formats whose heading is one row."""
        spans = self.spans or [""] * len(self.rows[0])
        heading = [f"{span} {own}".strip() for span, own in zip(spans, self.rows[0], strict=True)]
        return [heading, *self.rows[1:]]

    def span_widths(self) -> list[tuple[str, int]]:
        """Each shared heading, with the number of columns under it."""
        return [(span, len(list(columns))) for span, columns in groupby(self.spans)]


Block = Table | list[str]  # a table, or sentences


def padded(cells: Row, width: int) -> list[Cell]:
    """The cells, and then empty ones up to that width."""
    return [*cells, *[""] * (width - len(cells))]


def with_columns(rows: Sequence[Row], columns: Mapping[str, Sequence[Cell]]) -> list[Row]:
    """The rows, of which the first is the heading, with those columns added at their ends."""
    added = [[heading, *cells] for heading, cells in columns.items()]
    return [[*row, *(column[place] for column in added)] for place, row in enumerate(rows)]


def legend(tables: Sequence[Table], scores_are: str = "percentages") -> list[str]:
    """The notes that say what the figures are, and then what each of their marks means."""
    cells = (cell for table in tables for row in table.rows for cell in row)
    scores = [cell for cell in cells if isinstance(cell, Score)]
    scores += [score.plus for score in scores if score.plus]
    intervals = ", with 95% intervals" if any(score.interval for score in scores) else ""
    used = {mark for score in scores for mark in score.mark}
    marks = [note for mark, note in MARK_NOTES.items() if mark in used]
    figures = f"Scores are {scores_are}{intervals}."
    if any(score.spread is not None for score in scores):
        figures += " A score with ± is the mean of several seeds, with their standard deviation."
    return [figures, *marks]
