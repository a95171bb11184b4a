"""The one reader of rows, for a file of any format, a saved data set or a data set on the Hub."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from redraft.data.arrow import arrow_rows, saved_files
from redraft.data.hub_address import HUB, files_at
from redraft.data.json_values import json_values
from redraft.data.places import Place, Row, as_row
from redraft.data.plain_yaml import read_yaml
from redraft.data.tables import separated_rows, workbook_rows
from redraft.data.text import MAX_ROW, read_lines, read_text, suffix_of
from redraft.errors import InputError

UNSUPPORTED = {
    ".xls": "an old Excel workbook",
    **dict.fromkeys((".ods", ".numbers"), "a spreadsheet"),
    **dict.fromkeys((".pkl", ".pickle", ".pt"), "a pickle"),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".zst", ".xz", ".bz2", ".7z"), "an archive"),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3", ".duckdb"), "a database"),
    **{f".{name.lower()}": name for name in ("XML", "TOML", "Avro", "ORC", "HDF5", "H5", "NPZ")},
}
_TABBED_HEADING = re.compile(r"[\w -]*(\t[\w -]+)+\s*")


def read_rows(
    source: str | Path, columns: Collection[str] = (), max_row: int = MAX_ROW
) -> Iterator[Row]:
    """Each row of a source, read as it is needed.

    `columns` are the names that the caller looks for. They tell a table's heading from any title
    or comments above it. `max_row` is the most characters that a row of JSON may take.
    """
    if str(source).startswith(HUB):
        files = files_at(str(source))
    else:
        files = saved_files(Path(source)) or [Path(source)]
    for file in files:
        yield from _file_rows(file, columns, max_row)


def _file_rows(path: Path, columns: Collection[str], max_row: int) -> Iterator[Row]:
    suffix = suffix_of(path)
    if suffix in UNSUPPORTED:
        raise InputError(
            f"{path} is {UNSUPPORTED[suffix]}, a format that is not supported; "
            "save it as CSV, TSV, .xlsx, Parquet, JSON Lines or YAML"
        )
    if suffix in (".parquet", ".arrow", ".feather"):
        return arrow_rows(path)
    if suffix in (".xlsx", ".xlsm"):
        return workbook_rows(path, columns)
    if suffix in (".csv", ".tsv"):
        return separated_rows(path, columns)
    if suffix in (".yaml", ".yml"):
        return _yaml_rows(path)
    if "json" in suffix:
        return _json_rows(path, max_row)

    # The name does not say, so the first line must.
    first_line = next(filter(str.strip, read_lines(path)), "")
    if first_line.lstrip().startswith(("{", "[")):
        return _json_rows(path, max_row)
    if _TABBED_HEADING.fullmatch(first_line):  # what a spreadsheet saves as text
        return separated_rows(path, columns)
    return _yaml_rows(path)


def _json_rows(path: Path, max_row: int) -> Iterator[Row]:
    for value, place in json_values(path, max_row):
        yield as_row(value, place)


def _yaml_rows(path: Path) -> Iterator[Row]:
    """Yields the rows of a YAML file. Each document is a row, or a list of rows."""
    for document in filter(None, read_yaml(read_text(path), path)):
        for value in document if isinstance(document, list) else [document]:
            yield as_row(value, Place(path))
