"""Reads LiveCodeBench's files, in which one row's private tests can take hundreds of megabytes.

They stay where they are in the file until a check needs them, and are then unpacked test by test.
"""

import hashlib
import json
import marshal
import mmap
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import IO, Any

from pydantic import Json, ValidationError

from redraft.benchmarks.livecodebench_private import PIECE_BYTES, private_tests
from redraft.benchmarks.rows import Row
from redraft.data.files import DataFile, digest, new_hash
from redraft.data.places import TOO_DEEP, Place
from redraft.errors import InputError, SampleFault
from redraft.paths import cache_dir, read_cached, write_cached
from redraft.suites.apps import with_long_integers
from redraft.suites.cases import Case, LazyCases
from redraft.suites.text_store import StoredText, TextStore

_PRIVATE_KEY = re.compile(rb'"private_test_cases"\s*:\s*"')
_INSIDE_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+')
_BAD_TESTS = (ValueError, KeyError, TypeError, AttributeError, RecursionError, zlib.error)


class LiveRow(Row):
    question_id: str
    question_title: str = ""
    question_content: str
    platform: str
    difficulty: str
    contest_id: str = ""
    contest_date: datetime
    starter_code: str = ""
    metadata: Json[dict[str, Any]]
    public_test_cases: str
    private_test_cases: tuple[int, int]  # in place of the text, its start and size in the file


@dataclass(frozen=True)
class Tests:
    """A problem's tests, still packed."""

    where: str  # the problem and its file, for a complaint
    function: str  # "" for a program that reads standard input
    public: str
    private: StoredText | str  # the inside of a JSON string, with its escapes

    @lru_cache(maxsize=16)  # noqa: B019 - a problem's samples are checked at about the same time
    def cases(self) -> LazyCases:
        """Unpacks them into a temporary file, from which each case is read when it is run."""
        store = TextStore()
        try:
            spans = [store.write(marshal.dumps(case)) for case in self._unpacked()]
            if not spans:
                raise ValueError("there are none")
        except _BAD_TESTS as error:
            raise SampleFault(f"the tests of {self.where} cannot be read ({error})") from error

        def read_case(number: int) -> Case:
            return Case(*marshal.loads(store.read(*spans[number])))

        return LazyCases(len(spans), read_case)

    def _unpacked(self) -> Iterator[tuple[Any, Any, bool]]:
        """Each test's input, its expected output, and whether it is hidden."""
        for test in json.loads(self.public):
            yield *self._input_and_output(test), False
        for test in private_tests(self.private):
            yield *self._input_and_output(test), True

    def _input_and_output(self, test: dict[str, str]) -> tuple[Any, Any]:
        if not self.function:
            return test["input"], test["output"]
        arguments = [with_long_integers(line) for line in test["input"].strip().split("\n")]
        return arguments, with_long_integers(test["output"])


def read_file(data: DataFile) -> tuple[list[tuple[LiveRow, Tests]], str]:
    """A file's problems and its hash. One pass finds them, and the cache keeps what it found."""
    store = _as_store(data)
    status = data.path.stat()
    version = repr((str(data.path.resolve()), status.st_size, status.st_mtime_ns))
    index_path = cache_dir() / "livecodebench" / digest(version.encode())
    cached = read_cached(index_path)
    index = cached or _make_index(store.file)
    *lines, data_hash = index.split(b"\n")

    problems = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        row = _parse(line, Place(data.path, number))
        tests = Tests(
            where=f"{row.question_id} in {data.path}",
            function=row.metadata.get("func_name") or "",
            public=row.public_test_cases,
            private=StoredText(store, *row.private_test_cases),
        )
        problems.append((row, tests))
    if not cached:
        write_cached(index_path, index)
    return problems, data_hash.decode()


def _as_store(data: DataFile) -> TextStore:
    """The file itself, or an unpacked copy, since gzip cannot be read from its middle."""
    with data.open() as file:
        if data.is_packed:
            store = TextStore()
            while piece := file.read(PIECE_BYTES):
                store.write(piece)
        else:
            store = TextStore(data.path)
    if store.file.seek(0, os.SEEK_END) == 0:
        raise InputError(f"{data.path} holds no problems")
    return store


def _parse(line: bytes, place: Place) -> LiveRow:
    try:
        return LiveRow.model_validate(json.loads(line))
    except ValidationError as error:
        first = error.errors()[0]
        column = ".".join(map(str, first["loc"]))
        raise place.error(f"not a problem ({column}: {first['msg']})") from error
    except ValueError as error:
        raise place.error(f"not a problem ({error})") from error
    except RecursionError as error:
        raise place.error(TOO_DEEP) from error


def _make_index(file: IO[bytes]) -> bytes:
    """Makes a file's index: each line without its private tests, and then the file's hash."""
    lines = []
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = 0
        while start < len(content):
            end = content.find(b"\n", start)
            if end < 0:
                end = len(content)
            lines.append(_short_line(content, start, end))
            start = end + 1
            if hasattr(mmap, "MADV_DONTNEED"):  # else the pages that were read count as our memory
                content.madvise(mmap.MADV_DONTNEED)
    file.seek(0)
    data_hash = hashlib.file_digest(file, new_hash).hexdigest()  # type: ignore[call-overload]
    return b"\n".join([*lines, data_hash.encode()])


def _short_line(content: mmap.mmap, start: int, end: int) -> bytes:
    """A line, with the start and the size of its private tests in place of their text."""
    key = _PRIVATE_KEY.search(content, start, end)
    if not key:
        return content[start:end]
    text_start = key.end()
    text_end = _closing_quote(content, text_start, end)
    span = b"[%d, %d]" % (text_start, text_end - text_start)
    return content[start : text_start - 1] + span + content[text_end + 1 : end]


def _closing_quote(content: mmap.mmap, start: int, end: int) -> int:
    """Where the JSON string ends whose text begins at `start`."""
    quote = content.find(b'"', start, end)
    if quote >= 0 and content[quote - 1] != ord("\\"):  # the quick way, enough for base64
        return quote
    inside = _INSIDE_STRING.match(content, start, end)
    assert inside
    return inside.end()
