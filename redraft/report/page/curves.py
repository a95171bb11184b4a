"""The plots with a line for each run: its score by round, and against the tokens spent."""

from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from redraft.report.page.arms import Arm
from redraft.report.page.drawing import COLOURS, RUN_COLOURS, Easel, Hotspot
from redraft.report.table import HEADINGS
from redraft.report.text import percent, printable

# Colour is not the only sign: a run has a marker in the plots, and its like in text.
MARKERS, SYMBOLS = "osD^vPX<", "●■◆▲▼✚✖◀"
DODGE = 0.3  # of the distance between rounds, so that equal scores do not hide each other


class Curve(NamedTuple):
    arm: Arm
    number: int
    rates: list[float]  # by round, as are the next two
    intervals: list[Sequence[float]]  # none for a mean over tasks
    tokens: list[float]  # for each sample, spent so far; none if any reply's are unknown


def colour_of(arms: Sequence[Arm], number: int) -> str:
    if arms[number].is_baseline and sum(arm.is_baseline for arm in arms) == 1:
        return "baseline"
    return f"run-{number % RUN_COLOURS}"


def curve_of(arm: Arm, number: int, tasks: Sequence[str], metric: str) -> Curve:
    """The mean over `tasks`. One that has fewer rounds than the rest keeps its last score."""
    results = [arm.summary["tasks"][task] for task in tasks]
    rates, spent = [], []
    for round in range(max(len(task["rounds"]) for task in results)):
        rates.append(fmean(task["rounds"][: round + 1][-1]["metrics"][metric] for task in results))
        rounds = [task["rounds"][round] for task in results if task["rounds"][round:]]
        usages = [one[key] for one in rounds for key in ("usage", "hint_usage") if key in one]
        spent.append([usage["tokens"] for usage in usages])
    samples = sum(task["samples"] for task in results)
    known = not any(None in tokens for tokens in spent) and any(spent[0])
    intervals = [round["intervals"].get(metric) for round in results[0]["rounds"]]
    return Curve(
        arm,
        number,
        rates,
        intervals if len(tasks) == 1 and all(intervals) else [],
        list(accumulate(sum(tokens) / samples for tokens in spent)) if known else [],
    )


def by_round(easel: Easel, arms: Sequence[Arm], curves: Sequence[Curve]) -> Markup:
    rounds = max(len(curve.rates) for curve in curves)
    step = min(DODGE / len(curves), 0.06)
    with easel.axes(left=0.11, bottom=0.11) as axes:
        for place, curve in enumerate(curves):
            shift = step * (place - (len(curves) - 1) / 2)
            positions = [round + shift for round in range(len(curve.rates))]
            if curve.intervals:
                lows, highs = zip(*curve.intervals, strict=True)
                colour = COLOURS[colour_of(arms, curve.number)]
                axes.vlines(positions, lows, highs, colors=colour, linewidth=2.5, alpha=0.3)
            _line(axes, arms, curve, positions)
        axes.set_xticks(range(rounds), HEADINGS[:rounds])
        axes.set_xlim(-0.4, rounds - 0.6)
        return _finished(easel, axes, curves)


def by_tokens(easel: Easel, arms: Sequence[Arm], curves: Sequence[Curve]) -> Markup:
    with easel.axes(left=0.11, bottom=0.18) as axes:
        for curve in curves:
            _line(axes, arms, curve, curve.tokens)
        axes.set_xlim(0, 1.1 * max(curve.tokens[-1] for curve in curves))
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set_xlabel("tokens for each sample, in and out, with hints")
        return _finished(easel, axes, curves)


def _line(axes: Axes, arms: Sequence[Arm], curve: Curve, positions: Sequence[float]) -> None:
    axes.plot(
        positions,
        curve.rates,
        color=COLOURS[colour_of(arms, curve.number)],
        linestyle="--" if curve.arm.is_baseline else "-",
        linewidth=1.8,
        marker=MARKERS[curve.number % len(MARKERS)],
        markersize=6.5,
        markeredgecolor=COLOURS["card"],
        clip_on=False,
        gid=f"curve-{curve.number}",
    )


def _finished(easel: Easel, axes: Axes, curves: Sequence[Curve]) -> Markup:
    # From zero, so that a small gain looks small.
    top = max(max(curve.rates + [high for _, high in curve.intervals]) for curve in curves)
    axes.set_ylim(0, min(1.0, max(0.05, 1.1 * top)))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda rate, _: f"{100 * rate:.0f}%")
    tooltips = {
        f"curve-{curve.number}": Hotspot(
            f"{printable(curve.arm.label)}: {', '.join(map(percent, curve.rates))}"
        )
        for curve in curves
    }
    return easel.svg(axes, tooltips)
