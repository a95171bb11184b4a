"""Draws scores as lines, with their intervals and a legend."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator

from redraft.report.plots.drawing import LINE_LENGTH, TEXT_HEIGHT, Drawing, Tooltip, wrapped
from redraft.report.plots.style import COLOURS, LineStyle
from redraft.report.tables import MARK_NOTES, SHOWN_MARK, Score
from redraft.report.text import percent, printable

LABEL_LENGTH = LINE_LENGTH - 8  # characters that fit beside an axis, or a legend's sample line
# As shares of the distance between ticks: how far all lines, and two neighbours, are moved apart.
MAX_SPREAD = 0.3
MAX_STEP = 0.06


class Line(NamedTuple):
    label: str
    style: LineStyle
    positions: Sequence[float]
    scores: Sequence[Score]


def spread_out(lines: Sequence[Line]) -> list[Line]:
    """The lines, moved a little sideways, so that equal scores do not hide each other."""
    step = min(MAX_SPREAD / len(lines), MAX_STEP)
    middle = (len(lines) - 1) / 2
    return [
        line._replace(positions=[position + step * (place - middle) for position in line.positions])
        for place, line in enumerate(lines)
    ]


def draw_lines(title: str, measure: str, lines: Sequence[Line]) -> Drawing:
    """A plot that lacks only its horizontal axis."""
    drawing = Drawing.empty(title)
    for number, line in enumerate(lines):
        _draw_line(drawing, line, f"curve-{number}")
    scores = [score for line in lines for score in line.scores]
    highest = max(max([score.rate, *score.interval]) for score in scores)
    axes = drawing.axes
    axes.set_ylim(0, min(1.0, max(0.05, 1.1 * highest)))  # from zero, so a small gain looks small
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda rate, _: f"{100 * rate:.0f}")
    axes.set_ylabel(f"{measure} (%)")
    notes = []
    if any(score.interval for score in scores):
        notes.append("Bars are 95% intervals.")
    if any(score.mark for score in scores):
        notes.append(MARK_NOTES[SHOWN_MARK])
    _add_legend(drawing, notes)
    return drawing


def _draw_line(drawing: Drawing, line: Line, gid: str) -> None:
    colour, rates = COLOURS[line.style.colour], [score.rate for score in line.scores]
    if all(score.interval for score in line.scores):
        lows, highs = zip(*(score.interval for score in line.scores), strict=True)
        drawing.axes.vlines(line.positions, lows, highs, colors=colour, linewidth=1.6, alpha=0.35)
    label = line.label
    if any(score.mark for score in line.scores):
        label += SHOWN_MARK
    if any(score.so_far for score in line.scores):
        label += " (so far)"
    drawing.axes.plot(
        line.positions,
        rates,
        color=colour,
        dashes=line.style.dashes,
        marker=line.style.marker,
        clip_on=False,
        gid=gid,
        label=label,
    )
    drawing.tooltips[gid] = Tooltip(f"{printable(line.label)}: {', '.join(map(percent, rates))}")


def _add_legend(drawing: Drawing, notes: Sequence[str]) -> None:
    """Puts the legend under the plot, where it hides nothing. The figure grows to hold it."""
    handles = list(drawing.axes.lines)
    labels = [wrapped(str(handle.get_label()), LABEL_LENGTH) for handle in handles]
    # The legend's font is smaller than the title's, and each label has a sample of its line.
    fitting = (LINE_LENGTH + 10) // (max(map(len, labels)) + 8)
    columns = min(len(labels), max(1, fitting))
    title = "\n".join(notes)
    drawing.figure.legend(handles, labels, loc="outside lower center", ncols=columns, title=title)
    rows = ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    drawing.grow(TEXT_HEIGHT * (rows + len(notes)))
