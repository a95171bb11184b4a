"""Feedback that another model writes, after OpenCodeInterpreter (arXiv 2402.14658)."""

from redraft.errors import SampleFault
from redraft.feedback.base import Feedback, Situation, Told
from redraft.feedback.plain_words import Hint, plain_words
from redraft.records import HintNote, Message, Reply

# For each command: a resumed run replays the stored tries and then makes this many more.
NEW_TRIES = 4


class HumanHints(Feedback):
    """A model-written hint, from the problem, the attempt and what happened when it ran."""

    needs_hint_model = True

    async def respond(self, situation: Situation) -> Told:
        assert situation.ask_for_hint
        chat: tuple[Message, ...] = (self._request(situation),)
        hints: list[Hint] = []
        new_tries = 0
        while new_tries < NEW_TRIES:
            reply, replayed = await situation.ask_for_hint(len(hints) + 1, chat)
            if not replayed:
                new_tries += 1
            hints.append(_hint_in(reply, situation))
            if hint := _usable(hints):
                text = self.templates.render(
                    "hint", hint=hint.text, edits=situation.edits, question=situation.question
                )
                note = HintNote(
                    tries=len(hints), held_code=hints[0].held_code, stripped=hint.held_code
                )
                return Told(text, note)
            if len(hints) == 1 and reply.text.strip():
                again = Message(role="user", content=self.templates.render("hint_again"))
                chat += (Message(role="assistant", content=reply.text), again)
        raise SampleFault(
            f"the hint model gave no hint in words in {len(hints)} tries (its last reply ended "
            f"with {reply.finish!r})"
        )

    def _request(self, situation: Situation) -> Message:
        text = self.templates.render(
            "hint_request",
            prompt=situation.prompt.strip(),
            code=situation.code.strip(),
            report=self.report(situation),
            reference=situation.reference and situation.reference.strip(),
            fence=situation.language,
        )
        return Message(role="user", content=text)


class OracleHints(HumanHints):
    """A hint from a model that also sees the reference solution."""

    needs_reference = True


def _hint_in(reply: Reply, situation: Situation) -> Hint:
    return plain_words(
        reply.text if reply.finish in ("stop", "length") else "",
        cut_off=reply.finish == "length",
        reference=situation.reference,
        prompt=situation.prompt,
    )


def _usable(hints: list[Hint]) -> Hint | None:
    """The latest hint with words in it. Code is asked away once, and only then cut out."""
    if len(hints) == 1 and hints[0].held_code:
        return None
    return next((hint for hint in reversed(hints) if hint.text), None)
