"""A sample's conversation, put together from a run's records."""

from collections.abc import Iterator
from typing import NamedTuple

from redraft.benchmarks.registry import TASKS
from redraft.manifest import Run
from redraft.records import (
    ANSWER,
    DESCRIPTION,
    Attempt,
    Failure,
    Frame,
    Message,
    SampleKey,
    StoredReply,
)
from redraft.runtimes.languages import language_key

NO_PROMPT = "The prompt was not recorded."


class Exchange(NamedTuple):
    reply: StoredReply  # its `feedback` led to it; a resampled reply has none
    attempt: Attempt | None  # None while it waits for its check


def exchanges(run: Run, key: SampleKey) -> list[Exchange]:
    """One for each round that has a reply, within the plan."""
    attempts, finished = run.history(key)
    found = [Exchange(run.replies[key, attempt.round, ANSWER], attempt) for attempt in attempts]
    if not finished and (unchecked := run.replies.get((key, len(attempts), ANSWER))):
        found.append(Exchange(unchecked, None))
    return found


def first_prompt(run: Run, key: SampleKey) -> str | None:
    """Sample 0 keeps it for all the samples of a problem, unless each wrote its own description."""
    is_described = (key._replace(sample=0), 0, DESCRIPTION) in run.replies
    is_described |= (key, 0, DESCRIPTION) in run.replies
    first = run.replies.get((key if is_described else key._replace(sample=0), 0, ANSWER))
    return first.prompt if first else None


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
    if "score" in attempt.measures:
        yield f"Its score is {100 * attempt.measures['score']:.1f}."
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


def as_chat(run: Run, key: SampleKey) -> list[Message] | None:
    """Up to the last checked reply. None if there is none, or the first prompt was not recorded.

    It holds what that reply saw, so a resampled one follows the first prompt directly.
    """
    checked = [exchange for exchange in exchanges(run, key) if exchange.attempt]
    if not checked or (prompt := first_prompt(run, key)) is None:
        return None
    system = system_prompt(run)
    opening = [Message(role="system", content=system)] if system else []
    opening.append(Message(role="user", content=prompt))
    chat: list[Message] = []
    for reply, _ in checked:
        if reply.feedback is None:
            chat = [*opening]
        else:
            call = chat[-1].tool_call
            chat.append(
                Message(role="tool" if call else "user", content=reply.feedback, tool_call=call)
            )
        chat.append(Message(role="assistant", content=reply.text, tool_call=reply.tool_call))
    return chat
