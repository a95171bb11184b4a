"""The feedback modes by name."""

import os
import sys
from pkgutil import resolve_name

from redraft.errors import InputError
from redraft.feedback.base import Feedback, Situation, Told
from redraft.feedback.hints import HumanHints, OracleHints


class ExecutionFeedback(Feedback):
    """Says what happened when the code ran."""

    async def respond(self, situation: Situation) -> Told:
        report = self.report(situation)
        return Told(
            self.templates.render(
                "execution", report=report, edits=situation.edits, question=situation.question
            )
        )


class Retry(Feedback):
    """Says only that the attempt failed."""

    async def respond(self, situation: Situation) -> Told:
        return Told(
            self.templates.render("retry", edits=situation.edits, question=situation.question)
        )


class Resample(Feedback):
    """Says nothing, and starts afresh."""

    async def respond(self, situation: Situation) -> Told:
        return Told(None)


MODES: dict[str, type[Feedback]] = {
    "execution": ExecutionFeedback,
    "human": HumanHints,
    "oracle": OracleHints,
    "retry": Retry,
    "resample": Resample,
}
_HINT_TEMPLATES = ("failure", "hint_request", "hint_again", "hint")
_TEMPLATES: dict[str, tuple[str, ...]] = {
    "execution": ("failure", "execution"),
    "human": _HINT_TEMPLATES,
    "oracle": _HINT_TEMPLATES,
    "retry": ("retry",),
    "resample": (),
}


def feedback_templates(name: str) -> tuple[str, ...]:
    """The templates that a mode uses. A user's own mode may use any."""
    return _TEMPLATES.get(name, (*_HINT_TEMPLATES, "execution", "retry"))


def feedback_class(name: str) -> type[Feedback]:
    """The class of a built-in mode, or the user's own by its import path."""
    if name in MODES:
        return MODES[name]
    if ":" not in name and "." not in name:
        raise InputError(f"unknown feedback {name!r}; choose {', '.join(MODES)} or module:Class")
    if os.getcwd() not in sys.path:  # `python run.py` and `redraft` must find the same modules
        sys.path.append(os.getcwd())
    try:
        found = resolve_name(name)
    except Exception as error:  # importing a user's module can raise anything
        raise InputError(f"cannot import the feedback class {name}: {error!r}") from error
    if not (isinstance(found, type) and issubclass(found, Feedback)) or found.__abstractmethods__:
        raise InputError(f"{name} must subclass redraft.feedback.Feedback and define `respond`")
    return found
