"""The tables of several runs: a row for each run and task, or a grid of runs against tasks."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from redraft.errors import InputError
from redraft.report.comparison import Comparison, Json, paired
from redraft.report.formats import Block, Cell, Score, Table, formatted
from redraft.report.lineup import NamedRun, common_model
from redraft.report.table import legend, score_cell, shown_mark, summary_blocks

LAYOUTS = ("rows", "grid")


def render_runs(
    comparison: Comparison, format: str = "text", layout: str = "rows", *, ranked: bool = False
) -> str:
    """What `run`, `report` and `compare` print, for one run or for several."""
    if layout not in LAYOUTS:
        raise InputError(f"the layout is one of {', '.join(LAYOUTS)}, not {layout!r}")
    if layout == "grid" or format in ("markdown", "latex"):
        comparison = comparison.by_model
    blocks: list[Block]
    warnings = [f"Warning: {warning}" for warning in comparison.warnings]
    if layout == "grid":
        blocks = [grid(comparison), [*comparison.protocols, *warnings]]
    elif format == "csv":
        blocks = [spreadsheet(comparison)]
    elif len(comparison.runs) == 1:
        blocks = summary_blocks(comparison.runs[0].summary)
    else:
        table = leaderboard(comparison, ranked=ranked, brief=format == "latex")
        blocks = [table, list(_findings(comparison)), *what_cells_added(comparison)]
        blocks.append([*comparison.protocols, *warnings])
    return formatted(blocks, format)


class Standing(NamedTuple):
    """A run's results on a task."""

    task: str
    run: NamedRun
    metric: str
    results: Json  # as in the summary
    scores: list[Score]  # by round; none until an attempt is checked
    baseline: NamedRun | None
    pair: Json | None  # against the baseline

    @property
    def measure(self) -> str:
        """The metric, with the suite where the task has two."""
        is_split = "base_pass@1" in self.results["rounds"][0]["metrics"]
        return f"{self.metric} {self.run.summary['protocol']['tests']}" if is_split else self.metric

    @property
    def problems(self) -> str:
        return f"{self.results['problems']} of {self.results['of']}"

    @property
    def is_partial(self) -> bool:
        return bool(self.results["unfinished"] or self.results["problems"] < self.results["of"])


def standings(comparison: Comparison, *, ranked: bool = False) -> Iterator[Standing]:
    for task in comparison.tasks:
        first = comparison.scored(task, ranked=True) if ranked else []
        for run in dict.fromkeys([*first, *comparison.having(task)]):
            results, metric = run.summary["tasks"][task], comparison.metric(run, task)
            mark = shown_mark(metric, run.summary["protocol"])
            cells = (score_cell(round, metric, mark) for round in results["rounds"])
            scores = [cell for cell in cells if isinstance(cell, Score)]
            baseline = comparison.baseline(run)
            pair = comparison.pair(baseline, run, task) if baseline else None
            yield Standing(task, run, metric, results, scores, baseline, pair)


def leaderboard(comparison: Comparison, *, ranked: bool = False, brief: bool = False) -> Table:
    """A brief one has no column of problems or of findings, and so fits a printed page."""
    rows = list(standings(comparison, ranked=ranked))
    rounds = max((len(row.scores) for row in rows), default=0)
    pairs = [row.pair for row in rows if row.pair]
    baselines = {row.baseline.label for row in rows if row.baseline and row.pair}
    minus = f"minus {baselines.pop() if len(baselines) == 1 else 'its resample'}"
    heading = ["task", "run", *([] if brief else ["problems"]), *comparison.headings[:rounds]]
    heading += [minus, "p", *([] if brief else ["finding"])] if pairs else []

    lines: list[Sequence[Cell]] = [heading]
    for task in comparison.tasks:
        own = [row for row in rows if row.task == task]
        measures = " or ".join(dict.fromkeys(row.measure for row in own if row.measure))
        name = task if measures in ("", "pass@1") else f"{task} ({measures})"
        entries = list(_entries(own, rounds))
        is_uniform = len({problems for _, problems, _ in entries}) == 1
        for label, problems, figures in entries:
            cells: list[Cell] = [name, label, problems]
            if brief and is_uniform:
                cells = [f"{name}, {problems} problems", label]
            elif brief:
                cells = [name, f"{label} ({problems})"]
            lines.append([*cells, *figures, *[""] * len(heading)][: len(heading)])
    return _with_notes(Table(lines, labels=2), _about_differences(pairs, comparison.headings))


def _entries(rows: Sequence[Standing], rounds: int) -> Iterator[tuple[str, str, list[Cell]]]:
    """A difference stands only beside the scores that it is the difference of."""
    for row in rows:
        scores: list[Cell] = [*row.scores, *[""] * (rounds - len(row.scores))]
        if row.pair and not row.pair["partial"]:
            scores += _difference(row.pair)
        yield row.run.label, row.problems, scores
    for row in rows:
        if (pair := row.pair) and pair["partial"] and row.baseline:
            before, after = (
                [Score(pair[side], mark="†") if n == pair["round"] else "" for n in range(rounds)]
                for side in ("rate_a", "rate_b")
            )
            problems = f"{pair['problems']} in common"
            yield row.baseline.label, problems, [*before]
            yield row.run.label, problems, [*after, *_difference(pair)]


def _difference(pair: Json) -> list[Cell]:
    finding = f"{'ahead' if pair['difference'] > 0 else 'behind'}, beyond noise"
    return [
        Score(pair["difference"], (pair["low"], pair["high"]), "†" * pair["partial"], signed=True),
        f"{pair['p']:.2g}",
        "within noise" if pair["within_noise"] else finding,
    ]


def _about_differences(pairs: Sequence[Json], headings: Sequence[str]) -> Iterator[str]:
    named = [f"on the {headings[0]}", *headings[1:]]
    if compared := {named[pair["round"]] for pair in pairs}:
        when = compared.pop() if len(compared) == 1 else "at the last round that both runs have"
        yield f"Differences are in points, {when}."
    if pairs[1:]:
        yield f"The p-values are not corrected for making {len(pairs)} comparisons."


def _with_notes(table: Table, notes: Iterable[str]) -> Table:
    first, *marks = legend([table], "pass@1 unless named, as percentages")
    return table._replace(notes=[first, *notes, *marks])


def _findings(comparison: Comparison) -> Iterator[str]:
    """In words, where there are only two runs."""
    for row in standings(comparison) if len(comparison.runs) == 2 else ():
        if (pair := row.pair) and row.baseline:
            a, b = row.baseline.label, row.run.label
            finding = "The difference is within noise."
            if not pair["within_noise"]:
                finding = f"{b if pair['difference'] > 0 else a} is ahead, beyond noise."
            yield (
                f"{row.task}: of {pair['problems']} problems, {b} is better than {a} on "
                f"{pair['only_b']} and worse on {pair['only_a']} ({pair['test']} test). {finding}"
            )


def what_cells_added(comparison: Comparison) -> Iterator[Table]:
    """From the single turn to the last round, step by step, for each run that has cells."""
    for row in standings(comparison):
        plain = comparison.without_cells(row.run, row.task) if row.run.cells else None
        if not (plain and (pair := paired(plain, row.run, row.task, 0))):
            continue
        rounds, first = row.results["rounds"], plain.summary["tasks"][row.task]
        mark = "†" * pair["partial"]
        added = Score(pair["difference"], (pair["low"], pair["high"]), mark, signed=True)
        lines: list[Sequence[Cell]] = [
            ["", row.measure, "added", "cells a problem", "tokens a problem"],
            ["single turn", Score(pair["rate_a"], mark=mark), "", *_spent(first, 0)],
            ["with cells", Score(pair["rate_b"], mark=mark), added, *_spent(row.results, 0)],
        ]
        if gain := rounds[-1].get("gain"):
            added = Score(gain["pass@1"], gain["interval"], signed=True)
            spent = _spent(row.results, len(rounds) - 1)
            lines.append(["with feedback too", row.scores[-1]._replace(interval=()), added, *spent])
        notes = [f"Its first drafts score {Score(row.results['first_draft'][row.metric])}."]
        yield Table(lines, f"{row.task}: what each step added in {row.run.label}", notes)


def _spent(results: Json, round: int) -> list[str]:
    """Cells and tokens for each sample, up to that round."""
    rounds, samples = results["rounds"][: round + 1], results["samples"]
    cells = sum(one["cells"]["count"] for one in rounds if "cells" in one)
    tokens = [one[key]["tokens"] for one in rounds for key in ("usage", "hint_usage") if key in one]
    return [
        f"{cells / samples:.1f}",
        "unknown" if None in tokens else f"{sum(tokens) / samples:,.0f}",
    ]


def spreadsheet(comparison: Comparison) -> Table:
    """Scripts read these columns, so a new one goes at the end."""
    labels = ["model", "tests", "extract", "feedback", "feedback_tests", "hint_model"]
    counts = ["problems", "of", "unfinished"]
    scores = [f"{name}_round_{n}" for n in range(3) for name in ("pass@1", "low", "high")]
    lines: list[Sequence[Cell]] = [
        ["run", "task", *labels, *counts, *scores, "metric", "score", "round", "cells"]
    ]
    for row in comparison.leaderboard():
        texts = [row["run"], row["task"], *(row["protocol"].get(name, "") for name in labels)]
        rounds = [round for round in row["rounds"] if "pass@1" in round]
        rates = [rate for round in rounds for rate in (round["pass@1"], *round["interval"])]
        rates += [""] * (len(scores) - len(rates))
        rates += [row["metric"], row["rounds"][row["round"]][row["metric"]], row["round"]]
        rates.append(row["protocol"].get("cells", 0))
        lines.append([*texts, *(row[name] for name in counts), *rates])
    return Table(lines)


def grid(comparison: Comparison) -> Table:
    """A row for each run, in the user's order. No mean is taken over unlike metrics."""
    runs, first = comparison.given, comparison.headings[0].split()[0]
    found = {(row.task, row.run): row for row in standings(comparison) if row.scores}
    columns: dict[tuple[str, str], list[Score | None]] = {}
    averaged: list[list[list[Score | None]]] = []
    refined_by: dict[int, list[str]] = {}
    tasks = dict.fromkeys(task for task, _ in found)
    metrics = {row.metric for row in found.values()}
    for task in tasks:
        rows = [found.get((task, run)) for run in runs]
        last = max(len(row.scores) for row in rows if row) - 1
        last = last if comparison.round is None else min(last, comparison.round)
        single, refined = ([_grid_score(row, round) for row in rows] for round in (0, last))
        metric = next(row.metric for row in rows if row)
        name = task if metric == "pass@1" else f"{task} ({metric})"
        columns[name, first] = single
        if last:
            columns[name, "refined"] = refined
            refined_by.setdefault(last, []).append(task)
        if metric == "pass@1" or len(metrics) == 1:
            averaged.append([single, refined])

    notes = [f"{first.capitalize()} is the first attempt."]
    for round, names in refined_by.items():
        which = f" on {', '.join(names)}" if len(refined_by) > 1 else ""
        notes[0] += f" Refined is {comparison.headings[round]}{which}."
    if averaged[1:]:
        for place, kind in enumerate([first, "refined"][: 1 + bool(refined_by)]):
            own = zip(*(task[place] for task in averaged), strict=True)
            columns["mean of tasks", kind] = list(map(_mean, own))
        which = "every task" if len(averaged) == len(tasks) else "the tasks that have a pass@1"
        notes.append(f"The mean gives equal weight to {which}.")
    lines: list[Sequence[Cell]] = [
        [(runs[1:] and common_model(runs)) or "model", *(kind for _, kind in columns)]
    ]
    for place, run in enumerate(runs):
        lines.append([run.label, *(column[place] or "" for column in columns.values())])
    return _with_notes(Table(lines, spans=["", *(name for name, _ in columns)]), notes)


def _grid_score(row: Standing | None, round: int) -> Score | None:
    if not (row and row.scores[round:]):
        return None
    return Score(row.scores[round].rate, mark=row.scores[round].mark + "†" * row.is_partial)


def _mean(scores: Sequence[Score | None]) -> Score | None:
    """A run that lacks a task has no mean: one over fewer tasks would not compare."""
    present = list(filter(None, scores))
    if len(present) < len(scores):
        return None
    marks = "".join(sorted({sign for score in present for sign in score.mark}))
    return Score(fmean(score.rate for score in present), mark=marks)
