"""Whether a command continues a stored run, or would mix two."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from redraft.errors import InputError
from redraft.manifest import Manifest
from redraft.models.settings import ModelSettings
from redraft.options import is_fixed
from redraft.runs.settings import Settings, flag, recordable


def resumed(stored: Manifest, wanted: Manifest, path: Path) -> Manifest:
    before, now = dict(_binding(stored)), dict(_binding(wanted))
    differences = [
        f"{name} was {before[name]!r} and is now {now[name]!r}"
        for name in before
        if name in now and before[name] != now[name]
    ]
    if differences:
        raise InputError(
            f"cannot resume {path}: {'; '.join(differences[:3])}. Use another --out for a new run"
        )
    return wanted.model_copy(
        update={
            "tasks": stored.tasks | wanted.tasks,
            "sandbox": wanted.sandbox or stored.sandbox,
            "invocations": stored.invocations + wanted.invocations,
            "hint_settings": wanted.hint_settings or stored.hint_settings,
            "hint_model": wanted.hint_model or stored.hint_model,
        }
    )


def _binding(manifest: Manifest) -> Iterator[tuple[str, Any]]:
    """All that changes prompts, replies or verdicts, by the name that a user knows it by."""
    yield "the command", manifest.command
    # The defaults stand in for settings that were added after the folder was written.
    settings = recordable(Settings()) | manifest.settings
    for name, field in Settings.model_fields.items():
        if is_fixed(field) and name != "mode":  # the mode in force comes with the model, below
            value = settings[name]
            yield flag(name), ",".join(value) if name == "feedback" else value
    yield "the use of --first-attempts", settings["first_attempts"] is not None
    for name, field in ModelSettings.model_fields.items():
        if manifest.hint_settings and is_fixed(field):
            yield f"the hint model's {name}", manifest.hint_settings.get(name, field.default)
    if manifest.model:
        yield "--mode", manifest.model.mode
    for whose, info in (("model", manifest.model), ("hint model", manifest.hint_model)):
        if info:
            yield f"what stands behind the {whose}'s name", info.identity
    for name, digest in manifest.templates.items():
        yield f"the hash of the template {name}", digest
    for task, plan in manifest.tasks.items():
        yield f"the hash of {task}'s data", plan.data_hash
        yield f"--max-new-tokens for {task}", plan.max_new_tokens
