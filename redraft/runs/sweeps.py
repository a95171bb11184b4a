"""Gives each entry of a sweep its settings and its folder.

An entry is named by its model, and by the settings in which it differs from that model's other
entries. Once it has a folder it is found there by its settings, whatever entries come and go.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from redraft.errors import InputError
from redraft.models.choose import with_defaults
from redraft.options import Tag
from redraft.runs.config import as_settings
from redraft.runs.credentials import overridden
from redraft.runs.folder import read_manifest, run_folders
from redraft.runs.settings import Settings, recordable, tagged, validated

MODEL_SETTINGS = ("model", "revision", "adapter")
# One folder holds a run for each of their values.
LISTED_SETTINGS = ("feedback", "cells", "seed")
# These bind a run too, through its plan.
PLAN_SETTINGS = ("max_new_tokens", "templates", "first_attempts", "few_shot")
MAX_VALUE_LENGTH = 24  # a longer one stands in a name as its hash


@dataclass(eq=False)
class _Entry:
    origin: str
    settings: Settings
    own: list[str]  # the settings that it sets
    name: str | None  # the user's

    @cached_property
    def values(self) -> dict[str, Any]:
        """Its settings as its runs store them."""
        if not self.settings.model.model:
            raise InputError("name the model with --model")
        return recordable(replace(self.settings, model=with_defaults(self.settings.model)))

    def values_of(self, names: Sequence[str]) -> list[Any]:
        return [self.values[name] for name in names]


def folder_name(name: str) -> str:
    return re.sub(r"[^\w.+-]+", "-", name).strip("-.") or "model"


def sweep_members(settings: Settings, out: Path) -> dict[Path, Settings]:
    """The settings of each entry of a sweep, by its folder."""
    entries = [_entry(settings, one, number) for number, one in enumerate(settings.run.sweep, 1)]
    names = {entry: folder_name(entry.name) for entry in entries if entry.name is not None}
    unnamed = [entry for entry in entries if entry.name is None]
    differences = {entry: _differences(entry, unnamed) for entry in unnamed}
    stored = _stored_settings(out) if unnamed else {}
    # Published words fill what an entry leaves open, so those that leave the least choose first.
    for entry in sorted(unnamed, key=_own_words, reverse=True):
        fitting = [
            name
            for name, values in stored.items()
            if name not in names.values() and _is_run_of(entry, values, differences[entry])
        ]
        own_name = _name(entry, differences[entry])
        if fitting:
            names[entry] = own_name if own_name in fitting else fitting[0]
    members = {}
    for entry in entries:
        path = out / (names.get(entry) or _name(entry, differences[entry]))
        if path in members:
            raise InputError(f"{entry.origin} would share the folder {path}; give it a `name`")
        members[path] = entry.settings
    return members


def _entry(settings: Settings, given: str | dict[str, Any], number: int) -> _Entry:
    origin = f"sweep entry {number}"
    own = {"model": given} if isinstance(given, str) else as_settings(given, origin)
    for name in tagged(Tag.WHOLE_COMMAND):
        if name in own:
            raise InputError(f"{origin}: set {name} for the whole sweep")
    label = own.pop("name", None)
    shared = settings.given()
    del shared["sweep"]
    member = validated(overridden(shared, own), f"{origin}: ")
    member = replace(member, configured=settings.configured.difference(own))
    return _Entry(origin, member, list(own), None if label is None else str(label))


def _own_words(entry: _Entry) -> int:
    """How many wordings the entry gives itself."""
    return len(entry.values["templates"]) + (entry.values["system_prompt"] is not None)


def _differences(entry: _Entry, entries: Sequence[_Entry]) -> list[str]:
    """The settings that tell the entries of its model apart: if they suffice, those that bind."""
    model = entry.values_of(MODEL_SETTINGS)
    alike = [one for one in entries if one.values_of(MODEL_SETTINGS) == model]
    named = sorted({name for one in alike for name in one.own})
    varied = [
        name for name in named if any(one.values[name] != entry.values[name] for one in alike)
    ]
    binding = [name for name in varied if name in (*tagged(Tag.FIXED), *PLAN_SETTINGS)]
    twins = sum(one.values_of(binding) == entry.values_of(binding) for one in alike)
    return binding if twins == 1 else varied


def _name(entry: _Entry, differences: Sequence[str]) -> str:
    parts = [entry.values[name] for name in MODEL_SETTINGS if name in entry.own]
    parts += [f"{name.replace('_', '-')}-{_in_brief(entry.values[name])}" for name in differences]
    return folder_name("-".join(filter(None, parts)) or entry.values["model"])


def _in_brief(value: Any) -> str:
    if value is None or value in ("", {}):
        return "default"
    text = "+".join(map(str, value)) if isinstance(value, list) else str(value)
    if len(text) <= MAX_VALUE_LENGTH and re.fullmatch(r"[\w.+-]+", text):
        return text
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def _stored_settings(out: Path) -> dict[str, dict[str, Any]]:
    """The settings of a run in each of the sweep's folders, by the folder's name."""
    stored = {}
    for path in run_folders(out):
        if path != out and (name := path.relative_to(out).parts[0]) not in stored:
            stored[name] = read_manifest(path).settings
    return stored


def _is_run_of(entry: _Entry, stored: dict[str, Any], differences: Sequence[str]) -> bool:
    """Whether a run with those settings was made for the entry."""
    of_some_arms = {*LISTED_SETTINGS, *tagged(Tag.FOR_CELLS | Tag.FOR_HINTS | Tag.FOR_RESAMPLE)}
    binding = {*tagged(Tag.FIXED), *PLAN_SETTINGS} - of_some_arms
    values = _with_stored_words(entry.values, stored)
    for name in binding.union(MODEL_SETTINGS, differences):
        wanted = values[name]
        if name in LISTED_SETTINGS:
            if not _as_set(stored[name]) <= _as_set(wanted):
                return False
        elif stored[name] != wanted:
            return False
    return True


def _with_stored_words(values: dict[str, Any], stored: dict[str, Any]) -> dict[str, Any]:
    """An entry's settings, with the published words that a run stored where it has none."""
    if values["prompts"] != "published":
        return values
    words = {"templates": stored["templates"] | values["templates"]}
    if values["system_prompt"] is None:
        words["system_prompt"] = stored["system_prompt"]
    return values | words


def _as_set(value: Any) -> set[Any]:
    return set(value) if isinstance(value, list) else {value}
