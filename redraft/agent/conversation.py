"""Builds a round's prompt from the rounds before it. Earlier turns are never rewritten."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from redraft.records import Message, Mode, Reply
from redraft.runtimes.languages import Language
from redraft.templates import Templates

History = Literal["turns", "single-message"]


class Turn(NamedTuple):
    reply: Reply
    feedback: str


@dataclass(frozen=True)
class Conversation:
    templates: Templates
    mode: Mode
    history: History = "turns"
    system_prompt: str | None = None

    def as_chat(self, opening: str, turns: Sequence[Turn]) -> tuple[Message, ...]:
        system = [Message(role="system", content=self.system_prompt)] if self.system_prompt else []
        if self.history == "single-message" and turns:
            parts = [{"reply": turn.reply.text, "feedback": turn.feedback} for turn in turns]
            folded = self.templates.render("single_message", prompt=opening, turns=parts)
            return (*system, Message(role="user", content=folded))
        chat = [*system, Message(role="user", content=opening)]
        for reply, feedback in turns:
            call = reply.tool_call
            # Several services refuse an assistant's turn that is empty.
            chat.append(Message(role="assistant", content=reply.text or "...", tool_call=call))
            chat.append(Message(role="tool" if call else "user", content=feedback, tool_call=call))
        return tuple(chat)

    def as_text(self, opening: str, turns: Sequence[Turn], again: str, language: Language) -> str:
        """`again` is the prompt that follows each feedback."""
        variables = {"prompt": again, "comment": language.comment}
        return opening + "".join(
            reply.text + self.templates.render("base_turn", feedback=feedback, **variables)
            for reply, feedback in turns
        )
