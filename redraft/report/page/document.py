"""Puts the page together. It opens with the scores, and what makes them doubtful."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from redraft import __version__
from redraft.plurals import counted
from redraft.report.cell_gains import cell_gain_tables
from redraft.report.comparison import Comparison
from redraft.report.grid import grid
from redraft.report.leaderboard import leaderboard
from redraft.report.named_runs import NamedRun
from redraft.report.page.copies import copied
from redraft.report.page.groups import group_tables
from redraft.report.page.problems import pack
from redraft.report.page.svg import THEME, inline_svg
from redraft.report.plots.files import file_stems
from redraft.report.plots.panels import panels
from redraft.report.plots.style import plot_style, style_of
from redraft.report.rendering import render_runs
from redraft.report.standings import standings
from redraft.report.summary_tables import summary_blocks
from redraft.report.tables import Score, Table, legend
from redraft.report.text import percent, printable

STYLES = ["theme.css", "overview.css", "problems.css", "print.css"]
# They are joined into one module, in this order, since a page on disk cannot import.
SCRIPTS = [
    "elements.js",
    "data.js",
    "syntax.js",
    "diff.js",
    "conversation.js",
    "hits.js",
    "filters.js",
    "list.js",
    "saving.js",
    "keys.js",
    "main.js",
]


def render_page(comparison: Comparison) -> str:
    runs = comparison.runs
    entries = list(standings(comparison))
    style = _joined(STYLES) + THEME
    script = _joined(SCRIPTS)
    has_grid = len(runs) > 1 and len(comparison.tasks) > 1
    template = _environment().get_template("page.html")
    with plot_style():
        drawn = list(panels(comparison))
        return template.render(
            title=_title(runs),
            policy=_security_policy(style, script),
            style=Markup(style),
            script=Markup(script),
            version=__version__,
            comparison=comparison,
            runs=runs,
            line_styles={
                run.label: style_of(run, own) for own in (runs, comparison.listed) for run in own
            },
            standings=entries,
            card_notes=legend([Table([entry.scores for entry in entries])]),
            board=leaderboard(comparison),
            grid=grid(comparison.by_model) if has_grid else None,
            render_runs=render_runs,
            headings=comparison.headings,
            cell_gains=list(cell_gain_tables(comparison)),
            groups=list(group_tables(comparison, entries)),
            details=[summary_blocks(run.summary) for run in runs],
            panels=drawn,
            stems=file_stems(drawn),
            packed=pack(comparison),
        )


def _title(runs: Sequence[NamedRun]) -> str:
    generations = [run.summary.protocol.generation for run in runs]
    models = {generation.model if generation else "" for generation in generations}
    if len(models) == 1 and "" not in models:
        return models.pop()
    return f"{len(runs)} runs" if len(runs) > 1 else runs[0].label


def _security_policy(style: str, script: str) -> str:
    """The policy that lets the page use its own style and script, and load nothing else."""
    return (
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src {_hash(style)}; script-src {_hash(script)}"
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
    environment.filters |= {"percent": percent, "copied": copied, "svg": inline_svg}
    environment.filters["counted"] = counted
    environment.tests["score"] = lambda cell: isinstance(cell, Score)
    environment.tests["table"] = lambda block: isinstance(block, Table)
    return environment


def _joined(names: Sequence[str]) -> str:
    assets = files("redraft.report.page") / "assets"
    return "\n".join((assets / name).read_text(encoding="utf-8") for name in names)


def _hash(text: str) -> str:
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
