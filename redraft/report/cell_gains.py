"""What cells, and then feedback, added to a model's single turn."""

from collections.abc import Iterator
from statistics import fmean

from redraft.report.comparison import Comparison
from redraft.report.pairs import paired
from redraft.report.spending import describe_spending, spending_columns, spent_until
from redraft.report.standings import Standing, standings
from redraft.report.tables import Amount, Cell, Score, Table, legend, with_columns


def cell_gain_tables(comparison: Comparison) -> Iterator[Table]:
    """A table for each task of each run that has cells, and a run without them beside it."""
    for entry in standings(comparison):
        plain = comparison.without_cells(entry.run, entry.task)
        pair = paired(plain, entry.run, entry.task, 0) if plain else None
        if not (plain and pair):
            continue
        before = Score(pair.rate_a, mark=pair.mark)
        after = Score(pair.rate_b, mark=pair.mark)
        test: list[Cell] = [pair.difference_score, Amount(pair.p, ".2g"), pair.finding]
        rows: list[list[Cell]] = [
            ["", entry.measure, "added", "p", "finding", "cells a problem"],
            ["single turn", before, "", "", "", Amount(0, ".1f")],
            ["with cells", after, *test, _cells(entry, 0)],
        ]
        single_turns = [run.summary.tasks[entry.task] for run in plain.repeats]
        spent = [spent_until(single_turns, 0, len(single_turns)), entry.spent(0)]
        if last := len(entry.scores) - 1:
            score = entry.scores[last]._replace(interval=())
            untested = "not tested: it has more tries"
            added = _gain(entry, last)
            rows.append(["with feedback too", score, added, "", untested, _cells(entry, last)])
            spent.append(entry.spent(last))
        spending = spending_columns(spent)
        drafts = [one.first_drafts for one in entry.repeats if one.first_drafts and one.samples]
        _, *marks = legend([Table(rows)])
        notes = [*describe_spending(spending), *marks]
        if drafts:  # a question has none
            first_drafts = Score(fmean(one.metrics[entry.metric] for one in drafts))
            notes.insert(0, f"Its first drafts score {first_drafts}.")
        title = f"{entry.task}: what each step added in {entry.run.label}"
        yield Table(with_columns(rows, spending), title, notes)


def _gain(entry: Standing, round: int) -> Score:
    """What the later rounds added. Pooled seeds have no interval."""
    last = entry.scores[round]
    changes = entry.results.rounds[round].changes
    interval = changes.gain.interval if changes and not entry.run.seeds else ()
    return Score(last.rate - entry.scores[0].rate, interval, last.mark, last.so_far, signed=True)


def _cells(entry: Standing, last_round: int) -> Amount:
    """The cells of a mean sample, up to that round."""
    rounds = [round for one in entry.repeats for round in one.rounds[: last_round + 1]]
    cells = sum(round.cells.count for round in rounds if round.cells)
    return Amount(cells / sum(one.samples for one in entry.repeats), ".1f")
