"""The flow from each kind of first failure to what became of it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from urllib.parse import urlencode

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path

from redraft.report.page.arms import OUTCOMES, Arm
from redraft.report.page.drawing import COLOURS, Easel, Hotspot

BAR = 0.035  # the ribbons run from 0 to 1
GAP = 0.075  # between bars, of the height: room for a label, however thin the bar
Flows = Counter[tuple[str, str]]


def flows_of(arm: Arm, tasks: Sequence[str]) -> Flows:
    return Counter(
        (fate.attempts[0].status.value, fate.outcome)
        for key, fate in arm.fates.items()
        if key.task in tasks and fate.attempts and fate.outcome not in ("passed", "measured")
    )


def draw_flows(easel: Easel, flows: Flows, filters: Mapping[str, str]) -> Markup:
    """Each ribbon links to its problems; `filters` choose the run and the task."""
    sources = dict(Counter(status for status, _ in flows.elements()).most_common())
    reached = Counter(outcome for _, outcome in flows.elements())
    targets = {outcome: reached[outcome] for outcome in OUTCOMES if reached[outcome]}
    unit = (1 - GAP * (max(len(sources), len(targets)) - 1)) / flows.total()
    left, right = _tops(sources, unit), _tops(targets, unit)
    hotspots = {}
    with easel.axes(left=0.02, bottom=0.03) as axes:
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
                hotspots[gid] = Hotspot(f"{count:,} {status}: {OUTCOMES[outcome]}", f"#{link}")
        return easel.svg(axes, hotspots)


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
