"""A run's patches and verdicts, in SWE-bench's files."""

import json

from redraft.errors import InputError
from redraft.records import ANSWER, Attempt, Status
from redraft.runs.exporting import Export
from redraft.runs.unjudged import UNJUDGED, prediction_line

# For these the harness writes no report. A patch of white space is no code, and does not apply.
_ERRORS = (Status.BAD_EDIT, Status.TIMEOUT, Status.NO_CODE)


def as_predictions(export: Export) -> str:
    _require_one_patch_each(export)
    model = _model_of(export)
    return "".join(prediction_line(task_id, model, patch) for task_id, patch, _ in export.answers())


def as_report(export: Export) -> str:
    """The harness's final report. A problem that was not judged here is incomplete."""
    _require_one_patch_each(export)
    verdicts = _verdicts(export)
    every = list(export.benchmark.problems)
    tried = [one for one in verdicts if one.code]
    completed = [one for one in tried if one.status not in _ERRORS]
    judged = {one.task_id for one in verdicts}
    ids = {
        "submitted": judged | {json.loads(one)["instance_id"] for one in _unjudged(export)},
        "completed": [one.task_id for one in completed],
        "resolved": [one.task_id for one in completed if one.passed],
        "unresolved": [one.task_id for one in completed if not one.passed],
        "empty_patch": [one.task_id for one in verdicts if not one.code],
        "error": [one.task_id for one in tried if one.status in _ERRORS],
        "infra_failure": [],
        "ambiguous_failure": [],
    }
    report = {
        "total_instances": len(every),
        **{f"{kind}_instances": len(found) for kind, found in ids.items()},
        **{f"{kind}_ids": sorted(found) for kind, found in ids.items()},
        "incomplete_ids": sorted(set(every) - judged),
        "failure_reasons": {},
        "schema_version": 2,
    }
    return json.dumps(report, indent=4) + "\n"


def as_unjudged(export: Export) -> str:
    """The predictions that were given for problems that cannot be judged here."""
    _require_one_patch_each(export)
    return "".join(_unjudged(export))


def _verdicts(export: Export) -> list[Attempt]:
    """Returns each sample's latest attempt. Only a patch that was given as it is may lack one."""
    are_predictions = all(one.is_patch for one in export.run.replies.values())
    if export.run.manifest.command == "run" or not are_predictions:
        return export.verdicts()
    return [attempts[-1] for attempts in export.histories()]


def _unjudged(export: Export) -> list[str]:
    """Returns a line for each prediction that was left out, or that has no verdict."""
    path = export.path / UNJUDGED
    left_out = path.read_text("utf-8").splitlines(keepends=True) if path.exists() else []
    judged = {one.task_id for one in _verdicts(export)}
    given = (one for one in export.run.replies.values() if (one.round, one.role) == (0, ANSWER))
    waiting = (one for one in given if one.task_id not in judged)
    return left_out + [prediction_line(one.task_id, _model_of(export), one.text) for one in waiting]


def _require_one_patch_each(export: Export) -> None:
    task = export.only_task
    if not task.startswith("swe-bench-"):
        raise InputError(f"that format is for SWE-bench's tasks, not {task}")
    if max(export.run.manifest.tasks[task].samples.values()) > 1:
        raise InputError(
            "SWE-bench's files hold one patch for a problem: score a file without repeated ids, "
            "or use --format patch"
        )


def _model_of(export: Export) -> str:
    answers = (one for one in export.run.replies.values() if one.role == ANSWER and one.model)
    return str(
        export.run.manifest.settings["model"] or next((one.model for one in answers), "unknown")
    )
