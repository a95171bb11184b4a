"""Joins the events of a streamed reply, on each of the three APIs."""

from collections import defaultdict

from redraft.models.openai.json_fields import Json, MalformedBody, as_object, as_objects

_BROKE_OFF = "its stream broke off"
_LABELS = ("model", "provider", "system_fingerprint", "usage")
_TEXTS = {"content", "reasoning", "reasoning_content", "refusal"}
# OpenRouter's and LiteLLM's lists of thoughts, and the fields of a block that come in pieces.
_BLOCK_LISTS = {"reasoning_details", "thinking_blocks"}
_BLOCK_TEXTS = ("text", "summary", "thinking")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_KEEP_ALIVES = ("keepalive", "ping", "response.queued", "response.in_progress")


class StreamedCompletion:
    """A reply from the chat or completions API. Each chunk holds only what is new."""

    def __init__(self) -> None:
        self.has_ended = False
        self._error: Json | None = None
        self._labels: Json = {}
        self._finish_reason: object = None
        self._text: list[str] | None = None  # of a plain completion
        self._message = _Message()

    def add(self, chunk: Json) -> bool:
        """Takes the next chunk, and returns whether the reply grew."""
        choices = chunk.get("choices") or [{}]
        if not isinstance(choices, list) or not isinstance(choices[0], dict):
            raise _wrong_type("choices")
        choice = choices[0]
        if chunk.get("error") or choice.get("error") or chunk.get("object") == "error":
            self._error = chunk
            self.has_ended = True
            return False
        for name in _LABELS:
            if value := chunk.get(name):
                self._labels[name] = value
        # A proxy may close with a "stop" of its own, after the true reason.
        if choice.get("finish_reason") and self._finish_reason in (None, "stop"):
            self._finish_reason = choice["finish_reason"]
        if delta := choice.get("delta"):
            return self._message.add(delta)
        if "text" in choice:
            return self._add_text(choice["text"] or "")
        return False

    def body(self) -> Json:
        if self._error:
            return self._error
        if not (self.has_ended or self._finish_reason):
            raise MalformedBody(_BROKE_OFF)
        choice: Json = {"finish_reason": self._finish_reason}
        if self._text is not None:
            choice["text"] = "".join(self._text)
        if self._message.has_begun:
            choice["message"] = self._message.whole()
        return self._labels | {"choices": [choice]}

    def _add_text(self, text: object) -> bool:
        if not isinstance(text, str):
            raise _wrong_type("text")
        if self._text is None:
            self._text = []
        self._text.append(text)
        return bool(text)


class _Message:
    """A chat message that is made from its deltas."""

    def __init__(self) -> None:
        self.has_begun = False
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._parts: list[object] = []  # of content that comes as a list, as Mistral's thoughts do
        self._blocks: dict[str, list[Json]] = defaultdict(list)
        self._calls: list[Json] = []
        self._call_at: dict[str, Json] = {}  # the latest call with each index
        self._others: Json = {}

    def add(self, delta: object) -> bool:
        if not isinstance(delta, dict):
            raise _wrong_type("delta")
        self.has_begun = True
        has_grown = False
        for name, value in delta.items():
            if isinstance(value, str) and name in _TEXTS:
                self._texts[name].append(value)
            elif value is not None:
                self._add_structure(name, value)
            if value and name != "role":
                has_grown = True
        return has_grown

    def whole(self) -> Json:
        message: Json = self._others | self._blocks
        message |= {name: "".join(pieces) for name, pieces in self._texts.items()}
        if self._parts:
            message["content"] = [*self._parts, _text_part(message.get("content", ""))]
        if self._calls:
            message["tool_calls"] = self._calls
        return message

    def _add_structure(self, name: str, value: object) -> None:
        if name == "content" and isinstance(value, list):
            self._parts.append(_text_part("".join(self._texts.pop("content", []))))
            self._parts += value
        elif name == "tool_calls" and isinstance(value, list):
            for piece in value:
                self._add_to_call(piece)
        elif name == "function_call":  # the API's older form
            self._add_to_call({"function": value})
        elif name in ("content", "refusal", "tool_calls"):
            raise _wrong_type(name)
        elif name in _BLOCK_LISTS:
            for block in as_objects(value):
                _add_to_blocks(self._blocks[name], block)
        else:
            self._others[name] = value

    def _add_to_call(self, piece: object) -> None:
        if not isinstance(piece, dict) or not isinstance(piece.get("function") or {}, dict):
            raise _wrong_type("tool_calls")
        index = str(piece.get("index"))
        call = self._call_at.get(index)
        if call is None or _begins_another_call(piece, call):
            call = self._call_at[index] = {}
            self._calls.append(call)
        for name, value in piece.items():
            if name in ("function", "custom") and value:
                _add_to_function(call.setdefault(name, {}), as_object(value))
            elif value:
                call.setdefault(name, value)


def _begins_another_call(piece: Json, call: Json) -> bool:
    """Whether a piece belongs to a new call. Gemini gives all of its calls one index, or none."""
    if not (as_object(piece.get("function")).get("name") and call.get("function", {}).get("name")):
        return False
    if piece.get("id"):
        return bool(piece["id"] != call.get("id"))
    return piece.get("index") is None


def _add_to_function(function: Json, piece: Json) -> None:
    for name, value in piece.items():
        earlier = function.get(name)
        if name in ("arguments", "input") and isinstance(earlier, str) and isinstance(value, str):
            function[name] = earlier + value
        elif value:
            function[name] = value


def _add_to_blocks(blocks: list[Json], piece: Json) -> None:
    """Adds a piece to the thought that it continues. A signature closes a thought."""
    last = blocks[-1] if blocks else {}
    is_open = any(name in last for name in _BLOCK_TEXTS) and not last.get("signature")
    if not is_open or any(piece.get(name) != last.get(name) for name in ("type", "index")):
        blocks.append(piece)
        return
    for name, value in piece.items():
        earlier = last.get(name)
        if name in _BLOCK_TEXTS and isinstance(earlier, str) and isinstance(value, str):
            last[name] = earlier + value
        elif value:
            last[name] = value


def _text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def _wrong_type(field: str) -> MalformedBody:
    return MalformedBody(f"{field} is of the wrong type in its stream")


class StreamedResponse:
    """A reply from the Responses API. Its last event repeats the whole of it."""

    def __init__(self) -> None:
        self.has_ended = False
        self._body: Json | None = None
        self._items: list[object] = []

    def add(self, event: Json) -> bool:
        """Takes the next event, and returns whether the reply grew."""
        kind = event.get("type")
        if kind == "response.output_item.done":
            self._items.append(event.get("item"))
        elif kind in _LAST_EVENTS:
            self._end_with(as_object(event.get("response")))
        elif kind == "error" or event.get("error"):
            self._end_with({"error": event.get("error") or event})
        return kind not in _KEEP_ALIVES

    def body(self) -> Json:
        if not self._body:
            raise MalformedBody(_BROKE_OFF)
        if self._items and not self._body.get("output"):  # some services do not repeat them
            return self._body | {"output": self._items}
        return self._body

    def _end_with(self, body: Json) -> None:
        self._body = body
        self.has_ended = True
