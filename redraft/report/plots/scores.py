"""The plots of scores: by round, by month, against tokens, and across the runs of a sweep."""

import re
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from redraft.report.named_runs import NamedRun
from redraft.report.plots.drawing import LINE_LENGTH, WIDTH, Drawing, wrapped
from redraft.report.plots.lines import LABEL_LENGTH, Line, draw_lines, spread_out
from redraft.report.plots.style import LineStyle, nth_style, style_of
from redraft.report.protocol import headings
from redraft.report.standings import Standing
from redraft.report.tables import Score

TICK_LENGTH = 24  # characters of a run's name on one line


class Curve(NamedTuple):
    """A run's way through the rounds."""

    run: NamedRun
    style: LineStyle
    scores: list[Score]  # by round; a mean over tasks has no intervals
    tokens: list[float]  # by round, spent so far for each sample; none if any are unknown


def curve_of(entries: Sequence[Standing], style: LineStyle) -> Curve:
    """The mean over one run's tasks. A task with fewer rounds keeps its last score."""
    scores, spent = [], []
    for round in range(max(len(entry.scores) for entry in entries)):
        latest = [entry.scores[min(round, len(entry.scores) - 1)] for entry in entries]
        scores.append(_mean(latest))
        reaching = [entry for entry in entries if round < len(entry.scores)]
        spent.append([entry.results.rounds[round].tokens for entry in reaching])
    tokens: list[float] = []
    if any(spent[0]) and not any(None in by_task for by_task in spent):
        samples = sum(entry.results.samples for entry in entries)
        tokens = list(accumulate(sum(filter(None, by_task)) / samples for by_task in spent))
    return Curve(entries[0].run, style, scores, tokens)


def _mean(scores: Sequence[Score]) -> Score:
    if len(scores) == 1:
        return scores[0]
    return Score(
        fmean(score.rate for score in scores),
        mark=max(score.mark for score in scores),
        so_far=any(score.so_far for score in scores),
    )


def by_round(title: str, measure: str, curves: Sequence[Curve]) -> Drawing:
    """Plots each run's score against the round."""
    lines = [Line(one.run.label, one.style, range(len(one.scores)), one.scores) for one in curves]
    drawing = draw_lines(title, measure, spread_out(lines))
    rounds = max(len(curve.scores) for curve in curves)
    drawing.axes.set_xticks(range(rounds), _headings(curves)[:rounds])
    drawing.axes.set_xlim(-0.4, rounds - 0.6)
    return drawing


def by_month(title: str, entries: Sequence[Standing], runs: Sequence[NamedRun]) -> Drawing:
    """First attempts by date. A fall after a model's training data ends suggests contamination."""
    lines = []
    for entry in entries:
        if not (months := entry.results.rounds[0].months):
            continue
        scores = [
            Score(month.metrics["pass@1"], month.intervals["pass@1"] if month.intervals else ())
            for month in months.values()
        ]
        positions = list(map(_month_number, months))
        lines.append(Line(entry.run.label, style_of(entry.run, runs), positions, scores))
    drawing = draw_lines(title, "pass@1", spread_out(lines))
    axes = drawing.axes
    numbers = [number for line in lines for number in line.positions]
    axes.set_xlim(min(numbers) - 0.6, max(numbers) + 0.6)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 3, 6], integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(lambda number, _: _month_name(number))
    axes.set_xlabel("month in which the problem was published")
    return drawing


def _month_number(name: str) -> int:
    """The number of months from the year 0 to one such as 2024-08."""
    year, month = map(int, name.split("-"))
    return 12 * year + month - 1


def _month_name(number: float) -> str:
    year, month = divmod(number, 12)
    return f"{year:.0f}-{month + 1:02.0f}"


def by_tokens(title: str, measure: str, curves: Sequence[Curve]) -> Drawing:
    """Plots each run's score against the tokens that it had spent by each round."""
    lines = []
    for curve in curves:
        scores = [score._replace(interval=()) for score in curve.scores]
        lines.append(Line(curve.run.label, curve.style, curve.tokens, scores))
    drawing = draw_lines(title, measure, lines)
    axes = drawing.axes
    axes.set_xlim(0, 1.1 * max(curve.tokens[-1] for curve in curves))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set_xlabel("tokens for each sample, in and out, with hints")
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
