"""Unpacks LiveCodeBench's private tests, piece by piece and without running their pickle.

They are a JSON list: either as it is, or pickled as one string, compressed and put in base64.
"""

import codecs
import json
import re
import zlib
from base64 import b64decode
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from redraft.suites.text_store import StoredText

PIECE_BYTES = 1 << 20
# A pickle of one string is its length and its text between these two. No other is read.
_PICKLE_START = re.compile(rb"(?:\x80[\2-\5])?(?:\x95.{8})?(?:\x8c(.)|X(.{4})|\x8d(.{8}))", re.S)
_PICKLE_END = re.compile(rb"(?:\x95.{8})?(?:\x94|q.)?\.", re.S)
_MAX_PICKLE_END_BYTES = 64
_NOT_ONE_STRING = "their pickle holds something other than one string, and was not run"
_BETWEEN_ITEMS = re.compile(r"[\s,\[]*")
_DECODER = json.JSONDecoder()


def private_tests(stored: StoredText | str) -> Iterator[dict[str, str]]:
    """Yields a problem's private tests. `stored` is the inside of a JSON string, still escaped."""
    pieces = stored.pieces() if isinstance(stored, StoredText) else iter([stored.encode()])
    first = next(pieces, b"[]")
    if first.startswith(b"["):
        text = json.loads(b"".join([b'"', first, *pieces, b'"']))
        return _list_items([text])
    return _list_items(_unpickled(_decompressed(chain([first], pieces))))


def _decompressed(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Decodes base64 and decompresses it with zlib, a piece at a time."""
    decompressor = zlib.decompressobj()
    letters = b""
    for piece in pieces:
        letters += piece.replace(b"\\", b"")  # some writers of JSON escape a slash
        whole_groups = len(letters) - len(letters) % 4
        packed = b64decode(letters[:whole_groups])
        letters = letters[whole_groups:]
        while unpacked := decompressor.decompress(packed, PIECE_BYTES):
            yield unpacked
            packed = decompressor.unconsumed_tail
    if not decompressor.eof:
        raise ValueError("they are cut off")


def _unpickled(pieces: Iterator[bytes]) -> Iterator[str]:
    """The text of a pickled string."""
    first = next(pieces, b"")
    start = _PICKLE_START.match(first)
    if not start:
        raise ValueError(_NOT_ONE_STRING)
    bytes_left = int.from_bytes(b"".join(start.groups(b"")), "little")
    decoder = codecs.getincrementaldecoder("utf-8")("surrogatepass")  # as pickle encodes it
    after_text = b""
    for piece in chain([first[start.end() :]], pieces):
        yield decoder.decode(piece[:bytes_left])
        after_text = (after_text + piece[bytes_left:])[:_MAX_PICKLE_END_BYTES]
        bytes_left = max(bytes_left - len(piece), 0)
    if not _PICKLE_END.fullmatch(after_text):
        raise ValueError(_NOT_ONE_STRING)


def _list_items(pieces: Iterable[str]) -> Iterator[Any]:
    """The objects of a JSON list, of which only about one is in memory at a time."""
    text = ""
    enough = 0
    for piece in pieces:
        text += piece
        if len(text) >= enough:
            items, text = _whole_items(text)
            yield from items
            enough = 2 * len(text)  # so that a long item is parsed only a few times
    items, text = _whole_items(text)
    yield from items
    if text.strip() != "]":
        raise ValueError("they are not a JSON list")


def _whole_items(text: str) -> tuple[list[Any], str]:
    """The items that are all there, and the text that is left after them."""
    items: list[Any] = []
    position = 0
    while True:
        gap = _BETWEEN_ITEMS.match(text, position)
        assert gap
        try:
            item, position = _DECODER.raw_decode(text, gap.end())
        except ValueError:
            return items, text[gap.end() :]
        items.append(item)
