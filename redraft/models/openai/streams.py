"""Puts a stream of server-sent events together into the body that would have come unstreamed."""

import json
from codecs import BOM_UTF8

from pydantic_core import from_json

from redraft.models.openai.deltas import StreamedCompletion, StreamedResponse
from redraft.models.openai.json_fields import Json, MalformedBody
from redraft.models.openai.routes import Route

_DATA_FIELD = (b"data:", BOM_UTF8 + b"data:")
# As for a whole body, control characters may stand unescaped.
_parse_json = json.JSONDecoder(strict=False).raw_decode


class StreamReader:
    """Reads one response, piece by piece. Its methods raise MalformedBody at a broken stream."""

    def __init__(self, route: Route) -> None:
        self._reply = StreamedResponse() if route is Route.RESPONSES else StreamedCompletion()
        self._unread = bytearray()
        self._data_lines: list[bytearray] = []
        # All that came, while there is no event: a server may ignore the wish for a stream.
        self._plain_body: bytearray | None = bytearray()

    @property
    def has_ended(self) -> bool:
        """Whether the service has said that nothing more will come."""
        return self._reply.has_ended

    def feed(self, piece: bytes) -> bool:
        """Takes the next bytes. Returns whether the reply grew, as it does not by a keep-alive."""
        if self._plain_body is not None:
            self._plain_body += piece
        elif not (self._unread or self._data_lines) and (event := _sole_event(piece)):
            return not self._reply.has_ended and self._reply.add(event)
        self._unread += piece
        if b"\n" not in piece:
            return False
        *lines, self._unread = self._unread.split(b"\n")
        has_grown = False
        for line in lines:
            if line.startswith(_DATA_FIELD):
                self._data_lines.append(line.partition(b":")[2])
            elif self._data_lines and not line.strip():
                has_grown |= self._read_event()
        return has_grown

    def body(self) -> bytes:
        """The whole body, once the last bytes have been fed."""
        self.feed(b"\n\n")
        if self._plain_body is not None:
            return bytes(self._plain_body)
        try:
            # In ASCII, the halves of a surrogate pair that came apart are read as one again.
            return json.dumps(self._reply.body()).encode()
        except RecursionError:
            raise MalformedBody("its stream is nested too deeply") from None

    def _read_event(self) -> bool:
        data = b"\n".join(self._data_lines).strip()
        self._data_lines.clear()
        self._plain_body = None
        if not data or self._reply.has_ended:
            return False
        if data == b"[DONE]":
            self._reply.has_ended = True
            return False
        try:
            text = data.decode()
            event, length = _parse_json(text)
        except (ValueError, RecursionError):
            raise MalformedBody("an event of its stream is not JSON in UTF-8") from None
        if length < len(text) or not isinstance(event, dict):
            raise MalformedBody("an event of its stream is not one JSON object")
        return self._reply.add(event)


def _sole_event(piece: bytes) -> Json | None:
    """The event that a piece holds, if it is just one. Most are, and this reads them quickly."""
    if not (piece.startswith(b"data: {") and piece.endswith(b"\n\n")):
        return None
    try:
        event: Json = from_json(piece.removeprefix(b"data: "))
    except ValueError:
        return None
    return event
