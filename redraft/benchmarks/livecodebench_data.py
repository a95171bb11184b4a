"""Reads LiveCodeBench's files, in which one row's private tests can take hundreds of megabytes.

They stay where they are in the file until a check needs them, and are then unpacked test by test.
"""

import codecs
import hashlib
import json
import marshal
import mmap
import os
import re
import zlib
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import IO, Any

from pydantic import Json

from redraft.benchmarks.rows import Row, Rows
from redraft.data.files import DataFile, digest
from redraft.errors import InputError, SampleFault
from redraft.paths import cache_dir, read_cached, write_cached
from redraft.sandbox.base import MIB
from redraft.suites.apps import with_long_integers
from redraft.suites.cases import Case, LazyCases
from redraft.suites.text_store import StoredText, TextStore

_PRIVATE = re.compile(rb'"private_test_cases"\s*:\s*"')
_IN_STRING = re.compile(rb'(?:[^"\\]++|\\.)*+')
# A pickle of one string is its length and its text between these two. No other is read.
_PICKLE_START = re.compile(rb"(?:\x80[\2-\5])?(?:\x95.{8})?(?:\x8c(.)|X(.{4})|\x8d(.{8}))", re.S)
_PICKLE_END = re.compile(rb"(?:\x95.{8})?(?:\x94|q.)?\.", re.S)
_BETWEEN_ITEMS = re.compile(r"[\s,\[]*")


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
    where: str
    function: str  # "" for a program that reads standard input
    public: str
    private: StoredText | str  # the inside of a JSON string, with its escapes

    @lru_cache(maxsize=16)  # noqa: B019 - a problem's samples are checked at about the same time
    def cases(self) -> LazyCases:
        store = TextStore()
        try:
            tests = chain(
                ((test, False) for test in json.loads(self.public)),
                ((test, True) for test in _private_tests(self.private)),
            )
            places = [store.write(marshal.dumps((*self._read(t), hidden))) for t, hidden in tests]
            if not places:
                raise ValueError("there are none")
        except (ValueError, KeyError, TypeError, AttributeError, zlib.error) as error:
            raise SampleFault(f"the tests of {self.where} cannot be read ({error})") from error
        return LazyCases(len(places), lambda n: Case(*marshal.loads(store.read(*places[n]))))

    def _read(self, test: dict[str, str]) -> tuple[Any, Any]:
        if not self.function:
            return test["input"], test["output"]
        arguments = map(with_long_integers, test["input"].strip().split("\n"))
        return list(arguments), with_long_integers(test["output"])


def read_file(data: DataFile) -> tuple[list[tuple[LiveRow, Tests]], str]:
    """Its problems and its hash. One pass finds them, and the cache keeps what it found."""
    with data.open() as file:
        status, store = data.path.stat(), TextStore(None if data.is_packed else data.path)
        while data.is_packed and (piece := file.read(MIB)):  # gzip cannot be read from its middle
            store.write(piece)
    if not store.file.seek(0, os.SEEK_END):
        raise InputError(f"{data.path} holds no problems")
    version = repr((str(data.path.resolve()), status.st_size, status.st_mtime_ns))
    index = cache_dir() / "livecodebench" / digest(version.encode())
    known = read_cached(index)
    *lines, content = known.split(b"\n") if known else _short_lines(store.file)
    parse, problems = Rows(data, LiveRow).parsed, []
    for row in (parse(line, number) for number, line in enumerate(lines, 1) if line.strip()):
        where, function = f"{row.question_id} in {data.path}", row.metadata.get("func_name") or ""
        private = StoredText(store, *row.private_test_cases)
        problems.append((row, Tests(where, function, row.public_test_cases, private)))
    if not known:
        write_cached(index, b"\n".join([*lines, content]))
    return problems, content.decode()


def _short_lines(file: IO[bytes]) -> Iterator[bytes]:
    """Each line with the place of its private tests in their stead, and last the file's hash."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        at = 0
        while at < len(text):
            end = text.find(b"\n", at)
            end = len(text) if end < 0 else end
            if key := _PRIVATE.search(text, at, end):
                start = key.end()
                close = text.find(b'"', start, end)
                if close < 0 or text[close - 1] == ord("\\"):  # the slow way, for plain JSON
                    close = _IN_STRING.match(text, start, end).end()  # type: ignore[union-attr]
                place = b"[%d, %d]" % (start, close - start)
                yield text[at : start - 1] + place + text[close + 1 : end]
            else:
                yield text[at:end]
            at = end + 1
            if hasattr(mmap, "MADV_DONTNEED"):
                text.madvise(mmap.MADV_DONTNEED)
    file.seek(0)
    content = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))  # type: ignore[call-overload]
    yield content.hexdigest().encode()


def _private_tests(stored: StoredText | str) -> Iterable[dict[str, str]]:
    pieces = stored.pieces() if isinstance(stored, StoredText) else iter([stored.encode()])
    first = next(pieces, b"[]")
    if first.startswith(b"["):
        return _items([json.loads(b"".join([b'"', first, *pieces, b'"']))])
    return _items(_pickled_text(_inflated(chain([first], pieces))))


def _inflated(pieces: Iterable[bytes]) -> Iterator[bytes]:
    inflater, letters = zlib.decompressobj(), b""
    for piece in pieces:
        letters += piece.replace(b"\\", b"")  # some writers of JSON escape a slash
        whole = len(letters) // 4 * 4
        packed, letters = b64decode(letters[:whole]), letters[whole:]
        while text := inflater.decompress(packed, MIB):
            yield text
            packed = inflater.unconsumed_tail
    if not inflater.eof:
        raise ValueError("they are cut off")


def _pickled_text(pieces: Iterator[bytes]) -> Iterator[str]:
    refusal = ValueError("their pickle holds something other than one string, and was not run")
    first = next(pieces, b"")
    if not (start := _PICKLE_START.match(first)):
        raise refusal
    left, rest = int.from_bytes(b"".join(start.groups(b"")), "little"), b""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogatepass")
    for piece in chain([first[start.end() :]], pieces):
        yield decoder.decode(piece[:left])
        left, rest = max(left - len(piece), 0), (rest + piece[left:])[:64]
    if not _PICKLE_END.fullmatch(rest):
        raise refusal


def _items(pieces: Iterable[str]) -> Iterator[Any]:
    """The objects of a JSON list, of which only about one is in memory at a time."""
    decode, text, enough = json.JSONDecoder().raw_decode, "", 0
    for piece in chain(pieces, [None]):
        text += piece or ""
        if piece is None or len(text) >= enough:
            at = 0
            with suppress(ValueError):  # the next is not all there yet
                while True:
                    item, at = decode(text, at := _BETWEEN_ITEMS.match(text, at).end())  # type: ignore[union-attr]
                    yield item
            text = text[at:]
            enough = 2 * len(text)
    if text.strip() != "]":
        raise ValueError("they are not a JSON list")
