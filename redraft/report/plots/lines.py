"""Draws scores as lines, with their intervals and a legend."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from redraft.report.plots.drawing import LINE_LENGTH, TEXT_HEIGHT, Drawing, Tooltip, wrapped
from redraft.report.plots.style import COLOURS, LineStyle
from redraft.report.tables import MARK_NOTES, Score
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
    legend: tuple[str, str] | None = None  # its model and its mode, which a legend may list apart
    marked_every: int = 1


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
    notes += [note for mark, note in MARK_NOTES.items() if any(mark in one.mark for one in scores)]
    _add_legend(drawing, _by_model_and_mode(lines) or list(axes.lines), notes)
    return drawing


def _draw_line(drawing: Drawing, line: Line, gid: str) -> None:
    colour, rates = COLOURS[line.style.colour], [score.rate for score in line.scores]
    if all(score.interval for score in line.scores):
        lows, highs = zip(*(score.interval for score in line.scores), strict=True)
        drawing.axes.vlines(line.positions, lows, highs, colors=colour, linewidth=1.6, alpha=0.35)
    drawing.axes.plot(
        line.positions,
        rates,
        color=colour,
        dashes=line.style.dashes,
        marker=line.style.marker,
        clip_on=False,
        gid=gid,
        label=line.label + _marks([line]),
        markevery=line.marked_every,
    )
    shown = rates[:: line.marked_every]
    drawing.tooltips[gid] = Tooltip(f"{printable(line.label)}: {', '.join(map(percent, shown))}")


def _marks(lines: Sequence[Line]) -> str:
    """What follows the name of those lines in a legend."""
    scores = [score for line in lines for score in line.scores]
    marks = "".join(sorted({mark for score in scores for mark in score.mark}))
    return f"{marks} (so far)" if any(score.so_far for score in scores) else marks


def _by_model_and_mode(lines: Sequence[Line]) -> list[Line2D]:
    """A legend's samples: a colour for each model, and then a line for each mode.

    There are none unless the lines are styled in just that way.
    """
    models: dict[str, list[Line]] = {}
    modes: dict[str, list[Line]] = {}
    for line in lines:
        if line.legend is None:
            return []
        models.setdefault(line.legend[0], []).append(line)
        modes.setdefault(line.legend[1], []).append(line)
    colours = {(model, line.style.colour) for model, own in models.items() for line in own}
    markers = {(mode, line.style.marker) for mode, own in modes.items() for line in own}
    has_one_style_each = len(colours) == len(models) and len(markers) == len(modes)
    if len(models) < 2 or len(modes) < 2 or not has_one_style_each:
        return []
    samples = [
        Line2D([], [], color=COLOURS[own[0].style.colour], linewidth=4, label=model)
        for model, own in models.items()
    ]
    for mode, own in modes.items():
        style, label = own[0].style, mode + _marks(own)
        ink = COLOURS["ink"]
        samples.append(
            Line2D([], [], color=ink, dashes=style.dashes, marker=style.marker, label=label)
        )
    return samples


def _add_legend(drawing: Drawing, handles: Sequence[Line2D], notes: Sequence[str]) -> None:
    """Puts the legend under the plot, where it hides nothing. The figure grows to hold it."""
    labels = [wrapped(str(handle.get_label()), LABEL_LENGTH) for handle in handles]
    # The legend's font is smaller than the title's, and each label has a sample of its line.
    fitting = (LINE_LENGTH + 10) // (max(map(len, labels)) + 8)
    columns = min(len(labels), max(1, fitting))
    title = "\n".join(notes)
    drawing.figure.legend(handles, labels, loc="outside lower center", ncols=columns, title=title)
    rows = ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    drawing.grow(TEXT_HEIGHT * (rows + len(notes)))
