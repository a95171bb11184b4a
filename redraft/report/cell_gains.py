"""What cells, and then feedback, added to a model's single turn."""

from collections.abc import Iterator

from redraft.report.comparison import Comparison
from redraft.report.pairs import paired
from redraft.report.standings import standings
from redraft.report.summary import TaskSummary
from redraft.report.tables import Row, Score, Table


def cell_gain_tables(comparison: Comparison) -> Iterator[Table]:
    """A table for each task of each run that has cells, and a run without them beside it."""
    for entry in standings(comparison):
        plain = comparison.without_cells(entry.run, entry.task)
        pair = paired(plain, entry.run, entry.task, 0) if plain else None
        results = entry.results
        if not (plain and pair and results.first_drafts):
            continue
        before = Score(pair.rate_a, mark=pair.mark)
        after = Score(pair.rate_b, mark=pair.mark)
        rows: list[Row] = [
            ["", entry.measure, "added", "cells a problem", "tokens a problem"],
            ["single turn", before, "", *_spent(plain.summary.tasks[entry.task], 0)],
            ["with cells", after, pair.difference_score, *_spent(results, 0)],
        ]
        last = results.rounds[-1]
        if last.changes:
            score = entry.scores[-1]._replace(interval=())
            added = Score(last.changes.gain.rate, last.changes.gain.interval, signed=True)
            rows.append(["with feedback too", score, added, *_spent(results, last.round)])
        notes = [f"Its first drafts score {Score(results.first_drafts.metrics[entry.metric])}."]
        yield Table(rows, f"{entry.task}: what each step added in {entry.run.label}", notes)


def _spent(results: TaskSummary, last_round: int) -> tuple[str, str]:
    """The cells and the tokens for each sample, up to that round."""
    rounds = results.rounds[: last_round + 1]
    cells = sum(round.cells.count for round in rounds if round.cells) / results.samples
    if any(round.tokens is None for round in rounds):
        return f"{cells:.1f}", "unknown"
    tokens = sum(round.tokens or 0 for round in rounds) / results.samples
    return f"{cells:.1f}", f"{tokens:,.0f}"
