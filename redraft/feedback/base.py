"""What a feedback mode is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol

from redraft.errors import InputError
from redraft.records import Failure, GivenTests, HintNote, Message, Ran, Reply
from redraft.runtimes.languages import LANGUAGES
from redraft.templates import Templates


class HintReply(NamedTuple):
    reply: Reply
    replayed: bool  # it came from the run folder


# Takes the number of the try, from 1, and a chat. Each try is stored and costed like any reply.
AskForHint = Callable[[int, tuple[Message, ...]], Awaitable[HintReply]]
RUN_SECONDS = 10.0


class Calls(Protocol):
    """Asks and runs for a mode. A run stores each result, and never makes one call twice."""

    async def ask(self, messages: Sequence[Mapping[str, str]]) -> str: ...

    async def execute(self, code: str, seconds: float, tests: GivenTests | None) -> Ran: ...


@dataclass(frozen=True)
class Situation:
    """All that feedback can know. Under `visible`, no hidden verdict is ever put in here."""

    prompt: str
    entry_point: str
    code: str
    failure: Failure | None  # None only for a mode that sets `stops_by_itself`
    cut_off: bool  # the reply hit the length limit
    reference: str | None = None  # only for a mode that sets `needs_reference`
    ask_for_hint: AskForHint | None = None  # only for a mode that sets `needs_hint_model`
    language: str = "python"  # as a Markdown fence names it
    edits: bool = False  # `code` is a patch, and the next reply builds on it
    question: bool = False  # `code` is the answer that was stated
    task: str = ""
    task_id: str = ""
    round: int = 0  # of this attempt; the first is 0
    # The first prompt, and then each attempt and what followed it, as OpenAI's dicts.
    history: tuple[dict[str, str], ...] = ()
    # For a mode that sets `needs_other_failure`: a failed first attempt at another problem, if any.
    other: "Situation | None" = None
    calls: Calls | None = field(default=None, repr=False)

    async def ask(self, messages: Sequence[Mapping[str, str]]) -> str:
        """Gives the reply of the model under test to a chat."""
        return await self._calls().ask(messages)

    async def run(self, code: str, *, seconds: float = RUN_SECONDS) -> Ran:
        """Runs Python in a fresh sandbox, and gives what it printed and how it ended."""
        return await self._calls().execute(code, seconds, None)

    async def test(
        self, code: str, tests: str | Sequence[tuple[str, str]], *, seconds: float = RUN_SECONDS
    ) -> Failure | None:
        """Gives a Python program's first failure, if it has one, on the mode's own tests.

        They are a script of asserts, or pairs of an input and what should be printed for it.
        """
        given = tests if isinstance(tests, str) else tuple((a, b) for a, b in tests)
        result = await self._calls().execute(code, seconds, given)
        return result.failure

    def _calls(self) -> Calls:
        if self.calls is None:
            raise InputError("a feedback mode can ask and run only for a sample of a run")
        return self.calls


@dataclass(frozen=True)
class Told:
    """What the model is told next."""

    text: str | None  # None starts afresh, with no history
    hint: HintNote | None = None
    stop: bool = False


STOP = Told(None, stop=True)  # ends the sample, and its latest answer stands


class Feedback(ABC):
    """A feedback mode, which words the message that follows a failed attempt."""

    # It responds to every attempt, even a pass, and is not told how the task's tests went.
    stops_by_itself: ClassVar[bool] = False
    needs_verdict: ClassVar[bool] = False  # it is told, although it stops by itself
    needs_reference: ClassVar[bool] = False
    needs_hint_model: ClassVar[bool] = False
    needs_other_failure: ClassVar[bool] = False  # so every first attempt is checked beforehand
    # With these, a run that lacks them is refused before its first request.
    needs_chat_model: ClassVar[bool] = False
    needs_program: ClassVar[bool] = False  # each answer is Python that runs on its own

    def __init__(self, templates: Templates) -> None:
        self.templates = templates

    @classmethod
    def sees_verdicts(cls) -> bool:
        """Whether the task's tests have a say in what the model is told, or in when it stops."""
        return cls.needs_verdict or not cls.stops_by_itself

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
