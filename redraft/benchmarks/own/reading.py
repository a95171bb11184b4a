"""A task file, or a folder with a folder for each problem, as rows that know their lines."""

import gzip
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from redraft.benchmarks.data import DAMAGED_GZIP
from redraft.benchmarks.own.places import Place, Placed
from redraft.benchmarks.own.plain_yaml import read_yaml
from redraft.benchmarks.own.python_code import definitions
from redraft.errors import InputError
from redraft.python_source import parse
from redraft.runtimes.languages import language_key

MOST_BYTES = 32 << 20
INDEXES = ("tasks.yaml", "tasks.yml", "tasks.jsonl")
# Files that were joined end to end keep their byte-order marks.
_BETWEEN_ROWS = re.compile(r"[\s,\[\]\ufeff]*")
SETTINGS = ("task.yaml", "task.yml")
COLUMN_FILES = {name: name for name in ("prompt", "test", "visible_test")}
COLUMN_FILES["solution"] = "canonical_solution"


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            data = file.read(MOST_BYTES + 1)
    except DAMAGED_GZIP as error:
        raise InputError(f"{path} is a damaged or cut-off gzip file: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > MOST_BYTES:
        raise InputError(f"{path} is larger than {MOST_BYTES >> 20} MiB; split it")
    try:
        return re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        place = Place(path, data[: error.start].count(b"\n") + 1)
        raise place.error("this is not UTF-8 text; save the file as UTF-8") from error


def task_file(path: Path) -> Path:
    """A folder that holds a tasks.yaml means that file."""
    return next((path / name for name in INDEXES if (path / name).is_file()), path)


def file_rows(path: Path) -> Iterator[Placed]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    text = read_text(path)
    is_json = suffix not in (".yaml", ".yml") and (
        "json" in suffix or text.lstrip().startswith(("{", "["))
    )
    for document in _json_values(text, path) if is_json else read_yaml(text, path):
        shared = Placed(Place(path, 1))
        if isinstance(document, Placed) and isinstance(document.get("tasks"), list):
            shared, document = document, document.pop("tasks")
        for row in document if isinstance(document, list) else filter(None, [document]):
            if not isinstance(row, Placed):
                raise InputError(
                    f"{path}: a problem has columns such as task_id and prompt, and "
                    f"{str(row)[:40]!r} has none"
                )
            row.fill_from(shared)
            yield row


def _json_values(text: str, path: Path) -> Iterator[Placed]:
    """One object a line, or one after another, or in an array."""
    place, at = Place(path, 1), 0

    def placed(pairs: list[tuple[str, Any]]) -> Placed:
        mapping = Placed(place)
        for key, value in pairs:
            if key in mapping:
                raise place.error(f"{key} is set twice")
            mapping[key] = value
        return mapping

    decoder, counted = json.JSONDecoder(object_pairs_hook=placed), 0
    while (at := _BETWEEN_ROWS.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        place, counted = Place(path, place.line + text.count("\n", counted, at)), at
        try:
            row, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise place.error(f"not JSON ({cause})") from error
        except (ValueError, RecursionError) as error:
            raise place.error(f"not JSON that can be read ({error})") from error
        if not isinstance(row, Placed):
            raise place.error("expected an object, with columns such as task_id and prompt")
        yield row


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


def folder_rows(path: Path) -> Iterator[Placed]:
    """Each folder in it is a problem, unless it is one itself."""
    try:
        folders = [path] if is_problem(path) else sorted(path.glob("[!._]*"))
        for folder in filter(Path.is_dir, folders):
            if is_problem(folder):
                yield _row(folder)
            elif any(folder.glob("test*.*")) or any(folder.glob("solution.*")):
                raise InputError(f"{folder} is no problem's folder: it has no prompt.md")
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error


def is_problem(folder: Path) -> bool:
    return any(path.name in SETTINGS or column_in(path) == "prompt" for path in folder.iterdir())


def column_in(path: Path) -> str | None:
    """Neither test.csv nor solution.py.bak holds one."""
    column = COLUMN_FILES.get(path.stem.lower())
    is_words = column == "prompt" and path.suffix.lower() in (".md", ".txt", ".rst")
    return column if is_words or language_key(path.suffix[1:]) else None


def _row(folder: Path) -> Placed:
    row, found = Placed(Place(folder)), Placed(Place(folder))
    for path in (folder / name for name in SETTINGS if (folder / name).is_file()):
        row, *others = list(file_rows(path)) or [row]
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
