"""Gathers a problem's tests and the files that they need, without whatever holds its answer."""

import gzip
import io
import os
import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from redraft.data.text import DAMAGED_GZIP, MAX_BYTES
from redraft.taskfiles.columns import Entry
from redraft.taskfiles.python_code import is_marked_visible
from redraft.taskfiles.sources import SETTINGS, column_in, is_problem

MAX_FILES = 5000
SHORTEST_TELLING_COPY = 40  # characters: `return a + b` may stand anywhere
_LITTER = re.compile(
    r"\..*|__pycache__|__MACOSX|node_modules|Thumbs\.db|#.*#|.*~"
    r"|.*\.(?:py[co]|bak|old|orig|rej|sw[op]|tmp|save|whl|egg|egg-info|dist-info)",
    re.IGNORECASE,
)
# A virtual environment, a run folder, and one that is being made.
_MARKS_OF_LITTER = ("pyvenv.cfg", "replies.jsonl", "run.json", ".lock")
TEST_FILE = re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py")
_AMONG_TESTS = re.compile(
    r"(?:^|/)(?:(?:tests?|testing|test_?data|fixtures|_*snapshots_*)/|(?:conftest|tests?)\.py$)"
)


class Support:
    """Problems that share a file share its bytes."""

    def __init__(self, task_file: Path) -> None:
        self._task_file = task_file
        self._contents: dict[Path, bytes] = {}

    def gather(self, entry: Entry, named: Iterable[tuple[str, str]]) -> dict[str, bytes]:
        """`named` are paths, each with the column that names it."""
        files: dict[str, bytes] = {}
        size = 0
        for column, written in named:
            try:
                for path in self._below(entry, column, written):
                    if (name := path.relative_to(entry.folder).as_posix()) in files:
                        continue
                    size += path.stat().st_size
                    if size > MAX_BYTES or len(files) == MAX_FILES:
                        raise entry.at(column).error(
                            f"a problem may have {MAX_FILES:,} files and {MAX_BYTES >> 20} MiB, "
                            f"and {name} goes past that"
                        )
                    if path not in self._contents:
                        self._contents[path] = path.read_bytes()
                    files[name] = self._contents[path]
            except OSError as error:
                complaint = f"cannot read {error.filename}: {error.strerror}"
                raise entry.at(column).error(complaint) from error
        return dict(sorted(files.items()))

    def _below(self, entry: Entry, column: str, written: str) -> Iterator[Path]:
        root, name = entry.folder, inside(entry, column, written)
        is_pattern = not (root / name).exists()
        if not (paths := sorted(root.glob(name)) if is_pattern else [root / name]):
            raise entry.at(column).error(f"there is no {written} in {root}")
        for path in paths:
            if is_pattern and any(map(_LITTER.fullmatch, path.relative_to(root).parts)):
                continue
            found = _walk(path) if path.is_dir() else [path]
            yield from (f for f in found if f.is_file() and not self._describes(f))

    def _describes(self, path: Path) -> bool:
        """The task's own text holds the reference and the hidden tests."""
        is_in_problem_folder = self._task_file in (path.parent, path.parent.parent) and (
            is_problem(path.parent)
        )
        is_column = path.name in SETTINGS or column_in(path) is not None
        return path == self._task_file or (is_in_problem_folder and is_column)


def inside(entry: Entry, column: str, written: str) -> str:
    path = Path(os.path.normpath(entry.folder / written))
    if not path.is_relative_to(entry.folder):
        raise entry.at(column).error(
            f"{written} lies outside {entry.folder}; set root to a folder that holds every file"
        )
    return path.relative_to(entry.folder).as_posix()


def _walk(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for folder, folders, names in os.walk(top, onerror=refuse):
        folders[:] = sorted(
            name
            for name in folders
            if not _LITTER.fullmatch(name)
            if not any(Path(folder, name, mark).exists() for mark in _MARKS_OF_LITTER)
        )
        yield from (Path(folder, name) for name in sorted(names) if not _LITTER.fullmatch(name))


def package_of(root: Path, module: str) -> str:
    """The outermost package that a file lies in, or the file itself."""
    top = PurePosixPath(module)
    for parent in top.parents[:-1]:
        if (root / parent / "__init__.py").is_file():
            top = parent
    is_bare = top.suffix == ".py" and top.parent.name not in ("", "src")
    return str(top.parent if is_bare else top)  # a package needs no __init__.py


def beside_tests(root: Path, test: str) -> Iterator[str]:
    """What pytest loads on its way to a file of tests."""
    for parent in PurePosixPath(test).parents:
        for name in ("conftest.py", "__init__.py"):
            if (root / parent / name).is_file() and (parent.name or name == "conftest.py"):
                yield str(parent / name)


def copies(files: Mapping[str, bytes], module: str, names: Iterable[str], *texts: str) -> list[str]:
    """Those of the other files that hold one of the texts, or an earlier version of the module."""
    stem = PurePosixPath(module).stem
    squeezed = [b"".join(text.encode().split()) for text in texts]
    telling = [text for text in squeezed if len(text) >= SHORTEST_TELLING_COPY]
    alike = re.compile(rf"(?:.*[\W_])?{re.escape(stem)}(?:[\W_\d].*)?", re.IGNORECASE)
    headers = re.compile(rf"(?:def|class) +(?:{'|'.join(names) or '(?!)'})\b".encode())

    def is_copy(name: str, content: bytes) -> bool:
        path = PurePosixPath(name)
        is_version = alike.fullmatch(path.name) and stem != "__init__"
        # A module of the same name in another part of the package is no version of this one.
        is_near = path.name != f"{stem}.py" or name.endswith(module.removeprefix("src/"))
        is_compiled = path.name.startswith(f"{stem}.") and path.suffix in (".pyc", ".so", ".pyd")
        return bool(
            is_compiled
            or (is_version and is_near and not name.startswith("test") and headers.search(content))
            or (telling and any(map(b"".join(content.split()).__contains__, telling)))
        )

    return [
        name
        for name, content in files.items()
        if name != module and any(is_copy(*member) for member in _unpacked(name, content))
    ]


def _unpacked(name: str, content: bytes) -> Iterator[tuple[str, bytes]]:
    """The file, and the Python files in it if it is an archive."""
    yield name, content
    with suppress(OSError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, *DAMAGED_GZIP):
        if name.endswith((".zip", ".pyz")):
            with zipfile.ZipFile(io.BytesIO(content)) as zipped:
                for inner in (one for one in zipped.namelist() if ".py" in one):
                    yield inner, zipped.open(inner).read(MAX_BYTES)
        elif ".tar" in name or name.endswith(".tgz"):
            with tarfile.open(fileobj=io.BytesIO(content)) as archive:
                for member in archive:
                    if ".py" in member.name and (file := archive.extractfile(member)):
                        yield member.name, file.read(MAX_BYTES)
        elif name.endswith(".gz"):
            yield name, gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES)


def test_ids(entry: Entry, column: str) -> Iterator[str]:
    for written in getattr(entry, column):
        path, mark, test = written.partition("::")
        path = inside(entry, column, path)
        matches = [] if (entry.folder / path).exists() else sorted(entry.folder.glob(path))
        for name in [inside(entry, column, str(match)) for match in matches] or [path]:
            yield name + mark + test


def named_tests(entry: Entry, column: str) -> set[str]:
    """Their files and folders."""
    return {test.partition("::")[0] for test in test_ids(entry, column)}


def is_of_tests(name: str) -> bool:
    return bool(TEST_FILE.fullmatch(name) or _AMONG_TESTS.search(name))


def marked(tests: Sequence[str], files: dict[str, bytes]) -> Iterator[str]:
    """Problems may share a file, so a mark counts only among the tests that were chosen."""
    for test in tests:
        _, mark, within = test.partition("::")
        for name in files_of(test, files):
            if is_marked_visible(files[name], within):
                yield name + mark + within


def without_hidden(
    files: dict[str, bytes], tests: Sequence[str], visible: Sequence[str]
) -> dict[str, bytes]:
    hidden, shown = ({n for t in ids for n in files_of(t, files)} for ids in (tests, visible))
    return {name: content for name, content in files.items() if name not in hidden - shown}


def files_of(test: str, files: Mapping[str, bytes]) -> list[str]:
    if (path := test.partition("::")[0]) in files:
        return [path]
    below = (name for name in files if path == "." or name.startswith(f"{path}/"))
    return list(filter(TEST_FILE.fullmatch, below))
