"""The colours, lines and fonts of the plots."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from matplotlib import style

from redraft.report.named_runs import NamedRun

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
RUN_COLOURS = ["run-0", "run-1", "run-2", "run-3", "run-4", "run-5", "failed"]
# Colour is never the only sign: each run also has its own dashes and marker.
DASHES = [(1, 0), (1, 1), (5, 1, 1, 1), (7, 1.5), (3, 1, 1, 1, 1, 1)]
BASELINE_DASHES = (3, 2)
INDEPENDENT_DASHES = (1, 2.5)
MARKERS = "osD^vPX<"
SYMBOLS = "●■◆▲▼✚✖◀"  # the same markers, as the page's text shows them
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


def plot_style(changes: Mapping[str, str] = {}) -> AbstractContextManager[None]:
    """The context in which plots are drawn and saved, whatever the user's own settings."""
    return style.context(["default", STYLE, dict(changes)])


class LineStyle(NamedTuple):
    colour: str  # a key of COLOURS
    dashes: tuple[float, ...]
    marker: str
    symbol: str


def nth_style(number: int) -> LineStyle:
    return LineStyle(
        RUN_COLOURS[number % len(RUN_COLOURS)],
        DASHES[number % len(DASHES)],
        MARKERS[number % len(MARKERS)],
        SYMBOLS[number % len(SYMBOLS)],
    )


def style_of(run: NamedRun, runs: Sequence[NamedRun]) -> LineStyle:
    """The style of one of a comparison's runs.

    Where both models and modes vary, a model has a colour, and a mode its dashes and marker. Else
    a lone resampled run is the baseline: it is grey, and leaves the solid line to the next run.
    """
    models = list(dict.fromkeys(one.model for one in runs))
    arms = list(dict.fromkeys(one.arm for one in sorted(runs, key=lambda one: one.is_resampled)))
    is_distinct = len({(one.model, one.arm) for one in runs}) == len(runs)
    if len(models) > 1 and len(arms) > 1 and is_distinct:
        style = nth_style(arms.index(run.arm))
        dashes = BASELINE_DASHES if run.is_resampled else style.dashes
        return style._replace(colour=nth_style(models.index(run.model)).colour, dashes=dashes)
    number = runs.index(run)
    has_baseline = len(runs) > 1 and sum(one.is_resampled for one in runs) == 1
    if not has_baseline:
        return nth_style(number)
    if run.is_resampled:
        return nth_style(number)._replace(colour="muted", dashes=BASELINE_DASHES)
    return nth_style(number)._replace(dashes=nth_style(number - 1).dashes)
