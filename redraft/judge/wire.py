"""What a checker and a service say to each other. It is JSON, and none of it is code of ours."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from redraft.benchmarks.task import Choices
from redraft.data.places import ArrowRow
from redraft.errors import (
    InputError,
    NotReady,
    ProvokedFault,
    RedraftError,
    RunStopped,
    SampleFault,
)
from redraft.judge.options import CheckerOptions, checked_options
from redraft.options import options_of
from redraft.records import Labels, Record
from redraft.sandbox.base import NeedsOtherSandbox, UnsupportedProgram
from redraft.taskfiles.sending import TypedColumns
from redraft.validation import checked_values

TOKEN_VARIABLE = "REDRAFT_TOKEN"
LINES = "application/x-ndjson"
# All that a request may set. Templates are code, and the other options name paths or machines.
CHECKER_CHOICES = ("columns", "tests", "min_time_limit", "gt_time_limit_factor", "timeout")
CHECKER_OPTIONS = ("extract", "feedback_tests", "memory", *CHECKER_CHOICES)
RUN_CHOICES = ("as_harness", "prompt_style", "instruction_tokens")

_TAG = "$python"  # marks a value that JSON lacks
_COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset)}
_MAX_PLAIN_BITS = 10_000  # Python reads no decimal number of over 4,300 digits
_STOPS = (InputError, NeedsOtherSandbox, NotReady, RunStopped)
_FAULTS = (UnsupportedProgram, ProvokedFault, SampleFault)
_ERRORS = {kind.__name__: kind for kind in (*_STOPS, *_FAULTS)}  # each before its base class


class ServiceInfo(Record):
    """What a service is, and how much it takes."""

    version: str
    rules_version: int
    sandbox: str
    runtime: str
    workers: int
    max_body_bytes: int
    max_queue: int
    max_memory: int  # MiB

    @property
    def judge(self) -> str:
        """All that a verdict may depend on, besides its task."""
        return (
            f"redraft {self.version} (rules {self.rules_version}), {self.sandbox}, {self.runtime}"
        )


class Readiness(Record):
    """What a service has learnt by preparing a task."""

    versions: dict[str, str]
    unpassable: dict[str, Labels]  # by the ids of the problems whose references fail there
    notes: tuple[str, ...]


class _Opaque:
    """Stands for an object that cannot be sent. As in any row, it matters only in our columns."""


def token() -> str | None:
    """The token in the environment, if there is one."""
    value = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} holds characters that no header can carry")
    return value or None


def options_to_send(options: CheckerOptions, choices: Choices) -> dict[str, Any]:
    """Those of a checker's options, and of a task's choices, that are not at their defaults."""
    if choices.descriptions:
        raise InputError("--descriptions names a file, which cannot go to a service")
    usual = Choices()
    sent = {
        name: getattr(choices, name)
        for name in (*CHECKER_CHOICES, *RUN_CHOICES)
        if getattr(choices, name) != getattr(usual, name)
    }
    sent |= {"extract": options.settings.extract, "memory": options.settings.memory}
    sent |= {"feedback_tests": options.feedback_tests}
    return {name: value for name, value in sent.items() if value is not None}


def options_received(sent: Mapping[str, Any]) -> CheckerOptions:
    """The options of a request. Raises InputError for any that a client may not set."""
    if unknown := sorted(sent.keys() - {*CHECKER_OPTIONS, *RUN_CHOICES}):
        raise InputError(f"there is no option {unknown[0]}; there are {', '.join(CHECKER_OPTIONS)}")
    of_runs = {name: sent[name] for name in sent.keys() & RUN_CHOICES}
    of_checker = {name: sent[name] for name in sent.keys() & CHECKER_OPTIONS}
    options = checked_options({**of_checker, "allow_code_execution": True})
    choices = replace(options.choices, **checked_values(of_runs, options_of(Choices)))
    return replace(options, choices=choices, from_clients=True)


def encoded(value: Any) -> Any:
    """A row or a value in it as JSON's data, so that a tuple or a key of 1 stays what it is."""
    if value is None or isinstance(value, str | float):
        return value
    if isinstance(value, int):
        return value if value.bit_length() < _MAX_PLAIN_BITS else _tagged("int", hex(value))
    if isinstance(value, list):
        return list(map(encoded, value))
    if isinstance(value, TypedColumns):
        return _tagged("row", encoded(dict(value)))
    if isinstance(value, ArrowRow):
        return _tagged("arrow", encoded(dict(value)))
    if isinstance(value, Mapping):
        if _TAG not in value and all(isinstance(key, str) for key in value):
            return {key: encoded(item) for key, item in value.items()}
        return _tagged("dict", [[encoded(key), encoded(item)] for key, item in value.items()])
    if type(value) in _COLLECTIONS.values():
        return _tagged(type(value).__name__, list(map(encoded, value)))
    if isinstance(value, bytes):
        return _tagged("bytes", value.hex())
    if isinstance(value, complex):
        return _tagged("complex", [value.real, value.imag])
    if hasattr(value, "tolist"):  # NumPy's
        return encoded(value.tolist())
    return _tagged("object", None)


def decoded(value: Any) -> Any:
    """Undoes `encoded`. Raises TypeError or ValueError at what that cannot have given."""
    if isinstance(value, list):
        return list(map(decoded, value))
    if not isinstance(value, dict):
        return value
    if _TAG not in value:
        return {key: decoded(item) for key, item in value.items()}
    match decoded(value[_TAG]):
        case ["int", str(digits)]:
            return int(digits, 16)
        case ["row", dict(columns)]:
            return TypedColumns(columns)
        case ["arrow", dict(columns)]:
            return ArrowRow(columns)
        case ["dict", list(pairs)]:
            return dict(pairs)
        case [str(kind), list(items)] if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](items)
        case ["bytes", str(digits)]:
            return bytes.fromhex(digits)
        case ["complex", [float(real), float(imaginary)]]:
            return complex(real, imaginary)
        case ["object", None]:
            return _Opaque()
    raise ValueError(f"the key {_TAG} is reserved")


def _tagged(kind: str, content: Any) -> dict[str, Any]:
    return {_TAG: [kind, content]}


def error_to_send(error: BaseException) -> dict[str, str]:
    for name, kind in _ERRORS.items():
        if isinstance(error, kind):
            return {"kind": name, "message": str(error)}
    return {"kind": SampleFault.__name__, "message": f"the service failed: {error!r}"}


def error_received(sent: Mapping[str, str]) -> RedraftError:
    return _ERRORS[sent["kind"]](sent["message"])


def plain_record(record: Record) -> Any:
    """Lets `json.dumps` write a record, as its `default`."""
    return record.model_dump()
