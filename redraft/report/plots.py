"""The plots, for the page and for files. Each is one column wide, and complete in itself."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import accumulate
from statistics import fmean
from textwrap import fill
from typing import NamedTuple

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from redraft.report.comparison import Comparison
from redraft.report.formats import Score
from redraft.report.leaderboard import Standing, standings
from redraft.report.lineup import OUTCOMES, NamedRun, common_model
from redraft.report.table import MAX_TABLES, SHOWN_NOTE, headings
from redraft.report.text import percent, printable, spelt_out

# By the names of the page's CSS variables, which replace them there. No two may be alike.
COLOURS = {
    "ink": "#1a2029",
    "muted": "#5c6675",
    "line": "#e0e4ea",
    "card": "#ffffff",
    "run-0": "#3556d4",
    "run-1": "#d1620a",
    "run-2": "#0b84c4",
    "run-3": "#14894a",
    "run-4": "#b5389b",
    "run-5": "#8a7400",
    "failed": "#bd2c37",
    "fixed-2": "#0b7580",
    "passed": "#13773d",
    "unchanged": "#8646b5",
    "waiting": "#8a5c00",
}
RUN_COLOURS = [*(f"run-{number}" for number in range(6)), "failed"]
OUTCOME_COLOURS = {"fixed-1": "passed", "changed": "failed", "stopped": "muted"}
# Colour is never the only sign: a run has a line and a marker, and the marker's like in text.
MARKERS, SYMBOLS = "osD^vPX<", "●■◆▲▼✚✖◀"
DASHES = [(1, 0), (1, 1), (5, 1, 1, 1), (7, 1.5), (3, 1, 1, 1, 1, 1)]
BASELINE_DASHES = (3, 2)
WIDTH, HEIGHT, TEXT_LINE = 3.3, 2.2, 0.14  # inches
LINE_LENGTH = 52  # characters that fit across
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "redraft",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 7.5,
    "text.color": COLOURS["ink"],
    "axes.titlesize": 8,
    "figure.titlesize": 8,
    "axes.edgecolor": COLOURS["muted"],
    "axes.labelcolor": COLOURS["ink"],
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": COLOURS["line"],
    "grid.linewidth": 0.6,
    "xtick.color": COLOURS["ink"],
    "ytick.color": COLOURS["ink"],
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "lines.linewidth": 1.2,
    "lines.markersize": 5,
    "lines.markeredgewidth": 0.5,
    "lines.markeredgecolor": COLOURS["card"],
    "legend.frameon": False,
    "legend.fontsize": 7,
    "legend.title_fontsize": 6.5,
    "legend.handlelength": 3.2,
    "legend.columnspacing": 1,
    "legend.labelspacing": 0.35,
    "legend.borderpad": 0,
}
DODGE = 0.3  # of the distance between ticks, so that equal scores do not hide each other
BAR = 0.035  # the ribbons run from 0 to 1
GAP = 0.085  # between bars, of the height: room for a label, however thin the bar
Flows = Counter[tuple[str, str]]


def plot_style(changes: Mapping[str, str] = {}) -> AbstractContextManager[None]:
    """Plots are drawn and saved under it, whatever the user's own settings."""
    return style.context(["default", STYLE, dict(changes)])


class Tooltip(NamedTuple):
    text: str
    filters: Mapping[str, str] = {}  # those of the page that list what it counts


class Plot(NamedTuple):
    name: str  # among those of its panel
    caption: str
    figure: Figure
    tooltips: Mapping[str, Tooltip]  # by the `gid` of an artist
    run: int | None = None  # if it is of one run alone


class Panel(NamedTuple):
    name: str
    title: str
    plots: list[Plot]


class Look(NamedTuple):
    colour: str  # a key of COLOURS
    dashes: tuple[float, ...]
    marker: str
    symbol: str


def look_of(runs: Sequence[NamedRun], number: int) -> Look:
    if runs[1:] and runs[number].is_resampled and sum(run.is_resampled for run in runs) == 1:
        return _look(number)._replace(colour="muted", dashes=BASELINE_DASHES)
    dashes = DASHES[(number - (number and look_of(runs, 0).colour == "muted")) % len(DASHES)]
    return _look(number)._replace(dashes=dashes)


def _look(number: int) -> Look:
    choices = RUN_COLOURS, DASHES, MARKERS, SYMBOLS
    return Look(*(own[number % len(own)] for own in choices))  # type: ignore[arg-type]


class Curve(NamedTuple):
    run: NamedRun
    number: int
    scores: list[Score]  # by round, as are the tokens; a mean over tasks has no intervals
    tokens: list[float]  # for each sample, spent so far; none if any reply's are unknown


class Series(NamedTuple):
    label: str
    look: Look
    positions: Sequence[float]
    scores: Sequence[Score]


def panels(comparison: Comparison) -> Iterator[Panel]:
    """One for each task; or, since drawing takes time, one for the mean of many."""
    comparison = comparison.by_model
    by_task: defaultdict[str, list[Standing]] = defaultdict(list)
    for row in standings(comparison):
        if row.scores:
            by_task[row.task].append(row)
    if len(comparison.tasks) <= MAX_TABLES:
        for task, rows in by_task.items():
            yield Panel(task, task, list(_plots(comparison, task, rows)))
        return
    shared = [
        task
        for task, rows in by_task.items()
        if [row.metric for row in rows] == ["pass@1"] * len(comparison.runs)
    ]
    if shared:
        title = f"The mean of {len(shared)} tasks with a pass@1" if shared[1:] else shared[0]
        rows = [row for task in shared for row in by_task[task]]
        yield Panel("mean" if shared[1:] else title, title, list(_plots(comparison, title, rows)))


def _plots(comparison: Comparison, title: str, rows: Sequence[Standing]) -> Iterator[Plot]:
    runs, tasks = comparison.runs, list(dict.fromkeys(row.task for row in rows))
    curves = [
        _curve(run, number, own)
        for number, run in enumerate(runs)
        if (own := [row for row in rows if row.run is run])
    ]
    measure = " or ".join(dict.fromkeys(row.metric if tasks[1:] else row.measure for row in rows))
    heading = title
    if any(row.is_partial for row in rows):
        counts = {row.problems for row in rows}
        heading += (
            f", {counts.pop()} problems" if len(counts) == 1 and not tasks[1:] else ", partial"
        )
    if runs[1:] and (model := common_model(runs)):
        heading = f"{model}\n{heading}"

    by_arm = defaultdict(list)
    for curve in sorted(curves, key=lambda curve: comparison.given.index(curve.run)):
        by_arm[curve.run.arm].append(curve)
    for arm, sweep in by_arm.items():
        if sweep[1:]:
            which = arm if len(by_arm) > 1 else ""
            figure = _across_runs(", ".join(filter(None, [heading, which])), measure, sweep)
            yield Plot(f"runs-{which}".rstrip("-"), f"{measure} across runs", *figure)
    # A lone point says no more than the table.
    if sum(len(curve.scores) for curve in curves) > 1:
        yield Plot("rounds", f"{measure} by round", *_by_round(heading, measure, runs, curves))
    if not tasks[1:] and "months" in rows[0].results["rounds"][0]:
        yield Plot("months", "pass@1 by month of publication", *_by_month(heading, runs, rows))
    for curve in sorted(curves, key=lambda curve: curve.run.is_resampled):
        if flows := _flows_of(curve.run, tasks):
            filters = {"run": str(curve.number)} | ({} if tasks[1:] else {"task": printable(title)})
            figure = _failures(f"{curve.run.label} on {title}", flows, filters)
            name = f"failures-{curve.run.label}" if runs[1:] else "failures"
            yield Plot(name, "What became of the failures", *figure, run=curve.number)
    counted = [curve for curve in curves if curve.tokens]
    if sum(len(curve.scores) for curve in counted) > 1:
        figure = _by_tokens(heading, measure, runs, counted)
        yield Plot("tokens", f"{measure} against tokens", *figure)


def _curve(run: NamedRun, number: int, rows: Sequence[Standing]) -> Curve:
    """The mean over the rows' tasks. One with fewer rounds than the rest keeps its last score."""
    scores, spent = [], []
    for round in range(max(len(row.scores) for row in rows)):
        own = [row.scores[: round + 1][-1] for row in rows]
        mark, so_far = max(score.mark for score in own), any(score.so_far for score in own)
        scores.append(Score(fmean(s.rate for s in own), (), mark, so_far) if own[1:] else own[0])
        rounds = [row.results["rounds"][round] for row in rows if row.scores[round:]]
        usages = [one[key] for one in rounds for key in ("usage", "hint_usage") if key in one]
        spent.append([usage["tokens"] for usage in usages])
    samples = sum(row.results["samples"] for row in rows)
    known = not any(None in tokens for tokens in spent) and any(spent[0])
    tokens = list(accumulate(sum(tokens) / samples for tokens in spent)) if known else []
    return Curve(run, number, scores, tokens)


Drawn = tuple[Figure, dict[str, Tooltip]]


def _by_round(title: str, measure: str, runs: Sequence[NamedRun], curves: Sequence[Curve]) -> Drawn:
    series = [
        Series(c.run.label, look_of(runs, c.number), range(len(c.scores)), c.scores) for c in curves
    ]
    axes, tooltips = _lines(title, measure, _dodged(series))
    rounds = max(len(curve.scores) for curve in curves)
    axes.set_xticks(range(rounds), _headings(curves)[:rounds])
    axes.set_xlim(-0.4, rounds - 0.6)
    return _figure_of(axes), tooltips


def _by_month(title: str, runs: Sequence[NamedRun], rows: Sequence[Standing]) -> Drawn:
    """Of first attempts. A fall after the end of a model's training data suggests contamination."""

    def place(month: str) -> int:
        return 12 * int(month[:4]) + int(month[5:]) - 1

    series = []
    for row in rows:
        months = row.results["rounds"][0].get("months", {})
        scores = [Score(m["metrics"]["pass@1"], m["intervals"]["pass@1"]) for m in months.values()]
        look = look_of(runs, runs.index(row.run))
        series.append(Series(row.run.label, look, list(map(place, months)), scores))
    axes, tooltips = _lines(title, "pass@1", _dodged(series))
    places = [position for one in series for position in one.positions]
    axes.set_xlim(min(places) - 0.6, max(places) + 0.6)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 3, 6], integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(lambda at, _: f"{at // 12:.0f}-{at % 12 + 1:02.0f}")
    axes.set_xlabel("month in which the problem was published")
    return _figure_of(axes), tooltips


def _by_tokens(
    title: str, measure: str, runs: Sequence[NamedRun], curves: Sequence[Curve]
) -> Drawn:
    series = [
        Series(
            curve.run.label,
            look_of(runs, curve.number),
            curve.tokens,
            [score._replace(interval=()) for score in curve.scores],
        )
        for curve in curves
    ]
    axes, tooltips = _lines(title, measure, series)
    axes.set_xlim(0, 1.1 * max(curve.tokens[-1] for curve in curves))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set_xlabel("tokens for each sample, in and out, with hints")
    return _figure_of(axes), tooltips


def _across_runs(title: str, measure: str, curves: Sequence[Curve]) -> Drawn:
    """A line for each round. What begins every run's name, such as `step-`, names the axis."""
    series = []
    for round, heading in enumerate(_headings(curves)):
        if own := {place: c.scores[round] for place, c in enumerate(curves) if c.scores[round:]}:
            series.append(Series(heading, _look(round), list(own), list(own.values())))
    axes, tooltips = _lines(title, measure, _dodged(series))
    names = [curve.run.label.removesuffix(f" ({curve.run.arm})") for curve in curves]
    starts = (names[0][: found.end()] for found in re.finditer("^|[-_/@ ]", names[0]))
    shared = [start for start in starts if all(name.startswith(start) for name in names)][-1]
    names = [_shown(name.removeprefix(shared), 24) for name in names]
    longest = max(len(line) for name in names for line in name.splitlines() or [""])
    is_crowded = (longest + 1) * len(names) > LINE_LENGTH - 8
    axes.set_xticks(range(len(names)), names, rotation=90 * is_crowded)
    axes.set_xlim(-0.4, len(names) - 0.6)
    axes.set_xlabel(_shown(shared.rstrip("-_/@ "), LINE_LENGTH - 8) or "run")
    figure = _figure_of(axes)
    figure.set_figheight(figure.get_figheight() + is_crowded * longest * WIDTH / LINE_LENGTH)
    return figure, tooltips


def _headings(curves: Sequence[Curve]) -> list[str]:
    return headings(curve.run.summary["protocol"] for curve in curves)


def _dodged(series: Sequence[Series]) -> list[Series]:
    step, middle = min(DODGE / len(series), 0.06), (len(series) - 1) / 2
    return [
        one._replace(positions=[position + step * (place - middle) for position in one.positions])
        for place, one in enumerate(series)
    ]


def _lines(title: str, measure: str, series: Sequence[Series]) -> tuple[Axes, dict[str, Tooltip]]:
    axes, tooltips = _axes(title), {}
    for number, one in enumerate(series):
        colour, rates = COLOURS[one.look.colour], [score.rate for score in one.scores]
        if all(score.interval for score in one.scores):
            lows, highs = zip(*(score.interval for score in one.scores), strict=True)
            axes.vlines(one.positions, lows, highs, colors=colour, linewidth=1.6, alpha=0.35)
        label = one.label + max(score.mark for score in one.scores)
        axes.plot(
            one.positions,
            rates,
            color=colour,
            dashes=one.look.dashes,
            marker=one.look.marker,
            clip_on=False,
            gid=f"curve-{number}",
            label=label + " (so far)" * any(score.so_far for score in one.scores),
        )
        text = f"{printable(one.label)}: {', '.join(map(percent, rates))}"
        tooltips[f"curve-{number}"] = Tooltip(text)
    scores = [score for one in series for score in one.scores]
    # From zero, so that a small gain looks small.
    top = max(max([score.rate, *score.interval]) for score in scores)
    axes.set_ylim(0, min(1.0, max(0.05, 1.1 * top)))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda rate, _: f"{100 * rate:.0f}")
    axes.set_ylabel(f"{measure} (%)")
    notes = ["Bars are 95% intervals."] * any(score.interval for score in scores)
    notes += [SHOWN_NOTE] * any(score.mark for score in scores)
    _add_legend(_figure_of(axes), list(axes.lines), notes)
    return axes, tooltips


def _add_legend(figure: Figure, lines: list[Line2D], notes: Sequence[str]) -> None:
    """Under the plot, where it hides nothing. The figure grows to hold it."""
    labels = [_shown(str(line.get_label()), LINE_LENGTH - 8) for line in lines]
    columns = min(len(labels), max(1, (LINE_LENGTH + 10) // (max(map(len, labels)) + 8)))
    figure.legend(lines, labels, loc="outside lower center", ncols=columns, title="\n".join(notes))
    rows = -(-sum(label.count("\n") + 1 for label in labels) // columns)
    figure.set_figheight(figure.get_figheight() + TEXT_LINE * (rows + len(notes)))


def _axes(title: str) -> Axes:
    title = "\n".join(_shown(line, LINE_LENGTH - 2) for line in title.split("\n"))
    figure = Figure(figsize=(WIDTH, HEIGHT + TEXT_LINE * title.count("\n")), layout="constrained")
    figure.suptitle(title)
    return figure.add_subplot()


def _figure_of(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def _shown(text: str, width: int) -> str:
    font = get_font(findfont("DejaVu Sans"))
    return fill(spelt_out(printable(text), lambda one: font.get_char_index(ord(one))), width)


def _flows_of(run: NamedRun, tasks: Sequence[str]) -> Flows:
    return Counter(
        (result.attempts[0].status.value, result.outcome)
        for key, result in run.results.items()
        if key.task in tasks and result.attempts and result.outcome not in ("passed", "measured")
    )


def _failures(title: str, flows: Flows, filters: Mapping[str, str]) -> Drawn:
    """Each ribbon and label links to its problems; `filters` choose the run and the task."""
    sources = dict(Counter(status for status, _ in flows.elements()).most_common())
    reached = Counter(outcome for _, outcome in flows.elements())
    targets = {outcome: reached[outcome] for outcome in OUTCOMES if reached[outcome]}
    unit = (1 - GAP * (max(len(sources), len(targets)) - 1)) / flows.total()
    left, right = _tops(sources, unit), _tops(targets, unit)
    tooltips = {}

    def linked(count: int, what: str, **own: str) -> str:
        gid = "-".join(own.values())
        tooltips[gid] = Tooltip(f"{_samples(count)}: {what}", {**filters, **own})
        return gid

    axes = _axes(f"{title}\n{_samples(flows.total())} that failed at first")
    axes.set(xlim=(-1.25, 2.75), ylim=(1.03, -0.12))
    axes.set_axis_off()
    axes.text(0, -0.08, "first attempt", ha="right", color=COLOURS["muted"], fontsize=7)
    axes.text(1, -0.08, "outcome", color=COLOURS["muted"], fontsize=7)
    for status, count in sources.items():
        gid = linked(count, status, status=f"first:{status}")
        _bar(axes, -BAR, left[status], count * unit, "muted", f"{status} {count:,}", gid)
    for outcome, count in targets.items():
        gid = linked(count, OUTCOMES[outcome], status="first:failed", outcome=outcome)
        label, colour = f"{count:,} {OUTCOMES[outcome]}", OUTCOME_COLOURS.get(outcome, outcome)
        _bar(axes, 1, right[outcome], count * unit, colour, label, gid)
    for status in sources:
        for outcome in (outcome for outcome in targets if flows[status, outcome]):
            count, what = flows[status, outcome], f"{status}, then {OUTCOMES[outcome]}"
            gid = linked(count, what, status=f"first:{status}", outcome=outcome)
            ribbon = _ribbon(left[status], right[outcome], count * unit)
            colour = COLOURS[OUTCOME_COLOURS.get(outcome, outcome)]
            axes.add_artist(PathPatch(ribbon, color=colour, alpha=0.35, linewidth=0.4, gid=gid))
            left[status] += count * unit
            right[outcome] += count * unit
    return _figure_of(axes), tooltips


def _samples(count: int) -> str:
    return f"{count:,} sample{'s' * (count != 1)}"


def _tops(counts: Mapping[str, int], unit: float) -> dict[str, float]:
    top = (1 - sum(counts.values()) * unit - GAP * (len(counts) - 1)) / 2
    tops = {}
    for name, count in counts.items():
        tops[name] = top
        top += count * unit + GAP
    return tops


def _bar(
    axes: Axes, x: float, top: float, height: float, colour: str, label: str, gid: str
) -> None:
    axes.add_artist(Rectangle((x, top), BAR, height, color=COLOURS[colour], linewidth=0.5))
    beside, side = (x - BAR, "right") if x < 0 else (x + 2 * BAR, "left")
    axes.text(beside, top + height / 2, label, ha=side, va="center", fontsize=7, gid=gid)


def _ribbon(start: float, end: float, height: float) -> Path:
    upper = [(0, start), (0.5, start), (0.5, end), (1, end)]
    lower = [(x, y + height) for x, y in reversed(upper)]
    curve = [Path.CURVE4] * 3
    codes = [Path.MOVETO, *curve, Path.LINETO, *curve, Path.CLOSEPOLY]
    return Path([*upper, *lower, upper[0]], codes)
