"""YAML as plain data, with lines. It builds no objects, and guesses no types.

YAML would read the id 010 as 8, the answer `no` as false and 12:30 as 750. Here an unquoted word
stays text until a column that holds values asks for `typed`.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from redraft.data.places import Place, Placed

DEEPEST = 50
MAX_VALUES = 1_000_000  # with every alias written out
MAX_CHARACTERS = 128 << 20  # likewise
_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?", re.ASCII)
_LOOSE_NUMBER = re.compile(
    r"[-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[-+]?0[xob][\da-fA-F]+", re.ASCII
)
NULLS = ("", "~", "null", "Null", "NULL")
_WORDS = {
    **dict.fromkeys((*NULLS, "None")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **{word: float(word.replace(".", "")) for word in (".inf", "-.inf", ".nan")},
}


class Unquoted(str):
    pass


def typed(value: Any) -> Any:
    """JSON's types, and Python's None, True and False. Raises ValueError where it is unclear."""
    if isinstance(value, list):
        return list(map(typed, value))
    if isinstance(value, dict):
        return {typed(key): typed(item) for key, item in value.items()}
    if not isinstance(value, Unquoted):
        return value
    if _NUMBER.fullmatch(value):
        return json.loads(value)
    if _LOOSE_NUMBER.fullmatch(value):
        raise ValueError(f"{value} may be a number or text; quote it, or write it as JSON would")
    if value.startswith("("):
        raise ValueError(f"{value} looks like a tuple; write a list, or quote the text")
    return _WORDS.get(value, str(value))


def read_yaml(text: str, path: Path) -> list[Any]:
    """Each of its documents."""
    try:
        return list(_Reader(text, path).documents())
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        place = Place(path, mark.line + 1 if mark else 0)
        advice = "indent with spaces, and put code or text that holds a colon below a `|`"
        if re.search(r"^ *(?:- )?(?:[\w-]+:)?\xa0", text, re.MULTILINE):
            advice = "it holds no-break spaces, as text copied from a page does"
        elif text.lstrip().startswith("```"):
            advice = "remove the Markdown fence around it"
        raise place.error(f"not YAML ({error.problem}); {advice}") from error
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise Place(path, line).error(f"not YAML ({error.reason})") from error


class _Reader:
    def __init__(self, text: str, path: Path) -> None:
        self._events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)
        self._path = path
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._values = self._characters = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                yield self._value(event, 0)

    def _place(self, event: Any) -> Place:
        return Place(self._path, event.start_mark.line + 1)

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, event: Any, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise self._place(event).error(
                f"with its aliases written out, the file holds over {MAX_VALUES:,} values or "
                f"{MAX_CHARACTERS >> 20} MiB"
            )

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._place(event).error(f"*{event.anchor} names no anchor above it")
            value, *size = self._anchors[event.anchor]
            self._count(event, *size)
            return value
        if event.tag and event.tag != "tag:yaml.org,2002:str":
            raise self._place(event).error(f"tags such as {event.tag} are not read; quote the text")
        if depth > DEEPEST:
            raise self._place(event).error(f"this is nested over {DEEPEST} deep")
        before = self._values, self._characters
        self._count(event, 1, len(getattr(event, "value", "")))
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else Unquoted(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(child, depth + 1) for child in self._children()]
        else:
            value = self._mapping(self._place(event), depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (
                value,
                self._values - before[0],
                self._characters - before[1],
            )
        return value

    def _mapping(self, place: Place, depth: int) -> Placed:
        mapping = Placed(place)
        for event in self._children():
            key = self._value(event, depth)
            if not isinstance(key, str):
                raise self._place(event).error("a key should be text or a number")
            if key in mapping:
                raise self._place(event).error(f"{key} is set twice")
            mapping.put(key, self._value(next(self._events), depth), self._place(event))
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, Placed):
                raise mapping.place_of("<<").error("<< should name a mapping")
            mapping.fill_from(defaults)
        return mapping
