"""Keeps the predictions that cannot be judged here, in SWE-bench's own format."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from redraft.manifest import TaskPlan
from redraft.paths import write_file
from redraft.plurals import counted
from redraft.records import StoredReply
from redraft.runs.progress import tell

UNJUDGED = "unjudged.jsonl"


def keep_unjudged(
    folder: Path | None, given: Iterable[StoredReply], plans: Mapping[str, TaskPlan]
) -> None:
    """Writes the predictions that no plan covers, for the official harness to finish."""
    rest = [
        prediction_line(one.task_id, one.model or "unknown", one.text)
        for one in given
        if one.is_patch and one.task in plans and one.task_id not in plans[one.task].samples
    ]
    if folder and (rest or (folder / UNJUDGED).exists()):
        write_file(folder / UNJUDGED, "".join(rest))
    if rest:
        where = f"are in {folder / UNJUDGED}" if folder else "would be kept with --out"
        tell(f"Not judged here: {counted(len(rest), 'prediction')}. Those {where}.")


def prediction_line(task_id: str, model: str, patch: str) -> str:
    row = {"instance_id": task_id, "model_name_or_path": model, "model_patch": patch}
    return json.dumps(row) + "\n"
