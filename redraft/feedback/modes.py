"""The feedback modes by name."""

import os
import sys
from dataclasses import replace
from pkgutil import resolve_name

from redraft.errors import InputError
from redraft.feedback.base import Feedback, Situation, Told
from redraft.feedback.hints import HumanHints, OracleHints
from redraft.feedback.joined import joined
from redraft.feedback.self_test import SelfTest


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


class Unrelated(Feedback):
    """Says what happened when an answer to another problem ran: RLEF's control."""

    needs_other_failure = True

    async def respond(self, situation: Situation) -> Told:
        if situation.other is None:  # no other problem has failed, and the summary says so
            return await Retry(self.templates).respond(situation)
        other = replace(situation.other, edits=situation.edits, question=situation.question)
        return await ExecutionFeedback(self.templates).respond(other)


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
    "unrelated": Unrelated,
    "self-test": SelfTest,
}
_HINT_TEMPLATES = ("failure", "hint_request", "hint_again", "hint")
_TEMPLATES: dict[str, tuple[str, ...]] = {
    "execution": ("failure", "execution"),
    "human": _HINT_TEMPLATES,
    "oracle": _HINT_TEMPLATES,
    "retry": ("retry",),
    "resample": (),
    "unrelated": ("failure", "execution", "retry"),
    "self-test": ("failure", "self_test_request", "self_test"),
}


def feedback_templates(name: str) -> tuple[str, ...]:
    """The templates that a mode uses. A user's own mode may use any."""
    for_own_mode = (*_HINT_TEMPLATES, "execution", "retry")
    return tuple(one for part in parts_of(name) for one in _TEMPLATES.get(part, for_own_mode))


def parts_of(name: str) -> list[str]:
    """The names of the modes that are joined in this one."""
    return [part.strip() for part in name.split("+")]


def feedback_class(name: str) -> type[Feedback]:
    """The class of a mode, or of several that are joined with `+`."""
    names = parts_of(name)
    modes = [_single_class(part) for part in names]
    if len(modes) == 1:
        return modes[0]
    if len(set(modes)) < len(modes):
        raise InputError(f"--feedback {name} names a mode twice")
    if Resample in modes:
        raise InputError(f"--feedback {name}: resample says nothing, so it cannot be joined")
    if sum(mode.needs_hint_model for mode in modes) > 1:
        raise InputError(f"--feedback {name}: only one of the joined modes may ask for hints")
    return joined(modes)


def _single_class(name: str) -> type[Feedback]:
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
