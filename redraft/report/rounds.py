"""One round of one task: its scores, and what changed since the round before."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from math import fsum
from statistics import fmean
from typing import Any, NamedTuple

from redraft.benchmarks.metrics import by_group, pass_rates
from redraft.benchmarks.registry import TASKS
from redraft.benchmarks.task import Summarizer
from redraft.manifest import Run
from redraft.python_source import same_program
from redraft.records import ANSWER, HINT, Attempt, SampleKey, Status, StoredReply
from redraft.report.shortcuts import is_worth_a_look
from redraft.report.special_cases import special_cases_shown_input
from redraft.report.statistics import difference_interval, rate_interval

History = Sequence[Attempt]


class TaskResults(NamedTuple):
    task: str
    executed: bool
    histories: list[History]  # of the samples that have a checked attempt, in the plan's order
    waiting: dict[SampleKey, int]  # for each unfinished sample, the round that it waits for

    @classmethod
    def of(cls, run: Run, task: str) -> "TaskResults":
        states = {key: run.history(key) for key in run.keys(task)}
        return cls(
            task,
            run.manifest.tasks[task].executes,
            [attempts for attempts, _ in states.values() if attempts],
            {key: len(attempts) for key, (attempts, finished) in states.items() if not finished},
        )

    def latest(self, round: int) -> list[Attempt]:
        return [history[: round + 1][-1] for history in self.histories]

    def pending(self, round: int) -> list[SampleKey]:
        return [key for key, waits_for in self.waiting.items() if waits_for <= round]

    def rates(self, round: int, field: str = "passed") -> dict[str, float]:
        """Each problem's own score. Corpus BLEU has none, and nor has a text that is not scored."""
        return {
            samples[0].task_id: fmean(
                bool(getattr(attempt, field))
                if attempt.measures.score is None
                else attempt.measures.score
                for attempt in samples
            )
            for samples in by_problem(self.latest(round))
            if not (samples[0].labels.baseline or samples[0].measures.matches)
            if self.executed or samples[0].measures.score is not None
        }

    def finished_rates(self, round: int) -> dict[str, float]:
        """A sample that still waits for this round would count as a failure of the model's."""
        waiting = {key.task_id for key in self.pending(round)}
        return {id: rate for id, rate in self.rates(round).items() if id not in waiting}

    def clustered(self, values: Mapping[str, float]) -> list[float]:
        """The mean of each cluster's problems: only those are independent of one another."""
        clusters: dict[str, list[float]] = {}
        for task_id, cluster in {h[0].task_id: h[0].labels.cluster for h in self.histories}.items():
            if task_id in values:
                clusters.setdefault(cluster or task_id, []).append(values[task_id])
        return list(map(fmean, clusters.values()))


def rules_versions(run: Run, results: TaskResults, round: int) -> list[int]:
    """Of the verdicts behind a round's score, and of those from which its feedback was made."""
    attempts = [attempt for history in results.histories for attempt in history[: round + 1]]
    replies = (
        run.replies.get((attempt.key, attempt.round, role))
        for attempt in attempts
        if attempt.feedback is not None
        for role in (ANSWER, HINT)
    )
    versions = {attempt.rules_version for attempt in attempts}
    return sorted(versions | {reply.rules_version or 1 for reply in replies if reply})


def summarizer_of(task: str) -> Summarizer:
    return TASKS[task].summarize if task in TASKS else pass_rates


def summarize_round(
    run: Run, results: TaskResults, round: int, replies: list[StoredReply]
) -> dict[str, Any]:
    """`replies` are those of this task and round."""
    latest, summarize = results.latest(round), summarizer_of(results.task)
    problems, plan = by_problem(latest), run.manifest.tasks[results.task]
    metrics = summarize(problems)
    passable = [samples for samples in problems if not samples[0].labels.unpassable]
    if passable and len(passable) < len(problems):
        metrics["passable_pass@1"] = pass_rates(passable)["pass@1"]
    replies = [reply for reply in replies if reply.sample < plan.samples.get(reply.task_id, 0)]
    summary = {
        "round": round,
        "metrics": metrics,
        "statuses": _counts(attempt.status.value for attempt in latest),
        "intervals": _intervals(results, round, metrics),
        "rules_versions": rules_versions(run, results, round),
        "pending": len(results.pending(round)),
        "still_failing": sum(plan.executes and not attempt.passed for attempt in latest),
        "usage": _usage([reply for reply in replies if not reply.role.is_hint]),
    }
    if plan.executes:
        seals = [attempt.sealed for attempt in latest if attempt.passed]
        summary["unsealed_passes"] = None if None in seals else seals.count(False)
        summary["worth_a_look"] = [
            {"task_id": attempt.task_id, "sample": attempt.sample}
            for attempt in filter(is_worth_a_look, latest)
        ]
    if len(passable) < len(problems):
        summary["unpassable"] = len(problems) - len(passable)
    if groups := by_group(problems):
        summary["groups"] = {
            name: {"problems": len(own), "metrics": _at_one(summarize(own))}
            for name, own in sorted(groups.items(), key=lambda item: (-len(item[1]), item[0]))
        }
    if dated := sorted(filter(_month, problems), key=_month):
        summary["months"] = {name: _month_score(list(own)) for name, own in groupby(dated, _month)}
    if run.manifest.hint_model and round:
        summary["hint_usage"] = _usage([reply for reply in replies if reply.role.is_hint])
        notes = [reply.hint for reply in replies if reply.hint]
        summary["hints"] = {
            "given": len(notes),
            "held_code": sum(note.held_code for note in notes),
            "stripped": sum(note.stripped for note in notes),
        }
    if edits := [h[round] for h in results.histories if h[round:] and h[round].labels.edits]:
        unread = (Status.BAD_EDIT, Status.NO_CODE, Status.REFUSED, Status.CONTEXT_OVERFLOW)
        summary["well_formed"] = fmean(
            not (a.failure and a.failure.status in unread) for a in edits
        )
    if run.manifest.cells:
        summary["cells"] = _cells(run, results, round)
    if run.manifest.visible_only:
        summary["fail_hidden_only"] = sum(bool(a.failure and a.failure.hidden) for a in latest)
    if round and metrics:
        summary |= _changes(run, results, round, replies)
    elif latest and all(attempt.sanitizer for attempt in latest):
        sanitized = summarize(by_problem(map(_as_sanitized, latest)))
        if sanitized != metrics:
            summary["evalplus_sanitizer_metrics"] = sanitized
    return summary


def summarize_first_drafts(results: TaskResults) -> dict[str, Any]:
    """With what the cells of round 0 added to them, which can be less than nothing."""
    attempts = (history[0] for history in results.histories)
    drafts = results._replace(histories=[[a.updated(**vars(a.first_draft or a))] for a in attempts])
    metrics = summarizer_of(results.task)(by_problem(drafts.latest(0)))
    summary = {"first_draft": metrics, "first_draft_intervals": _intervals(drafts, 0, metrics)}
    before, after = drafts.rates(0), results.rates(0)
    if gains := results.clustered({id: after[id] - before[id] for id in before}):
        interval = list(difference_interval(gains))
        summary["gain_over_first_draft"] = {"pass@1": fmean(gains), "interval": interval}
    return summary


def _cells(run: Run, results: TaskResults, round: int) -> dict[str, Any]:
    steps = (step for h in results.histories if h[round:] for step in run.steps(h[0].key, round))
    statuses = [cell.status for _, cells in steps for cell in cells]
    per_problem = len(statuses) / max(len(results.histories), 1)
    return {"count": len(statuses), "per_problem": per_problem, "statuses": _counts(statuses)}


def _month(samples: History) -> str:
    return (samples[0].labels.date or "")[:7]


def _month_score(problems: Sequence[History]) -> dict[str, Any]:
    rates = [fmean(attempt.passed for attempt in samples) for samples in problems]
    return {
        "problems": len(problems),
        "metrics": {"pass@1": fmean(rates)},
        "intervals": {"pass@1": list(rate_interval(rates, fmean(rates)))},
    }


def _intervals(results: TaskResults, round: int, metrics: dict[str, float]) -> dict[str, Any]:
    fields = {"pass@1": "passed", "base_pass@1": "base_passed", "exact_match": "passed"}
    intervals = {
        name: list(rate_interval(results.clustered(results.rates(round, field)), metrics[name]))
        for name, field in fields.items()
        if name in metrics
    }
    if "accuracy" in metrics and len(results.histories) == len(results.rates(round)):
        intervals["accuracy"] = intervals["pass@1"]  # with one sample they are the same thing
    return intervals


def _at_one(metrics: dict[str, float]) -> dict[str, float]:
    return {name: rate for name, rate in metrics.items() if name.partition("@")[2] in ("", "1")}


def _changes(
    run: Run, results: TaskResults, round: int, replies: list[StoredReply]
) -> dict[str, Any]:
    pairs = [history[round - 1 : round + 1] for history in results.histories if history[round:]]
    fixed = [(before, after) for before, after in pairs if after.passed]
    first, now = results.rates(0), results.rates(round)
    gains = {task_id: now[task_id] - first[task_id] for task_id in first}
    gain = fmean(gains.values())
    failed_first = [history for history in results.histories if not history[0].passed]
    repaired = _counts(h[0].status.value for h in failed_first if h[: round + 1][-1].passed)
    tokens = _usage(replies)["tokens"]
    changes = {
        "fixed": len(fixed),
        "resubmitted": sum(same_program(before.code, after.code) for before, after in pairs),
        # No attempt is taken back, so a gain is itself a rate, and has no p-value.
        "gain": {"pass@1": gain, "interval": list(rate_interval(results.clustered(gains), gain))},
        "repairs_by_first_failure": {
            status: {
                "failed": n,
                "fixed": repaired.get(status, 0),
                "rate": repaired.get(status, 0) / n,
            }
            for status, n in _counts(history[0].status.value for history in failed_first).items()
        },
        "tokens_per_fix": tokens / len(fixed) if tokens and fixed else None,
    }
    # These two modes show the model no input.
    if run.manifest.settings["feedback"] not in (["retry"], ["resample"]):
        changes["special_cased"] = [
            {"task_id": after.task_id, "sample": after.sample}
            for before, after in fixed
            if special_cases_shown_input(before, after)
        ]
    return changes


def _usage(replies: list[StoredReply]) -> dict[str, Any]:
    """A total is unknown, and not merely smaller, if any reply came without its usage."""
    billed = [reply for reply in replies if reply.billed]
    known = [reply.usage for reply in billed if reply.usage]
    costs = [reply.cost for reply in billed if reply.cost is not None]
    totals = {
        "prompt_tokens": sum(usage.prompt_tokens for usage in known),
        "completion_tokens": sum(usage.completion_tokens for usage in known),
    }
    totals["tokens"] = sum(totals.values())
    parts = {"cached_tokens": sum(usage.cached_tokens or 0 for usage in known)}
    # A server may show thoughts and not count them.
    if all(one.usage and one.usage.reasoning_tokens for one in billed if one.reasoning):
        parts["reasoning_tokens"] = sum(usage.reasoning_tokens or 0 for usage in known)
    totals |= parts
    return {
        "replies": len(replies),
        "without_usage": len(billed) - len(known),
        "reasoning_tokens": None,
        **(totals if len(known) == len(billed) else dict.fromkeys(totals)),
        "cost": fsum(costs) if costs and len(costs) == len(billed) else None,
    }


def _as_sanitized(attempt: Attempt) -> Attempt:
    assert attempt.sanitizer
    status = Status.PASSED if attempt.sanitizer.passed else Status.WRONG_ANSWER
    return attempt.updated(status=status, base_passed=attempt.sanitizer.base_passed)


def by_problem(attempts: Iterable[Attempt]) -> list[list[Attempt]]:
    return [list(samples) for _, samples in groupby(attempts, lambda attempt: attempt.task_id)]


def _counts(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(names).items(), key=lambda item: (-item[1], item[0])))
