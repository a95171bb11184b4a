"""The plots of scores: by round, by month, against tokens, and across the runs of a sweep."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from redraft.report.equal_tokens import INDEPENDENT, BudgetCurve, budgets_for
from redraft.report.named_runs import NamedRun
from redraft.report.plots.drawing import LINE_LENGTH, WIDTH, Drawing, wrapped
from redraft.report.plots.lines import LABEL_LENGTH, Line, draw_lines, spread_out
from redraft.report.plots.style import INDEPENDENT_DASHES, LineStyle, nth_style, style_of
from redraft.report.protocol import headings
from redraft.report.standings import Standing
from redraft.report.summary import GroupScore
from redraft.report.tables import Score

TICK_LENGTH = 24  # characters of a run's name on one line
BUDGETS = 60  # points on a curve against tokens
MARKED_EVERY = 10


class Curve(NamedTuple):
    """A run's way through the rounds."""

    run: NamedRun
    style: LineStyle
    scores: list[Score]  # by round; a mean over tasks has no intervals


def curve_of(entries: Sequence[Standing], style: LineStyle) -> Curve:
    """The mean over one run's tasks. A task with fewer rounds keeps its last score."""
    scores = []
    for round in range(max(len(entry.scores) for entry in entries)):
        latest = [entry.scores[min(round, len(entry.scores) - 1)] for entry in entries]
        scores.append(_mean(latest))
    return Curve(entries[0].run, style, scores)


def _mean(scores: Sequence[Score]) -> Score:
    if len(scores) == 1:
        return scores[0]
    return Score(
        fmean(score.rate for score in scores),
        mark=max(score.mark for score in scores),
        so_far=any(score.so_far for score in scores),
    )


def _legend(run: NamedRun) -> tuple[str, str]:
    return run.short_model, run.arm


def by_round(title: str, measure: str, curves: Sequence[Curve]) -> Drawing:
    """Plots each run's score against the round."""
    lines = [
        Line(one.run.label, one.style, range(len(one.scores)), one.scores, _legend(one.run))
        for one in curves
    ]
    drawing = draw_lines(title, measure, spread_out(lines))
    rounds = max(len(curve.scores) for curve in curves)
    drawing.axes.set_xticks(range(rounds), _headings(curves)[:rounds])
    drawing.axes.set_xlim(-0.4, rounds - 0.6)
    return drawing


def by_month(title: str, entries: Sequence[Standing], runs: Sequence[NamedRun]) -> Drawing:
    """First attempts by date. A fall after a model's training data ends suggests contamination."""
    lines = []
    drawn = set()
    for entry in entries:
        repeats = [months for one in entry.repeats if (months := one.rounds[0].months)]
        if not repeats:
            continue
        names = sorted({name for months in repeats for name in months})
        scores = [_month_score([one[name] for one in repeats if name in one]) for name in names]
        run = entry.run
        first_attempts = run.first_attempt_settings, run.cells, tuple(scores)
        if first_attempts in drawn:  # the arms of an ablation share theirs
            continue
        drawn.add(first_attempts)
        label = _month_label(run, entries)
        lines.append(Line(label, style_of(run, runs), list(map(_month_number, names)), scores))
    first_heading = headings(run.summary.protocol for run in runs)[0]
    drawing = draw_lines(title, f"pass@1, {first_heading}", spread_out(lines))
    axes = drawing.axes
    numbers = [number for line in lines for number in line.positions]
    axes.set_xlim(min(numbers) - 0.6, max(numbers) + 0.6)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 3, 6], integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(lambda number, _: _month_name(number))
    axes.set_xlabel("month in which the problem was published")
    return drawing


def _month_score(repeats: Sequence[GroupScore]) -> Score:
    """A month's score. The mean of several seeds has no interval."""
    intervals = repeats[0].intervals if len(repeats) == 1 else None
    rate = fmean(month.metrics["pass@1"] for month in repeats)
    return Score(rate, intervals["pass@1"] if intervals else ())


def _month_label(run: NamedRun, entries: Sequence[Standing]) -> str:
    """Its model's name, if all that model's runs share their first attempts. Else its own."""
    own = [entry for entry in entries if entry.run.model == run.model]
    kinds = {(one.run.first_attempt_settings, one.run.cells, one.scores[0].rate) for one in own}
    return run.short_model if len(own) > 1 and len(kinds) == 1 else run.label


def _month_number(name: str) -> int:
    """The number of months from the year 0 to one such as 2024-08."""
    year, month = map(int, name.split("-"))
    return 12 * year + month - 1


def _month_name(number: float) -> str:
    year, month = divmod(number, 12)
    return f"{year:.0f}-{month + 1:02.0f}"


def by_tokens(
    title: str, measure: str, curves: Sequence[BudgetCurve], runs: Sequence[NamedRun]
) -> Drawing:
    """Plots each run's score against a budget of tokens for each sample."""
    budgets = [0, *budgets_for(curves, BUDGETS)]
    lines = []
    for curve in curves:
        style, legend = style_of(curve.run, runs), _legend(curve.run)
        if curve.is_independent:
            style = style._replace(dashes=INDEPENDENT_DASHES, marker="*")
            legend = curve.run.short_model, INDEPENDENT
            if curve.label == INDEPENDENT:
                style = style._replace(colour="ink")
        # It ends where its attempts are used up, since a flat line would suggest no further gain.
        own = budgets[: bisect_left(budgets, curve.steps[-1]) + 1]
        scores = list(map(curve.at, own))
        lines.append(Line(curve.label, style, own, scores, legend, MARKED_EVERY))
    drawing = draw_lines(title, measure, lines)
    axes = drawing.axes
    axes.set_xlim(0, budgets[-1])
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set_xlabel("budget of tokens a sample, in and out, with hints")
    return drawing


def across_runs(title: str, measure: str, curves: Sequence[Curve]) -> Drawing:
    """A line for each round. What begins every run's name, such as `step-`, names the axis."""
    lines = []
    for round, heading in enumerate(_headings(curves)):
        places = [place for place, curve in enumerate(curves) if round < len(curve.scores)]
        if places:
            scores = [curves[place].scores[round] for place in places]
            lines.append(Line(heading, nth_style(round), places, scores))
    drawing = draw_lines(title, measure, spread_out(lines))

    names = [curve.run.label.removesuffix(f" ({curve.run.arm})") for curve in curves]
    prefix = _shared_prefix(names)
    ticks = [wrapped(name.removeprefix(prefix), TICK_LENGTH) for name in names]
    longest = max(len(line) for tick in ticks for line in tick.split("\n"))
    is_crowded = (longest + 1) * len(ticks) > LABEL_LENGTH
    drawing.axes.set_xticks(range(len(ticks)), ticks, rotation=90 if is_crowded else 0)
    drawing.axes.set_xlim(-0.4, len(ticks) - 0.6)
    drawing.axes.set_xlabel(wrapped(prefix.rstrip("-_/@ "), LABEL_LENGTH) or "run")
    if is_crowded:
        drawing.grow(longest * WIDTH / LINE_LENGTH)
    return drawing


def _shared_prefix(names: Sequence[str]) -> str:
    """The longest start of all the names that ends in a separator."""
    starts = [names[0][: separator.end()] for separator in re.finditer("[-_/@ ]", names[0])]
    shared = [start for start in starts if all(name.startswith(start) for name in names)]
    return max(shared, key=len, default="")


def _headings(curves: Sequence[Curve]) -> list[str]:
    return headings(curve.run.summary.protocol for curve in curves)
