"""Puts the page together. It opens with the scores, and what makes them doubtful."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from redraft import __version__
from redraft.report.comparison import Comparison
from redraft.report.figures import file_stems
from redraft.report.formats import Score, Table, formatted
from redraft.report.leaderboard import grid, leaderboard, render_runs, standings, what_cells_added
from redraft.report.page.problems import pack
from redraft.report.page.svg import THEME, inline_svg
from redraft.report.plots import look_of, panels, plot_style
from redraft.report.table import legend, summary_blocks
from redraft.report.text import percent, printable

STYLES = ["theme.css", "overview.css", "problems.css", "print.css"]
# One module, in this order: a page on disk cannot import.
SCRIPTS = ["elements.js", "data.js", "syntax.js", "diff.js", "conversation.js", "hits.js"]
SCRIPTS += ["filters.js", "list.js", "saving.js", "keys.js", "main.js"]


def render_page(comparison: Comparison) -> str:
    runs, rows = comparison.runs, list(standings(comparison))
    style, script = _joined(STYLES) + THEME, _joined(SCRIPTS)
    with plot_style():
        drawn = list(panels(comparison))
        return (
            _environment()
            .get_template("page.html")
            .render(
                policy=(
                    "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
                    f"style-src {_hash(style)}; script-src {_hash(script)}"
                ),
                style=Markup(style),
                script=Markup(script),
                version=__version__,
                comparison=comparison,
                runs=runs,
                looks={run.label: look_of(runs, number) for number, run in enumerate(runs)},
                rows=rows,
                card_notes=legend([Table([row.scores for row in rows])]),
                board=leaderboard(comparison),
                grid=grid(comparison.by_model) if runs[1:] and comparison.tasks[1:] else None,
                render_runs=render_runs,
                headings=comparison.headings,
                cell_steps=list(what_cells_added(comparison)),
                details=[summary_blocks(run.summary) for run in runs],
                panels=drawn,
                stems=file_stems(drawn),
                packed=pack(comparison),
            )
        )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("redraft.report.page", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"percent": percent, "formatted": formatted, "svg": inline_svg}
    environment.tests["score"] = lambda cell: isinstance(cell, Score)
    environment.tests["table"] = lambda block: isinstance(block, Table)
    return environment


def _joined(names: Sequence[str]) -> str:
    assets = files("redraft.report.page") / "assets"
    return "\n".join((assets / name).read_text(encoding="utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
