"""A sample's conversation, put together from a run's records."""

from collections.abc import Iterator
from typing import NamedTuple

from redraft.agent.cell_words import CellWords
from redraft.benchmarks.registry import TASKS
from redraft.manifest import Run
from redraft.records import (
    ANSWER,
    DESCRIPTION,
    Attempt,
    Cell,
    Failure,
    Frame,
    Message,
    Role,
    SampleKey,
    StoredReply,
    Turn,
)
from redraft.runtimes.languages import language_key
from redraft.templates import Templates

NO_PROMPT = "The prompt was not recorded."


class Exchange(NamedTuple):
    """One round. The `feedback` of each of its replies led to it; a resampled one has none."""

    steps: list[tuple[StoredReply, list[Cell]]]  # the replies that asked for cells
    reply: StoredReply | None  # None while the model still runs cells
    attempt: Attempt | None  # None until it is checked

    @property
    def opening(self) -> StoredReply:
        first = self.steps[0][0] if self.steps else self.reply
        assert first
        return first


def exchanges(run: Run, key: SampleKey) -> list[Exchange]:
    """One for each round that has a reply, within the plan."""
    attempts, finished = run.history(key)
    rounds = [
        Exchange(run.steps(key, round), run.replies.get((key, round, ANSWER)), attempt)
        for round, attempt in enumerate(attempts if finished else [*attempts, None])
    ]
    return [round for round in rounds if round.steps or round.reply]


def first_prompt(run: Run, key: SampleKey) -> str | None:
    """Sample 0 keeps it for all the samples of a problem, unless each wrote its own description."""
    is_described = (key._replace(sample=0), 0, DESCRIPTION) in run.replies
    is_described |= (key, 0, DESCRIPTION) in run.replies
    keeper = key if is_described else key._replace(sample=0)
    first = run.replies.get((keeper, 0, ANSWER)) or run.replies.get((keeper, 0, Role.cell(0)))
    return first.prompt if first else None


def cell_words(run: Run) -> CellWords | None:
    settings = run.manifest.settings
    if not run.manifest.cells:
        return None
    templates = Templates(settings["templates"])
    return CellWords(
        settings["cell_style"], run.manifest.cells, settings["cell_timeout"], templates
    )


def system_prompt(run: Run) -> str | None:
    model = run.manifest.model
    return run.manifest.settings["system_prompt"] if model and model.mode == "chat" else None


def language_of(run: Run, key: SampleKey) -> str:
    """A key of LANGUAGES, or "text". The fences tell it where the registry does not."""
    if not run.manifest.tasks[key.task].executes:
        return "text"
    if key.task in TASKS and (language := language_key(TASKS[key.task].language)):
        return language
    first = run.replies.get((key, 0, ANSWER))
    fenced = f"{first_prompt(run, key) or ''}\n{first.text if first else ''}".split("```")[1::2]
    tags = (language_key(block.partition("\n")[0]) for block in fenced)
    return next(filter(None, tags), "python")


def _located(frame: Frame) -> str:
    """Other languages' lines are all recorded under Python's name for the top level."""
    inside = "" if frame.function == "<module>" else f", in {frame.function}"
    return f"line {frame.line}{inside}: {frame.source}"


def facts_of(failure: Failure) -> list[tuple[str, str]]:
    """What is known of a failure, each part with its label."""
    frames = map(_located, failure.traceback)
    facts = {
        "test": failure.test,
        "input": failure.input,
        "expected": failure.expected,
        "actual": failure.actual,
        "difference": failure.difference,
        "traceback": "\n".join(frames) or None,
        "error": failure.error,
    }
    return [(label, text) for label, text in facts.items() if text is not None]


def notes_on(run: Run, attempt: Attempt) -> Iterator[str]:
    """What a reader cannot tell from the status."""
    if attempt.measures.score is not None:
        yield f"Its score is {100 * attempt.measures.score:.1f}."
    if attempt.labels.unpassable:
        yield "Not even the reference solution passes this problem here."
    if (failure := attempt.failure) is None:
        return
    if failure.withheld:
        yield "This failure is never shown to the model."
    elif failure.hidden and run.manifest.visible_only:
        yield "It passes the visible tests. The model is not told of a hidden one."
    elif attempt.base_passed:
        yield "It passes the base tests."


class ChatRound(NamedTuple):
    seen: list[Message]  # before the round's first reply
    written: list[Message]  # its replies, with the cells' output between them
    replies: list[StoredReply]  # one for each of the assistant's turns in `written`
    attempt: Attempt


def chat_rounds(run: Run, key: SampleKey, words: CellWords | None) -> Iterator[ChatRound]:
    """Each checked round as the model saw it, so a resampled one follows the first prompt.

    There is none if the first prompt was not recorded.
    """
    if (prompt := first_prompt(run, key)) is None:
        return
    system = system_prompt(run)
    opening = [Message(role="system", content=system)] if system else []
    opening.append(Message(role="user", content=prompt))
    last: ChatRound | None = None
    for steps, reply, attempt in exchanges(run, key):
        if not (reply and attempt):
            return
        seen = opening
        if last and reply.feedback is not None:
            failed = (words.failed_turn if words else Turn)(last.replies[-1], reply.feedback)
            seen = [*last.seen, *last.written[:-1], *failed.messages()]
        turns = [words.turn(*step) for step in steps if words]
        written = [message for turn in turns for message in turn.messages()]
        replies = [*(step for step, _ in steps), reply]
        yield (last := ChatRound(seen, [*written, reply.as_message()], replies, attempt))
