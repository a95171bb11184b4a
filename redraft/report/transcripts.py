"""A sample's conversation, put together from a run's records."""

from typing import NamedTuple

from redraft.benchmarks.registry import TASKS
from redraft.languages import language_key
from redraft.manifest import Run
from redraft.records import ANSWER, Attempt, SampleKey, StoredReply

NO_PROMPT = "The prompt was not recorded."


class Exchange(NamedTuple):
    reply: StoredReply  # its `feedback` is what led to it
    attempt: Attempt | None  # None while it waits for its check

    @property
    def starts_afresh(self) -> bool:
        """A resampled reply saw the first prompt alone."""
        return self.reply.feedback is None


def exchanges(run: Run, key: SampleKey) -> list[Exchange]:
    """One for each round that has a reply, within the plan."""
    attempts, finished = run.history(key)
    found = [Exchange(run.replies[key, attempt.round, ANSWER], attempt) for attempt in attempts]
    if not finished and (unchecked := run.replies.get((key, len(attempts), ANSWER))):
        found.append(Exchange(unchecked, None))
    return found


def system_prompt(run: Run) -> str | None:
    model = run.manifest.model
    return run.manifest.settings["system_prompt"] if model and model.mode == "chat" else None


def language_of(run: Run, first: StoredReply) -> str:
    """A key of LANGUAGES, or "text". Only a user's own task must be told by its fences."""
    if not run.manifest.tasks[first.task].executes:
        return "text"
    if first.task in TASKS:
        return language_key(TASKS[first.task].language) or "text"
    fenced = f"{first.prompt or ''}\n{first.text}".split("```")[1::2]
    tags = (language_key(block.partition("\n")[0]) for block in fenced)
    return next(filter(None, tags), "python")
