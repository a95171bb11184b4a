"""Makes a run's summary. It follows from the records alone, so a resumed run gives the same."""

from collections import defaultdict
from collections.abc import Sequence

from redraft.benchmarks.catalog import PLUS_TASKS
from redraft.manifest import Run
from redraft.records import ANSWER, StoredReply
from redraft.report.results import TaskResults
from redraft.report.rounds import summarize_first_drafts, summarize_round
from redraft.report.summary import Bounds, Dates, Generation, Protocol, Summary, TaskSummary
from redraft.report.warnings import warnings_about

RepliesByRound = defaultdict[int, list[StoredReply]]


def summarize(run: Run) -> Summary:
    return summary_of(run, [TaskResults.of(run, task) for task in run.manifest.tasks], brief=False)


def summary_of(run: Run, results: Sequence[TaskResults], *, brief: bool) -> Summary:
    """A brief one does not count the resubmitted programs, for which each must be parsed."""
    plans = run.manifest.tasks
    replies: dict[str, RepliesByRound] = {task: defaultdict(list) for task in plans}
    for reply in run.replies.values():
        plan = plans.get(reply.task)
        if plan and reply.sample < plan.samples.get(reply.task_id, 0):
            replies[reply.task][reply.round].append(reply)
    tasks = {one.task: _summarize_task(run, one, replies[one.task], brief) for one in results}
    protocol = _protocol(run, tasks)
    return Summary(
        complete=not any(task.unfinished for task in tasks.values()),
        protocol=protocol,
        tasks=tasks,
        left_out=run.manifest.left_out,
        warnings=list(warnings_about(run, tasks, protocol)),
    )


def _summarize_task(
    run: Run, results: TaskResults, replies: RepliesByRound, brief: bool
) -> TaskSummary:
    plan = run.manifest.tasks[results.task]
    first_attempts = results.latest(0)
    dates = [attempt.labels.date for attempt in first_attempts if attempt.labels.date]
    has_drafts = run.manifest.cells and not any(one.labels.question for one in first_attempts)
    judged = len({attempt.task_id for attempt in first_attempts})
    rounds = [
        summarize_round(run, results, n, replies[n], brief=brief) for n in range(plan.rounds + 1)
    ]
    is_part = plan.has_leaderboard and 0 < judged < plan.of
    return TaskSummary(
        problems=judged,
        of=plan.of,
        samples=len(first_attempts),
        unfinished=len(results.waiting),
        executed=plan.executes,
        incomparable=plan.incomparable,
        rounds=rounds,
        skipped=len(plan.skipped) or None,
        invalid=list(plan.skipped) or None,
        first_drafts=summarize_first_drafts(results) if has_drafts else None,
        dates=Dates(min(dates), max(dates)) if dates else None,
        bounds=[_bounds(one.metrics["pass@1"], judged, plan.of) for one in rounds]
        if is_part
        else None,
    )


def _bounds(score: float, judged: int, of: int) -> Bounds:
    return Bounds(score * judged / of, (score * judged + of - judged) / of)


def _protocol(run: Run, tasks: dict[str, TaskSummary]) -> Protocol:
    """How the run's answers were made and judged."""
    manifest, settings = run.manifest, run.manifest.settings
    versions = {version for task in tasks.values() for version in task.rounds[-1].rules_versions}
    return Protocol(
        command=manifest.command,
        tests=settings["tests"],
        extract=settings["extract"],
        as_harness=settings["as_harness"],
        has_plus_tasks=any(task.name in tasks for task in PLUS_TASKS),
        chosen_by=settings["feedback_tests"] if manifest.sees_verdicts else "none",
        stops_by_itself=manifest.stops_by_itself or None,
        generation=_generation(run),
        rules_versions=sorted(versions),
        sandboxes=manifest.sandboxes,
    )


def _generation(run: Run) -> Generation | None:
    """How the model was asked, or None if the run only scored given samples."""
    manifest, settings = run.manifest, run.manifest.settings
    if manifest.command != "run" or manifest.model is None:
        return None
    answers = (reply for reply in run.replies.values() if reply.role == ANSWER)
    honoured = all(reply.temperature_honoured for reply in answers)
    feedback = settings["feedback"][0]
    return Generation(
        model=settings["model"],
        temperature=settings["temperature"],
        feedback_tests=settings["feedback_tests"],
        history=settings["history"],
        mode=manifest.model.mode,
        greedy=honoured and settings["temperature"] == 0,
        temperature_honoured=honoured,
        feedback=feedback,
        first_attempts_given=settings["first_attempts"] is not None,
        limit_raised_to=manifest.model.room_to_think if run.cut_off else None,
        cells=manifest.cells or None,
        cell_style=settings["cell_style"] if manifest.cells else None,
        hint_model=manifest.hint_settings["model"] if manifest.hint_settings else None,
        resample_temperature=settings["resample_temperature"] if feedback == "resample" else None,
    )
