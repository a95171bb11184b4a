"""The one YAML loader. It gives plain data that knows its lines, and guesses no types.

YAML would read the id 010 as 8, the answer `no` as false and 12:30 as 750. Here an unquoted word
stays text until its reader asks for `typed` or `typed_as_yaml`.
"""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from redraft.data.places import MAX_DEPTH, TOO_DEEP, Place, Placed, is_too_deep

MAX_VALUES = 1_000_000  # with every alias written out
MAX_CHARACTERS = 128 << 20  # likewise
NULLS = ("", "~", "null", "Null", "NULL")
_WORDS = {
    **dict.fromkeys((*NULLS, "None"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    ".inf": math.inf,
    "-.inf": -math.inf,
    ".nan": math.nan,
}
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?", re.ASCII)
_LOOSE_NUMBER = re.compile(
    r"[-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[-+]?0[xob][\da-fA-F]+", re.ASCII
)
_NO_BREAK_INDENT = re.compile(r"^ *(?:- )?(?:[\w-]+:)?\xa0", re.MULTILINE)


class Unquoted(str):
    """A word that stood in no quotes, and so may mean a number, a switch or nothing."""


def typed(value: Any) -> Any:
    """Reads unquoted words as JSON or Python would. Raises ValueError where one is unclear."""
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, dict):
        return {typed(key): typed(item) for key, item in value.items()}
    return _json_word(str(value)) if isinstance(value, Unquoted) else value


def _json_word(word: str) -> Any:
    if _JSON_NUMBER.fullmatch(word):
        return json.loads(word)
    if _LOOSE_NUMBER.fullmatch(word):
        raise ValueError(f"{word} may be a number or text; quote it, or write it as JSON would")
    if word.startswith("("):
        raise ValueError(f"{word} looks like a tuple; write a list, or quote the text")
    return _WORDS.get(word, word)


def typed_as_yaml(scalar: str) -> Any:
    """Reads one scalar by YAML's own rules, under which an unquoted `no` is false."""
    if not isinstance(scalar, Unquoted):
        return scalar
    word = str(scalar)
    loader: Any = yaml.SafeLoader("")
    tag = loader.resolve(yaml.ScalarNode, word, (True, False))
    if tag not in loader.yaml_constructors:  # `=` and `<<` have tags, but no values
        return word
    return loader.construct_object(yaml.ScalarNode(tag, word))


def read_yaml(text: str, path: Path) -> list[Any]:
    """Each document of a file's text. Its mappings are `Placed`."""
    try:
        return list(_Reader(text, path).documents())
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        place = Place(path, mark.line + 1 if mark else 0)
        if "nesting depth" in str(error.problem):  # the parser reads ahead, and has its own limit
            raise place.error(TOO_DEEP) from error
        raise place.error(f"not YAML ({error.problem}); {_advice(text)}") from error
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise Place(path, line).error(f"not YAML ({error.reason})") from error


def _advice(text: str) -> str:
    if _NO_BREAK_INDENT.search(text):
        return "it holds no-break spaces, as text copied from a page does"
    if text.lstrip().startswith("```"):
        return "remove the Markdown fence around it"
    return "indent with spaces, and put code or text that holds a colon below a `|`"


class _Anchored(NamedTuple):
    """A value that aliases may repeat, and what each repeat adds to the file's size."""

    value: Any
    values: int
    characters: int


class _Reader:
    """Builds values from the parser's events."""

    def __init__(self, text: str, path: Path) -> None:
        self._events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)
        self._path = path
        self._anchors: dict[str, _Anchored] = {}
        self._values = 0
        self._characters = 0

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                document = self._value(event, 0)
                if self._anchors and is_too_deep(document):  # aliases nest values further
                    raise self._place(event).error(TOO_DEEP)
                yield document

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag and event.tag != "tag:yaml.org,2002:str":
            raise self._place(event).error(f"tags such as {event.tag} are not read; quote the text")
        if depth > MAX_DEPTH:
            raise self._place(event).error(TOO_DEEP)

        values_before, characters_before = self._values, self._characters
        self._count(event, 1, len(getattr(event, "value", "")))
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else Unquoted(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(child, depth + 1) for child in self._children()]
        else:
            value = self._mapping(self._place(event), depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(
                value, self._values - values_before, self._characters - characters_before
            )
        return value

    def _alias(self, event: Any) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise self._place(event).error(f"*{event.anchor} names no anchor above it")
        self._count(event, anchored.values, anchored.characters)
        return anchored.value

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

    def _children(self) -> Iterator[Any]:
        """The first event of each value in the list or mapping that has just begun."""
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield event

    def _count(self, event: Any, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            raise self._place(event).error(
                f"with its aliases written out, the file holds over {MAX_VALUES:,} values or "
                f"{MAX_CHARACTERS >> 20} MiB"
            )

    def _place(self, event: Any) -> Place:
        return Place(self._path, event.start_mark.line + 1)
