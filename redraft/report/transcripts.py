"""Reads the conversations of a run back from its records."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from redraft.agent.cell_words import CellWords
from redraft.agent.conversation import ConversationBuilder
from redraft.agent.prompts import described
from redraft.benchmarks.base import Benchmark
from redraft.fences import fenced_parts
from redraft.manifest import Run
from redraft.records import (
    ANSWER,
    DESCRIPTION,
    Attempt,
    Cell,
    Execution,
    Message,
    Role,
    SampleKey,
    StoredReply,
    Turn,
)
from redraft.registry import TASKS
from redraft.runtimes.languages import language_key
from redraft.templates import Templates

NO_PROMPT = "The prompt was not recorded."
NO_FEEDBACK = "This round was made elsewhere, and its feedback was not recorded."
STOPPED = "The feedback mode ended the sample here."


class Round(NamedTuple):
    """The records of one round of a sample."""

    earlier: tuple[Turn, ...]  # the turns that the model was shown; none if it started afresh
    steps: list[tuple[StoredReply, list[Cell]]]  # the replies that asked for cells
    reply: StoredReply | None  # None while the model still runs cells
    attempt: Attempt | None  # None until the reply is checked

    @property
    def replies(self) -> list[StoredReply]:
        replies = [reply for reply, _ in self.steps]
        return [*replies, self.reply] if self.reply else replies

    @property
    def first_reply(self) -> StoredReply:
        """The round's first reply. Like the others, it holds the feedback that led to the round."""
        return self.replies[0]


class ModeCalls(NamedTuple):
    """What the feedback mode did after an attempt. A call that it repeated stands only once."""

    asks: list[StoredReply]  # each has the last message of its chat as its `prompt`
    executions: list[Execution]
    stopped: bool


class Exchange(NamedTuple):
    """A request as the model got it, and its reply. A base model's text is one user message."""

    request: tuple[Message, ...]
    reply: StoredReply


class Transcripts:
    """The conversations of one run."""

    def __init__(self, run: Run) -> None:
        self.run = run
        manifest, settings = run.manifest, run.manifest.settings
        self._is_chat = manifest.model is not None and manifest.model.mode == "chat"
        self.system_prompt: str | None = settings["system_prompt"] if self._is_chat else None
        templates = Templates(settings["templates"])
        self.cells = None
        if manifest.cells:
            style, seconds = settings["cell_style"], settings["cell_timeout"]
            self.cells = CellWords(
                style, manifest.cells, seconds, templates, shows_pictures=settings["cell_images"]
            )
        self._builder = ConversationBuilder(
            settings["history"], self.system_prompt, templates, self.cells, manifest.few_shot
        )

    def rounds(self, key: SampleKey) -> list[Round]:
        """Each round of the sample that has a reply, within the run's plan."""
        attempts, finished = self.run.history(key)
        rounds: list[Round] = []
        for number, attempt in enumerate(attempts if finished else [*attempts, None]):
            reply = self.run.replies.get((key, number, ANSWER))
            round = Round((), self.run.steps(key, number), reply, attempt)
            if not round.replies:
                break
            if rounds and (failed := rounds[-1].reply):
                turns = self._turns_before_attempt(rounds[-1])
                earlier = self._builder.after_feedback(turns, failed, round.first_reply.feedback)
                round = round._replace(earlier=earlier)
            rounds.append(round)
        return rounds

    def calls_after(self, attempt: Attempt) -> ModeCalls:
        """The feedback mode's own questions and runs about an attempt."""
        slot = attempt.key, attempt.round + 1
        asks, executions = self._asks.get(slot, []), self._executions.get(slot, [])
        return ModeCalls(asks, executions, slot in self.run.stops)

    @cached_property
    def _asks(self) -> dict[tuple[SampleKey, int], list[StoredReply]]:
        asks = defaultdict(list)
        for (key, round, role), reply in self.run.replies.items():
            if role.is_ask and not role.is_cut_off:
                asks[key, round].append(reply)
        return asks

    @cached_property
    def _executions(self) -> dict[tuple[SampleKey, int], list[Execution]]:
        executions = defaultdict(list)
        for (key, round, _), execution in self.run.executions.items():
            executions[key, round].append(execution)
        return executions

    def told(self, round: Round) -> str | None:
        """The message that led to a later round, or None if the round started afresh.

        Under `--history single-message` it holds the whole conversation so far.
        """
        if not round.earlier:
            return None
        prompt = first_prompt(self.run, round.first_reply.key)
        if not self._is_chat or prompt is None:
            return round.earlier[-1].feedback
        return self._builder.chat(prompt, round.earlier)[-1].content

    def exchanges(
        self, round: Round, benchmark_of: Callable[[str], Benchmark]
    ) -> Iterator[Exchange]:
        """The requests of a checked round whose first prompt was recorded.

        Only the later rounds of a base model need the task, which words its problem again.
        """
        key = round.first_reply.key
        prompt = first_prompt(self.run, key)
        assert prompt is not None
        turns = self._turns_before_attempt(round)
        for step, reply in enumerate(round.replies):
            seen = turns[: len(round.earlier) + step]
            if self._is_chat or not seen:
                yield Exchange(self._builder.chat(prompt, seen), reply)
            else:
                text = self._base_text(key, prompt, seen, benchmark_of(key.task))
                yield Exchange((Message(role="user", content=text),), reply)

    def _turns_before_attempt(self, round: Round) -> tuple[Turn, ...]:
        if not self.cells:
            return round.earlier
        steps = (self.cells.turn(reply, cells) for reply, cells in round.steps)
        return (*round.earlier, *steps)

    def _base_text(
        self, key: SampleKey, prompt: str, turns: Sequence[Turn], benchmark: Benchmark
    ) -> str:
        description = self.run.replies.get((key, 0, DESCRIPTION))
        if description:
            problem = described(benchmark, description)
        else:
            problem = benchmark.problems[key.task_id]
        return self._builder.text(prompt, turns, benchmark, problem)


def first_prompt(run: Run, key: SampleKey) -> str | None:
    """A sample's first prompt, or None if it was not recorded.

    Sample 0 keeps it for all the samples of a problem, unless each wrote its own description.
    """
    first_sample = key._replace(sample=0)
    is_described = any((one, 0, DESCRIPTION) in run.replies for one in (key, first_sample))
    keeper = key if is_described else first_sample
    reply = run.replies.get((keeper, 0, ANSWER)) or run.replies.get((keeper, 0, Role.cell(0)))
    return reply.prompt if reply else None


def statement_of(run: Run, key: SampleKey) -> str | None:
    """The problem itself, which is kept for answers that came without their prompt."""
    reply = run.replies.get((key._replace(sample=0), 0, ANSWER))
    return reply.statement if reply and reply.statement and reply.prompt is None else None


def language_of(run: Run, key: SampleKey) -> str:
    """The language of a sample's answers: a key of LANGUAGES, or "text"."""
    if not run.manifest.tasks[key.task].executes:
        return "text"
    if key.task in TASKS and (language := language_key(TASKS[key.task].language)):
        return language
    # A run folder does not record the language of a user's own task, but its fences name it.
    reply = run.replies.get((key, 0, ANSWER))
    text = f"{first_prompt(run, key) or ''}\n{reply.text if reply else ''}"
    for part in fenced_parts(text):
        if language := language_key(part.tag or ""):
            return language
    return "python"
