"""Whatever a reader must know before quoting a score."""

from collections.abc import Iterator
from typing import Any

from redraft.manifest import Run
from redraft.records import ANSWER, Status

# A share of the samples that is large enough to explain a score.
NOTABLE_SHARE = 0.02
REMEDIES = {
    Status.TRUNCATED: "were cut off at the length limit (truncated); see --max-new-tokens",
    Status.CONTEXT_OVERFLOW: "did not fit the model's context (context_overflow)",
    Status.REFUSED: "were refused",
}


def doubts(run: Run, tasks: dict[str, Any]) -> Iterator[str]:
    manifest = run.manifest
    if manifest.demonstration:
        yield "This is a demonstration with a very small model; its scores say little."
    if any(invocation.sandbox == "unsafe-local" for invocation in manifest.invocations):
        yield "Code ran with no isolation (unsafe-local), so it could have tampered with the score."
    reasons: dict[str, list[str]] = {}
    for name, task in tasks.items():
        yield from _about_a_task(run, name, task)
        if task["incomparable"]:
            reasons.setdefault(task["incomparable"], []).append(name)
    for reason, names in reasons.items():
        which = ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)
        yield f"{which}: not comparable with published scores, since {reason}."
    yield from _about_the_service(run)


def _about_a_task(run: Run, name: str, task: dict[str, Any]) -> Iterator[str]:
    if task["unfinished"]:
        yield (
            f"{name} is unfinished: {task['unfinished']} samples wait for a reply or a check. "
            "Each is scored by its latest attempt, or left out if it has none."
        )
    if (planned := len(run.manifest.tasks[name].samples)) < task["of"]:
        yield f"{name} is partial: {planned} of its {task['of']} problems."
    if unpassable := task["rounds"][0].get("unpassable"):
        yield (
            f"{name}: the references of {unpassable} of {task['problems']} problems fail here. "
            "They count in every score but passable_pass@1, and are not refined."
        )
    for status, what in REMEDIES.items():
        worst = max(task["rounds"], key=lambda round: round["statuses"].get(status, 0))
        count = worst["statuses"].get(status, 0)
        if count and count >= NOTABLE_SHARE * task["samples"]:
            yield f"{name}, round {worst['round']}: {count} of {task['samples']} samples {what}."


def _about_the_service(run: Run) -> Iterator[str]:
    answers = {slot[:2]: reply for slot, reply in run.replies.items() if slot[2] == ANSWER}
    if not all(reply.temperature_honoured for reply in answers.values()):
        yield "The service refused or ignores the temperature, so this run is not greedy."
    for adaptation in sorted({one for reply in answers.values() for one in reply.adaptations})[:5]:
        yield f"To get requests accepted: {adaptation}."
    own = [reply for reply in answers.values() if not reply.imported]
    for field in ("model", "provider"):
        if len(names := {getattr(reply, field) for reply in own} - {None}) > 1:
            yield f"The replies came from more than one {field}: {', '.join(sorted(names))}."
    shrunk = sum(
        reply.usage.prompt_tokens <= earlier.usage.prompt_tokens
        for (key, round), reply in answers.items()
        if reply.feedback and reply.usage and (earlier := answers.get((key, round - 1)))
        if earlier.usage and not (earlier.imported and run.manifest.settings["first_attempts"])
    )
    if shrunk:
        yield (
            f"For {shrunk} replies the prompt did not grow with the history: the server may be "
            "dropping earlier turns to fit its context."
        )
