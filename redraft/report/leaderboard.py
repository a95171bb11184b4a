"""The table of several runs: a row for each run and task, with its difference from a baseline."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from redraft.plurals import counted
from redraft.report.comparison import Comparison
from redraft.report.pairs import Pair
from redraft.report.protocol import mark_of
from redraft.report.spending import UNKNOWN, Spent, describe_spending, spending_columns
from redraft.report.standings import Standing, standings
from redraft.report.tables import Amount, Cell, Row, Score, Table, legend, padded, with_columns


class _Line(NamedTuple):
    label: str
    problems: str
    scores: Row  # by round
    pair: Pair | None = None
    mrr: Score | None = None
    spent: Spent = UNKNOWN


def leaderboard(comparison: Comparison, *, ranked: bool = False, brief: bool = False) -> Table:
    """The table with a row for each run on each task.

    A brief one has no column of problems, of MRR or of findings, and so fits a printed page.
    """
    entries = list(standings(comparison, ranked=ranked))
    rounds = max((len(entry.scores) for entry in entries), default=0)
    rows: list[list[Cell]] = [["task", "run"] if brief else ["task", "run", "problems"]]
    rows[0] += comparison.headings[:rounds]
    lines: list[_Line] = []
    for task in comparison.tasks:
        own = [entry for entry in entries if entry.task == task]
        measures = " or ".join(dict.fromkeys(entry.measure for entry in own if entry.measure))
        name = task if measures in ("", "pass@1") else f"{task} ({measures})"
        own_lines = list(_lines(own))
        has_same_problems = len({line.problems for line in own_lines}) == 1
        for line in own_lines:
            cells: list[Cell]
            if not brief:
                cells = [name, line.label, line.problems]
            elif has_same_problems:
                cells = [f"{name}, {counted(line.problems, 'problem')}", line.label]
            else:
                cells = [name, f"{line.label} ({line.problems})"]
            rows.append(cells + padded(line.scores, rounds))
        lines += own_lines

    columns: dict[str, list[Cell]] = {}
    notes = list(_notes_on_differences(entries, comparison.headings))
    if not brief and any(line.mrr for line in lines):
        columns["MRR"] = [line.mrr or "" for line in lines]
        notes.append("MRR counts a first pass as 1, 1/2 or 1/3, by its round.")
    columns |= spending_columns([line.spent for line in lines])
    notes += describe_spending(columns)
    columns |= _difference_columns(entries, [line.pair for line in lines], brief)
    return with_legend(Table(with_columns(rows, columns), labels=2), notes)


def with_legend(table: Table, notes: Iterable[str]) -> Table:
    """A table of several runs, with those notes between its legend and the notes on its marks."""
    figures, *marks = legend([table], "pass@1 unless named, as percentages")
    return table._replace(notes=[figures, *notes, *marks])


def _difference_columns(
    entries: Sequence[Standing], pairs: Sequence[Pair | None], brief: bool
) -> dict[str, list[Cell]]:
    baselines = {entry.baseline for entry in entries if entry.baseline and entry.pair}
    if not baselines:
        return {}
    modes = {run.feedback for run in baselines}
    models = {run.short_model for run in baselines}
    if len(baselines) == 1:
        name = baselines.pop().label
    elif len(modes) == 1:
        name = f"its {modes.pop()}"
    else:
        name = models.pop() if len(models) == 1 else "its baseline"
    columns: dict[str, list[Cell]] = {
        f"minus {name}": [pair.difference_score if pair else "" for pair in pairs],
        "p": [Amount(pair.p, ".2g") if pair else "" for pair in pairs],
    }
    if not brief:
        columns["finding"] = [pair.finding if pair else "" for pair in pairs]
    return columns


def _lines(entries: Sequence[Standing]) -> Iterator[_Line]:
    """The lines of one task. A difference stands only beside the scores that it is taken from.

    So a pair that leaves problems out gets two lines of its own, with the scores on the rest.
    """
    for entry in entries:
        whole_pair = entry.pair if entry.pair and not entry.pair.partial else None
        spent = entry.spent(entry.run.last_round(entry.task))
        yield _Line(entry.run.label, entry.problems, entry.scores, whole_pair, entry.mrr, spent)
    for entry in entries:
        pair = entry.pair
        if pair and pair.partial and entry.baseline:
            problems = f"{pair.problems} in common"
            earlier = padded([], pair.round)
            marks = [
                mark_of(pair.round, entry.metric, run.summary.protocol) + pair.mark
                for run in (entry.baseline, entry.run)
            ]
            before = Score(pair.rate_a, mark=marks[0])
            after = Score(pair.rate_b, mark=marks[1])
            yield _Line(entry.baseline.label, problems, [*earlier, before])
            yield _Line(entry.run.label, problems, [*earlier, after], pair)


def _notes_on_differences(entries: Sequence[Standing], headings: Sequence[str]) -> Iterator[str]:
    pairs = [entry.pair for entry in entries if entry.pair]
    rounds = {pair.round for pair in pairs}
    if len(rounds) > 1:
        yield "Differences are in points, at the last round that both runs have."
    elif rounds == {0}:
        yield f"Differences are in points, on the {headings[0]}."
    elif rounds:
        yield f"Differences are in points, {headings[rounds.pop()]}."
    if len(pairs) > 1:
        yield f"The p-values are not corrected for making {len(pairs)} comparisons."


def findings(comparison: Comparison) -> Iterator[str]:
    """Where there are just two runs, a sentence on each task that says which is ahead."""
    if len(comparison.entries) != 2:
        return
    for entry in standings(comparison):
        pair = entry.pair
        if not (pair and entry.baseline):
            continue
        a, b = entry.baseline.label, entry.run.label
        if pair.within_noise:
            finding = "The difference is within noise."
        else:
            finding = f"{b if pair.difference > 0 else a} is ahead, beyond noise."
        yield (
            f"{entry.task}: of {counted(pair.problems, 'problem')}, {b} is better than {a} on "
            f"{pair.only_b} and worse on {pair.only_a} ({pair.test} test). {finding}"
        )
