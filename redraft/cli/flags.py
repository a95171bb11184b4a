"""Makes a flag of each setting, and settings of flags and config files."""

import argparse
import json
from collections.abc import Container, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from redraft.cli.parser import Join, Switch
from redraft.errors import InputError
from redraft.options import LOCAL, Option, Tag, flag, setting_name
from redraft.registry import select_tasks
from redraft.runs.credentials import overridden
from redraft.runs.migrations import refuse_removed_settings
from redraft.runs.progress import tell
from redraft.runs.settings import OPTIONS, PARTS, Settings, tagged, validated
from redraft.validation import checked_values

# The heading in `--help` of each part of the settings.
HEADINGS = {
    "model": "the model",
    "problems": "problems",
    "choices": "how a task is asked and judged",
    "prompts": "prompts",
    "sampling": "sampling",
    "refinement": "refinement",
    "hints": "hints",
    "cells": "the interpreter",
    "checking": "running code",
    "run": "the run",
}


def add_settings(parser: argparse.ArgumentParser, names: Container[str]) -> list[argparse.Action]:
    """Adds the tasks, `--config`, and a flag for each of those settings. Gives those flags."""
    parser.add_argument(
        "tasks", nargs="*", metavar="TASK", help="a name, a shell pattern, or your own task's path"
    )
    parser.add_argument(
        "--config",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="YAML or TOML holding any option; a later file wins, and flags win over all",
    )
    parser.set_defaults(setting_names=names)
    sections: dict[str, argparse._ActionsContainer] = {}
    actions = []
    for part, options in PARTS.items():
        for option in options.values():
            if option.name not in names or option.name == "tasks":
                continue
            heading = _heading(part, option)
            if heading not in sections:
                sections[heading] = parser.add_argument_group(heading)
            actions.append(add_flag(sections[heading], option.name))
    return actions


def _heading(part: str, option: Option) -> str:
    if option.has(Tag.OPENAI):
        return "a model behind a server"
    if option.has(LOCAL):
        return "a local model (hf and vllm)"
    return HEADINGS[part]


def add_flag(parser: argparse._ActionsContainer, name: str) -> argparse.Action:
    option = OPTIONS[name]
    help = option.help
    if option.default and not isinstance(option.default, tuple):
        help += f"; default: {option.default}"
    action = parser.add_argument(flag(name), default=argparse.SUPPRESS, help=help, **_form(option))
    if name == "allow_code_execution":  # as the BigCode harness spells it
        hidden = argparse.SUPPRESS
        parser.add_argument(f"--{name}", action=Switch, default=hidden, help=hidden)
    return action


def _form(option: Option) -> dict[str, Any]:
    """How argparse is to read and show a flag's value."""
    if option.is_switch:
        return {"action": Switch}
    if get_origin(option.type) in (dict, list):
        return {"type": _json, "metavar": "JSON"}
    last_word = option.name.rpartition("_")[2].upper()
    if get_origin(option.type) is tuple:
        return {"action": Join, "metavar": last_word}
    types = [option.type, *get_args(option.type)]
    for one in types:
        if get_origin(one) is Literal:
            return {"metavar": "|".join(get_args(one))}
    return {"metavar": "N" if int in types or float in types else last_word}


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:  # the text may hold a key, so it is not repeated
        raise argparse.ArgumentTypeError(f"not JSON: {error}") from error


def settings_from(arguments: argparse.Namespace) -> Settings:
    """The settings of a command's config files, in their order, and then of its flags."""
    flags = {name: value for name, value in vars(arguments).items() if name in OPTIONS}
    if not flags["tasks"]:
        del flags["tasks"]
    configured: dict[str, Any] = {}
    for path in arguments.config:
        configured = overridden(configured, _read_config(path))

    taken = set(arguments.setting_names)
    if "generation_only" in taken and (configured | flags).get("generation_only"):
        _refuse_execution_flags(flags)
        taken -= set(tagged(Tag.EXECUTION))
    configured = _for_this_command(configured, taken)

    if "model" in flags:
        configured.pop("sweep", None)
    if "sweep" in configured:
        configured["sweep"] = [_without(flags, entry) for entry in configured["sweep"]]
    settings = validated(overridden(configured, flags))
    if "sweep" in flags:
        _refuse_replaced_flags(flags, settings.run.sweep)
    select_tasks(settings.problems.tasks)
    return replace(settings, configured=frozenset(configured.keys() - flags.keys()))


def _refuse_execution_flags(flags: Container[str]) -> None:
    for name in tagged(Tag.EXECUTION):
        if name in flags:
            raise InputError(f"{flag(name)} has no effect with --generation-only: leave it out")


def _refuse_replaced_flags(flags: Iterable[str], sweep: list[str | dict[str, Any]]) -> None:
    entries = [["model"] if isinstance(one, str) else [*map(setting_name, one)] for one in sweep]
    for name in flags:
        if entries and all(name in entry for entry in entries):
            raise InputError(f"{flag(name)} has no effect: each entry of --sweep sets its own")


def _read_config(given: Path) -> dict[str, Any]:
    from redraft.runs.config import find_config, read_config  # most commands need no YAML

    path = find_config(given)
    values = read_config(path)
    refuse_removed_settings(values, f"{path}: ")
    return checked_values(values, OPTIONS, f"{path}: ")


def _for_this_command(configured: dict[str, Any], taken: Container[str]) -> dict[str, Any]:
    """Keeps the config's settings that this command takes, and tells the user of the rest.

    One config file may serve `run`, `score` and `check`.
    """
    if others := [name for name in configured if name not in taken]:
        tell(f"These settings of the config are for another command: {', '.join(others)}.")
    return {name: value for name, value in configured.items() if name in taken}


def _without(flags: dict[str, Any], entry: str | dict[str, Any]) -> str | dict[str, Any]:
    """An entry of a sweep without the settings that flags give, since flags win over all."""
    if isinstance(entry, str):
        return entry
    from redraft.runs.config import as_settings

    kept = overridden(as_settings(entry, "an entry of the sweep"), flags)
    return {name: value for name, value in kept.items() if name not in flags}
