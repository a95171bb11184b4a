"""Whatever a reader must know before quoting a run's scores."""

from collections.abc import Iterator

from redraft.feedback.modes import parts_of
from redraft.manifest import Run
from redraft.models.symptoms import CAUSES, most_alike, suspects_among
from redraft.plurals import counted
from redraft.records import ANSWER, DESCRIPTION, DiscardedReply, Status, StoredReply
from redraft.report.protocol import describe_rules
from redraft.report.summary import PartialWarning, Protocol, TaskSummary
from redraft.report.text import first_few

# A share of the samples that is large enough to explain a score.
NOTABLE_SHARE = 0.02
MAX_ADAPTATIONS = 5
# The failures that say little about a model's code, each with the end of its sentence.
NOTABLE_STATUSES = {
    Status.TRUNCATED: "were cut off at the length limit (truncated); see --max-new-tokens",
    Status.CONTEXT_OVERFLOW: "did not fit the model's context (context_overflow)",
    Status.REFUSED: "were refused",
}


def warnings_about(run: Run, tasks: dict[str, TaskSummary], protocol: Protocol) -> Iterator[str]:
    if run.manifest.demonstration:
        yield "This is a demonstration with a very small model; its scores say little."
    if "unsafe-local" in protocol.sandboxes:
        yield "Code ran with no isolation (unsafe-local), so it could have tampered with the score."
    if len(protocol.rules_versions) > 1:
        yield _about_mixed_rules(tasks, protocol.rules_versions)
    incomparable: dict[str, list[str]] = {}
    for name, task in tasks.items():
        yield from _about_a_task(run, name, task)
        if task.incomparable:
            incomparable.setdefault(task.incomparable, []).append(name)
    for reason, names in incomparable.items():
        yield f"{first_few(names, 3)}: not comparable with published scores, since {reason}."
    yield from _about_the_service(run)
    yield from _about_other_replies(run)
    yield from _about_discarded_replies(run.discarded)


def _about_mixed_rules(tasks: dict[str, TaskSummary], versions: list[int]) -> str:
    in_round_0 = {version for task in tasks.values() for version in task.rounds[0].rules_versions}
    if len(in_round_0) == 1:
        cause = "some feedback was given under the older; the first attempts are not mixed"
    else:
        cause = "its tasks or samples were not all judged alike; `redraft score` mends that"
    return f"This result mixes {describe_rules(versions)}: {cause}."


def _about_a_task(run: Run, name: str, task: TaskSummary) -> Iterator[str]:
    if task.unfinished:
        wait = "waits" if task.unfinished == 1 else "wait"
        yield (
            f"{name} is unfinished: {counted(task.unfinished, 'sample')} {wait} for a reply or a "
            "check. Each is scored by its latest attempt, or left out if it has none."
        )
    planned = len(run.manifest.tasks[name].samples)
    if task.bounds:
        yield _about_bounds(name, task)
    elif planned < task.of:
        yield PartialWarning(f"{name} is partial: {planned} of its {task.of} problems.")
    if task.skipped and run.manifest.tasks[name].has_leaderboard:
        yield (
            f"{name}: the score leaves out {counted(task.skipped, 'problem')} that cannot be "
            "judged here. --json gives each cause, under `invalid`."
        )
    elif task.skipped:
        yield f"{name}: --skip-invalid left out {task.skipped} of its rows, which cannot be judged."
    if unpassable := task.rounds[0].unpassable:
        yield (
            f"{name}: the references of {unpassable} of {counted(task.problems, 'problem')} fail "
            "here. They count in every score but passable_pass@1, and are not refined."
        )
    if len(task.rounds) > 1 and _has_questions(run, name):
        yield (
            f"{name}: each round is one more guess at a question, so a score after round 0 means "
            "little, and on a yes-or-no question nothing."
        )
    if len(task.rounds) > 1 and _has_no_unrelated_failure(run, name):
        yield (
            f"{name}: only one problem failed at first, so there was no unrelated failure to show, "
            "and the model was told only that its code is not correct."
        )
    untested = _count_without_own_tests(run, name) if len(task.rounds) > 1 else 0
    if _is_notable(untested, task.samples):
        yield (
            f"{name}: for {untested} of {counted(task.samples, 'sample')} the model wrote no "
            "tests that can be run, so self-test gave them no feedback."
        )
    seals = task.rounds[-1].seals
    if seals and seals.worth_a_look:
        ids = list(dict.fromkeys(sample.task_id for sample in seals.worth_a_look))
        yield (
            f"{name}: worth a look: {first_few(ids, 10)} passed tests that were not sealed, with "
            "code that reaches for frames, test files or the test framework."
        )
    for status, what in NOTABLE_STATUSES.items():
        worst = max(task.rounds, key=lambda round: round.statuses.get(status, 0))
        count = worst.statuses.get(status, 0)
        if _is_notable(count, task.samples):
            samples = counted(task.samples, "sample")
            yield f"{name}, round {worst.round}: {count} of {samples} {what}."


def _about_bounds(name: str, task: TaskSummary) -> str:
    assert task.bounds
    first, *later = (f"{one.lowest:.1%} to {one.highest:.1%}" for one in task.bounds)
    after = f", and {later[-1]} after round {len(later)}" if later else ""
    return (
        f"{name}: only {task.problems} of its {task.of} problems were judged, so this is not the "
        f"leaderboard's score. On all {task.of}, pass@1 could be anything from {first}{after}."
    )


def _has_questions(run: Run, task: str) -> bool:
    return any(one.labels.question and one.task == task for one in run.attempts.values())


def _has_no_unrelated_failure(run: Run, task: str) -> bool:
    if "unrelated" not in parts_of(run.manifest.settings["feedback"][0]):
        return False
    first = [run.attempts.get((key, 0)) for key in run.keys(task)]
    failed = {one.family for one in first if one and one.shown_failure(run.manifest.visible_only)}
    return all(first) and len(failed) == 1


def _about_other_replies(run: Run) -> Iterator[str]:
    """Warns of the replies that are never judged, and so may be a server's error unnoticed."""
    replies = [reply for reply in run.replies.values() if not reply.role.is_cut_off]
    kinds = {
        "hints": [reply for reply in replies if reply.role.is_hint],
        "replies to the feedback mode": [reply for reply in replies if reply.role.is_ask],
        "descriptions": [reply for reply in replies if reply.role == DESCRIPTION],
    }
    for name, of_kind in kinds.items():
        alike = most_alike(of_kind)
        if _is_notable(len(alike), len(of_kind)):
            varies = len({reply.text.strip() for reply in alike}) > 1
            how = "alike but for numbers or the order of words" if varies else "one and the same"
            yield (
                f"{len(alike)} of {len(of_kind)} {name} are {how} "
                f"({alike[0].text.strip()[:80]!r}). If that is a server's error, the scores after "
                "them say nothing of the model."
            )


def _count_without_own_tests(run: Run, task: str) -> int:
    """The samples that `self-test` asked for tests, and then ended without running any."""
    if run.manifest.settings["feedback"][0] != "self-test":
        return 0
    stopped = {key for key, _ in run.stops if key.task == task}
    tested = {key for key, _, _ in run.executions}
    return len((stopped - tested).intersection(run.keys(task)))


def _about_the_service(run: Run) -> Iterator[str]:
    answers = [reply for reply in run.replies.values() if reply.role == ANSWER]
    if not all(reply.temperature_honoured for reply in answers):
        yield "The service refused or ignores the temperature, so this run is not greedy."
    adaptations = {adaptation for reply in answers for adaptation in reply.adaptations}
    for adaptation in sorted(adaptations)[:MAX_ADAPTATIONS]:
        yield f"To get requests accepted: {adaptation}."
    if run.cut_off and run.manifest.model:
        yield (
            f"The model thinks, so its token limit was raised to "
            f"{run.manifest.model.room_to_think:,}. Replies that were cut off and asked for "
            f"again: {run.cut_off}. Both requests are counted."
        )
    # Refusals have a warning of their own.
    suspects = [one for one in suspects_among(answers, run.attempts) if one.finish != "refused"]
    for symptom, cause in CAUSES.items():
        count = sum(reply.symptom == symptom for reply in suspects)
        if _is_notable(count, len(answers)):
            yield f"{count} of {counted(len(answers), 'reply')} {cause}."
    own = [reply for reply in answers if not reply.imported]
    origins = {
        "model": {reply.model for reply in own if reply.model},
        "provider": {reply.provider for reply in own if reply.provider},
    }
    for kind, names in origins.items():
        if len(names) > 1:
            yield f"The replies came from more than one {kind}: {', '.join(sorted(names))}."
    if shrunk := sum(_prompt_did_not_grow(run, reply) for reply in answers):
        yield (
            f"For {counted(shrunk, 'reply')} the prompt did not grow with the history: the server "
            "may be dropping earlier turns to fit its context."
        )


def _about_discarded_replies(replies: list[DiscardedReply]) -> Iterator[str]:
    usages = [one.usage for one in replies if one.usage]
    if usages:
        tokens = sum(usage.prompt_tokens + usage.completion_tokens for usage in usages)
        costs = [one.cost for one in replies if one.cost is not None]
        cost = f", at a cost of {sum(costs):,.4f}" if len(costs) == len(usages) else ""
        yield (
            f"Replies that were billed but could not be used: {len(usages)}, with {tokens:,} "
            f"tokens{cost}. They count towards a budget, and in no table."
        )
    if unknown := len(replies) - len(usages):
        yield (
            f"Replies that broke off before their usage arrived: {unknown}. They may have been "
            "billed, but count towards no budget, and in no table."
        )


def _prompt_did_not_grow(run: Run, reply: StoredReply) -> bool:
    """Whether a reply to feedback had no more prompt tokens than the attempt before it."""
    if not (reply.feedback and reply.usage):
        return False
    earlier = run.replies.get((reply.key, reply.round - 1, ANSWER))
    if not (earlier and earlier.usage):
        return False
    if earlier.imported and run.manifest.settings["first_attempts"]:  # another model counted it
        return False
    return reply.usage.prompt_tokens <= earlier.usage.prompt_tokens


def _is_notable(count: int, total: int) -> bool:
    return count > 0 and count >= NOTABLE_SHARE * total
