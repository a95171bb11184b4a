"""The feedback modes by name."""

import os
import sys
from pkgutil import resolve_name

from redraft.errors import InputError
from redraft.feedback.base import Feedback, Situation, Told
from redraft.feedback.hints import Human, Oracle


class Execution(Feedback):
    async def respond(self, situation: Situation) -> Told:
        return Told(self.templates.render("execution", report=self.report(situation)))


class Retry(Feedback):
    async def respond(self, situation: Situation) -> Told:
        return Told(self.templates.render("retry"))


class Resample(Feedback):
    async def respond(self, situation: Situation) -> Told:
        return Told(None)


MODES: dict[str, type[Feedback]] = {
    "execution": Execution,
    "human": Human,
    "oracle": Oracle,
    "retry": Retry,
    "resample": Resample,
}


def feedback_class(name: str) -> type[Feedback]:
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
