"""What a feedback mode is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from redraft.records import Failure, HintNote, Message, Reply
from redraft.runtimes.languages import LANGUAGES
from redraft.templates import Templates


class HintReply(NamedTuple):
    reply: Reply
    replayed: bool  # it came from the run folder


# Takes the number of the try, from 1, and a chat. Each try is stored and costed like any reply.
AskForHint = Callable[[int, tuple[Message, ...]], Awaitable[HintReply]]


@dataclass(frozen=True)
class Situation:
    """All that feedback can know. Under `visible`, no hidden verdict is ever put in here."""

    prompt: str
    entry_point: str
    code: str
    failure: Failure
    cut_off: bool  # the reply hit the length limit
    reference: str | None = None  # only for a mode that sets `needs_reference`
    ask_for_hint: AskForHint | None = None  # only for a mode that sets `needs_hint_model`
    language: str = "python"  # as a Markdown fence names it
    edits: bool = False  # `code` is a patch, and the next reply builds on it
    question: bool = False  # `code` is the answer that was stated


@dataclass(frozen=True)
class Told:
    """What the model is told next."""

    text: str | None  # None starts afresh, with no history
    hint: HintNote | None = None


class Feedback(ABC):
    """A feedback mode, which words the message that follows a failed attempt."""

    needs_reference: ClassVar[bool] = False
    needs_hint_model: ClassVar[bool] = False

    def __init__(self, templates: Templates) -> None:
        self.templates = templates

    @abstractmethod
    async def respond(self, situation: Situation) -> Told: ...

    def report(self, situation: Situation) -> str:
        """What happened when the code ran, in words."""
        return self.templates.render(
            "failure",
            failure=situation.failure,
            cut_off=situation.cut_off,
            entry_point=situation.entry_point,
            language=LANGUAGES[situation.language].name,
            edits=situation.edits,
            question=situation.question,
        ).strip()
