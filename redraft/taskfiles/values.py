"""The types of value that a column may hold."""

import marshal
import re
import sys
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from redraft.data.plain_yaml import typed
from redraft.records import Record
from redraft.runtimes.languages import LANGUAGES, language_key

_SURROGATE = re.compile("[\ud800-\udfff]")


def with_unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def require_unicode(text: str) -> None:
    """Refuses half of a character, which JSON can hold but which cannot be sent or stored."""
    if not text.isascii() and (half := _SURROGATE.search(text)):
        raise ValueError(f"holds the lone surrogate {half[0]!a}, and text must be valid Unicode")


def _text(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    require_unicode(value)
    return with_unix_newlines(value)


def _word(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    require_unicode(value)
    return value.strip()


def _with_slashes(value: Any) -> Any:
    """Windows writes a path with backslashes."""
    return value.replace("\\", "/") if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _plain_data(value: Any) -> Any:
    """Returns a case's value, or raises ValueError if it is not plain data.

    An argument must be sent to a sandbox, and both it and a result are hashed as text.
    """
    value = typed(value)
    try:
        marshal.dumps(value)
    except ValueError as error:
        raise ValueError("should be plain data; for dates and objects, write a test") from error
    try:
        repr(value)
    except ValueError as error:
        digits = sys.get_int_max_str_digits()
        raise ValueError(f"holds a number of over {digits:,} digits, which is the limit") from error
    return value


def _language(value: Any) -> str:
    if key := language_key(str(value)):
        return key
    raise ValueError(f"should be one of {', '.join(LANGUAGES)}")


def _python_version(value: Any) -> str:
    if isinstance(value, float) and value in (3.1, 3.2):
        raise ValueError(f'is the number {value}, which may have lost a 0; write it as "{value}0"')
    if not re.fullmatch(r"3\.\d+(\.\d+)?", version := str(value).strip()):
        raise ValueError('should be a version, such as "3.10"')
    return version


Text = Annotated[str, BeforeValidator(_text)]
Word = Annotated[str, BeforeValidator(_word)]
Words = Annotated[tuple[Word, ...], BeforeValidator(_listed)]
PathText = Annotated[Word, BeforeValidator(_with_slashes)]
Paths = Annotated[tuple[PathText, ...], BeforeValidator(_listed)]
Seconds = Annotated[float, Field(gt=0, le=3600), BeforeValidator(_number)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)]
PythonVersion = Annotated[str, BeforeValidator(_python_version)]
LanguageKey = Annotated[str, BeforeValidator(_language)]


class WrittenCase(Record):
    """One of `cases`: a call with its result, or an input with its output."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    args: Annotated[list[Any] | None, BeforeValidator(_plain_data)] = None
    returns: Annotated[Any, BeforeValidator(_plain_data)] = None
    stdin: Text = ""
    stdout: Text | None = None
    visible: bool = False

    @property
    def is_call(self) -> bool:
        return self.args is not None

    @model_validator(mode="after")
    def _require_one_form(self) -> Self:
        given = self.model_fields_set - {"visible"}
        is_call = given == {"args", "returns"} and self.is_call
        is_output = given <= {"stdin", "stdout"} and self.stdout is not None
        if not (is_call or is_output):
            raise ValueError("should have args and returns, or stdin and stdout")
        return self
