"""Splits a sweep or an ablation into ordinary runs, and works out each one's models."""

import re
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from redraft.errors import InputError
from redraft.models.choose import DEMONSTRATION_MODEL, with_defaults
from redraft.models.settings import ModelSettings
from redraft.runs.config import as_settings
from redraft.runs.folder import is_run_folder, read_manifest, run_folders
from redraft.runs.settings import CELL_SETTINGS, Settings, first_problem, validated

DEMONSTRATION_TOKENS = 256
# These belong to the command, not to one model of a sweep.
WHOLE_COMMAND = {"sweep", "out", "sandbox", "docker_image", "allow_code_execution", "dry_run"}
WHOLE_COMMAND |= {"generation_only", "max_cost", "max_total_tokens", "ray_address"}
CONNECTION = {"backend", "base_url", "api_key_env", "extra_headers", "concurrency"}
CONNECTION |= {"request_timeout", "retry_for"}


class Group(NamedTuple):
    arms: list[Settings]  # they differ in feedback and cells alone
    earlier_arms: list[Path]  # left beside them by other commands
    folder: Path


def is_demonstration(settings: Settings) -> bool:
    return not (
        settings.model or settings.sweep or settings.base_url or settings.backend == "openai"
    )


def split_into_arms(settings: Settings) -> list[Group]:
    """One group for each model."""
    if is_demonstration(settings):
        chosen = {"model": DEMONSTRATION_MODEL, "max_new_tokens": DEMONSTRATION_TOKENS}
        settings = validated(settings.model_dump() | {
            name: value for name, value in chosen.items() if getattr(settings, name) is None
        })  # fmt: skip
    out = out_of(settings)
    shared = settings.model_dump(exclude={"sweep"})
    members = {out: settings}
    if settings.sweep:
        members = {}
        for number, entry in enumerate(settings.sweep, 1):
            origin = f"sweep entry {number}"
            own = {"model": entry} if isinstance(entry, str) else as_settings(entry, origin)
            if misplaced := sorted(WHOLE_COMMAND & own.keys()):
                raise InputError(f"{origin}: set {misplaced[0]} for the whole sweep")
            parts = [own[name] for name in ("model", "revision", "adapter") if own.get(name)]
            name = own.pop("name", "-".join(map(str, parts)) or number)
            if (path := out / folder_name(str(name))) in members:
                raise InputError(f"{origin} would share the folder {path}; give it a `name`")
            members[path] = validated(shared | own, f"{origin}: ")
    return [_ablation(member, path) for path, member in members.items()]


def out_of(settings: Settings) -> Path:
    return settings.out or Path("runs", folder_name(settings.model or "sweep"))


def _ablation(settings: Settings, out: Path) -> Group:
    if not settings.model:
        raise InputError("name the model with --model")
    kinds = list(product(dict.fromkeys(settings.cells), dict.fromkeys(settings.feedback)))
    if kinds[1:] and is_run_folder(out):
        raise InputError(
            f"{out} holds a single run; to make it an arm of this ablation, move its files into "
            f"{out / _stored_name(out)}, or use another --out"
        )
    earlier = [p for p in run_folders(out) if p.parent == out and p.name == _stored_name(p)]
    paths = [out / _arm_name(*kind) if kinds[1:] or earlier else out for kind in kinds]
    resolved = with_defaults(settings)
    arms = [
        _with_cells(resolved, cells).model_copy(update={"feedback": (mode,), "out": path})
        for (cells, mode), path in zip(kinds, paths, strict=True)
    ]
    return Group(arms, [path for path in earlier if path not in paths], out)


def _with_cells(settings: Settings, cells: int) -> Settings:
    """An arm with none is the very run that would be made without any of these settings."""
    if not cells:
        usual = {name: Settings.model_fields[name].default for name in CELL_SETTINGS}
        return settings.model_copy(update=usual)
    has_turns = settings.history == "turns"
    style = settings.cell_style or (
        "tool" if settings.backend == "openai" and has_turns else "tags"
    )
    if style == "tool" and not has_turns:
        raise InputError(
            "--history single-message has no place for calls: use another --cell-style"
        )
    return settings.model_copy(update={"cells": (cells,), "cell_style": style})


def _arm_name(cells: int, mode: str) -> str:
    return folder_name(f"{mode}-cells-{cells}" if cells else mode)


def _stored_name(path: Path) -> str:
    manifest = read_manifest(path)
    return _arm_name(manifest.cells, manifest.settings["feedback"][0])


def folder_name(name: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", name).strip("-.") or "model"


def answer_model(settings: Settings) -> ModelSettings:
    return ModelSettings(**settings.model_dump(include=set(ModelSettings.model_fields)))


def hint_model(settings: Settings) -> ModelSettings:
    """Another model on the same server keeps the connection. Another server gets none of it."""
    names = ("model", "base_url", "backend", "api_key_env")
    flags = {name: getattr(settings, f"hint_{name}") for name in names}
    own = as_settings(settings.hint, "hint") | {k: v for k, v in flags.items() if v}
    main = answer_model(settings).model_dump()
    inherited: dict[str, Any]
    if "base_url" in own or own.get("backend", settings.backend) != settings.backend:
        inherited = {"model": settings.model}
    elif own.get("model", settings.model) != settings.model:
        inherited = {name: main[name] for name in CONNECTION}
    else:
        inherited = main
    try:
        return with_defaults(ModelSettings.model_validate(inherited | own))
    except ValidationError as error:
        raise InputError(f"hint: {first_problem(error)}") from error
