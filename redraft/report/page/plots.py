"""Chooses the plots that the runs have the data for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from redraft.report.page.arms import Arm, tasks_of
from redraft.report.page.curves import by_round, by_tokens, curve_of
from redraft.report.page.drawing import Easel
from redraft.report.page.flow import draw_flows, flows_of
from redraft.report.page.overview import headline_metric
from redraft.report.table import MOST_TABLES
from redraft.report.text import printable


class Panel(NamedTuple):
    title: str
    metric: str
    rounds: Markup | None
    flows: dict[int, Markup]  # by arm
    tokens: Markup | None


def panels(easel: Easel, arms: Sequence[Arm]) -> Iterator[Panel]:
    """One for each task; or, since drawing takes time, one for the mean of many."""
    tasks = tasks_of(arms)
    if len(tasks) <= MOST_TABLES:
        for task in tasks:
            results = filter(None, (arm.summary["tasks"].get(task) for arm in arms))
            if metric := next(filter(None, map(headline_metric, results)), ""):
                yield _panel(easel, arms, task, [task], metric)
    elif shared := [t for t in tasks if all(_has(arm, t, "pass@1") for arm in arms)]:
        title = f"The mean of {len(shared)} tasks with a pass@1" if shared[1:] else shared[0]
        yield _panel(easel, arms, title, shared, "pass@1")


def _has(arm: Arm, task: str, metric: str) -> bool:
    results = arm.summary["tasks"].get(task)
    return bool(results) and metric in results["rounds"][0]["metrics"]


def _panel(easel: Easel, arms: Sequence[Arm], title: str, tasks: list[str], metric: str) -> Panel:
    curves = [
        curve_of(arm, number, tasks, metric)
        for number, arm in enumerate(arms)
        if _has(arm, tasks[0], metric)
    ]
    counted = [curve for curve in curves if curve.tokens]
    filters = {} if tasks[1:] else {"task": printable(tasks[0])}
    return Panel(
        title,
        metric,
        # A lone point says no more than the table.
        by_round(easel, arms, curves) if sum(len(c.rates) for c in curves) > 1 else None,
        {
            curve.number: draw_flows(easel, flows, filters | {"run": str(curve.number)})
            for curve in sorted(curves, key=lambda curve: curve.arm.is_baseline)
            if (flows := flows_of(curve.arm, tasks))
        },
        by_tokens(easel, arms, counted) if sum(len(c.rates) for c in counted) > 1 else None,
    )
