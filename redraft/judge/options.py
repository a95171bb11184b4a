"""The keywords that `redraft.Checker` takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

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


def checked_options(keywords: Mapping[str, Any]) -> CheckerOptions:
    """Turns a checker's keyword arguments into its options.

    Raises InputError for a wrong keyword or value, and without the consent to run code.
    """
    from redraft.taskfiles.columns import renamed_by  # slow, and most commands need none of it

    of_settings = options_of(CheckerSettings)
    of_choices = {name: options_of(Choices)[name] for name in _CHOICES}
    known = of_settings | of_choices | options_of(CheckerOptions)
    if unknown := sorted(keywords.keys() - known.keys()):
        raise InputError(f"a checker has no option {unknown[0]}; it has {', '.join(sorted(known))}")
    values = checked_values(keywords, known)
    options = CheckerOptions(
        CheckerSettings(**{name: values[name] for name in values.keys() & of_settings}),
        Choices(**{name: values[name] for name in values.keys() & of_choices}),
        values.get("templates", {}),
    )
    if not options.settings.allow_code_execution:
        raise InputError("this runs code in a sandbox; allow that with allow_code_execution=True")
    # Each of these refuses a wrong value now, and not with every row.
    renamed_by(options.choices.columns)
    if options.templates:
        Templates(options.templates)
    return options
