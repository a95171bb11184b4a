"""Arguments and results that are mappings, where Arrow may have added keys to them."""

from collections.abc import Iterator
from typing import Any

from redraft.taskfiles.shapes.base import Draft, Shape
from redraft.taskfiles.shapes.contests import CONTEST_COLUMNS

_VALUES = ("args", "returns", "input", "output", "inputs", "outputs")


def _convert(row: Draft) -> None:
    if not row.written.is_from_arrow:
        return
    for column in ("cases", "input_output", *CONTEST_COLUMNS):
        if column in row.as_given:  # it was text
            continue
        tests = row.get(column)
        holders = tests if isinstance(tests, list) else [tests]
        values = [one.get(key) for one in holders if isinstance(one, dict) for key in _VALUES]
        for key in _null_keys(values):
            raise row.place_of(column).error(
                f"{column} has a mapping in which {key} is null, which is also how Parquet and "
                "`datasets` hold a key that is absent; store the tests as JSON text"
            )


def _null_keys(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from (key for key, item in value.items() if item is None)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _null_keys(item)


SHAPE = Shape(_convert)
