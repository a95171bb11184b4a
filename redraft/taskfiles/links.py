"""How a project's files lead to each other: by importing a module, or by naming a file."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from redraft.data.text import decode
from redraft.python_source import parse
from redraft.taskfiles.pytest_files import Files

_WORD = re.compile(r"[\w-]+(?:\.[\w-]+)*")  # a file's name is one


def imported_by(starts: Files, files: Files, import_from: Sequence[str]) -> set[str]:
    """Returns those of `files` that the `starts` import, directly or through each other."""
    found: set[str] = set()
    pending = [(name, content) for name, content in starts.items() if name.endswith(".py")]
    while pending:
        importer, source = pending.pop()
        for name in _possible_imports(importer, source, import_from):
            if name in files and name not in found:
                found.add(name)
                pending.append((name, files[name]))
    return found


def named_in(text: str, names: Iterable[str]) -> set[str]:
    """Returns the files or folders whose last name stands in the text as a whole word."""
    words = set(_WORD.findall(text))
    return {name for name in names if words.issuperset(_WORD.findall(PurePosixPath(name).name))}


def source_of(files: Files) -> str:
    """Returns the Python files among them as one text."""
    return "\n".join(decode(content) for name, content in files.items() if name.endswith(".py"))


def _possible_imports(importer: str, source: bytes, import_from: Sequence[str]) -> Iterator[str]:
    """Yields every name of a file that a module's imports could load."""
    folders_above = PurePosixPath(importer).parents
    for folder in folders_above:
        yield str(folder / "__init__.py")
    for level, parts in _imports(source):
        if level:
            starts = list(folders_above[level - 1 : level])
        else:  # pytest puts a folder above a test on the path
            starts = [*map(PurePosixPath, import_from), *folders_above]
        for path in starts:
            for part in parts:
                path /= part
                yield f"{path}.py"
                yield f"{path}/__init__.py"


@lru_cache(maxsize=4096)  # the problems of one project share most of its files
def _imports(source: bytes) -> list[tuple[int, list[str]]]:
    """Returns each import's count of leading dots, and the parts of its dotted name."""
    found = []
    for node in ast.walk(parse(decode(source)) or ast.Pass()):
        if isinstance(node, ast.Import):
            found += [(0, alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module.split(".") if node.module else []
            found += [(node.level, [*module, alias.name]) for alias in node.names]
    return found
