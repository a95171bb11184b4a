"""The folder form: a folder for each problem, with a file for each long column."""

from collections.abc import Iterator
from pathlib import Path

from redraft.benchmarks.own.places import Place, Placed
from redraft.benchmarks.own.python_code import definitions
from redraft.benchmarks.own.reading import file_rows, read_text
from redraft.errors import InputError
from redraft.python_source import parse
from redraft.runtimes.languages import language_key

SETTINGS = ("task.yaml", "task.yml")
COLUMN_FILES = {name: name for name in ("prompt", "test", "visible_test")}
COLUMN_FILES["solution"] = "canonical_solution"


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
