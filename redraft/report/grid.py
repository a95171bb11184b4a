"""The table of `--layout grid`: a row for each run, and a column or two for each task."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from redraft.report.comparison import Comparison
from redraft.report.leaderboard import with_legend
from redraft.report.named_runs import common_model
from redraft.report.spending import describe_spending, spending_columns, spent_until
from redraft.report.standings import Standing, standings
from redraft.report.tables import PARTIAL_MARK, Cell, Row, Score, Table

Column = list[Score | None]  # a score for each run


class _TaskColumns(NamedTuple):
    task: str
    metric: str
    last_round: int
    first: Column
    refined: Column  # the same as `first`, if the task has no later round

    @property
    def name(self) -> str:
        return self.task if self.metric == "pass@1" else f"{self.task} ({self.metric})"


def grid(comparison: Comparison) -> Table:
    """Builds the grid, with the runs in the user's order. Unlike metrics are never averaged."""
    entries = [entry for entry in standings(comparison) if entry.scores]
    names = dict.fromkeys(entry.task for entry in entries)
    tasks = [_task_columns(comparison, name, entries) for name in names]
    has_one_metric = len({entry.metric for entry in entries}) == 1
    averaged = [task for task in tasks if has_one_metric or task.metric == "pass@1"]
    first_label = comparison.headings[0].split()[0]  # "single" or "first"

    columns: dict[tuple[str, str], Column] = {}
    for task in tasks:
        columns[task.name, first_label] = task.first
        if task.last_round > 0:
            columns[task.name, "refined"] = task.refined
    notes = [" ".join(_describe_rounds(tasks, first_label, comparison.headings))]
    if len(averaged) > 1:
        columns["mean of tasks", first_label] = _means([task.first for task in averaged])
        if any(task.last_round > 0 for task in tasks):
            columns["mean of tasks", "refined"] = _means([task.refined for task in averaged])
        which = "every task" if len(averaged) == len(tasks) else "the tasks that have a pass@1"
        notes.append(f"The mean gives equal weight to {which}.")

    spent = [
        spent_until(
            (task for one in run.repeats for task in one.summary.tasks.values()),
            max((task.last_round for task in tasks), default=0),
            len(run.repeats),
        )
        for run in comparison.entries
    ]
    spending = spending_columns(spent)
    corner = common_model(comparison.entries) or "model"
    heading: Row = [corner, *(label for _, label in columns), *spending]
    rows = [heading]
    for place, run in enumerate(comparison.entries):
        scores: list[Cell] = [column[place] or "" for column in columns.values()]
        rows.append([run.label, *scores, *(column[place] for column in spending.values())])
    spans = ["", *(name for name, _ in columns), *("" for _ in spending)]
    return with_legend(Table(rows, spans=spans), [*notes, *describe_spending(spending)])


def _task_columns(comparison: Comparison, task: str, entries: Sequence[Standing]) -> _TaskColumns:
    """Every run's score on one task, in the first round and in the last one shown."""
    entry_of = {entry.run: entry for entry in entries if entry.task == task}
    last = max(len(entry.scores) for entry in entry_of.values()) - 1
    if comparison.round is not None:
        last = min(last, comparison.round)
    by_run = [entry_of.get(run) for run in comparison.entries]
    metric = next(entry.metric for entry in by_run if entry)
    first = [_score(entry, 0) for entry in by_run]
    refined = [_score(entry, last) for entry in by_run]
    return _TaskColumns(task, metric, last, first, refined)


def _score(entry: Standing | None, round: int) -> Score | None:
    """The run's score in that round, with no interval."""
    if entry is None or round >= len(entry.scores):
        return None
    score = entry.scores[round]
    mark = score.mark + (PARTIAL_MARK if entry.is_partial else "")
    return Score(score.rate, mark=mark, spread=score.spread)


def _describe_rounds(
    tasks: Sequence[_TaskColumns], first_label: str, headings: Sequence[str]
) -> Iterator[str]:
    """Yields the sentences that say which round each kind of column shows."""
    yield f"{first_label.capitalize()} is the first attempt."
    by_last_round: dict[int, list[str]] = {}
    for task in tasks:
        if task.last_round > 0:
            by_last_round.setdefault(task.last_round, []).append(task.task)
    for round, names in by_last_round.items():
        which = f" on {', '.join(names)}" if len(by_last_round) > 1 else ""
        yield f"Refined is {headings[round]}{which}."


def _means(columns: Sequence[Column]) -> Column:
    return [_mean(scores) for scores in zip(*columns, strict=True)]


def _mean(scores: Sequence[Score | None]) -> Score | None:
    """A run's mean, or None if it lacks a task: a mean over fewer tasks would not compare."""
    present = [score for score in scores if score]
    if len(present) < len(scores):
        return None
    marks = "".join(sorted({mark for score in present for mark in score.mark}))
    return Score(fmean(score.rate for score in present), mark=marks)
