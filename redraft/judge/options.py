"""The keywords that `redraft.Checker` takes."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal

from redraft.benchmarks.task import Choices
from redraft.errors import InputError
from redraft.judge.settings import CheckerSettings
from redraft.options import free, options_of
from redraft.templates import Templates
from redraft.validation import checked_values

_CHOICES = ("columns", "tests", "min_time_limit", "gt_time_limit_factor")


@dataclass(frozen=True)
class CheckerOptions:
    settings: CheckerSettings
    choices: Choices = field(default_factory=Choices)  # for the problems that `check` is given
    templates: dict[str, str] = free({}, "wordings that replace the built-in ones")
    feedback_tests: Literal["all", "visible"] | None = free(None, "which tests feedback may quote")
    from_clients: bool = False  # its problems come to a service, and may name nothing of its host


@dataclass(frozen=True)
class _Limits:
    """The limits that only a checker takes. In a run, they are the task's to state."""

    timeout: float | None = free(None, "seconds, for rows that state none", gt=0, le=3600)
    memory: int | None = free(None, "MiB that a program may use", ge=64, le=1 << 20)


def checked_deadline(deadline: object) -> float | None:
    """Raises InputError unless the deadline is None, or a number of seconds."""
    if deadline is None:
        return None
    if isinstance(deadline, Real) and 0 <= float(deadline) <= threading.TIMEOUT_MAX:
        return float(deadline)
    raise InputError(f"deadline should be a number of seconds, and not {deadline!r}")


def checked_options(keywords: Mapping[str, Any]) -> CheckerOptions:
    """Turns a checker's keyword arguments into its options.

    Raises InputError for a wrong keyword or value, and without the consent to run code.
    """
    from redraft.taskfiles.columns import renamed_by  # slow, and most commands need none of it

    of_settings = options_of(CheckerSettings)
    of_choices = {name: options_of(Choices)[name] for name in _CHOICES}
    known = of_settings | of_choices | options_of(CheckerOptions) | options_of(_Limits)
    if unknown := sorted(keywords.keys() - known.keys()):
        raise InputError(f"a checker has no option {unknown[0]}; it has {', '.join(sorted(known))}")
    values = checked_values(keywords, known)
    settings = {name: values[name] for name in values.keys() & {*of_settings, "memory"}}
    choices = {name: values[name] for name in values.keys() & {*of_choices, "timeout"}}
    options = CheckerOptions(
        CheckerSettings(**settings),
        Choices(**choices),
        values.get("templates", {}),
        values.get("feedback_tests"),
    )
    if not options.settings.allow_code_execution:
        raise InputError("this runs code in a sandbox; allow that with allow_code_execution=True")
    if options.settings.checker_url and options.templates:
        raise InputError("templates are code, which cannot go to the service at checker_url")
    if options.settings.checker_url and options.settings.workers:
        raise InputError("workers has no effect with checker_url; it is the service's to set")
    # Each of these refuses a wrong value now, and not with every row.
    renamed_by(options.choices.columns)
    if options.templates:
        Templates(options.templates)
    return options
