"""Checks the values that a user gave against the settings' declarations."""

from collections.abc import Mapping
from copy import copy
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from redraft.errors import InputError
from redraft.options import Option, flag

_CONFIG = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


def checked_values(
    values: Mapping[str, Any], options: Mapping[str, Option], origin: str = ""
) -> dict[str, Any]:
    """Each value in its setting's type. `origin` begins the message about a wrong one."""
    checked = {}
    for name, value in values.items():
        if name not in options:
            raise InputError(origin + _unknown_setting(name, options))
        try:
            checked[name] = _checked_value(value, options[name])
        except ValueError as error:
            raise InputError(f"{origin}{flag(name)} {_in_words(error)}") from error
    return checked


def _checked_value(value: Any, option: Option) -> Any:
    # YAML reads `yes` and `off` as booleans, which would pass for 1 and 0.
    if isinstance(value, bool) and not option.is_switch:
        raise ValueError("cannot be true or false")
    parse = option.parse or copy
    annotation: Any = Annotated[option.type, Field(**option.limits), BeforeValidator(parse)]
    return TypeAdapter(annotation, config=_CONFIG).validate_python(value)


def _unknown_setting(name: str, options: Mapping[str, Option]) -> str:
    if near := get_close_matches(name, options, n=1):
        return f"unknown setting {name!r}; did you mean {near[0]}?"
    return f"unknown setting {name!r}"


def _in_words(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    message = error.errors()[0]["msg"]
    return message.removeprefix("Value error, ").replace("Input should", "should")
