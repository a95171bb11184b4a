"""Reads JSON value by value: one a line, one after another, or the items of an array."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from redraft.data.places import MAX_DEPTH, TOO_DEEP, Place, is_too_deep
from redraft.data.text import MAX_ROW, OnBytes, read_lines, too_long
from redraft.errors import InputError

# Files that were joined end to end keep their byte-order marks.
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")


def json_values(
    path: Path, limit: int = MAX_ROW, on_bytes: OnBytes | None = None
) -> Iterator[tuple[Any, Place]]:
    """Each value with its place. An outermost array gives its items.

    Only one is held at a time. A bad line of JSON Lines gives an InputError as its value, and the
    next line is read. Any other fault is raised, since it is then unknown where a value ends.
    """
    return _Scanner(path, limit, on_bytes).values()


def read_json(path: Path, limit: int = MAX_ROW) -> list[Any]:
    """All the values that `json_values` gives. Raises the first fault."""
    values = []
    for value, _ in json_values(path, limit):
        if isinstance(value, InputError):
            raise value
        values.append(value)
    return values


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a key that is set twice, of which Python would keep the last without a word."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"{key} is set twice")
    return mapping


_DECODER = json.JSONDecoder(object_pairs_hook=_mapping)


class _Scanner:
    def __init__(self, path: Path, limit: int, on_bytes: OnBytes | None) -> None:
        self._path = path
        self._limit = limit
        self._lines = read_lines(path, limit, on_bytes)
        self._text = ""  # whole lines
        self._position = 0  # in the text
        self._line = 1  # the number of the line at that position

    def values(self) -> Iterator[tuple[Any, Place]]:
        open_array: Place | None = None
        count = 0
        previous_line = 0
        while character := self._next_character():
            place = Place(self._path, self._line)
            if character == "[" and not open_array:
                open_array = place
                self._position += 1
            elif character == "]" and open_array:
                open_array = None
                self._position += 1
            else:
                count += 1
                if place.line == previous_line:  # then the line does not say which it is
                    place = Place(self._path, count, "item")
                previous_line = self._line
                yield self._value(place), place
        if open_array:
            raise open_array.error("this array is never closed; the file may be cut off")

    def _next_character(self) -> str:
        """Moves to the next character that is not a separator. Gives "" at the file's end."""
        while True:
            gap = _BETWEEN_VALUES.match(self._text, self._position)
            assert gap
            self._move_to(gap.end())
            if self._position < len(self._text):
                return self._text[self._position]
            if not self._read_more():
                return ""

    def _value(self, place: Place) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                is_unfinished = error.pos == len(self._text)
                if is_unfinished and len(self._text) - self._position > self._limit:
                    raise too_long(place, self._limit) from error
                if is_unfinished and self._read_more():
                    continue
                return self._skip_line(place.error(self._describe(error)))
            except RecursionError:
                return self._skip_line(place.error(TOO_DEEP))
            except ValueError as error:
                return self._skip_line(place.error(f"not JSON that can be read ({error})"))
            # Counting its brackets is far quicker than walking through a value.
            span = self._position, end
            brackets = self._text.count("[", *span) + self._text.count("{", *span)
            self._move_to(end)
            if brackets > MAX_DEPTH and is_too_deep(value):
                return place.error(TOO_DEEP)
            return value

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """Doubles the unread text, so that a long value is parsed only a few times."""
        wanted = len(self._text) - self._position
        lines = []
        for line in self._lines:
            lines.append(line)
            wanted -= len(line)
            if wanted <= 0:
                break
        if not lines:
            return False
        line_start = self._text.rfind("\n", 0, self._position) + 1
        self._text = self._text[line_start:] + "".join(lines)
        self._position -= line_start
        return True

    def _skip_line(self, error: InputError) -> InputError:
        """Moves past a bad line of JSON Lines. In any other layout, raises the error."""
        start = self._position
        end = self._text.find("\n", start) + 1 or len(self._text)
        begins_line = start == 0 or self._text[start - 1] in "\n\ufeff"
        goes_on_below = self._text.startswith((" ", "\t"), end) or self._text[start:end] == "{\n"
        if goes_on_below or not begins_line:
            raise error
        self._move_to(end)
        return error

    def _describe(self, error: json.JSONDecodeError) -> str:
        line = self._line + self._text.count("\n", self._position, error.pos)
        cause = f"{error.msg.removesuffix(' at')} at line {line}, column {error.colno}"
        found = self._text[error.pos : error.pos + 20].partition("\n")[0]
        return f"not JSON ({cause}, before {found!r})" if found else f"not JSON ({cause})"
