"""Splits a sweep, seeds or an ablation into ordinary runs, and works out each one's hint model."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from redraft.agent.settings import CellSettings
from redraft.errors import InputError
from redraft.manifest import Manifest
from redraft.models.choose import DEMONSTRATION_MODEL, with_defaults
from redraft.models.settings import ModelSettings
from redraft.options import Tag, options_of, values_of
from redraft.registry import select_tasks
from redraft.runs.config import as_settings
from redraft.runs.folder import has_replies, is_run_folder, read_manifest, run_folders
from redraft.runs.migrations import refuse_removed_settings
from redraft.runs.settings import Settings, tagged
from redraft.runs.sweeps import folder_name, sweep_members
from redraft.runs.unused import require_used
from redraft.validation import checked_values

DEMONSTRATION_TOKENS = 256


class Group(NamedTuple):
    """The arms of one model's ablation. A plain run is a group of one arm."""

    settings: Settings  # as they were before they were split into arms
    arms: list[Settings]  # they differ in feedback and cells alone
    earlier_arms: list[Path]  # left beside them by other commands
    folder: Path  # the model's, which may hold one for each seed

    def begun(self) -> list[Manifest]:
        """The stored runs that this group resumes, or adds arms to."""
        paths = [*(arm.run.out for arm in self.arms), *self.earlier_arms]
        return [read_manifest(path) for path in paths if path and has_replies(path)]


def is_demonstration(settings: Settings) -> bool:
    """Whether the command says nothing of which model to run."""
    model = settings.model
    return not (model.model or model.base_url or model.backend == "openai" or settings.run.sweep)


def split_into_arms(settings: Settings) -> list[Group]:
    """One group for each model and seed."""
    if is_demonstration(settings):
        limit = settings.sampling.max_new_tokens or DEMONSTRATION_TOKENS
        settings = settings.updated(model=DEMONSTRATION_MODEL, max_new_tokens=limit)
    out = out_of(settings)
    members = sweep_members(settings, out) if settings.run.sweep else {out: settings}
    groups = [
        _ablation(repeat, path)._replace(folder=folder)
        for folder, member in members.items()
        for path, repeat in _repeats(member, folder).items()
    ]
    begun = [manifest for group in groups for manifest in group.begun()]
    require_used([group.settings for group in groups], begun)
    return groups


def out_of(settings: Settings) -> Path:
    """The folder that the command writes."""
    return settings.run.out or Path("runs", folder_name(settings.model.model or "sweep"))


def _repeats(settings: Settings, out: Path) -> dict[Path, Settings]:
    """The settings of each seed, by its folder. A lone seed needs none of its own."""
    seeds = dict.fromkeys(settings.run.seed)
    has_seed_folders = not is_run_folder(out) and any(map(run_folders, out.glob("seed-*")))
    if len(seeds) == 1 and not has_seed_folders:
        return {out: settings.updated(seed=tuple(seeds))}
    unseeded = [out] if is_run_folder(out) else _stored_arms(out)
    if unseeded:
        seed = read_manifest(unseeded[0]).settings["seed"]
        raise InputError(
            f"{out} holds the run of a single seed; to make it one of several, move all that it "
            f"holds into {out / f'seed-{seed}'}, or use another --out"
        )
    return {out / f"seed-{seed}": settings.updated(seed=(seed,)) for seed in seeds}


def _ablation(settings: Settings, out: Path) -> Group:
    """An arm for each pair of a number of cells and a feedback mode."""
    if not settings.model.model:
        raise InputError("name the model with --model")
    settings = replace(settings, model=with_defaults(settings.model))
    tasks = select_tasks(settings.problems.tasks)
    if "feedback_tests" not in settings.named and any(task.hides_tests for task in tasks):
        settings = settings.updated(feedback_tests="visible")
    pairs = list(dict.fromkeys(product(settings.cells.cells, settings.refinement.feedback)))
    if len(pairs) > 1 and is_run_folder(out):
        raise InputError(
            f"{out} holds a single run; to make it an arm of this ablation, move its files into "
            f"{out / _stored_arm_name(out)}, or use another --out"
        )
    stored = _stored_arms(out)
    has_subfolders = len(pairs) > 1 or bool(stored)
    arms = []
    for cells, mode in pairs:
        path = out / _arm_name(cells, mode) if has_subfolders else out
        arms.append(with_cells(settings, cells).updated(feedback=(mode,), out=path))
    own_paths = {arm.run.out for arm in arms}
    earlier = [path for path in stored if path not in own_paths]
    return Group(settings, arms, earlier, out)


def with_cells(settings: Settings, cells: int) -> Settings:
    """The settings of the arm with that many cells."""
    if not cells:  # the very run that would be made without any of these settings
        return replace(settings, cells=CellSettings())
    has_turns = settings.prompts.history == "turns"
    can_call_tools = settings.model.backend == "openai" and has_turns
    style = settings.cells.cell_style or ("tool" if can_call_tools else "tags")
    if style == "tool" and not has_turns:
        raise InputError(
            "--history single-message has no place for calls: use another --cell-style"
        )
    return settings.updated(cells=(cells,), cell_style=style)


def _arm_name(cells: int, mode: str) -> str:
    return folder_name(f"{mode}-cells-{cells}" if cells else mode)


def _stored_arm_name(path: Path) -> str:
    manifest = read_manifest(path)
    return _arm_name(manifest.cells, manifest.settings["feedback"][0])


def _stored_arms(out: Path) -> list[Path]:
    children = [path for path in run_folders(out) if path.parent == out]
    return [path for path in children if path.name == _stored_arm_name(path)]


def own_hint_settings(settings: Settings) -> dict[str, Any]:
    """The model settings that the user gave for the hint model."""
    hints = settings.hints
    flags = {
        "model": hints.hint_model,
        "base_url": hints.hint_base_url,
        "backend": hints.hint_backend,
        "api_key_env": hints.hint_api_key_env,
    }
    own = as_settings(hints.hint, "hint") | {name: value for name, value in flags.items() if value}
    refuse_removed_settings(own, "hint: ")
    return checked_values(own, options_of(ModelSettings), "hint: ")


def hint_model(settings: Settings) -> ModelSettings:
    """The hint model's settings: its own, over those that it takes from the model under test."""
    main = settings.model
    own = own_hint_settings(settings)
    inherited: dict[str, Any]
    if "base_url" in own or own.get("backend", main.backend) != main.backend:
        inherited = {"model": main.model}  # another server must not be sent the key or headers
    elif own.get("model", main.model) != main.model:
        inherited = {name: getattr(main, name) for name in tagged(Tag.CONNECTION)}
    else:
        inherited = values_of(main)
    return with_defaults(ModelSettings(**inherited | own))
