"""What `redraft check` says of a problem that asks for edits."""

from redraft.benchmarks.base import Review
from redraft.suites.projects.proving import Proof
from redraft.taskfiles.kinds.base import TaskRow
from redraft.taskfiles.patches import Patch
from redraft.taskfiles.placeholder import PROMPT
from redraft.taskfiles.trials import Findings


def review_of(row: TaskRow, reference: str | None, findings: Findings) -> Review:
    proofs = [Proof.model_validate(settled["proof"]) for settled in findings.settled]
    to_fix = dict.fromkeys(name for proof in proofs for name in proof.to_fix)
    to_keep = dict.fromkeys(name for one in proofs for name in one.to_keep if name not in to_fix)
    left_out = {
        name: cause
        for proof in proofs
        for name, cause in proof.left_out.items()
        if name not in to_fix and name not in to_keep
    }
    flags = []
    if row.prompt.split() == PROMPT.split():
        flags.append("is still the placeholder; describe the fault")
    if line := Patch(reference or "").quoted_in(row.prompt):
        flags.append(f"quotes the fix: {line}")
    place = row.origin.at("prompt")
    warnings = [f"{place}: the prompt of {row.task_id} {flag}" for flag in flags]
    return Review(list(to_fix), list(to_keep), left_out, warnings)
