"""The plots as files."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from redraft.paths import write_file
from redraft.report.comparison import Comparison
from redraft.report.plots import Panel, panels, plot_style

# With no date in them, the same runs give the same files.
KINDS: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
LONGEST_STEM = 120


def write_figures(comparison: Comparison, folder: Path) -> list[Path]:
    written = []
    with plot_style({"svg.fonttype": "path"}):  # so that a reader needs no font
        drawn = list(panels(comparison))
        stems = file_stems(drawn)
        for figure, stem in stems.items():
            for kind, metadata in KINDS.items():
                figure.savefig(file := io.BytesIO(), format=kind, dpi=300, metadata=metadata)
                figure.set_layout_engine("none")  # once is enough
                written.append(folder / f"{stem}.{kind}")
                write_file(written[-1], file.getvalue())
    return written


def file_stems(drawn: Sequence[Panel]) -> dict[Figure, str]:
    """Distinct, and plain enough for LaTeX to include."""
    stems, used = {}, Counter[str]()
    for panel in drawn:
        for plot in panel.plots:
            words = re.findall(r"[A-Za-z0-9_]+", f"{panel.name} {plot.name}")
            stem = "-".join(words)[:LONGEST_STEM]
            used[stem.lower()] += 1
            stems[plot.figure] = stem if (n := used[stem.lower()]) == 1 else f"{stem}--{n}"
    return stems
