"""The table of several runs: a row for each run and task, with its difference from a baseline."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from redraft.report.comparison import Comparison
from redraft.report.pairs import Pair
from redraft.report.standings import Standing, standings
from redraft.report.tables import Cell, Row, Score, Table, legend, padded


class _Line(NamedTuple):
    label: str
    problems: str
    scores: Row  # by round
    pair: Pair | None = None


def leaderboard(comparison: Comparison, *, ranked: bool = False, brief: bool = False) -> Table:
    """The table with a row for each run on each task.

    A brief one has no column of problems or of findings, and so fits a printed page.
    """
    entries = list(standings(comparison, ranked=ranked))
    rounds = max((len(entry.scores) for entry in entries), default=0)
    heading = _heading(entries, comparison.headings[:rounds], brief)
    rows: list[Row] = [heading]
    for task in comparison.tasks:
        own = [entry for entry in entries if entry.task == task]
        measures = " or ".join(dict.fromkeys(entry.measure for entry in own if entry.measure))
        name = task if measures in ("", "pass@1") else f"{task} ({measures})"
        lines = list(_lines(own))
        has_same_problems = len({line.problems for line in lines}) == 1
        for line in lines:
            cells: list[Cell]
            if not brief:
                cells = [name, line.label, line.problems]
            elif has_same_problems:
                cells = [f"{name}, {line.problems} problems", line.label]
            else:
                cells = [name, f"{line.label} ({line.problems})"]
            cells += padded(line.scores, rounds)
            if line.pair:
                cells += _difference(line.pair, brief)
            rows.append(padded(cells, len(heading)))
    pairs = [entry.pair for entry in entries if entry.pair]
    return with_legend(Table(rows, labels=2), _notes_on_differences(pairs, comparison.headings))


def with_legend(table: Table, notes: Iterable[str]) -> Table:
    """A table of several runs, with those notes between its legend and the notes on its marks."""
    figures, *marks = legend([table], "pass@1 unless named, as percentages")
    return table._replace(notes=[figures, *notes, *marks])


def _heading(entries: Sequence[Standing], rounds: Sequence[str], brief: bool) -> list[str]:
    heading = ["task", "run", *rounds] if brief else ["task", "run", "problems", *rounds]
    baselines = {entry.baseline.label for entry in entries if entry.baseline and entry.pair}
    if baselines:
        baseline = baselines.pop() if len(baselines) == 1 else "its resample"
        heading += [f"minus {baseline}", "p"]
        if not brief:
            heading.append("finding")
    return heading


def _lines(entries: Sequence[Standing]) -> Iterator[_Line]:
    """The lines of one task. A difference stands only beside the scores that it is taken from.

    So a pair that leaves problems out gets two lines of its own, with the scores on the rest.
    """
    for entry in entries:
        whole_pair = entry.pair if entry.pair and not entry.pair.partial else None
        yield _Line(entry.run.label, entry.problems, entry.scores, whole_pair)
    for entry in entries:
        pair = entry.pair
        if pair and pair.partial and entry.baseline:
            problems = f"{pair.problems} in common"
            earlier = padded([], pair.round)
            before = Score(pair.rate_a, mark=pair.mark)
            after = Score(pair.rate_b, mark=pair.mark)
            yield _Line(entry.baseline.label, problems, [*earlier, before])
            yield _Line(entry.run.label, problems, [*earlier, after], pair)


def _difference(pair: Pair, brief: bool) -> list[Cell]:
    cells: list[Cell] = [pair.difference_score, f"{pair.p:.2g}"]
    if brief:
        return cells
    if pair.within_noise:
        return [*cells, "within noise"]
    return [*cells, f"{'ahead' if pair.difference > 0 else 'behind'}, beyond noise"]


def _notes_on_differences(pairs: Sequence[Pair], headings: Sequence[str]) -> Iterator[str]:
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
    if len(comparison.runs) != 2:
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
            f"{entry.task}: of {pair.problems} problems, {b} is better than {a} on "
            f"{pair.only_b} and worse on {pair.only_a} ({pair.test} test). {finding}"
        )
