"""The supervisor's end of its channel to the host, which is its standard input and output."""

import json
import mmap
import os
from typing import Any

from redraft.sandbox.guest.frames import HEADER

PIPE_BYTES = 1 << 20
# Files and reports pass through this buffer alone. No child inherits it, so none can search its
# memory for an earlier job's program or results.
_transit_map = mmap.mmap(-1, PIPE_BYTES, flags=mmap.MAP_PRIVATE)
_transit_map.madvise(mmap.MADV_DONTFORK)
transit = memoryview(_transit_map)


def write_all(descriptor: int, data: bytes | memoryview) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def send(kind: bytes, body: Any = None) -> None:
    """Sends a frame whose body is JSON."""
    data = json.dumps(body).encode()
    write_all(1, HEADER.pack(kind, len(data)) + data)


def send_transit(kind: bytes, size: int) -> None:
    """Sends a frame whose body is the start of `transit`."""
    written = os.writev(1, [HEADER.pack(kind, size), transit[:size]])
    if written < HEADER.size:
        write_all(1, HEADER.pack(kind, size)[written:])
    write_all(1, transit[max(written - HEADER.size, 0) : size])


def receive(size: int) -> memoryview:
    """Reads so many bytes into `transit`. Raises EOFError if the host has gone."""
    filled = 0
    while filled < size:
        count = os.readv(0, [transit[filled:size]])
        if not count:
            raise EOFError
        filled += count
    return transit[:size]


def receive_header() -> tuple[bytes, int]:
    """Returns the kind and the length of the next frame."""
    kind, size = HEADER.unpack(receive(HEADER.size))
    return kind, size


def receive_into(descriptor: int, size: int) -> None:
    """Copies so many bytes from the host to a file."""
    for start in range(0, size, PIPE_BYTES):
        write_all(descriptor, receive(min(PIPE_BYTES, size - start)))
