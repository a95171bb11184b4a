"""A feedback mode's own questions and runs in words, for the page and for `redraft show`."""

from collections.abc import Iterator
from typing import NamedTuple

from redraft.records import Execution
from redraft.report.transcripts import ModeCalls
from redraft.report.verdicts import facts_of


class Passage(NamedTuple):
    title: str
    text: str
    syntax: str = "text"  # or "markdown" or "python"


def passages_of(calls: ModeCalls) -> Iterator[Passage]:
    """Each question with its reply, and then each run with its result."""
    for reply in calls.asks:
        if reply.prompt:
            yield Passage("The mode asked", reply.prompt, "markdown")
        yield Passage("The model's reply to the mode", reply.text, "markdown")
    for execution in calls.executions:
        yield from _passages_of_run(execution)


def _passages_of_run(execution: Execution) -> Iterator[Passage]:
    result, tests = execution.result, execution.tests
    yield Passage("The mode ran", execution.code, "python")
    if tests is None:
        yield Passage(f"Output: {result.status}", result.output)
        return
    if isinstance(tests, str):
        yield Passage("The mode's tests", tests, "python")
    else:
        cases = (f"input {given!r}, expected {expected!r}" for given, expected in tests)
        yield Passage("The mode's tests", "\n".join(cases))
    if failure := result.failure:
        facts = (f"{label}: {text}" for label, text in facts_of(failure))
        yield Passage(f"On the mode's tests: {failure.status}", "\n".join(facts))
    else:
        yield Passage("On the mode's tests: passed", "")
