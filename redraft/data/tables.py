"""Reads tables whose cells are all text: CSV, TSV and Excel workbooks."""

import csv
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime, time
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from redraft.data.places import Place, Placed, Row, TableText
from redraft.data.text import MAX_ROW, read_lines
from redraft.errors import InputError
from redraft.plurals import counted

MAX_HEADING_LINE = 50  # a title or comments may stand above the heading
MAX_HEADING_CHARACTERS = 100_000
# A spreadsheet separates with semicolons in a country that writes decimals with commas.
SEPARATORS = (",", "\t", ";", "|")
EXCEL_CELL_CHARACTERS = 32_767  # Excel cuts a longer text off here

Cells = Sequence[str]


class _HeadingScore(NamedTuple):
    """How much a line looks like a table's heading. The first line with the highest score is it."""

    known_columns: int  # two are proof enough, so that no later line can outscore the heading
    has_several_cells: bool
    is_no_comment: bool


def _heading_score(cells: Cells, columns: Collection[str]) -> _HeadingScore:
    names = {_letters(cell) for cell in cells if cell.strip()}
    is_no_comment = bool(names) and not cells[0].lstrip().startswith("#")
    known = names & set(map(_letters, columns))
    return _HeadingScore(min(len(known), 2), len(names) > 1, is_no_comment)


def _letters(name: str) -> str:
    """Drops a name's case and separators, so that `Task ID` and `task_id` are one column."""
    return re.sub(r"[\s_-]", "", name.lower())


def columns_of(row: Mapping[Any, Any], names: Collection[str], where: object) -> dict[str, Any]:
    """The row's values under those one-word names, however its headings spell them."""
    found: dict[str, Any] = {}
    for heading, value in row.items():
        name = _letters(str(heading))
        if name in found:
            raise InputError(f"{where}: {name} is given twice, in two spellings")
        if name in names:
            found[name] = value
    return found


def _rows(lines: Iterator[tuple[Cells, Place]]) -> Iterator[Row]:
    """The rows of a table whose first line is its heading."""
    heading, place = next(lines)
    for name, count in Counter(heading).items():
        if name.strip() and count > 1:
            raise place.error(f"{name} heads two columns")
    for cells, place in lines:
        is_blank = not any(cell.strip() for cell in cells)
        # Files that were joined end to end repeat their heading. A pasted one ends in a fence.
        if is_blank or cells == heading or cells == ["```"]:
            continue
        if any(cell.strip() for cell in cells[len(heading) :]):
            yield place.error(
                f"the row has {counted(len(cells), 'cell')}, and the heading {len(heading)}"
            )
            continue
        named = zip_longest(heading, cells, fillvalue="")
        yield Placed(place, {name: TableText(cell) for name, cell in named if name.strip()})


def separated_rows(path: Path, columns: Collection[str]) -> Iterator[Row]:
    """The rows of a CSV or TSV file. Its heading is the first line that names `columns`."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW))
    lines = read_lines(path)
    top = _top_lines(lines)
    if not top:
        return
    scores = [_heading_score(_split(line, _separator(line)), columns) for line in top]
    skipped = scores.index(max(scores))
    yield from _rows(_parse(path, top[skipped], chain(top[skipped + 1 :], lines), skipped))


def _top_lines(lines: Iterator[str]) -> list[str]:
    """The lines among which the heading is sought. A long one is a row, and so ends the search."""
    top = []
    for line in islice(lines, MAX_HEADING_LINE):
        top.append(line)
        if len(line) > MAX_HEADING_CHARACTERS:
            break
    return top


def _separator(heading: str) -> str:
    return max(SEPARATORS, key=heading.count)


def _split(line: str, separator: str) -> Cells:
    start = line[:MAX_HEADING_CHARACTERS]
    return next(csv.reader([start], delimiter=separator, skipinitialspace=True), [])


def _parse(
    path: Path, heading: str, rest: Iterable[str], skipped: int
) -> Iterator[tuple[Cells, Place]]:
    separator = _separator(heading)
    is_spaced = f"{separator} " in heading  # elsewhere a cell's first spaces are an indent
    reader = csv.reader(
        chain([heading], rest), delimiter=separator, skipinitialspace=is_spaced, strict=True
    )
    place = Place(path, skipped + 1)
    try:
        for cells in reader:
            yield cells, place
            place = Place(path, skipped + reader.line_num + 1)
    except csv.Error as error:
        if "field limit" in str(error):
            raise place.error(f"a cell may take {MAX_ROW >> 20} MiB at most") from error
        raise place.error(f"a quote is not closed, or not doubled in a cell ({error})") from error


def workbook_rows(path: Path, columns: Collection[str]) -> Iterator[Row]:
    """The rows of the one sheet of an Excel workbook whose heading names `columns`."""
    try:
        with closing(_open_workbook(path)) as workbook:
            sheet, skipped = _find_table(path, workbook.worksheets, columns)
            for row in _rows(islice(_sheet_lines(path, sheet), skipped, None)):
                yield _unless_cut_off(row)
    except InputError:
        raise
    except Exception as error:  # the ZIP reader, the XML parser and openpyxl each have their own
        raise InputError(
            f"cannot read {path} as an Excel workbook ({error}); it may be damaged, or have a "
            "password"
        ) from error


def _open_workbook(path: Path) -> Any:
    import openpyxl  # slow to import

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_ROW:
            raise InputError(
                f"{path} is larger than {MAX_ROW >> 20} MiB when unpacked, the limit for a "
                "workbook; save it as CSV"
            )
    with warnings.catch_warnings(action="ignore"):  # they are about styles
        return openpyxl.load_workbook(path, read_only=True, data_only=True)


def _find_table(path: Path, sheets: Iterable[Any], columns: Collection[str]) -> tuple[Any, int]:
    """The sheet that holds the rows, and how many of its lines stand above the heading."""
    headings: dict[Any, tuple[_HeadingScore, int]] = {}
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state them wrongly, which would hide rows
        top = islice(_sheet_lines(path, sheet), MAX_HEADING_LINE)
        scores = [_heading_score(cells, columns) for cells, _ in top]
        if scores:
            headings[sheet] = max(scores), scores.index(max(scores))
    if not headings:
        raise InputError(f"{path} is empty")
    tables = [sheet.title for sheet, (score, _) in headings.items() if score.known_columns > 1]
    if len(tables) > 1:
        raise InputError(f"{path} has rows in the sheets {', '.join(tables)}; keep one in a file")
    best = max(headings, key=lambda sheet: headings[sheet][0])
    _, skipped = headings[best]
    return best, skipped


def _sheet_lines(path: Path, sheet: Any) -> Iterator[tuple[Cells, Place]]:
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield [_cell_text(value) for value in values], Place(path, number, "row")


def _cell_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date().isoformat()
    # A workbook spells a carriage return out, and openpyxl leaves it so.
    return str(value).replace("_x000D_", "\r")


def _unless_cut_off(row: Row) -> Row:
    if isinstance(row, Placed):
        for name, text in row.items():
            if len(text) == EXCEL_CELL_CHARACTERS:
                return row.place.error(
                    f"{name} has {EXCEL_CELL_CHARACTERS:,} characters, where Excel cuts a text "
                    "off; keep such rows in CSV or JSON Lines"
                )
    return row
