"""A comparison for programs to read: its JSON documents, and the columns of `--format csv`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from redraft.report.comparison import Comparison
from redraft.report.equal_tokens import equal_token_documents
from redraft.report.json_form import as_json
from redraft.report.pairs import Pair, paired
from redraft.report.protocol import mark_of
from redraft.report.standings import Standing, standings
from redraft.report.tables import Row, Score, Table

Json = dict[str, Any]
PROTOCOL_COLUMNS = ("model", "tests", "extract", "feedback", "feedback_tests", "hint_model")
SCORE_COLUMNS = [f"{name}_round_{n}" for n in range(3) for name in ("pass@1", "low", "high")]
COLUMNS = [
    *("run", "task", *PROTOCOL_COLUMNS, "problems", "of", "unfinished", *SCORE_COLUMNS),
    *("metric", "score", "round", "cells", "starred", "seeds", "sd", "mrr", "tokens", "cost"),
    *(f"{name}_round_{n}" for n in range(3) for name in ("tokens", "cost")),
    *("baseline", "difference", "p", "within_noise"),
]


class _Rank(NamedTuple):
    """A run's place on a task."""

    entry: Standing
    round: int  # by which the runs are ranked


def _ranking(comparison: Comparison) -> Iterator[_Rank]:
    for entry in standings(comparison, ranked=True):
        if entry.scores:
            yield _Rank(entry, comparison.round_of(entry.task, comparison.scored(entry.task)))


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
    """What `compare --json` prints."""
    document: Json = {
        "runs": [run.name for run in comparison.listed],
        "leaderboard": list(map(_rank_document, _ranking(comparison))),
        "pairs": as_json(list(comparison.pairs())),
        "equal_tokens": list(equal_token_documents(comparison)),
    }
    if added_by_cells := list(_added_by_cells(comparison)):
        document["added_by_cells"] = as_json(added_by_cells)
    document["warnings"] = as_json(comparison.warnings)
    return document


def _rank_document(rank: _Rank) -> Json:
    entry, run = rank.entry, rank.entry.run
    return {
        "run": run.name,
        "task": entry.task,
        "protocol": as_json(run.summary.protocol),
        "metric": entry.metric,
        "round": rank.round,
        "problems": entry.results.problems,
        "of": entry.results.of,
        "unfinished": sum(one.unfinished for one in entry.repeats),
        "rounds": [_round_document(entry, *numbered) for numbered in enumerate(entry.scores)],
        "mrr": entry.mrr.rate if entry.mrr else None,
        "seeds": {one.name: one.seed for one in run.seeds},
    }


def _round_document(entry: Standing, round: int, score: Score) -> Json:
    return {
        entry.metric: score.rate,
        "interval": list(score.interval),
        "sd": score.spread,
        "starred": bool(score.mark),
        **entry.spent(round)._asdict(),
    }


def _added_by_cells(comparison: Comparison) -> Iterator[Pair]:
    for task in comparison.tasks:
        for run in comparison.scored(task):
            plain = comparison.without_cells(run, task)
            if plain and (pair := paired(plain, run, task, 0)):
                yield pair


def spreadsheet(comparison: Comparison) -> Table:
    """A row for each run and task. Scripts read these columns, so a new one goes at the end."""
    rows: list[Row] = [COLUMNS]
    for rank in _ranking(comparison):
        values = _spreadsheet_values(rank)
        rows.append(["" if values.get(name) is None else values[name] for name in COLUMNS])
    return Table(rows)


def _spreadsheet_values(rank: _Rank) -> Json:
    entry, round = rank
    document = _rank_document(rank)
    values: Json = document["protocol"] | document | entry.spent(round)._asdict()
    score = entry.scores[round] if round < len(entry.scores) else None  # else it has not run
    values |= {
        "score": score.rate if score else None,
        "cells": entry.run.cells,
        "starred": bool(mark_of(round, entry.metric, entry.run.summary.protocol)),
        "seeds": len(entry.repeats),
        "sd": score.spread if score else None,
    }
    for number, one in enumerate(entry.scores):
        own: Json = entry.spent(number)._asdict()
        if entry.metric == "pass@1":
            own |= zip(("pass@1", "low", "high"), (one.rate, *one.interval), strict=False)
        values |= {f"{name}_round_{number}": value for name, value in own.items()}
    if pair := entry.pair:
        values |= {"baseline": pair.a, "difference": pair.difference, "p": pair.p}
        values["within_noise"] = pair.within_noise
    return values
