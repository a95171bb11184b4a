"""Turns a user's file into text. Such a file is UTF-8, or UTF-16 as Windows saves it."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from redraft.data.places import Place
from redraft.errors import InputError

MAX_BYTES = 32 << 20  # of a file that is read whole
MAX_ROW = 256 << 20  # of one line or row, in a file that is read piece by piece
DAMAGED_GZIP = (gzip.BadGzipFile, EOFError, zlib.error)
_NOT_TEXT = "this is not UTF-8 text; save the file as UTF-8"
_GZIP_START = b"\x1f\x8b"
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")

OnBytes = Callable[[bytes], object]


def decode(content: bytes) -> str:
    """The text of source code that is only shown or searched, where a bad byte does no harm."""
    return content.decode("utf-8-sig", "replace")


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The whole text of a file, with Unix line endings."""
    text = io.StringIO()
    for line in _pieces(path, limit + 1):
        text.write(line)
        if text.tell() > limit:
            raise InputError(f"{path} is larger than {limit >> 20} MiB, the limit for such a file")
    return text.getvalue()


def read_lines(path: Path, limit: int = MAX_ROW, on_bytes: OnBytes | None = None) -> Iterator[str]:
    """Each line of a file, which may be gzipped. `on_bytes` is shown all its unpacked bytes."""
    for number, line in enumerate(_pieces(path, limit + 1, on_bytes), 1):
        if len(line) > limit:
            raise too_long(Place(path, number), limit)
        yield line


def suffix_of(path: Path) -> str:
    """The ending that names a file's format: `.jsonl` for `Rows.JSONL.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def too_long(place: Place, limit: int) -> InputError:
    return place.error(f"a row or a line may take {limit >> 20} MiB at most")


def _pieces(path: Path, size: int, on_bytes: OnBytes | None = None) -> Iterator[str]:
    """Each line, cut off at `size` characters."""
    try:
        with path.open("rb") as file:
            is_packed = file.peek(2).startswith(_GZIP_START)
            unpacked: Any = gzip.GzipFile(fileobj=file) if is_packed else file
            encoding = json.detect_encoding(unpacked.peek(4))
            if on_bytes:
                unpacked = _Watched(unpacked, on_bytes)
            # A bad byte is let through and looked for, so that the complaint can name its line.
            with io.TextIOWrapper(unpacked, encoding, "surrogateescape") as text:
                for number, line in enumerate(iter(lambda: text.readline(size), ""), 1):
                    if not line.isascii() and _UNDECODED_BYTE.search(line):
                        raise Place(path, number).error(_NOT_TEXT)
                    yield line
    except UnicodeDecodeError as error:
        raise Place(path).error(_NOT_TEXT) from error
    except DAMAGED_GZIP as error:
        raise InputError(f"{path} is a damaged or cut-off gzip file: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


class _Watched(io.BufferedIOBase):
    """A file that shows a function each piece that is read from it."""

    def __init__(self, file: io.BufferedIOBase, on_bytes: OnBytes) -> None:
        self._file = file
        self._on_bytes = on_bytes

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1) -> bytes:
        piece = self._file.read(1 << 16)  # a text reader takes more than it asks for
        self._on_bytes(piece)
        return piece
