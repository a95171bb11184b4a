"""The plots: scores by round and by tokens spent, and what became of each first failure.

No text of a user's goes into a figure: the legend and the captions are HTML.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple
from urllib.parse import urlencode
from xml.etree import ElementTree

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from redraft.report.page.arms import OUTCOMES, PageRun, headline_metric, tasks_of
from redraft.report.table import HEADINGS, MOST_TABLES
from redraft.report.text import percent, printable

RUN_COLOURS = 8
_VARIABLES = ["ink", "muted", "line", "card", "baseline", *OUTCOMES]
_VARIABLES += [f"run-{number}" for number in range(RUN_COLOURS)]
# matplotlib knows no CSS variables, so it draws with a stand-in for each.
COLOURS = {name: f"#0102{number:02x}" for number, name in enumerate(_VARIABLES)}
_VARIABLE_OF = {colour: f"var(--{name})" for name, colour in COLOURS.items()}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "redraft",
    "font.size": 10,
    "text.color": COLOURS["ink"],
    "axes.edgecolor": COLOURS["line"],
    "axes.labelcolor": COLOURS["muted"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": COLOURS["line"],
    "xtick.color": COLOURS["muted"],
    "ytick.color": COLOURS["muted"],
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 7,
}
# Colour is not the only sign: a run has a marker in the plots, and its like in text.
MARKERS, SYMBOLS = "osD^vPX<", "●■◆▲▼✚✖◀"
DODGE = 0.3  # of the distance between rounds, so that equal scores do not hide each other
BAR = 0.035  # the ribbons run from 0 to 1
GAP = 0.075  # between bars, of the height: room for a label, however thin the bar
Flows = Counter[tuple[str, str]]


class Tooltip(NamedTuple):
    text: str
    link: str = ""


class SvgRenderer:
    """Turns figures into inline SVG that takes its colours from the page.

    It gathers their styles as classes, since the page's policy allows no inline style.
    """

    def __init__(self) -> None:
        self._classes: dict[str, str] = {}

    @property
    def css(self) -> str:
        return "".join(f".{name}{{{rules}}}" for rules, name in self._classes.items())

    @contextmanager
    def axes(self, left: float, bottom: float) -> Iterator[Axes]:
        """The margins are shares of the figure; working them out would double the time."""
        with style.context(["default", STYLE]):
            yield Figure(figsize=(4.6, 3.1)).add_axes((left, bottom, 0.98 - left, 0.97 - bottom))

    def svg(self, axes: Axes, tooltips: Mapping[str, Tooltip]) -> Markup:
        """`tooltips` are by the `gid` of an artist."""
        file = io.StringIO()
        assert isinstance(axes.figure, Figure)
        axes.figure.savefig(file, format="svg", transparent=True)
        root = ElementTree.fromstring(file.getvalue())
        for element in list(root.iter()):
            element.tag = element.tag.rpartition("}")[2]
            element.attrib = {k.rpartition("}")[2]: v for k, v in element.attrib.items()}
            if rules := element.attrib.pop("style", None):
                element.set("class", self._class_for(rules))
            if element.tag == "g" and (tooltip := tooltips.get(element.attrib.pop("id", ""))):
                ElementTree.SubElement(element, "title").text = tooltip.text
                if tooltip.link:
                    element.tag, element.attrib = "a", {"href": tooltip.link}
        for parent in [root, *root.findall("defs")]:
            parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
        root.attrib = {"viewBox": root.attrib["viewBox"]}
        return Markup(ElementTree.tostring(root, encoding="unicode"))

    def _class_for(self, rules: str) -> str:
        rules = re.sub(r"font-family:[^;]*;?", "", rules)
        rules = re.sub(r"#[0-9a-f]{6}", lambda found: _VARIABLE_OF.get(found[0], found[0]), rules)
        return self._classes.setdefault(rules, f"plot-{len(self._classes)}")


class Panel(NamedTuple):
    title: str
    metric: str
    rounds: Markup | None
    flows: dict[int, Markup]  # by arm
    tokens: Markup | None


def panels(renderer: SvgRenderer, arms: Sequence[PageRun]) -> Iterator[Panel]:
    """One for each task; or, since drawing takes time, one for the mean of many."""
    tasks = tasks_of(arms)
    if len(tasks) <= MOST_TABLES:
        for task in tasks:
            results = filter(None, (arm.summary["tasks"].get(task) for arm in arms))
            if metric := next(filter(None, map(headline_metric, results)), ""):
                yield _panel(renderer, arms, task, [task], metric)
    elif shared := [t for t in tasks if all(_has(arm, t, "pass@1") for arm in arms)]:
        title = f"The mean of {len(shared)} tasks with a pass@1" if shared[1:] else shared[0]
        yield _panel(renderer, arms, title, shared, "pass@1")


def _has(arm: PageRun, task: str, metric: str) -> bool:
    results = arm.summary["tasks"].get(task)
    return bool(results) and metric in results["rounds"][0]["metrics"]


def _panel(
    renderer: SvgRenderer, arms: Sequence[PageRun], title: str, tasks: list[str], metric: str
) -> Panel:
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
        by_round(renderer, arms, curves) if sum(len(c.rates) for c in curves) > 1 else None,
        {
            curve.number: draw_flows(renderer, flows, filters | {"run": str(curve.number)})
            for curve in sorted(curves, key=lambda curve: curve.arm.is_baseline)
            if (flows := flows_of(curve.arm, tasks))
        },
        by_tokens(renderer, arms, counted) if sum(len(c.rates) for c in counted) > 1 else None,
    )


class Curve(NamedTuple):
    arm: PageRun
    number: int
    rates: list[float]  # by round, as are the next two
    intervals: list[Sequence[float]]  # none for a mean over tasks
    tokens: list[float]  # for each sample, spent so far; none if any reply's are unknown


def colour_of(arms: Sequence[PageRun], number: int) -> str:
    if arms[number].is_baseline and sum(arm.is_baseline for arm in arms) == 1:
        return "baseline"
    return f"run-{number % RUN_COLOURS}"


def curve_of(arm: PageRun, number: int, tasks: Sequence[str], metric: str) -> Curve:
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


def by_round(renderer: SvgRenderer, arms: Sequence[PageRun], curves: Sequence[Curve]) -> Markup:
    rounds = max(len(curve.rates) for curve in curves)
    step = min(DODGE / len(curves), 0.06)
    with renderer.axes(left=0.11, bottom=0.11) as axes:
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
        return _finished(renderer, axes, curves)


def by_tokens(renderer: SvgRenderer, arms: Sequence[PageRun], curves: Sequence[Curve]) -> Markup:
    with renderer.axes(left=0.11, bottom=0.18) as axes:
        for curve in curves:
            _line(axes, arms, curve, curve.tokens)
        axes.set_xlim(0, 1.1 * max(curve.tokens[-1] for curve in curves))
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.set_xlabel("tokens for each sample, in and out, with hints")
        return _finished(renderer, axes, curves)


def _line(axes: Axes, arms: Sequence[PageRun], curve: Curve, positions: Sequence[float]) -> None:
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


def _finished(renderer: SvgRenderer, axes: Axes, curves: Sequence[Curve]) -> Markup:
    # From zero, so that a small gain looks small.
    top = max(max(curve.rates + [high for _, high in curve.intervals]) for curve in curves)
    axes.set_ylim(0, min(1.0, max(0.05, 1.1 * top)))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda rate, _: f"{100 * rate:.0f}%")
    tooltips = {
        f"curve-{curve.number}": Tooltip(
            f"{printable(curve.arm.label)}: {', '.join(map(percent, curve.rates))}"
        )
        for curve in curves
    }
    return renderer.svg(axes, tooltips)


def flows_of(arm: PageRun, tasks: Sequence[str]) -> Flows:
    return Counter(
        (result.attempts[0].status.value, result.outcome)
        for key, result in arm.results.items()
        if key.task in tasks and result.attempts and result.outcome not in ("passed", "measured")
    )


def draw_flows(renderer: SvgRenderer, flows: Flows, filters: Mapping[str, str]) -> Markup:
    """Each ribbon links to its problems; `filters` choose the run and the task."""
    sources = dict(Counter(status for status, _ in flows.elements()).most_common())
    reached = Counter(outcome for _, outcome in flows.elements())
    targets = {outcome: reached[outcome] for outcome in OUTCOMES if reached[outcome]}
    unit = (1 - GAP * (max(len(sources), len(targets)) - 1)) / flows.total()
    left, right = _tops(sources, unit), _tops(targets, unit)
    tooltips = {}
    with renderer.axes(left=0.02, bottom=0.03) as axes:
        axes.set(xlim=(-1.05, 2.45), ylim=(1.02, -0.02))
        axes.set_axis_off()
        for status, count in sources.items():
            _bar(axes, -BAR, left[status], count * unit, "muted", f"{status}  {count:,}")
        for outcome, count in targets.items():
            label = f"{count:,}  {OUTCOMES[outcome]}"
            _bar(axes, 1, right[outcome], count * unit, outcome, label)
        for status in sources:
            for outcome in (outcome for outcome in targets if flows[status, outcome]):
                count, gid = flows[status, outcome], f"{status}-{outcome}"
                ribbon = _ribbon(left[status], right[outcome], count * unit)
                colour = COLOURS[outcome]
                axes.add_artist(PathPatch(ribbon, color=colour, alpha=0.35, linewidth=0.4, gid=gid))
                left[status] += count * unit
                right[outcome] += count * unit
                link = urlencode({**filters, "status": f"first:{status}", "outcome": outcome})
                tooltips[gid] = Tooltip(f"{count:,} {status}: {OUTCOMES[outcome]}", f"#{link}")
        return renderer.svg(axes, tooltips)


def _tops(counts: Mapping[str, int], unit: float) -> dict[str, float]:
    top = (1 - sum(counts.values()) * unit - GAP * (len(counts) - 1)) / 2
    tops = {}
    for name, count in counts.items():
        tops[name] = top
        top += count * unit + GAP
    return tops


def _bar(axes: Axes, x: float, top: float, height: float, colour: str, label: str) -> None:
    axes.add_artist(Rectangle((x, top), BAR, height, color=COLOURS[colour], linewidth=0.5))
    beside, side = (x - BAR, "right") if x < 0 else (x + 2 * BAR, "left")
    axes.text(beside, top + height / 2, label, ha=side, va="center", fontsize=9)


def _ribbon(start: float, end: float, height: float) -> Path:
    upper = [(0, start), (0.5, start), (0.5, end), (1, end)]
    lower = [(x, y + height) for x, y in reversed(upper)]
    curve = [Path.CURVE4] * 3
    codes = [Path.MOVETO, *curve, Path.LINETO, *curve, Path.CLOSEPOLY]
    return Path([*upper, *lower, upper[0]], codes)
