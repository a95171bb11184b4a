"""Chooses the plots that a comparison gets, and groups them in panels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from redraft.plurals import counted
from redraft.report.comparison import Comparison
from redraft.report.equal_tokens import budget_curves
from redraft.report.named_runs import NamedRun, common_model
from redraft.report.plots.drawing import Drawing
from redraft.report.plots.failures import draw_failures, flows_of
from redraft.report.plots.scores import Curve, across_runs, by_month, by_round, by_tokens, curve_of
from redraft.report.plots.style import style_of
from redraft.report.standings import Standing, standings
from redraft.report.summary_tables import MAX_TABLES
from redraft.report.text import printable


class Plot(NamedTuple):
    name: str  # among those of its panel
    caption: str
    drawing: Drawing
    run: int | None = None  # its place in the comparison, if the plot is of one run alone


class Panel(NamedTuple):
    name: str
    title: str
    plots: list[Plot]


def panels(comparison: Comparison, *, for_a_paper: bool = False) -> Iterator[Panel]:
    """A panel for each task; or, since drawing takes time, one for the mean of many.

    For a paper, several runs share every plot, and none gets one of its own.
    """
    comparison = comparison.by_model
    by_task: defaultdict[str, list[Standing]] = defaultdict(list)
    for entry in standings(comparison):
        if entry.scores:
            by_task[entry.task].append(entry)
    if len(comparison.tasks) <= MAX_TABLES:
        for task, entries in by_task.items():
            yield Panel(task, task, list(_plots(comparison, task, entries, for_a_paper)))
        return
    shared = [
        task
        for task, entries in by_task.items()
        if sum(entry.metric == "pass@1" for entry in entries) == len(comparison.entries)
    ]
    if not shared:
        return
    if len(shared) == 1:
        name = title = shared[0]
    else:
        name = "mean"
        title = f"The mean of {len(shared)} tasks with a pass@1"
    entries = [entry for task in shared for entry in by_task[task]]
    yield Panel(name, title, list(_plots(comparison, title, entries, for_a_paper)))


def _plots(
    comparison: Comparison, title: str, entries: Sequence[Standing], for_a_paper: bool
) -> Iterator[Plot]:
    runs = comparison.listed
    tasks = list(dict.fromkeys(entry.task for entry in entries))
    is_mean = len(tasks) > 1
    measures = (entry.metric if is_mean else entry.measure for entry in entries)
    measure = " or ".join(dict.fromkeys(measures))
    heading = _heading(title, entries, common_model(runs), is_mean)
    curves = []
    for run in runs:
        if own := [entry for entry in entries if entry.run is run]:
            curves.append(curve_of(own, style_of(run, runs)))

    if not for_a_paper or len({run.arm for run in runs}) == 1:
        yield from _sweep_plots(heading, measure, curves, comparison.entries)
    if _has_several_points(curves):
        yield Plot("rounds", f"{measure} by round", by_round(heading, measure, curves))
    if not is_mean and entries[0].results.rounds[0].months:
        caption = f"pass@1 by month of publication: {comparison.headings[0]}"
        yield Plot("months", caption, by_month(heading, entries, runs))
    if not for_a_paper or len(comparison.runs) == 1:
        yield from _failure_plots(title, tasks, comparison.runs)
    budgets = budget_curves(entries)
    if len(budgets) > 1 or (budgets and _has_several_points(curves)):
        yield Plot(
            "tokens", f"{measure} against tokens", by_tokens(heading, measure, budgets, runs)
        )


def _heading(title: str, entries: Sequence[Standing], model: str, is_mean: bool) -> str:
    """What stands above a plot of scores, which must say if they are partial."""
    if any(entry.is_partial for entry in entries):
        counts = {entry.problems for entry in entries}
        title += (
            ", partial" if is_mean or len(counts) > 1 else f", {counted(counts.pop(), 'problem')}"
        )
    return f"{model}\n{title}" if model else title


def _has_several_points(curves: Sequence[Curve]) -> bool:
    """Whether a plot is worth drawing: a lone point says no more than the table."""
    return sum(len(curve.scores) for curve in curves) > 1


def _sweep_plots(
    heading: str, measure: str, curves: Sequence[Curve], order: Sequence[NamedRun]
) -> Iterator[Plot]:
    """A plot across the runs of each arm that has several."""
    by_arm = defaultdict(list)
    for curve in sorted(curves, key=lambda curve: order.index(curve.run)):
        by_arm[curve.run.arm].append(curve)
    for arm, sweep in by_arm.items():
        if len(sweep) == 1:
            continue
        if arm and len(by_arm) > 1:
            name, title = f"runs-{arm}", f"{heading}, {arm}"
        else:
            name, title = "runs", heading
        yield Plot(name, f"{measure} across runs", across_runs(title, measure, sweep))


def _failure_plots(title: str, tasks: Sequence[str], runs: Sequence[NamedRun]) -> Iterator[Plot]:
    """A plot for each run that has failures. The page opens on the first, so resampling is last."""
    for run in sorted(runs, key=lambda run: run.is_resampled):
        if not (flows := flows_of(run, tasks)):
            continue
        number = runs.index(run)
        filters = {"run": str(number)}
        if len(tasks) == 1:
            filters["task"] = printable(tasks[0])
        drawing = draw_failures(f"{run.label} on {title}", flows, filters)
        name = f"failures-{run.label}" if len(runs) > 1 else "failures"
        yield Plot(name, "What became of the failures", drawing, run=number)
