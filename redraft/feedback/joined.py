"""Several feedback modes as one, such as `execution+human`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from redraft.feedback.base import STOP, Feedback, Situation, Told
from redraft.templates import Templates


class Joined(Feedback):
    """Gives the messages of its parts together, and stops when none has one."""

    parts: ClassVar[Sequence[type[Feedback]]]

    def __init__(self, templates: Templates) -> None:
        super().__init__(templates)
        self._modes = [part(templates) for part in self.parts]

    async def respond(self, situation: Situation) -> Told:
        said = []
        for mode in self._modes:
            if situation.failure or mode.stops_by_itself:
                told = await mode.respond(_as_shown_to(mode, situation))
                if not told.stop:
                    said.append(told)
        if not said:
            return STOP
        texts = [told.text for told in said if told.text is not None]
        hint = next((told.hint for told in said if told.hint), None)
        return Told(_together(texts) if texts else None, hint)


def joined(modes: Sequence[type[Feedback]]) -> type[Feedback]:
    """The class of those modes together. It needs all that any of them needs."""

    class Together(Joined):
        parts = modes
        stops_by_itself = any(mode.stops_by_itself for mode in modes)
        needs_verdict = any(mode.sees_verdicts() for mode in modes)
        needs_reference = any(mode.needs_reference for mode in modes)
        needs_hint_model = any(mode.needs_hint_model for mode in modes)
        needs_other_failure = any(mode.needs_other_failure for mode in modes)
        needs_chat_model = any(mode.needs_chat_model for mode in modes)
        needs_program = any(mode.needs_program for mode in modes)

    return Together


def _as_shown_to(mode: Feedback, situation: Situation) -> Situation:
    """The situation without what only the other parts may know."""
    return replace(
        situation,
        failure=situation.failure if mode.sees_verdicts() else None,
        reference=situation.reference if mode.needs_reference else None,
        ask_for_hint=situation.ask_for_hint if mode.needs_hint_model else None,
        other=situation.other if mode.needs_other_failure else None,
    )


def _together(texts: Sequence[str]) -> str:
    """The messages in order. A closing paragraph that a later one repeats is said only there."""
    kept = []
    for position, text in enumerate(texts, 1):
        body, _, closing = text.rpartition("\n\n")
        is_repeated = any(later.endswith("\n\n" + closing) for later in texts[position:])
        kept.append(body if body and is_repeated else text)
    return "\n\n".join(kept)
