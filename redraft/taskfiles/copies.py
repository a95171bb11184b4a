"""Finds the support files that would give a problem's answer away."""

import gzip
import io
import re
import tarfile
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from redraft.data.text import DAMAGED_GZIP, MAX_BYTES
from redraft.taskfiles.pytest_files import Files

MIN_TELLING_CHARACTERS = 40  # `return a + b` may stand anywhere
_COMPILED = (".pyc", ".so", ".pyd")


def holding(files: Files, texts: Iterable[str]) -> list[str]:
    """Returns the files that hold one of the texts, however it is spaced."""
    return list(dict.fromkeys(name for name, _ in holding_each(files.items(), [texts])))


def holding_each(
    files: Iterable[tuple[str, bytes]], groups: Iterable[Iterable[str]]
) -> Iterator[tuple[str, int]]:
    """Yields each file that holds a text of some group, with the number of that group."""
    telling = [
        (number, squeezed)
        for number, texts in enumerate(groups)
        for text in texts
        if len(squeezed := _squeezed(text.encode())) >= MIN_TELLING_CHARACTERS
    ]
    for name, content in files if telling else ():
        for _, member in _with_members(name, content):
            member = _squeezed(member)
            yield from ((name, number) for number, text in telling if text in member)


def versions_of(files: Files, module: str, names: Collection[str]) -> list[str]:
    """Returns the files that are a module compiled, or a version that defines one of `names`."""
    stem = PurePosixPath(module).stem
    similar_name = re.compile(rf"(?:.*[\W_])?{re.escape(stem)}(?:[\W_\d].*)?", re.IGNORECASE)
    header = re.compile(rf"(?:def|class) +(?:{'|'.join(names)})\b".encode())

    def is_version(name: str, content: bytes) -> bool:
        path = PurePosixPath(name)
        if path.name.startswith(f"{stem}.") and path.suffix in _COMPILED:
            return True
        if stem == "__init__" or name.startswith("test") or not any(names):
            return False
        if path.name == f"{stem}.py" and not name.endswith(module.removeprefix("src/")):
            return False  # a module of the same name, in another part of the package
        return bool(similar_name.fullmatch(path.name) and header.search(content))

    return _matching(files, is_version)


def _squeezed(content: bytes) -> bytes:
    return content.translate(None, b" \t\n\r\v\f")


def _matching(files: Files, matches: Callable[[str, bytes], bool]) -> list[str]:
    return [
        name
        for name, content in files.items()
        if any(matches(*member) for member in _with_members(name, content))
    ]


def _with_members(name: str, content: bytes) -> Iterator[tuple[str, bytes]]:
    """Yields the file, and the Python files in it if it is an archive."""
    yield name, content
    packed = io.BytesIO(content)
    with suppress(OSError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, *DAMAGED_GZIP):
        if name.endswith((".zip", ".pyz")):
            with zipfile.ZipFile(packed) as zipped:
                for inner in zipped.namelist():
                    if ".py" in inner:
                        yield inner, zipped.open(inner).read(MAX_BYTES)
        elif ".tar" in name or name.endswith(".tgz"):
            with tarfile.open(fileobj=packed) as archive:
                for member in archive:
                    if ".py" in member.name and (file := archive.extractfile(member)):
                        yield member.name, file.read(MAX_BYTES)
        elif name.endswith(".gz"):
            yield name, gzip.GzipFile(fileobj=packed).read(MAX_BYTES)
