"""The plot of what became of the failures: ribbons from each first status to each outcome."""

from collections import Counter
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path

from redraft.plurals import counted
from redraft.report.named_runs import NamedRun
from redraft.report.outcomes import OUTCOMES
from redraft.report.plots.drawing import Drawing, Tooltip
from redraft.report.plots.style import COLOURS

# The ribbons fill a square from 0 to 1, with a column of bars on each side.
BAR_WIDTH = 0.035
GAP = 0.085  # between bars: room for a label, however thin the bar
OUTCOME_COLOURS = {
    "fixed-1": COLOURS["passed"],
    "fixed-2": COLOURS["fixed-2"],
    "changed": COLOURS["failed"],
    "unchanged": COLOURS["unchanged"],
    "stopped": COLOURS["muted"],
    "waiting": COLOURS["waiting"],
}

Flows = Counter[tuple[str, str]]  # the number of samples, by first status and outcome


def flows_of(run: NamedRun, tasks: Sequence[str]) -> Flows:
    return Counter(
        (result.attempts[0].status.value, result.outcome)
        for key, result in run.results.items()
        if key.task in tasks and result.outcome in OUTCOME_COLOURS
        if result.attempts and not result.attempts[0].passed
    )


def draw_failures(title: str, flows: Flows, filters: Mapping[str, str]) -> Drawing:
    """Each ribbon and label links to its problems. `filters` choose the run and the task."""
    statuses = dict(Counter(status for status, _ in flows.elements()).most_common())
    reached = Counter(outcome for _, outcome in flows.elements())
    outcomes = {outcome: reached[outcome] for outcome in OUTCOMES if reached[outcome]}
    gaps = GAP * (max(len(statuses), len(outcomes)) - 1)
    unit = (1 - gaps) / flows.total()  # the height of one sample
    left_tops, right_tops = _tops(statuses, unit), _tops(outcomes, unit)

    drawing = Drawing.empty(f"{title}\n{counted(flows.total(), 'sample')} that failed at first")
    axes = drawing.axes
    axes.set(xlim=(-1.25, 2.75), ylim=(1.03, -0.12))
    axes.set_axis_off()
    axes.text(0, -0.08, "first attempt", ha="right", color=COLOURS["muted"], fontsize=7)
    axes.text(1, -0.08, "outcome", color=COLOURS["muted"], fontsize=7)

    def link(count: int, what: str, **own_filters: str) -> str:
        """Adds a tooltip, and gives the `gid` for the artist that shows it."""
        gid = "-".join(own_filters.values())
        text = f"{counted(count, 'sample')}: {what}"
        drawing.tooltips[gid] = Tooltip(text, {**filters, **own_filters})
        return gid

    for status, count in statuses.items():
        gid = link(count, status, status=f"first:{status}")
        label = f"{status} {count:,}"
        _draw_bar(axes, -BAR_WIDTH, left_tops[status], count * unit, COLOURS["muted"], label, gid)
    for outcome, count in outcomes.items():
        gid = link(count, OUTCOMES[outcome], status="first:failed", outcome=outcome)
        label = f"{count:,} {OUTCOMES[outcome]}"
        _draw_bar(axes, 1, right_tops[outcome], count * unit, OUTCOME_COLOURS[outcome], label, gid)
    for status in statuses:
        for outcome in outcomes:
            if not (count := flows[status, outcome]):
                continue
            what = f"{status}, then {OUTCOMES[outcome]}"
            gid = link(count, what, status=f"first:{status}", outcome=outcome)
            ribbon = _ribbon(left_tops[status], right_tops[outcome], count * unit)
            colour = OUTCOME_COLOURS[outcome]
            axes.add_artist(PathPatch(ribbon, color=colour, alpha=0.35, linewidth=0.4, gid=gid))
            left_tops[status] += count * unit
            right_tops[outcome] += count * unit
    return drawing


def _tops(counts: Mapping[str, int], unit: float) -> dict[str, float]:
    """Where each bar of a column begins, so that the column is centred."""
    top = (1 - sum(counts.values()) * unit - GAP * (len(counts) - 1)) / 2
    tops = {}
    for name, count in counts.items():
        tops[name] = top
        top += count * unit + GAP
    return tops


def _draw_bar(
    axes: Axes, x: float, top: float, height: float, colour: str, label: str, gid: str
) -> None:
    """A bar, with its label on the side away from the ribbons."""
    axes.add_artist(Rectangle((x, top), BAR_WIDTH, height, color=colour, linewidth=0.5))
    if x < 0:
        label_x = x - BAR_WIDTH
        alignment = "right"
    else:
        label_x = x + 2 * BAR_WIDTH
        alignment = "left"
    axes.text(label_x, top + height / 2, label, ha=alignment, va="center", fontsize=7, gid=gid)


def _ribbon(left_top: float, right_top: float, height: float) -> Path:
    upper = [(0, left_top), (0.5, left_top), (0.5, right_top), (1, right_top)]
    lower = [(x, y + height) for x, y in reversed(upper)]
    curve = [Path.CURVE4] * 3
    codes = [Path.MOVETO, *curve, Path.LINETO, *curve, Path.CLOSEPOLY]
    return Path([*upper, *lower, upper[0]], codes)
