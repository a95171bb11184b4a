"""The rows of a task: those of a file or a data set, or a folder for each problem."""

from collections.abc import Collection, Iterator
from pathlib import Path

from redraft.data.arrow import saved_files
from redraft.data.places import Place, Placed, Row, as_row, readable
from redraft.data.rows import read_rows
from redraft.data.text import read_text
from redraft.errors import InputError
from redraft.python_source import parse
from redraft.runtimes.languages import language_key
from redraft.taskfiles.python_code import definitions

SETTINGS = ("task.yaml", "task.yml")
# The column that each file in a problem's folder holds, by the file's stem.
COLUMN_FILES = {
    "prompt": "prompt",
    "test": "test",
    "visible_test": "visible_test",
    "solution": "canonical_solution",
}


def source_rows(source: str, columns: Collection[str] = ()) -> Iterator[Row]:
    """Each row of a task. `columns` are the names by which a table's heading is known."""
    path = Path(source)
    if path.is_dir() and not saved_files(path):
        return folder_rows(path)
    return _file_rows(source, columns)


def _file_rows(source: str | Path, columns: Collection[str] = ()) -> Iterator[Row]:
    """Yields the rows of a file or a data set.

    A row with a list under `tasks` stands for those rows, and gives them its other columns.
    """
    for row in read_rows(source, columns):
        if not (isinstance(row, Placed) and isinstance(row.get("tasks"), list)):
            yield row
            continue
        for value in row.pop("tasks"):
            inner = as_row(value, row.place)
            if isinstance(inner, Placed):
                inner.fill_from(row)
            yield inner


def folder_rows(path: Path) -> Iterator[Row]:
    """A row for each problem's folder in a folder, or for that folder if it is one itself."""
    try:
        folders = [path] if is_problem(path) else sorted(path.glob("[!._]*"))
        for folder in filter(Path.is_dir, folders):
            if is_problem(folder):
                try:
                    yield _folder_row(folder)
                except InputError as error:
                    yield error
            elif any(folder.glob("test*.*")) or any(folder.glob("solution.*")):
                yield InputError(f"{folder} is no problem's folder: it has no prompt.md")
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error


def is_problem(folder: Path) -> bool:
    return any(path.name in SETTINGS or column_in(path) == "prompt" for path in folder.iterdir())


def column_in(path: Path) -> str | None:
    """The column that a file holds. Neither test.csv nor solution.py.bak holds one."""
    column = COLUMN_FILES.get(path.stem.lower())
    is_words = column == "prompt" and path.suffix.lower() in (".md", ".txt", ".rst")
    return column if is_words or language_key(path.suffix[1:]) else None


def _folder_row(folder: Path) -> Placed:
    """The row that one problem's folder makes, from its files and its task.yaml."""
    row = _settings(folder)
    found = _columns_in_files(folder, row)
    real = folder.resolve()
    found["task_id"] = folder.name
    if "test_command" in row:  # the folder is a project, or lies beside one
        found["root"] = str(real)
        row.fill_from(found)
        return row
    tests = {*real.glob("test_*.py"), *real.glob("[!.]*_test.py")} - {real / "visible_test.py"}
    if tests:
        found.put("pytest", sorted(map(str, tests)), Place(min(tests), 1))
    requirements = real / "requirements.txt"
    if requirements.is_file():
        found.put("requirements", str(requirements), Place(requirements))
    if "root" not in row:
        found.update(root=str(real), files=["."])
    row.fill_from(found)
    return row


def _settings(folder: Path) -> Placed:
    """The columns in a problem's task.yaml, if it has one."""
    files = [folder / name for name in SETTINGS if (folder / name).is_file()]
    rows = [readable(row) for file in files for row in _file_rows(file)]
    if len(rows) > 1:
        raise rows[1].place.error("a problem's folder holds one problem")
    return rows[0] if rows else Placed(Place(folder))


def _columns_in_files(folder: Path, settings: Placed) -> Placed:
    found = Placed(Place(folder))
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        column = column_in(path)
        if not column:
            continue
        if column in found or column in settings:
            raise InputError(f"{path}: {column} is given twice in this folder")
        text = read_text(path)
        found.put(column, text, Place(path, 1))
        language = language_key(path.suffix[1:])
        if language:
            found["language"] = language
        if column == "prompt" and language == "python":
            defined = definitions(parse(text) or parse(f"{text}\n    pass"))
            if defined:
                found["entry_point"] = defined[-1].name
    return found
