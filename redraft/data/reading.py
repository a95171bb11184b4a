"""A task file, or a folder with a folder for each problem, as rows that know their lines."""

import gzip
import io
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from redraft.data.files import DAMAGED_GZIP
from redraft.data.places import Place, Placed
from redraft.data.plain_yaml import read_yaml
from redraft.errors import InputError
from redraft.python_source import parse
from redraft.runtimes.languages import language_key
from redraft.sandbox.base import MIB
from redraft.taskfiles.python_code import definitions

Row = Placed | InputError  # one that cannot be read does not end the file
MAX_BYTES = 32 * MIB
MAX_ROW = 256 * MIB
TOO_LONG = f"a row or a line may take {MAX_ROW >> 20} MiB at most"
NOT_UTF_8 = "this is not UTF-8 text; save the file as UTF-8"
_UNDECODED = re.compile("[\udc80-\udcff]")
INDEXES = ("tasks.yaml", "tasks.yml", "tasks.jsonl")
# Files that were joined end to end keep their byte-order marks.
_BETWEEN_ROWS = re.compile(r"[\s,\[\]\ufeff]*")
SETTINGS = ("task.yaml", "task.yml")
COLUMN_FILES = {name: name for name in ("prompt", "test", "visible_test")}
COLUMN_FILES["solution"] = "canonical_solution"


def lines_of(path: Path) -> Iterator[str]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            encoding = json.detect_encoding(file.read(4))
            file.seek(0)
            text = io.TextIOWrapper(file, encoding, "surrogateescape")
            for number, line in enumerate(iter(lambda: text.readline(MAX_ROW + 1), ""), 1):
                if len(line) > MAX_ROW:
                    raise Place(path, number).error(TOO_LONG)
                if not line.isascii() and _UNDECODED.search(line):
                    raise Place(path, number).error(NOT_UTF_8)
                yield line
    except UnicodeDecodeError as error:
        raise Place(path).error(NOT_UTF_8) from error
    except DAMAGED_GZIP as error:
        raise InputError(f"{path} is a damaged or cut-off gzip file: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_text(path: Path) -> str:
    text = _taken(lines_of(path), MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(
            f"{path} is larger than {MAX_BYTES >> 20} MiB, as only JSON Lines and tables may be"
        )
    return text


def _taken(lines: Iterator[str], size: int) -> str:
    """Whole lines, up to the first that reaches that size."""
    taken = []
    while size > 0 and (line := next(lines, "")):
        taken.append(line)
        size -= len(line)
    return "".join(taken)


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def task_file(path: Path) -> Path:
    """A folder that holds a tasks.yaml means that file."""
    return next((path / name for name in INDEXES if (path / name).is_file()), path)


def file_rows(path: Path) -> Iterator[Row]:
    suffix = suffix_of(path)
    is_json = suffix not in (".yaml", ".yml") and (
        "json" in suffix or next(filter(str.strip, lines_of(path)), "").lstrip()[:1] in ("{", "[")
    )
    for document in _json_values(path) if is_json else read_yaml(read_text(path), path):
        shared = Placed(Place(path, 1))
        if isinstance(document, Placed) and isinstance(document.get("tasks"), list):
            shared, document = document, document.pop("tasks")
        for row in document if isinstance(document, list) else filter(None, [document]):
            if not isinstance(row, Placed | InputError):
                raise InputError(
                    f"{path}: a problem has columns such as task_id and prompt, and "
                    f"{str(row)[:40]!r} has none"
                )
            if isinstance(row, Placed):
                row.fill_from(shared)
            yield row


def _json_values(path: Path) -> Iterator[Row]:
    """One object a line, or one after another, or in an array. It holds few at a time."""
    lines, text, at, place = lines_of(path), "", 0, Place(path, 1)

    def placed(pairs: list[tuple[str, Any]]) -> Placed:
        mapping = Placed(place)
        for key, value in pairs:
            if key in mapping:
                raise ValueError(f"{key} is set twice")
            mapping[key] = value
        return mapping

    decoder = json.JSONDecoder(object_pairs_hook=placed)
    while True:
        start = _BETWEEN_ROWS.match(text, at).end()  # type: ignore[union-attr]
        place, at = Place(path, place.line + text.count("\n", at, start)), start
        try:
            row, end = decoder.raw_decode(text, at)
            if not isinstance(row, Placed):
                row = place.error("expected an object, with columns such as task_id and prompt")
        except (ValueError, RecursionError) as error:
            goes_on = isinstance(error, json.JSONDecodeError) and error.pos == len(text)
            if goes_on and len(text) - at > MAX_ROW:
                raise place.error(TOO_LONG) from error
            if goes_on and (more := _taken(lines, max(MIB, len(text) - at))):
                begun = text.rfind("\n", 0, at) + 1
                text, at = text[begun:] + more, at - begun
                continue
            if at == len(text):
                return
            row = place.error(_not_json(error, text, at, place))
            if text[at - 1 : at] not in ("", "\n", "\ufeff"):  # so no line's end need end a row
                raise row from error
            end = text.find("\n", at) + 1 or len(text)
            if text[end : end + 1] in (" ", "\t") or text[at:end].strip() == "{":
                raise row from error
        yield row
        place, at = Place(path, place.line + text.count("\n", at, end)), end


def _not_json(error: Exception, text: str, start: int, place: Place) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return f"not JSON that can be read ({error})"
    line = place.line + text.count("\n", start, error.pos)
    return f"not JSON ({error.msg.removesuffix(' at')} at line {line}, column {error.colno})"


def placed_row(row: Mapping[str, Any], place: Place) -> Placed:
    """A row that came from memory or from a table."""
    placed = Placed(place)
    placed.is_released_format = False
    placed.update((str(key), _plain(value)) for key, value in row.items())
    return placed


def _plain(value: Any) -> Any:
    """pandas holds lists as NumPy's arrays."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(map(_plain, value)) if isinstance(value, list) else value


def folder_rows(path: Path) -> Iterator[Row]:
    """Each folder in it is a problem, unless it is one itself."""
    try:
        folders = [path] if is_problem(path) else sorted(path.glob("[!._]*"))
        for folder in filter(Path.is_dir, folders):
            if is_problem(folder):
                try:
                    yield _row(folder)
                except InputError as error:
                    yield error
            elif any(folder.glob("test*.*")) or any(folder.glob("solution.*")):
                yield InputError(f"{folder} is no problem's folder: it has no prompt.md")
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error


def is_problem(folder: Path) -> bool:
    return any(path.name in SETTINGS or column_in(path) == "prompt" for path in folder.iterdir())


def column_in(path: Path) -> str | None:
    """Neither test.csv nor solution.py.bak holds one."""
    column = COLUMN_FILES.get(path.stem.lower())
    is_words = column == "prompt" and path.suffix.lower() in (".md", ".txt", ".rst")
    return column if is_words or language_key(path.suffix[1:]) else None


def _readable(row: Row) -> Placed:
    if isinstance(row, InputError):
        raise row
    return row


def _row(folder: Path) -> Placed:
    row, found = Placed(Place(folder)), Placed(Place(folder))
    for path in (folder / name for name in SETTINGS if (folder / name).is_file()):
        row, *others = list(map(_readable, file_rows(path))) or [row]
        if others:
            raise others[0].place.error("a problem's folder holds one problem")
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        if column := column_in(path):
            if column in found or column in row:
                raise InputError(f"{path}: {column} is given twice in this folder")
            found.put(column, text := read_text(path), Place(path, 1))
            if language := language_key(path.suffix[1:]):
                found["language"] = language
            if column == "prompt" and language == "python":
                for node in definitions(parse(text) or parse(f"{text}\n    pass"))[-1:]:
                    found["entry_point"] = node.name
    real = folder.resolve()
    tests = {*real.glob("test_*.py"), *real.glob("[!.]*_test.py")} - {real / "visible_test.py"}
    if tests:
        found.put("pytest", sorted(map(str, tests)), Place(min(tests), 1))
    if (requirements := real / "requirements.txt").is_file():
        found.put("requirements", str(requirements), Place(requirements))
    found["task_id"] = folder.name
    if "root" not in row:
        found.update(root=str(real), files=["."])
    row.fill_from(found)
    return row
