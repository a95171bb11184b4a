"""The tables of several runs: a row for each run and task, or a grid of runs against tasks."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from redraft.errors import InputError
from redraft.report.comparison import Comparison, Json
from redraft.report.formats import Block, Cell, Score, Table, formatted
from redraft.report.lineup import NamedRun, common_model
from redraft.report.table import HEADINGS, legend, score_cell, shown_mark, summary_blocks
from redraft.report.text import percent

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
        blocks = [table, list(_findings(comparison)), [*comparison.protocols, *warnings]]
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
            pair = baseline and comparison.pair(baseline, run, task)
            yield Standing(task, run, metric, results, scores, baseline, pair)


def leaderboard(comparison: Comparison, *, ranked: bool = False, brief: bool = False) -> Table:
    """A brief one has no column of problems or of findings, and so fits a printed page."""
    rows = list(standings(comparison, ranked=ranked))
    rounds = max((len(row.scores) for row in rows), default=0)
    pairs = [row.pair for row in rows if row.pair]
    baselines = {row.baseline.label for row in rows if row.baseline and row.pair}
    minus = f"minus {baselines.pop() if len(baselines) == 1 else 'its resample'}"
    compared = {pair["round"] for pair in pairs}

    heading = ["task", "run", *([] if brief else ["problems"]), *HEADINGS[:rounds]]
    heading += [minus, "p", *([] if brief else ["finding"])] if pairs else []
    lines: list[Sequence[Cell]] = [heading]
    notes = []
    for row in rows:
        own = [other for other in rows if other.task == row.task]
        measures = " or ".join(dict.fromkeys(other.measure for other in own if other.measure))
        task = row.task if measures in ("", "pass@1") else f"{row.task} ({measures})"
        cells: list[Cell] = [task, row.run.label, row.problems]
        if brief and len({other.problems for other in own}) == 1:
            cells = [f"{task}, {row.problems} problems", row.run.label]
        elif brief:
            cells = [task, f"{row.run.label} ({row.problems})"]
        cells += [*row.scores, *[""] * (rounds - len(row.scores))]
        if (pair := row.pair) and row.baseline:
            mark = "†" if pair["partial"] else ""
            cells.append(Score(pair["difference"], (pair["low"], pair["high"]), mark, signed=True))
            cells += [f"{pair['p']:.2g}", *([] if brief else [_finding(pair)])]
            if pair["partial"] or (len(compared) > 1 and pair["round"] < len(row.scores) - 1):
                notes.append(_on_the_same_problems(row, row.baseline, pair))
        lines.append([*cells, *[""] * (len(heading) - len(cells))])

    table = Table(lines, labels=2)
    if pairs:
        when = HEADINGS[compared.pop()] if len(compared) == 1 else "at the last round of both runs"
        tested = f"Differences are in points, {when.replace('single', 'on the single')}."
        if pairs[1:]:
            tested += f" The p-values are not corrected for making {len(pairs)} comparisons."
        notes.append(tested)
    first, *marks = legend([table])
    return table._replace(
        notes=[first.replace("are", "are pass@1 unless named, as"), *marks, *notes]
    )


def _finding(pair: Json) -> str:
    if pair["within_noise"]:
        return "within noise"
    return f"{'ahead' if pair['difference'] > 0 else 'behind'}, beyond noise"


def _on_the_same_problems(row: Standing, baseline: NamedRun, pair: Json) -> str:
    return (
        f"{'† ' * pair['partial']}{row.task}, {HEADINGS[pair['round']]}: {row.run.label} has "
        f"{percent(pair['rate_b'])} against {percent(pair['rate_a'])} for {baseline.label}, on the "
        f"{pair['problems']} that both have finished."
    )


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


def spreadsheet(comparison: Comparison) -> Table:
    """Scripts read these columns, so a new one goes at the end."""
    labels = ["model", "tests", "extract", "feedback", "feedback_tests", "hint_model"]
    counts = ["problems", "of", "unfinished"]
    scores = [f"{name}_round_{n}" for n in range(3) for name in ("pass@1", "low", "high")]
    lines: list[Sequence[Cell]] = [
        ["run", "task", *labels, *counts, *scores, "metric", "score", "round"]
    ]
    for row in comparison.leaderboard():
        texts = [row["run"], row["task"], *(row["protocol"].get(name, "") for name in labels)]
        rounds = [round for round in row["rounds"] if "pass@1" in round]
        rates = [rate for round in rounds for rate in (round["pass@1"], *round["interval"])]
        rates += [""] * (len(scores) - len(rates))
        rates += [row["metric"], row["rounds"][row["round"]][row["metric"]], row["round"]]
        lines.append([*texts, *(row[name] for name in counts), *rates])
    return Table(lines)


def grid(comparison: Comparison) -> Table:
    """A row for each run, in the user's order. No mean is taken over unlike metrics."""
    runs = comparison.given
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
        columns[name, "single"] = single
        if last:
            columns[name, "refined"] = refined
            refined_by.setdefault(last, []).append(task)
        if metric == "pass@1" or len(metrics) == 1:
            averaged.append([single, refined])

    notes = ["Single is the first attempt."]
    for round, names in refined_by.items():
        which = f" on {', '.join(names)}" if len(refined_by) > 1 else ""
        notes[0] += f" Refined is {HEADINGS[round]}{which}."
    if averaged[1:]:
        for place, kind in enumerate(["single", "refined"][: 1 + bool(refined_by)]):
            own = zip(*(task[place] for task in averaged), strict=True)
            columns["mean of tasks", kind] = list(map(_mean, own))
        which = "every task" if len(averaged) == len(tasks) else "the tasks that have a pass@1"
        notes.append(f"The mean gives equal weight to {which}.")
    lines: list[Sequence[Cell]] = [
        [(runs[1:] and common_model(runs)) or "model", *(kind for _, kind in columns)]
    ]
    for place, run in enumerate(runs):
        lines.append([run.label, *(column[place] or "" for column in columns.values())])
    table = Table(lines, spans=["", *(name for name, _ in columns)])
    first, *marks = legend([table])
    return table._replace(
        notes=[first.replace("are", "are pass@1 unless named, as"), *notes, *marks]
    )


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
