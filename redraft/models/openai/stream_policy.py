"""Decides which requests are streamed, and learns from how the service takes them."""

import re

from redraft.models.openai.failures import (
    REFUSES_STREAM,
    WANTS_STREAM,
    FailureKind,
    ServiceFailure,
)
from redraft.models.openai.json_fields import Json
from redraft.models.openai.routes import Route, route_of, token_limit_in
from redraft.models.settings import ModelSettings

_MAX_UNSTREAMED_TOKENS = 4096
_GATEWAY_TIMEOUTS = (408, 504, 524)
_NAMES_OPTIONS = re.compile(r"stream_options|include_usage")


class StreamPolicy:
    """Streams what the user chose. Failing that: what the service needs, or else long requests."""

    def __init__(self, settings: ModelSettings) -> None:
        self._chosen = False if "stream" in settings.omit_fields else settings.stream
        self._takes_options = "stream_options" not in settings.omit_fields
        self._is_needed = False
        self._is_refused = False

    def apply(self, body: Json) -> Json:
        """The body as it is to be sent."""
        if not self._streams(body):
            return body
        if route_of(body) is Route.RESPONSES or not self._takes_options:
            return {"stream": True} | body
        return {"stream": True, "stream_options": {"include_usage": True}} | body

    def learn(self, failure: ServiceFailure, sent: Json) -> None:
        """Changes later requests so as to avoid this failure, if it has to do with streaming."""
        is_rejected = failure.kind is FailureKind.REJECTED
        if "stream" not in sent:
            is_cut_off = failure.is_cut_off or failure.status in _GATEWAY_TIMEOUTS
            if is_cut_off or (is_rejected and WANTS_STREAM.search(failure.message)):
                self._is_needed = True
        elif is_rejected and (failure.param == "stream" or REFUSES_STREAM.search(failure.message)):
            self._is_refused = True
        elif is_rejected and _blames_options(failure):
            self._takes_options = False

    def _streams(self, body: Json) -> bool:
        if self._chosen is not None:
            return self._chosen
        if self._is_refused:
            return False
        limit = token_limit_in(body)
        return self._is_needed or limit is None or limit > _MAX_UNSTREAMED_TOKENS


def _blames_options(failure: ServiceFailure) -> bool:
    # A server may quote the whole request, and the usage must not be given up for another's fault.
    unquoted = re.sub(r"stream_options\W+: ?\{[^}]*\}", "", failure.message)
    return bool(_NAMES_OPTIONS.search(failure.param or unquoted))
