"""The scores of each group of problems and of each month, with the runs side by side."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean, stdev
from typing import NamedTuple
from urllib.parse import urlencode

from redraft.report.comparison import Comparison
from redraft.report.standings import Standing
from redraft.report.summary import GroupScore, RoundSummary, TaskSummary
from redraft.report.tables import Cell, Row, Score, Table, legend, padded

Parts = Callable[[RoundSummary], dict[str, GroupScore] | None]
# Each way to divide a task, by the name of its filter.
DIVISIONS: dict[str, Parts] = {
    "group": lambda round: round.groups,
    "month": lambda round: round.months,
}


class GroupTable(NamedTuple):
    table: Table
    links: list[str]  # for each row under the heading, the address of its problems


def group_tables(comparison: Comparison, standings: Sequence[Standing]) -> Iterator[GroupTable]:
    """A table for each task that has groups or dates."""
    for task in comparison.tasks:
        own = [one for one in standings if one.task == task and one.scores]
        parts = [(division, name) for division in DIVISIONS for name in _names(own, division)]
        if parts:
            links = ["#" + urlencode({"task": task, division: name}) for division, name in parts]
            yield GroupTable(_table(task, own, parts, comparison.headings), links)


def _parts(results: TaskSummary, division: str, round: int = 0) -> dict[str, GroupScore]:
    return DIVISIONS[division](results.rounds[round]) or {}


def _names(standings: Sequence[Standing], division: str) -> list[str]:
    names = dict.fromkeys(name for one in standings for name in _parts(one.results, division))
    return sorted(names) if division == "month" else list(names)


def _table(
    task: str, standings: Sequence[Standing], parts: list[tuple[str, str]], headings: Sequence[str]
) -> Table:
    """Each run has a column of counts, unless all have the same counts."""
    counts = [[_count(one, division, name) for division, name in parts] for one in standings]
    has_same_counts = all(own == counts[0] for own in counts)
    spans = [""]
    rows: list[list[Cell]] = [["group or month"]]
    for _, name in parts:
        rows.append([name])
    for place, standing in enumerate(standings):
        label = standing.run.label if len(standings) > 1 else ""
        if place == 0 or not has_same_counts:
            spans.append("" if has_same_counts else label)
            for row, cell in zip(rows, ["problems", *counts[place]], strict=True):
                row.append(cell)
        rounds = len(standing.scores)
        spans += [label] * rounds
        rows[0] += headings[:rounds]
        for row, (division, name) in zip(rows[1:], parts, strict=True):
            row += padded(_scores(standing, division, name), rounds)
    measures = " or ".join(dict.fromkeys(one.measure for one in standings))
    table = Table(rows, f"{task}: {measures} by group", spans=spans if any(spans) else ())
    return table._replace(notes=legend([table]))


def _count(standing: Standing, division: str, name: str) -> str:
    part = _parts(standing.results, division).get(name)
    return str(part.problems if part else 0)


def _scores(standing: Standing, division: str, name: str) -> Row:
    """A part's score in each round, with the whole task's marks. Seeds give their mean."""
    scores = []
    for round, whole in enumerate(standing.scores):
        parts = (_parts(results, division, round).get(name) for results in standing.repeats)
        rates = [
            one.metrics[standing.metric] for one in parts if one and standing.metric in one.metrics
        ]
        if rates:
            spread = stdev(rates) if len(rates) > 1 else None
            scores.append(Score(fmean(rates), mark=whole.mark, so_far=whole.so_far, spread=spread))
    return scores
