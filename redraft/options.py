"""How a setting is declared.

Each part of the program keeps its settings in a frozen dataclass, and declares each field with
`fixed` or `free`. That makes it a flag, a key of a config file and a keyword of the Python API.
A field with a plain default is no setting: the program fills it in.
"""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from enum import Flag, auto
from typing import Any


class Tag(Flag):
    """What the rest of the program must know about a setting."""

    FIXED = auto()  # it changes prompts, replies or verdicts, so a run keeps it to the end
    COMMON = auto()  # `redraft run --help` shows it
    COMMAND_LINE = auto()  # the Python API does not take it
    WHOLE_COMMAND = auto()  # an entry of a sweep cannot set it
    CONNECTION = auto()  # a hint model on the same server shares it
    TEXT = auto()  # a config file's 1.10 or 010 is a name here, and not a number

    # `score` and `check` take a setting that has one of these.
    RULE = auto()  # a reply gets its verdict by it
    SELECTION = auto()  # it chooses among a task's problems
    EXECUTION = auto()  # it says where code is run
    SCORING = auto()  # any other that they take

    # A setting with some of these has an effect only on those back ends.
    OPENAI = auto()
    HF = auto()
    VLLM = auto()
    PYTHON = auto()

    # A setting with one of these has an effect only in a command that uses that feature.
    FOR_HINTS = auto()
    FOR_RESAMPLE = auto()
    FOR_CELLS = auto()
    FOR_DOCKER = auto()
    FOR_SOME_TASKS = auto()  # those that name it in their `choices_used`


ANY_SCORING = Tag.RULE | Tag.SELECTION | Tag.EXECUTION | Tag.SCORING
LOCAL = Tag.HF | Tag.VLLM
ANY_BACKEND = Tag.OPENAI | LOCAL | Tag.PYTHON
NO_TAGS = Tag(0)

# Takes a value as the user wrote it, before its type is checked. It may raise a ValueError.
Parse = Callable[[Any], object]


@dataclass(frozen=True)
class Option:
    """One setting, as its part declared it."""

    name: str
    type: Any
    default: Any
    help: str
    tags: Tag
    parse: Parse | None
    limits: Mapping[str, Any]  # pydantic's, such as `ge` and `le`

    @property
    def is_switch(self) -> bool:
        """Whether it is turned on or off, as with `--stream` and `--no-stream`."""
        return self.type in (bool, bool | None)

    def has(self, tags: Tag) -> bool:
        """Whether it has any of these."""
        return bool(self.tags & tags)


def free(
    default: Any, help: str, tags: Tag = NO_TAGS, *, parse: Parse | None = None, **limits: Any
) -> Any:
    """Declares a setting that may differ each time a run is resumed."""
    declared = {"default": default, "help": help, "tags": tags, "parse": parse, "limits": limits}
    if isinstance(default, dict | list):
        return field(default_factory=lambda: copy(default), metadata=declared)
    return field(default=default, metadata=declared)


def fixed(default: Any, help: str, tags: Tag = NO_TAGS, **rest: Any) -> Any:
    """Declares a setting that a run keeps to the end."""
    return free(default, help, tags | Tag.FIXED, **rest)


def options_of(part: Any) -> dict[str, Option]:
    """The settings that a part's dataclass declares, by name."""
    return {
        one.name: Option(one.name, one.type, **one.metadata) for one in fields(part) if one.metadata
    }


def values_of(part: Any) -> dict[str, Any]:
    """The value of each of a part's settings, by name."""
    return {one.name: getattr(part, one.name) for one in fields(part) if one.metadata}


def comma_separated(value: object) -> object:
    """Lets a list be written as `a,b`."""
    if not isinstance(value, str | int):
        return value
    items = [item.strip() for item in str(value).split(",") if item.strip()]
    if not items:
        raise ValueError("is empty")
    return items


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def setting_name(key: object) -> str:
    """The setting that a key names. A key of a config file may be spelt like its flag."""
    return str(key).strip().lstrip("-").replace("-", "_")
