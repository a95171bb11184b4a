"""Summarizes one round of one task: its scores, and what changed since the round before."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from math import fsum
from statistics import fmean

from redraft.benchmarks.metrics import by_group, pass_rates
from redraft.judge.shortcuts import is_worth_a_look
from redraft.manifest import Run
from redraft.python_source import same_program
from redraft.records import Attempt, Status, StoredReply
from redraft.registry import TASKS
from redraft.report.protocol import BLIND_MODES
from redraft.report.results import TaskResults, by_problem, rules_versions
from redraft.report.special_cases import special_cases_shown_input
from redraft.report.statistics import (
    difference_interval,
    is_within_noise,
    paired_test,
    rate_interval,
)
from redraft.report.summary import (
    CellCounts,
    Changes,
    FirstDrafts,
    Gain,
    GroupScore,
    HintCounts,
    Interval,
    Metrics,
    Repairs,
    RoundSummary,
    SampleId,
    Seals,
    TotalUsage,
)

Problems = Sequence[Sequence[Attempt]]  # for each problem, an attempt of each of its samples
# The failures of a reply whose edits were never made.
NOT_APPLIED = (Status.BAD_EDIT, Status.NO_CODE, Status.REFUSED, Status.CONTEXT_OVERFLOW)


def summarize_round(
    run: Run, results: TaskResults, round: int, replies: list[StoredReply], *, brief: bool = False
) -> RoundSummary:
    """Summarizes one round of a task.

    `replies` are those of this task and round, within the plan.
    """
    manifest, task = run.manifest, results.task
    latest = results.latest(round)
    problems, labelled = results.problems(round), results.used_labels
    passable = problems
    if "unpassable" in labelled:
        passable = [samples for samples in problems if not samples[0].labels.unpassable]
    unpassable = len(problems) - len(passable)
    metrics = _metrics(task, problems)
    if passable and unpassable:
        metrics["passable_pass@1"] = pass_rates(passable)["pass@1"]
    has_hints = round > 0 and manifest.hint_model is not None
    hints = [reply for reply in replies if reply.role.is_hint] if has_hints else []
    usage = _usage([reply for reply in replies if not reply.role.is_hint] if hints else replies)
    tokens = _usage(replies).tokens if hints else usage.tokens
    statuses = _counts(attempt.status for attempt in latest)
    hidden_failures = (attempt.failure.hidden for attempt in latest if attempt.failure)
    pending = len(results.pending(round))
    has_run = bool(results.reaching(round)) or not pending
    is_refined = round > 0 and bool(metrics) and has_run
    return RoundSummary(
        round=round,
        metrics=metrics,
        statuses=statuses,
        intervals=_intervals(results, round, metrics),
        rules_versions=rules_versions(run, results, round),
        pending=pending,
        still_failing=len(latest) - statuses.get(Status.PASSED, 0) if results.executed else 0,
        usage=usage,
        seals=_seals(latest) if results.executed else None,
        unpassable=unpassable or None,
        groups=_group_scores(task, problems) if "groups" in labelled else None,
        months=_month_scores(problems) if "date" in labelled else None,
        hint_usage=_usage(hints) if has_hints else None,
        hints=_hint_counts(replies) if has_hints else None,
        well_formed=_share_well_formed(results, round) if "edits" in labelled else None,
        cells=_cell_counts(run, results, round) if manifest.cells else None,
        fail_hidden_only=sum(hidden_failures) if manifest.visible_only else None,
        changes=_changes(run, results, round, tokens, brief) if is_refined else None,
        evalplus_sanitizer_metrics=_sanitized(task, latest, metrics) if round == 0 else None,
    )


def summarize_first_drafts(results: TaskResults) -> FirstDrafts:
    """The first drafts' scores, and what the cells of round 0 added, which can be negative."""
    drafts = replace(results, histories=[[_first_draft(one[0])] for one in results.histories])
    metrics = _metrics(results.task, drafts.problems(0))
    before, after = drafts.rates(0), results.rates(0)
    gains = results.clustered({id: after[id] - before[id] for id in before})
    gain = _tested_gain(gains) if gains else None
    return FirstDrafts(metrics, _intervals(drafts, 0, metrics), gain)


def _tested_gain(gains: Sequence[float]) -> Gain:
    interval = difference_interval(gains)
    p = paired_test(gains, clustered=True).p
    return Gain(fmean(gains), interval, p, is_within_noise(p, interval))


def _first_draft(attempt: Attempt) -> Attempt:
    return attempt.updated(**vars(attempt.first_draft)) if attempt.first_draft else attempt


def _metrics(task: str, problems: Problems) -> Metrics:
    return TASKS[task].summarize(problems) if task in TASKS else pass_rates(problems)


def _intervals(results: TaskResults, round: int, metrics: Metrics) -> dict[str, Interval]:
    intervals: dict[str, Interval] = {}
    for name in ("pass@1", "base_pass@1", "exact_match"):
        if name in metrics:
            rates = results.rates(round, base_tests=name == "base_pass@1")
            intervals[name] = rate_interval(results.clustered(rates), metrics[name])
    if "accuracy" in metrics and len(results.histories) == len(results.rates(round)):
        intervals["accuracy"] = intervals["pass@1"]  # with one sample they are the same thing
    return intervals


def _seals(latest: Sequence[Attempt]) -> Seals:
    passes = [attempt for attempt in latest if attempt.passed]
    seals = [attempt.sealed for attempt in passes]
    unsealed = None if None in seals else seals.count(False)
    return Seals(unsealed, _ids(filter(is_worth_a_look, passes)))


def _group_scores(task: str, problems: Problems) -> dict[str, GroupScore]:
    """The scores of each group, the largest first. Of pass@k and its like, only k = 1 is kept."""
    groups = by_group(problems)
    scores = {}
    for group in sorted(groups, key=lambda group: (-len(groups[group]), group)):
        metrics = _metrics(task, groups[group])
        kept = {name: metrics[name] for name in metrics if "@" not in name or name.endswith("@1")}
        scores[group] = GroupScore(len(groups[group]), kept)
    return scores


def _month_scores(problems: Problems) -> dict[str, GroupScore]:
    dated = sorted(filter(_month, problems), key=_month)
    scores = {}
    for month, published in groupby(dated, _month):
        rates = [fmean(attempt.passed for attempt in samples) for samples in published]
        metrics = {"pass@1": fmean(rates)}
        intervals = {"pass@1": rate_interval(rates)}
        scores[month] = GroupScore(len(rates), metrics, intervals)
    return scores


def _month(samples: Sequence[Attempt]) -> str:
    """When the problem was published, as 2024-08, or nothing."""
    date = samples[0].labels.date or ""
    return date[: len("2024-08")]


def _hint_counts(replies: Sequence[StoredReply]) -> HintCounts:
    notes = [reply.hint for reply in replies if reply.hint]
    return HintCounts(
        given=len(notes),
        held_code=sum(note.held_code for note in notes),
        stripped=sum(note.stripped for note in notes),
    )


def _share_well_formed(results: TaskResults, round: int) -> float | None:
    edits = [history[round] for history in results.reaching(round) if history[round].labels.edits]
    if not edits:
        return None
    return fmean(not edit.failure or edit.failure.status not in NOT_APPLIED for edit in edits)


def _cell_counts(run: Run, results: TaskResults, round: int) -> CellCounts:
    statuses = []
    for history in results.reaching(round):
        for _, cells in run.steps(history[0].key, round):
            statuses += [cell.status for cell in cells]
    per_problem = len(statuses) / max(len(results.histories), 1)
    return CellCounts(len(statuses), per_problem, _counts(statuses))


def _changes(
    run: Run, results: TaskResults, round: int, tokens: int | None, brief: bool
) -> Changes:
    retries = [(history[round - 1], history[round]) for history in results.reaching(round)]
    fixed = [(before, after) for before, after in retries if after.passed and not before.passed]
    first = results.rates(0)
    now = results.rates(round)
    gains = {task_id: now[task_id] - first[task_id] for task_id in first}
    gain = fmean(gains.values())
    # Where no pass is taken back, a gain is itself a rate, and has no p-value.
    if any(history[0].passed for history in results.reaching(1)):
        interval = difference_interval(results.clustered(gains))
    else:
        interval = rate_interval(results.clustered(gains), gain)
    special_cased = None
    if run.manifest.settings["feedback"][0] not in BLIND_MODES:
        suspects = (after for before, after in fixed if special_cases_shown_input(before, after))
        special_cased = _ids(suspects)
    resubmitted = None
    if not brief:
        resubmitted = sum(same_program(before.code, after.code) for before, after in retries)
    return Changes(
        fixed=len(fixed),
        mrr=_mean_reciprocal_rank(results, round),
        resubmitted=resubmitted,
        gain=Gain(gain, interval),
        repairs_by_first_failure=_repairs(results, round),
        tokens_per_fix=tokens / len(fixed) if tokens and fixed else None,
        special_cased=special_cased,
    )


def _mean_reciprocal_rank(results: TaskResults, round: int) -> float:
    """ConvCodeWorld's MRR: 1 for a first pass in round 0, 1/2 in round 1, and 1/3 in round 2."""
    rank_of: dict[int | None, float] = {first: 1 / (first + 1) for first in range(round + 1)}
    return fmean(
        fmean([rank_of.get(first, 0.0) for first in samples]) for samples in results.first_passes
    )


def _repairs(results: TaskResults, round: int) -> dict[str, Repairs]:
    """For each status of a failed first attempt, how many samples had passed by this round."""
    ends = zip(results.latest(0), results.latest(round), strict=True)
    failures = [(first.status, last.passed) for first, last in ends if not first.passed]
    failed = _counts(status for status, _ in failures)
    fixed = Counter[str](status for status, passed in failures if passed)
    return {
        status: Repairs(count, fixed[status], fixed[status] / count)
        for status, count in failed.items()
    }


def _usage(replies: Sequence[StoredReply]) -> TotalUsage:
    billed = [reply for reply in replies if reply.billed]
    usages = [reply.usage for reply in billed if reply.usage]
    costs = [reply.cost for reply in billed if reply.cost is not None]

    def total(counts: Iterable[int | None]) -> int | None:
        return sum(filter(None, counts)) if len(usages) == len(billed) else None

    reasoning_tokens = None
    # A server may show thoughts and not count them.
    if all(reply.usage and reply.usage.reasoning_tokens for reply in billed if reply.reasoning):
        reasoning_tokens = total(usage.reasoning_tokens for usage in usages)
    return TotalUsage(
        replies=len(replies),
        without_usage=len(billed) - len(usages),
        reasoning_tokens=reasoning_tokens,
        prompt_tokens=total(usage.prompt_tokens for usage in usages),
        completion_tokens=total(usage.completion_tokens for usage in usages),
        tokens=total(usage.prompt_tokens + usage.completion_tokens for usage in usages),
        cached_tokens=total(usage.cached_tokens for usage in usages),
        cost=fsum(costs) if costs and len(costs) == len(billed) else None,
    )


def _sanitized(task: str, attempts: Sequence[Attempt], metrics: Metrics) -> Metrics | None:
    """The metrics under EvalPlus's sanitizer, if it read every reply and they differ."""
    judged = []
    for attempt in attempts:
        if not attempt.sanitizer:
            return None
        status = Status.PASSED if attempt.sanitizer.passed else Status.WRONG_ANSWER
        judged.append(attempt.updated(status=status, base_passed=attempt.sanitizer.base_passed))
    sanitized = _metrics(task, by_problem(judged))
    return sanitized if sanitized != metrics else None


def _ids(attempts: Iterable[Attempt]) -> list[SampleId]:
    return [SampleId(attempt.task_id, attempt.sample) for attempt in attempts]


def _counts(names: Iterable[str]) -> dict[str, int]:
    """How often each name occurs, the commonest first, and then by name."""
    counts = sorted(Counter(names).items(), key=lambda item: (-item[1], item[0]))
    return {str(name): count for name, count in counts}
