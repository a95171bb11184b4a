"""The feedback modes by name."""

import itertools
import os
import sys
from pkgutil import resolve_name

from redraft.errors import InputError, SampleFault
from redraft.feedback.base import Feedback, Situation, Told
from redraft.feedback.plain_words import plain_words
from redraft.records import HintNote, Message

# For each command: a resumed run replays the stored tries and then makes this many more.
NEW_TRIES = 4


class ExecutionFeedback(Feedback):
    async def respond(self, situation: Situation) -> Told:
        report = self.report(situation)
        return Told(self.templates.render("execution", report=report, edits=situation.edits))


class Retry(Feedback):
    async def respond(self, situation: Situation) -> Told:
        return Told(self.templates.render("retry", edits=situation.edits))


class Resample(Feedback):
    async def respond(self, situation: Situation) -> Told:
        return Told(None)


class HumanHints(Feedback):
    """Model-written hints, after OpenCodeInterpreter (arXiv 2402.14658)."""

    needs_hint_model = True

    async def respond(self, situation: Situation) -> Told:
        assert situation.ask_for_hint
        request = self.templates.render(
            "hint_request",
            prompt=situation.prompt.strip(),
            code=situation.code.strip(),
            report=self.report(situation),
            reference=situation.reference and situation.reference.strip(),
            fence=situation.language,
        )
        chat: tuple[Message, ...] = (Message(role="user", content=request),)
        hints, new_tries = [], 0
        for number in itertools.count(1):
            reply, replayed = await situation.ask_for_hint(number, chat)
            hint = plain_words(
                reply.text if reply.finish in ("stop", "length") else "",
                cut_off=reply.finish == "length",
                reference=situation.reference,
                prompt=situation.prompt,
            )
            hints.append(hint)
            # Code is asked away once, and only then cut out.
            usable = [one for one in hints if one.text and (number > 1 or not one.held_code)]
            if usable:
                note = HintNote(
                    tries=number, held_code=hints[0].held_code, stripped=usable[-1].held_code
                )
                text = self.templates.render("hint", hint=usable[-1].text, edits=situation.edits)
                return Told(text, note)
            new_tries += not replayed
            if new_tries == NEW_TRIES:
                break
            if number == 1 and reply.text.strip():
                again = Message(role="user", content=self.templates.render("hint_again"))
                chat += (Message(role="assistant", content=reply.text), again)
        raise SampleFault(
            f"the hint model gave no hint in words in {number} tries (its last reply ended with "
            f"{reply.finish!r})"
        )


class OracleHints(HumanHints):
    needs_reference = True


MODES: dict[str, type[Feedback]] = {
    "execution": ExecutionFeedback,
    "human": HumanHints,
    "oracle": OracleHints,
    "retry": Retry,
    "resample": Resample,
}
_HINTS = ("failure", "hint_request", "hint_again", "hint")
_TEMPLATES: dict[str, tuple[str, ...]] = {"execution": ("failure", "execution")}
_TEMPLATES |= {"retry": ("retry",), "resample": (), "human": _HINTS, "oracle": _HINTS}


def feedback_templates(name: str) -> tuple[str, ...]:
    """Those that a mode uses. A user's own may use any."""
    return _TEMPLATES.get(name, (*_HINTS, "execution", "retry"))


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
