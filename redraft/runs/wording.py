"""Tries a run's templates before anything is paid for, and finds what its words depend on."""

import hashlib
import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple, get_args

from redraft.agent.cell_words import CellWords
from redraft.agent.prompts import PromptBuilder
from redraft.benchmarks.problem import Problem
from redraft.feedback.base import Feedback
from redraft.feedback.joined import Joined
from redraft.manifest import TaskPlan
from redraft.records import CellStatus, Failure, Frame, Reply, SampleKey, Status, Turn
from redraft.runs.settings import Settings
from redraft.sandbox.session import CellResult
from redraft.suites.script import Script
from redraft.templates import Templates
from redraft.templates.defaults import LOOP


class UsedTemplates(NamedTuple):
    """The templates of a run's prompts, apart from those of its feedback and its cells."""

    first: frozenset[str]  # in round 0
    later: frozenset[str]  # in any round; empty if no task can be refined


def rehearse_prompts(prompts: PromptBuilder, plans: Mapping[str, TaskPlan]) -> UsedTemplates:
    """Words every first prompt, and one later prompt of each task."""
    for name, plan in plans.items():
        prompts.rehearse(name, plan.samples)
    first = frozenset(prompts.templates.used)
    refinable = [name for name in plans if prompts.benchmarks[name].task.refines]
    for name in refinable:
        key = SampleKey(name, next(iter(plans[name].samples)), 0)
        prompts.request(key, 1, [Turn(Reply(text="text"), "text")])
    return UsedTemplates(first, frozenset(prompts.templates.used if refinable else ()))


def rehearse_feedback(replacements: Mapping[str, str]) -> None:
    """Renders a user's feedback templates for each kind of failure.

    One that failed only after round 0 could not be mended without starting again.
    """
    templates = Templates(replacements)
    details = dict.fromkeys(("test", "input", "expected", "actual", "difference", "error"), "text")
    frames = [Frame(line=1, function="f", source="text")]
    for name, status in product(LOOP.keys() & templates.replaced, Status):
        variables: dict[str, object] = dict.fromkeys(LOOP[name].variables, "text")
        variables["failure"] = Failure.model_validate(
            details | {"status": status, "traceback": frames}
        )
        variables["turns"] = [{"reply": "text", "feedback": "text"}]
        templates.render(name, **variables)


def rehearsed_cell_words(settings: Settings) -> CellWords | None:
    """The words of an arm's interpreter, each rendered once. None in an arm without cells."""
    cells = settings.cells
    if not cells.cell_style:
        return None
    templates = Templates(settings.prompts.templates)
    words = CellWords(cells.cell_style, cells.cells[0], cells.cell_timeout, templates)
    words = replace(words, shows_pictures=cells.cell_images)
    words.failed_turn(Reply(text="text"), words.asking() + words.changed([1]) + str(words.tools))
    words.opening("text", Problem("text", "text", "f", None, Script("", "f", seconds=1)))
    for status in get_args(CellStatus):
        output = words.output(CellResult(status, "text"))
        for cells_left in (0, 1):
            words.result(output, cells_left)
    return words


def feedback_hash(feedback: Feedback) -> str | None:
    """A hash of the source of a user's own feedback class and its bases. None for ours."""
    classes = feedback.parts if isinstance(feedback, Joined) else [type(feedback)]
    sources = [
        _source_of(base)
        for part in classes
        for base in part.__mro__
        if issubclass(base, Feedback) and not base.__module__.startswith("redraft.")
    ]
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()[:16] if sources else None


def _source_of(own_class: type) -> str:
    """The source of a class's whole file, since it may use any function or constant there."""
    module = inspect.getmodule(own_class)
    parts: list[Any] = [own_class, *filter(inspect.isfunction, vars(own_class).values())]
    # A script also holds the call that makes the run, and more rounds must not count as an edit.
    if module and module.__name__ != "__main__":
        parts = [module]
    sources = []
    for part in parts:
        with suppress(OSError, TypeError):  # a notebook keeps the source of functions alone
            sources.append(inspect.getsource(part))
    return "".join(sources)
