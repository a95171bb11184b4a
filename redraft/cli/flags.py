"""Makes a flag of each setting, and settings of flags and config files."""

import argparse
import json
from collections.abc import Container
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError

from redraft.benchmarks.registry import select_tasks
from redraft.errors import InputError
from redraft.options import setting_name
from redraft.runs.settings import Settings, first_problem, flag, validated

# The headings of --help, each by the first of its settings.
SECTIONS = {
    "model": "the model",
    "base_url": "a model behind a server",
    "revision": "a local model (hf and vllm)",
    "limit": "problems, prompts and verdicts",
    "rounds": "refinement",
    "cells": "the interpreter",
    "n_samples": "sampling",
    "hint_model": "hints",
    "allow_code_execution": "running code",
    "max_cost": "the run",
}


def add_settings(parser: argparse.ArgumentParser, names: Container[str]) -> None:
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
    section: argparse._ActionsContainer = parser
    for name in Settings.model_fields:
        if name in SECTIONS:
            section = parser.add_argument_group(SECTIONS[name])
        if name in names and name != "tasks":
            add_flag(section, name)


def add_flag(parser: argparse._ActionsContainer, name: str) -> None:
    field = Settings.model_fields[name]
    options: dict[str, Any] = {"default": argparse.SUPPRESS, "help": field.description}
    kinds = [field.annotation, *get_args(field.annotation)]
    if field.annotation is bool:
        options["action"] = argparse.BooleanOptionalAction
    elif get_origin(field.annotation) in (dict, list):
        options |= {"type": _json, "metavar": "JSON"}
    elif choices := next((get_args(kind) for kind in kinds if get_origin(kind) is Literal), None):
        options["metavar"] = "|".join(choices)
    else:
        options["metavar"] = "N" if {int, float} & set(kinds) else name.rpartition("_")[2].upper()
    if field.default and not isinstance(field.default, tuple):
        options["help"] += f"; default: {field.default}"
    parser.add_argument(flag(name), **options)
    if name == "allow_code_execution":  # as the BigCode harness spells it
        hidden: Any = argparse.SUPPRESS
        parser.add_argument(f"--{name}", action="store_true", default=hidden, help=hidden)


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:  # the text may hold a key, so it is not repeated
        raise argparse.ArgumentTypeError(f"not JSON: {error}") from error


def settings_from(arguments: argparse.Namespace) -> Settings:
    values: dict[str, Any] = {}
    for path in arguments.config:
        values |= _checked_config(path)
    given = {k: v for k, v in vars(arguments).items() if k in Settings.model_fields}
    if not given["tasks"]:
        del given["tasks"]
    if "model" in given:
        values.pop("sweep", None)
    if values.get("sweep"):  # flags win over each entry too
        values["sweep"] = [
            {k: v for k, v in entry.items() if setting_name(k) not in given}
            if isinstance(entry, dict)
            else entry
            for entry in values["sweep"]
        ]
    settings = validated(values | given)
    select_tasks(settings.tasks)
    return settings


def _checked_config(path: Path) -> dict[str, Any]:
    from redraft.runs.config import find_config, read_config  # most commands need no YAML

    values = read_config(path := find_config(path))
    try:
        Settings.model_validate(values)
    except ValidationError as error:
        if error.errors()[0]["loc"]:  # else it concerns several settings, and a flag may mend it
            raise InputError(f"{path}: {first_problem(error)}") from error
    return values
