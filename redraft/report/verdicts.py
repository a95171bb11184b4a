"""An attempt's verdict in words, for the page and for `redraft show`."""

from collections.abc import Iterator

from redraft.manifest import Run
from redraft.records import Attempt, Failure, Frame


def facts_of(failure: Failure) -> list[tuple[str, str]]:
    """What is known of a failure, each part with its label."""
    facts = {
        "test": failure.test,
        "input": failure.input,
        "expected": failure.expected,
        "actual": failure.actual,
        "difference": failure.difference,
        "traceback": "\n".join(map(_describe_frame, failure.traceback)) or None,
        "error": failure.error,
    }
    return [(label, text) for label, text in facts.items() if text is not None]


def _describe_frame(frame: Frame) -> str:
    # The lines of other languages are all recorded under Python's name for the top level.
    inside = "" if frame.function == "<module>" else f", in {frame.function}"
    return f"line {frame.line}{inside}: {frame.source}"


def notes_on(run: Run, attempt: Attempt) -> Iterator[str]:
    """Sentences that say what a reader cannot tell from the status."""
    if attempt.measures.score is not None:
        yield f"Its score is {100 * attempt.measures.score:.1f}."
    if attempt.labels.unpassable:
        yield "Not even the reference solution passes this problem here."
    if attempt.failure is None:
        return
    if attempt.failure.withheld:
        yield "This failure is never shown to the model."
    elif attempt.failure.hidden and run.manifest.visible_only:
        yield "It passes the visible tests. The model is not told of a hidden one."
    elif attempt.base_passed:
        yield "It passes the base tests."
