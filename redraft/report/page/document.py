"""Puts the page together."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from redraft import __version__
from redraft.report.comparison import NamedRun
from redraft.report.page import overview
from redraft.report.page.arms import arms_of
from redraft.report.page.drawing import SvgRenderer
from redraft.report.page.plots import SYMBOLS, colour_of, panels
from redraft.report.page.problems import pack
from redraft.report.table import HEADINGS, SHOWN_NOTE, render
from redraft.report.text import percent, printable

STYLES = ["theme.css", "overview.css", "problems.css"]
# One module, in this order: a page on disk cannot import.
SCRIPTS = ["elements.js", "data.js", "syntax.js", "diff.js", "conversation.js", "filters.js"]
SCRIPTS += ["list.js", "main.js"]


def render_page(
    runs: Sequence[NamedRun], summaries: Sequence[dict[str, Any]], comparison: dict[str, Any] | None
) -> str:
    arms, renderer = arms_of(runs, summaries), SvgRenderer()
    pairs = comparison["pairs"] if comparison else []
    drawn = list(panels(renderer, arms))
    style, script = _joined(STYLES) + renderer.css, _joined(SCRIPTS)
    template = _environment().get_template("page.html")
    return template.render(
        policy=(
            "default-src 'none'; base-uri 'none'; form-action 'none'; "
            f"style-src {_hash(style)}; script-src {_hash(script)}"
        ),
        style=Markup(style),
        script=Markup(script),
        version=__version__,
        arms=arms,
        marks=[(colour_of(arms, n), SYMBOLS[n % len(SYMBOLS)]) for n in range(len(arms))],
        protocols=overview.protocols(arms),
        warnings=overview.warnings(arms),
        rows=list(overview.score_rows(arms, pairs)),
        headings=HEADINGS,
        shown_note=SHOWN_NOTE,
        tables=[render(arm.summary) for arm in arms],
        panels=drawn,
        packed=pack(arms, pairs),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("redraft.report.page", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["percent"] = percent
    return environment


def _joined(names: Sequence[str]) -> str:
    assets = files("redraft.report.page") / "assets"
    return "\n".join((assets / name).read_text(encoding="utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
