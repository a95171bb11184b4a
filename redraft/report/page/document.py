"""Puts the page together. It opens with the scores, and what makes them doubtful."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import combinations
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from redraft import __version__
from redraft.report.comparison import NamedRun, mismatches
from redraft.report.page.arms import PageRun, arms_of, headline_metric, tasks_of
from redraft.report.page.plots import SYMBOLS, SvgRenderer, colour_of, panels
from redraft.report.page.problems import pack
from redraft.report.table import (
    HEADINGS,
    SHOWN_NOTE,
    describe_feedback,
    describe_protocol,
    render,
    shown_mark,
)
from redraft.report.text import percent, printable

Json = dict[str, Any]
STYLES = ["theme.css", "overview.css", "problems.css"]
# One module, in this order: a page on disk cannot import.
SCRIPTS = ["elements.js", "data.js", "syntax.js", "diff.js", "conversation.js", "filters.js"]
SCRIPTS += ["list.js", "main.js"]


class Score(NamedTuple):
    rate: float
    interval: Sequence[float]
    shown: bool  # feedback could show every test behind it
    so_far: bool
    gain: str
    fixed: int | None


class ScoreRow(NamedTuple):
    task: str
    arm: int
    metric: str
    problems: int
    of: int
    samples: int
    scores: list[Score]  # by round; none until an attempt is checked
    pair: Json | None  # against the first arm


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
        protocols=protocols(arms),
        warnings=warnings(arms),
        rows=list(score_rows(arms, pairs)),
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


def score_rows(arms: Sequence[PageRun], pairs: Sequence[Json]) -> Iterator[ScoreRow]:
    against_first = {(p["b"], p["task"]): p for p in pairs if p["a"] == arms[0].name}
    for task in tasks_of(arms):
        for number, arm in enumerate(arms):
            if results := arm.summary["tasks"].get(task):
                metric = headline_metric(results)
                shown = bool(shown_mark(metric, arm.summary["protocol"]))
                scores = [_score(round, metric, shown) for round in results["rounds"] if metric]
                if "base_pass@1" in results["rounds"][0]["metrics"]:
                    metric += f" {arm.summary['protocol']['tests']}"
                counts = results["problems"], results["of"], results["samples"]
                pair = against_first.get((arm.name, task)) if number else None
                yield ScoreRow(task, number, metric, *counts, scores, pair)


def protocols(arms: Sequence[PageRun]) -> list[str]:
    """One sentence for all the arms that differ in feedback alone."""
    alike: defaultdict[str, list[PageRun]] = defaultdict(list)
    for arm in arms:
        alike[describe_protocol(arm.summary["protocol"], refined=False)].append(arm)
    sentences = []
    for opening, own in alike.items():
        refined = (arm for arm in own if any(p.rounds for p in arm.run.manifest.tasks.values()))
        modes = dict.fromkeys(describe_feedback(arm.summary["protocol"]) for arm in refined)
        which = f"{', '.join(arm.label for arm in own)}: "
        if len(alike) == 1 or opening.startswith(which):  # a run is often named after its model
            which = ""
        sentences.append(which + "; ".join([opening.removesuffix("."), *modes]) + ".")
    return sentences


def warnings(arms: Sequence[PageRun]) -> list[str]:
    """Each is told once, with the runs that it is about unless that is all of them."""
    about: defaultdict[str, list[str]] = defaultdict(list)
    for arm in arms:
        for warning in _warnings_of(arm):
            about[warning].append(arm.label)
    told = [
        warning if len(labels) == len(arms) else f"{', '.join(labels)}: {warning}"
        for warning, labels in about.items()
    ]
    return [*told, *_differences(arms)]


def _score(round: Json, metric: str, shown: bool) -> Score:
    gain = round.get("gain") if metric == "pass@1" else None
    return Score(
        rate=round["metrics"][metric],
        interval=round["intervals"].get(metric, ()),
        shown=shown and bool(round["round"]),
        so_far=bool(round["pending"]),
        gain=percent(gain["pass@1"], gain["interval"]) if gain else "",
        fixed=round.get("fixed"),
    )


def _warnings_of(arm: PageRun) -> Iterator[str]:
    yield from arm.summary["warnings"]
    for task, reason in arm.summary["left_out"].items():
        yield f"{task} was not run: {reason}"
    for task, results in arm.summary["tasks"].items():
        suspects = [one["task_id"] for r in results["rounds"] for one in r.get("special_cased", ())]
        if suspects:
            listed = ", ".join(dict.fromkeys(suspects))
            yield f"{task}: repairs that newly test for the very input shown: {listed}."


def _differences(arms: Sequence[PageRun]) -> Iterator[str]:
    told = {"the protocol, --feedback"}  # the page is there to compare that
    for a, b in combinations(arms, 2):
        for task, plan in a.run.manifest.tasks.items():
            if other := b.run.manifest.tasks.get(task):
                for name, how in mismatches(a.run, b.run, task, min(plan.rounds, other.rounds)):
                    if name not in told:
                        told.add(name)
                        yield f"{a.label} and {b.label} differ in {name} ({how})."
