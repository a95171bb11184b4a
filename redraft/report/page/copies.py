"""A table of the page as a reader copies it, with all that the screen shows of it."""

from collections.abc import Callable, Iterator, Sequence

from redraft.report.formats import formatted
from redraft.report.named_runs import NamedRun
from redraft.report.tables import Cell, Score, Table
from redraft.report.text import percent

# The CSV columns of a score, each by the end of its heading. An empty one is left out.
SCORE_PARTS: dict[str, Callable[[Score], Cell]] = {
    "": lambda score: _points(score.rate),
    " low": lambda score: _points(score.interval[0]) if score.interval else "",
    " high": lambda score: _points(score.interval[1]) if score.interval else "",
    " note": lambda score: f"{score.mark} so far".strip() if score.so_far else score.mark,
}


def copied(table: Table, format: str, run: NamedRun | None = None) -> str:
    """The table in that format. If it is about one run, it names that run."""
    name = _name_of(run) if run else ""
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


def _name_of(run: NamedRun) -> str:
    if run.label_names_model or not run.model:
        return run.label
    return f"{run.short_model} ({run.label})"


def _columns(title: str, cells: Sequence[Cell]) -> Iterator[list[Cell]]:
    """A column, and then those of its scores' intervals and marks."""
    for ending, part_of in SCORE_PARTS.items():
        parts: list[Cell] = []
        for cell in cells:
            if isinstance(cell, Score):
                parts.append(part_of(cell))
            else:
                parts.append("" if ending else cell)
        if not ending or any(part != "" for part in parts):
            yield [title + ending, *parts]


def _points(rate: float) -> float:
    return float(percent(rate))
