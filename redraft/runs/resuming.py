"""Whether a command continues a stored run, or would mix two."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from redraft.errors import InputError
from redraft.manifest import Manifest, Run
from redraft.models.settings import ModelSettings
from redraft.options import is_fixed
from redraft.records import ANSWER, StoredReply
from redraft.runs.settings import CELL_SETTINGS, Settings, flag


def fingerprint(manifest: Manifest) -> str:
    """A hash of all that binds a run."""
    binding = json.dumps(dict(_binding(manifest)), sort_keys=True)
    return hashlib.sha256(binding.encode()).hexdigest()


def continues(stored: Manifest, wanted: Manifest) -> bool:
    """Whether the two agree on all that binds a run."""
    return not stored.cannot_resume and not _differences(_binding, stored, wanted)


def resumed(run: Run, wanted: Manifest, path: Path, *, hints_bind: bool) -> Manifest:
    stored = run.manifest
    differences = _differences(_binding, stored, wanted)
    if stored.cannot_resume and not wanted.cannot_resume:  # `score` hands back the stored manifest
        differences.insert(0, stored.cannot_resume)
    if run.cut_off and ANSWER in stored.may_raise and ANSWER not in wanted.may_raise:
        differences.append("its token limit was raised, so --max-new-tokens cannot be set now")
    if hints_bind:
        differences += hint_differences(stored, wanted)
    if differences:
        raise InputError(
            f"cannot resume {path}: {'; '.join(differences[:3])}. Use another --out for a new run"
        )
    return wanted.updated(
        tasks=stored.tasks | wanted.tasks,
        templates=stored.templates | wanted.templates,
        left_out={k: v for k, v in wanted.left_out.items() if k not in stored.tasks},
        sandbox=wanted.sandbox or stored.sandbox,
        invocations=stored.invocations + wanted.invocations,
        may_raise=tuple(role for role in wanted.may_raise if role in stored.may_raise),
        hint_settings=wanted.hint_settings or stored.hint_settings,
        hint_model=wanted.hint_model or stored.hint_model,
    )


def hint_differences(stored: Manifest, wanted: Manifest) -> list[str]:
    return _differences(_hint_binding, stored, wanted)


def arm_differences(stored: Manifest, wanted: Manifest) -> list[str]:
    """What keeps two runs from being arms of one ablation."""
    varied = ("feedback", *(CELL_SETTINGS if stored.cells != wanted.cells else ()))
    names = tuple(f"{flag(name)} " for name in varied)
    return [one for one in _differences(_binding, stored, wanted) if not one.startswith(names)]


def other_sample(stored: Run, given: Iterable[StoredReply]) -> StoredReply | None:
    """The first of the given first attempts in whose place the run holds another."""
    for reply in given:
        held = stored.replies.get((reply.key, 0, reply.role))
        if held and (held.text, held.continues_prompt) != (reply.text, reply.continues_prompt):
            return reply
    return None


def _differences(
    binding: Callable[[Manifest], Iterator[tuple[str, Any]]], stored: Manifest, wanted: Manifest
) -> list[str]:
    before, now = dict(binding(stored)), dict(binding(wanted))
    return [
        f"{name} was {before[name]!r} and is now {now[name]!r}"
        for name in before
        if name in now and before[name] != now[name]
    ]


def _hint_binding(manifest: Manifest) -> Iterator[tuple[str, Any]]:
    if manifest.hint_settings and manifest.hint_model:
        settings = manifest.hint_settings
        for name, field in ModelSettings.model_fields.items():
            if is_fixed(field):
                yield f"the hint model's {name}", settings[name]
        yield "what stands behind the hint model's name", manifest.hint_model.identity
        yield "--hint-max-new-tokens", manifest.settings["hint_max_new_tokens"]


def _binding(manifest: Manifest) -> Iterator[tuple[str, Any]]:
    """All that changes prompts, replies or verdicts, by the name that a user knows it by."""
    yield "the command", manifest.command
    settings = manifest.settings
    for name, field in Settings.model_fields.items():
        if is_fixed(field) and name not in ("mode", "hint_max_new_tokens"):  # see their models
            value = settings[name]
            yield flag(name), ",".join(map(str, value)) if name in ("feedback", "cells") else value
    yield "the use of --first-attempts", settings["first_attempts"] is not None
    if manifest.model:
        yield "--mode", manifest.model.mode
        yield "what stands behind the model's name", manifest.model.identity
    for name, digest in manifest.templates.items():
        yield f"the hash of the template {name}", digest
    for task, plan in manifest.tasks.items():
        yield f"the hash of {task}'s data", plan.data_hash
        yield f"--max-new-tokens for {task}", plan.max_new_tokens
