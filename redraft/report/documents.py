"""A comparison for programs to read: its JSON documents, and the columns of `--format csv`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from redraft.report.comparison import Comparison, resampled_first
from redraft.report.json_form import as_json
from redraft.report.named_runs import NamedRun
from redraft.report.pairs import Pair, paired
from redraft.report.summary import TaskSummary
from redraft.report.tables import Cell, Row, Table, padded

Json = dict[str, Any]
PROTOCOL_COLUMNS = ("model", "tests", "extract", "feedback", "feedback_tests", "hint_model")
SCORE_COLUMNS = [f"{name}_round_{n}" for n in range(3) for name in ("pass@1", "low", "high")]


class _Rank(NamedTuple):
    """A run's place on a task."""

    run: NamedRun
    task: str
    results: TaskSummary
    metric: str
    round: int  # by which the runs are ranked


def _ranking(comparison: Comparison) -> Iterator[_Rank]:
    for task in comparison.tasks:
        runs = comparison.ranked(task)
        for run in runs:
            metric = comparison.metric(run, task)
            round = comparison.round_of(task, runs)
            yield _Rank(run, task, run.summary.tasks[task], metric, round)


def summaries_document(comparison: Comparison) -> Json:
    """What `run --json` and `report --json` print."""
    runs = comparison.given
    if len(runs) == 1:
        return runs[0].summary.document()
    return {
        "complete": all(run.summary.complete for run in runs),
        "arms": {run.name: run.summary.document() for run in runs},
    }


def comparison_document(comparison: Comparison) -> Json:
    """What `compare --json` prints. Of two runs, it takes the first from the second."""
    runs = comparison.given
    if len(runs) > 2:
        runs = resampled_first(runs)
    document: Json = {
        "runs": [run.name for run in runs],
        "leaderboard": list(map(_rank_document, _ranking(comparison))),
        "pairs": as_json(list(comparison.pairs(runs))),
    }
    if added_by_cells := list(_added_by_cells(comparison)):
        document["added_by_cells"] = as_json(added_by_cells)
    document["warnings"] = as_json(comparison.warnings)
    return document


def _rank_document(rank: _Rank) -> Json:
    results, metric = rank.results, rank.metric
    return {
        "run": rank.run.name,
        "task": rank.task,
        "protocol": as_json(rank.run.summary.protocol),
        "metric": metric,
        "round": rank.round,
        "problems": results.problems,
        "of": results.of,
        "unfinished": results.unfinished,
        "rounds": [
            {metric: round.metrics[metric], "interval": list(round.intervals.get(metric, ()))}
            for round in results.rounds
        ],
    }


def _added_by_cells(comparison: Comparison) -> Iterator[Pair]:
    for task in comparison.tasks:
        for run in comparison.scored(task):
            plain = comparison.without_cells(run, task)
            if plain and (pair := paired(plain, run, task, 0)):
                yield pair


def spreadsheet(comparison: Comparison) -> Table:
    """A row for each run and task. Scripts read these columns, so a new one goes at the end."""
    counts, ending = ["problems", "of", "unfinished"], ["metric", "score", "round", "cells"]
    rows: list[Row] = [["run", "task", *PROTOCOL_COLUMNS, *counts, *SCORE_COLUMNS, *ending]]
    for run, task, results, metric, round in _ranking(comparison):
        protocol = as_json(run.summary.protocol)
        scores: list[Cell] = []
        if metric == "pass@1":
            for one in results.rounds:
                scores += [one.metrics[metric], *one.intervals[metric]]
        row: list[Cell] = [run.name, task]
        row += [protocol.get(name, "") for name in PROTOCOL_COLUMNS]
        row += [results.problems, results.of, results.unfinished]
        row += padded(scores, len(SCORE_COLUMNS))
        row += [metric, results.rounds[round].metrics[metric], round, run.cells]
        rows.append(row)
    return Table(rows)
