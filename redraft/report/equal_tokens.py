"""Each run's score when every sample is held to the same budget of tokens.

A sample counts with the latest attempt that it had completed within the budget, and as a failure
if it had completed none. Independent samples are first attempts, taken in turn until the tests that
give feedback accept one.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, cycle, islice
from math import ceil, floor, log10
from typing import NamedTuple

from redraft.report.comparison import Comparison
from redraft.report.leaderboard import with_legend
from redraft.report.named_runs import NamedRun
from redraft.report.problem_scores import Trace, Traces
from redraft.report.standings import Standing, standings
from redraft.report.tables import PARTIAL_MARK, SHOWN_MARK, Row, Score, Table

MAX_DRAWS = 10  # of independent samples
TABLE_BUDGETS = 6
INDEPENDENT = "independent samples"
NOTE = (
    "Each sample counts with the last attempt that it completed within that many tokens, in and "
    "out, with hints. A score stops rising once its attempts are used up."
)


class BudgetCurve(NamedTuple):
    label: str
    run: NamedRun
    is_independent: bool  # it is of the run's first attempts alone
    steps: list[float]  # the budgets at which the score changes, in order
    rates: list[float]  # the score from each of those on
    mark: str

    def at(self, budget: float) -> Score:
        reached = bisect_right(self.steps, budget)
        return Score(max(0.0, self.rates[reached - 1]) if reached else 0.0, mark=self.mark)


def budget_curves(entries: Sequence[Standing]) -> list[BudgetCurve]:
    """A curve for each run whose tokens are known, and then those of independent samples.

    A run with entries for several tasks gets their mean.
    """
    curves: list[BudgetCurve] = []
    independent: list[BudgetCurve] = []
    for run in dict.fromkeys(entry.run for entry in entries):
        own = [entry for entry in entries if entry.run is run]
        tasks = [run.problem_scores(entry.task).traces for entry in own]
        if not all(tasks) or any(entry.metric != "pass@1" for entry in own):
            continue
        partial = PARTIAL_MARK if any(entry.is_partial for entry in own) else ""
        mark = max(score.mark for entry in own for score in entry.scores)
        curves.append(BudgetCurve(run.label, run, False, *_steps(tasks), mark + partial))
        if _has_independent_samples(run, tasks):
            is_chosen = not run.run.manifest.visible_only or run.summary.protocol.tests == "base"
            mark = SHOWN_MARK if is_chosen else ""
            steps = _steps(list(map(_drawn_in_turn, tasks)))
            curve = BudgetCurve(INDEPENDENT, run, True, *steps, mark + partial)
            if not any(_are_alike(curve, other) for other in independent):
                independent.append(curve)
    if len(independent) > 1 or len({curve.run.model for curve in curves}) > 1:
        models = [curve.run.short_model for curve in independent]
        for place, curve in enumerate(independent):
            whose = models[place] if len(set(models)) == len(models) else curve.run.label
            independent[place] = curve._replace(label=f"{whose} ({INDEPENDENT})")
    return curves + independent


def _are_alike(a: BudgetCurve, b: BudgetCurve) -> bool:
    """Whether one model gave both curves, as in an ablation, whose arms share first attempts."""
    return (a.run.model, a.steps, a.rates, a.mark) == (b.run.model, b.steps, b.rates, b.mark)


def _has_independent_samples(run: NamedRun, tasks: Sequence[Traces]) -> bool:
    generation = run.summary.protocol.generation
    if not generation or generation.greedy or generation.first_attempts_given:
        return False
    return all(len(samples) > 1 for traces in tasks for samples in traces.values())


def _drawn_in_turn(traces: Traces) -> Traces:
    """For each sample, the trace of taking its first attempt, and then those of the next ones."""
    drawn: Traces = {}
    for task_id, samples in traces.items():
        drawn[task_id] = []
        for start in range(len(samples)):
            trace = Trace([], [], False)
            for sample in islice(cycle(samples), start, start + min(len(samples), MAX_DRAWS)):
                trace.tokens.append(sample.tokens[0])
                trace.scores.append(sample.scores[0])
                if sample.is_accepted:
                    break
            drawn[task_id].append(trace)
    return drawn


def _steps(tasks: Sequence[Traces]) -> tuple[list[float], list[float]]:
    """The budgets at which the mean score changes, and the score from each on."""
    changes: dict[float, float] = {}
    for traces in tasks:
        for samples in traces.values():
            weight = 1 / (len(tasks) * len(traces) * len(samples))
            for trace in samples:
                before = 0.0
                for budget, score in zip(accumulate(trace.tokens), trace.scores, strict=True):
                    changes[budget] = changes.get(budget, 0.0) + weight * (score - before)
                    before = score
    budgets = sorted(changes)
    return budgets, list(accumulate(changes[budget] for budget in budgets))


def budgets_for(curves: Sequence[BudgetCurve], count: int) -> list[int]:
    """Up to that many round budgets, evenly spaced, of which the last holds every attempt."""
    highest = max(1.0, *(curve.steps[-1] for curve in curves))
    unit = 10 ** max(0, floor(log10(highest / count)))
    step = unit * ceil(highest / count / unit)
    return [step * number for number in range(1, ceil(highest / step) + 1)]


def _by_task(comparison: Comparison) -> Iterator[tuple[str, list[BudgetCurve], list[int]]]:
    entries = [entry for entry in standings(comparison) if entry.scores]
    for task in comparison.tasks:
        if curves := budget_curves([entry for entry in entries if entry.task == task]):
            yield task, curves, budgets_for(curves, TABLE_BUDGETS)


def equal_token_tables(comparison: Comparison) -> Iterator[Table]:
    """The tables of `--layout tokens`: one for each task, with a column for each budget."""
    entries = list(standings(comparison))
    for task, curves, budgets in _by_task(comparison):
        rows: list[Row] = [["tokens a sample", *(f"{budget:,}" for budget in budgets)]]
        rows += ([curve.label, *map(curve.at, budgets)] for curve in curves)
        notes = [NOTE]
        drawn = [curve.run for curve in curves]
        if rest := [one.run.label for one in entries if one.task == task and one.run not in drawn]:
            notes.append(f"Left out, for lack of a pass@1 with known tokens: {', '.join(rest)}.")
        yield with_legend(Table(rows, f"{task}: the score at equal tokens"), notes)


def equal_token_spreadsheet(comparison: Comparison) -> Table:
    """The same figures as one table, for CSV. Every row names its task, and has every budget."""
    tasks = list(_by_task(comparison))
    budgets = sorted({budget for _, _, own in tasks for budget in own})
    rows: list[Row] = [["task", "run", *map(str, budgets)]]
    for task, curves, _ in tasks:
        rows += ([task, curve.label, *map(curve.at, budgets)] for curve in curves)
    return Table(rows)


def equal_token_documents(comparison: Comparison) -> Iterator[dict[str, object]]:
    """The same figures, for `compare --json`."""
    for task, curves, budgets in _by_task(comparison):
        for curve in curves:
            yield {
                "run": curve.run.name,
                "task": task,
                "independent_samples": curve.is_independent,
                "starred": SHOWN_MARK in curve.mark,
                "tokens": budgets,
                "pass@1": [curve.at(budget).rate for budget in budgets],
            }
