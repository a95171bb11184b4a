"""Writes the plots as files."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from redraft.paths import write_file
from redraft.report.comparison import Comparison
from redraft.report.plots.panels import Panel, panels
from redraft.report.plots.style import plot_style

# The metadata of each format. With no date in it, the same runs give the same files.
METADATA: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
MAX_STEM_LENGTH = 120


def write_figures(comparison: Comparison, folder: Path) -> list[Path]:
    """Writes the plots that a paper would use, in every format, and gives the paths."""
    written = []
    with plot_style({"svg.fonttype": "path"}):  # so that a reader needs no font
        for figure, stem in file_stems(list(panels(comparison, for_a_paper=True))).items():
            for format, metadata in METADATA.items():
                content = io.BytesIO()
                path = folder / f"{stem}.{format}"
                figure.savefig(content, format=format, dpi=300, metadata=metadata)
                figure.set_layout_engine("none")  # laying it out once is enough
                write_file(path, content.getvalue())
                written.append(path)
    return written


def file_stems(drawn: Sequence[Panel]) -> dict[Figure, str]:
    """A name for each plot that is distinct in any case, and plain enough for LaTeX to include."""
    stems = {}
    uses = Counter[str]()
    for panel in drawn:
        for plot in panel.plots:
            words = re.findall(r"[A-Za-z0-9_]+", f"{panel.name} {plot.name}")
            stem = "-".join(words)[:MAX_STEM_LENGTH]
            uses[stem.lower()] += 1
            count = uses[stem.lower()]
            stems[plot.drawing.figure] = stem if count == 1 else f"{stem}--{count}"
    return stems
