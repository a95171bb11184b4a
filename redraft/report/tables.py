"""One model of a table, from which every format is rendered."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from redraft.report.text import percent

SHOWN_MARK = "*"
PARTIAL_MARK = "†"
MARK_NOTES = {
    SHOWN_MARK: "* Feedback could show every test behind this score.",
    PARTIAL_MARK: "† Partial: on only some of the problems, or unfinished.",
}


class Score(NamedTuple):
    """A rate from 0 to 1, which is shown as a percentage."""

    rate: float
    interval: Sequence[float] = ()
    mark: str = ""  # keys of MARK_NOTES
    so_far: bool = False
    signed: bool = False  # it is a difference

    @property
    def figure(self) -> str:
        sign = "+" if self.signed and self.rate > 0 else ""
        return sign + percent(self.rate)

    @property
    def bounds(self) -> str:
        return f"[{', '.join(map(percent, self.interval))}]" if self.interval else ""

    def __str__(self) -> str:
        text = f"{self.figure} {self.bounds}".rstrip() + self.mark
        return f"{text} so far" if self.so_far else text


Cell = str | float | Score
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


def legend(tables: Sequence[Table], scores_are: str = "percentages") -> list[str]:
    """The notes that say what the figures are, and then what each of their marks means."""
    cells = (cell for table in tables for row in table.rows for cell in row)
    scores = [cell for cell in cells if isinstance(cell, Score)]
    intervals = ", with 95% intervals" if any(score.interval for score in scores) else ""
    used = {mark for score in scores for mark in score.mark}
    marks = [note for mark, note in MARK_NOTES.items() if mark in used]
    return [f"Scores are {scores_are}{intervals}.", *marks]
