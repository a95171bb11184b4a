"""Decides whether a command continues a stored run, or would mix two."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from redraft.errors import InputError
from redraft.manifest import Manifest, Run, TaskPlan
from redraft.options import Tag, flag
from redraft.records import ANSWER, StoredReply
from redraft.runs.settings import PARTS, tagged

# All that changes prompts, replies or verdicts, each by the name that a user knows it by.
Binding = dict[str, Any]
MAX_NAMED_DIFFERENCES = 3
_ABOUT_OWN_DATA = (
    "A row has changed, or a file that it names, or any file in a project's root: put that back to "
    "go on. "
)


def fingerprint(manifest: Manifest) -> str:
    """A hash of all that binds a run."""
    binding = json.dumps(_binding(manifest), sort_keys=True)
    return hashlib.sha256(binding.encode()).hexdigest()


def continues(stored: Manifest, wanted: Manifest) -> bool:
    """Whether the two agree on all that binds a run."""
    return not stored.cannot_resume and not _differences(_binding(stored), _binding(wanted))


def resumed(run: Run, wanted: Manifest, path: Path) -> Manifest:
    """The manifest of a stored run that goes on as `wanted` asks. Refuses if it cannot."""
    stored = run.manifest
    if obstacles := _obstacles(run, wanted):
        named = "; ".join(obstacles[:MAX_NAMED_DIFFERENCES])
        changed = (one for name, one in wanted.tasks.items() if _has_changed(stored, name, one))
        advice = _ABOUT_OWN_DATA if any(plan.source for plan in changed) else ""
        raise InputError(f"cannot resume {path}: {named}. {advice}Use another --out for a new run")
    return wanted.updated(
        tasks=stored.tasks | wanted.tasks,
        templates=stored.templates | wanted.templates,
        left_out={task: why for task, why in wanted.left_out.items() if task not in stored.tasks},
        describes_session=stored.describes_session,
        sandbox=wanted.sandbox or stored.sandbox,
        invocations=stored.invocations + wanted.invocations,
        may_raise=tuple(role for role in wanted.may_raise if role in stored.may_raise),
        hint_settings=wanted.hint_settings or stored.hint_settings,
        hint_model=wanted.hint_model or stored.hint_model,
    )


def _has_changed(stored: Manifest, name: str, plan: TaskPlan) -> bool:
    return name in stored.tasks and stored.tasks[name].data_hash != plan.data_hash


def _obstacles(run: Run, wanted: Manifest) -> list[str]:
    stored = run.manifest
    replies = run.replies.values()
    if stored.cannot_resume and not wanted.cannot_resume:  # `score` hands back the stored manifest
        return [stored.cannot_resume]
    obstacles = _differences(_binding(stored), _binding(wanted))
    if run.cut_off and ANSWER in stored.may_raise and ANSWER not in wanted.may_raise:
        obstacles.append("its token limit was raised, so --max-new-tokens cannot be set now")
    # Until a hint has been used, another hint model can still take over.
    if any(reply.hint for reply in replies):
        obstacles += hint_differences(stored, wanted)
    # Until feedback has been given, a class that fails can still be mended.
    is_edited = stored.feedback_hash and stored.feedback_hash != wanted.feedback_hash
    has_spoken = any(reply.round > 0 and not reply.role.is_ask for reply in replies)
    if is_edited and not obstacles and (has_spoken or run.stops):
        obstacles.append(
            f"the source of the feedback class {stored.settings['feedback'][0]} has changed"
        )
    return obstacles


def hint_differences(stored: Manifest, wanted: Manifest) -> list[str]:
    """How the hint models of two runs differ."""
    return _differences(_hint_binding(stored), _hint_binding(wanted))


def changes_of_plan(stored: Manifest, wanted: Manifest) -> list[str]:
    """The changes after which a run may not make a request that it made before."""
    changes = _differences(_binding(stored), _binding(wanted)) + hint_differences(stored, wanted)
    for task, plan in stored.tasks.items():
        kept = wanted.tasks[task].samples if task in wanted.tasks else {}
        if any(kept.get(task_id, 0) < count for task_id, count in plan.samples.items()):
            changes.append(f"samples of {task} are now left out")
    return changes


def arm_differences(stored: Manifest, wanted: Manifest) -> list[str]:
    """What keeps two runs from being arms of one ablation."""
    if stored.cannot_resume:
        return [stored.cannot_resume]
    varied = ["feedback"]
    if stored.settings["feedback"] != wanted.settings["feedback"]:
        varied += tagged(Tag.FOR_RESAMPLE)
    if stored.cells != wanted.cells:
        varied += PARTS["cells"]
    before = _binding(stored)
    for name in varied:
        before.pop(flag(name), None)
    return _differences(before, _binding(wanted))


def other_sample(stored: Run, given: Iterable[StoredReply]) -> StoredReply | None:
    """The first of the given first attempts in whose place the run holds another."""
    for reply in given:
        held = stored.replies.get((reply.key, 0, reply.role))
        if held and (held.text, held.continues_prompt) != (reply.text, reply.continues_prompt):
            return reply
    return None


def _differences(before: Binding, now: Binding) -> list[str]:
    """Describes each value that has changed since the run began.

    Only what both have is compared, since a run may gain tasks, rounds and their templates.
    """
    return [
        f"{name} was {before[name]!r} and is now {now[name]!r}"
        for name in before
        if name in now and before[name] != now[name]
    ]


def _binding(manifest: Manifest) -> Binding:
    settings = manifest.settings
    binding: Binding = {"the command": manifest.command}
    for name in tagged(Tag.FIXED):
        binding[flag(name)] = settings[name]
    binding["--feedback"] = ",".join(settings["feedback"])
    binding["--cells"] = str(manifest.cells)
    binding["the use of --first-attempts"] = settings["first_attempts"] is not None
    binding["the hash of the --few-shot turns"] = manifest.few_shot_hash
    del binding["--hint-max-new-tokens"]  # it binds with the hint model
    del binding["--mode"]  # the mode in force binds, whether or not it was named
    if manifest.model:
        binding["--mode"] = manifest.model.mode
        binding["what stands behind the model's name"] = manifest.model.identity
    for name, digest in manifest.templates.items():
        binding[f"the hash of the template {name}"] = digest
    for task, plan in manifest.tasks.items():
        binding[f"the hash of {task}'s data"] = plan.data_hash
        binding[f"--max-new-tokens for {task}"] = plan.max_new_tokens
    return binding


def _hint_binding(manifest: Manifest) -> Binding:
    if not (manifest.hint_settings and manifest.hint_model):
        return {}
    binding = {
        f"the hint model's {name}": manifest.hint_settings[name]
        for name, option in PARTS["model"].items()
        if option.has(Tag.FIXED)
    }
    binding["what stands behind the hint model's name"] = manifest.hint_model.identity
    binding["--hint-max-new-tokens"] = manifest.settings["hint_max_new_tokens"]
    return binding
