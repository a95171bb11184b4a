"""A table of the page as a reader copies it, with all that the screen shows of it."""

from collections.abc import Iterator, Sequence

from redraft.report.formats import formatted
from redraft.report.named_runs import NamedRun
from redraft.report.tables import Cell, Score, Table
from redraft.report.text import percent


def copied(table: Table, format: str, run: NamedRun | None = None) -> str:
    """The table in that format. If it is about one run, it names that run."""
    name = run.label_with_model if run else ""
    if format != "csv":
        title = ", ".join(filter(None, [name, table.title]))
        return formatted([table._replace(title=title)], format)
    heading, *rows = table.flat()
    # A CSV file has no place for a title but a column.
    named = {"run": name, "table": table.title}
    columns: list[Sequence[Cell]] = [
        [key, *[text] * len(rows)] for key, text in named.items() if text
    ]
    for title, *cells in zip(heading, *rows, strict=True):
        columns += _columns(str(title) or "figure", cells)
    return formatted([Table(list(zip(*columns, strict=True)))], format)


def _columns(title: str, cells: Sequence[Cell]) -> Iterator[list[Cell]]:
    """A column with its scores as percentages, and then the bounds of their intervals."""
    yield [title, *(_as_shown(cell) if isinstance(cell, Score) else cell for cell in cells)]
    intervals = [cell.interval if isinstance(cell, Score) else () for cell in cells]
    if any(intervals):
        for side, name in enumerate(["low", "high"]):
            yield [f"{title} {name}", *(_points(one[side]) if one else "" for one in intervals)]


def _as_shown(score: Score) -> Score:
    return score._replace(
        rate=_points(score.rate),
        spread=None if score.spread is None else _points(score.spread),
        mark=f"{score.mark} so far".strip() if score.so_far else score.mark,
    )


def _points(rate: float) -> float:
    return float(percent(rate))
