"""Builds the body of a request as this service accepts it, and learns from what it rejects."""

import re
from typing import NamedTuple

from redraft.errors import InputError
from redraft.models.openai.failures import (
    REFUSES_STREAM,
    WANTS_STREAM,
    ServiceFailure,
    wants_responses,
)
from redraft.models.openai.json_fields import Json
from redraft.models.openai.replies import turn_of
from redraft.models.openai.responses import as_request
from redraft.models.openai.token_counts import reply_cap
from redraft.models.openai.traits import Traits
from redraft.models.settings import ModelSettings
from redraft.models.thoughts import opened_by
from redraft.records import Message, Request

_MAX_STOPS = 4
_MIN_RESPONSES_TOKENS = 16
_OTHER_LIMIT_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
# Temperature is last, so that it survives a complaint about two fields at once.
_DISPENSABLE = ("include", "top_p", "seed", "stop", "temperature")
_PROMPT_FIELDS = ("messages", "prompt", "input")
# Overriding these would make the run's record of its own settings untrue, or its replies unusable.
_RESERVED = {
    "model", *_PROMPT_FIELDS, "stream", "echo", "n", "temperature", "top_p", "seed",
    "max_tokens", "max_completion_tokens", "max_output_tokens",
}  # fmt: skip
_UNSUPPORTED = (
    r"(?:unsupported|not (?:be )?(?:support|permitted|allowed)|unrecognized|unknown|deprecated"
    r"|cannot both|only .{0,30}(?:allowed|supported)|may only be set)"
)
_EMPTY_TURN = re.compile(r"empty|must have (either )?content", re.IGNORECASE)


class BuiltRequest(NamedTuple):
    body: Json
    adaptations: tuple[str, ...]  # each change that was made to get it accepted


class RequestBuilder:
    """Builds all of a model's requests, so that what one rejection teaches serves the rest."""

    def __init__(self, settings: ModelSettings, traits: Traits) -> None:
        if reserved := sorted(settings.extra_body.keys() & _RESERVED):
            raise InputError(f"extra_body may not set {', '.join(reserved)}: the run sets that")
        if needed := sorted({"model", *_PROMPT_FIELDS} & set(settings.omit_fields)):
            raise InputError(f"omit_fields may not name {needed[0]}: no request can do without it")
        if settings.api == "responses" and traits.mode == "base":
            raise InputError("the Responses API is for chat models, and this run is in base mode")
        self._settings = settings
        self._uses_responses = settings.api == "responses"
        self.traits = traits
        self._limit_field = traits.token_limit_field
        self._reply_cap: int | None = None
        self._dropped: dict[str, str] = {}  # field -> why
        if traits.ignores_effort:
            self._dropped["reasoning_effort"] = "the service ignores it"
        self._fills_empty_turns = False

    def build(self, request: Request) -> BuiltRequest:
        adaptations: list[str] = []
        body: Json = {
            "model": self.traits.name,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "seed": request.seed,
        }
        if request.top_k:  # not OpenAI's own, but most other servers take it
            body["top_k"] = request.top_k
        limit = self.token_limit(request)
        if limit < request.max_new_tokens:
            adaptations.append(f"token limit lowered to the model's most, {limit}")

        if isinstance(request.prompt, str):
            body |= {"prompt": request.prompt, "max_tokens": limit}
            if request.stop and not opened_by(request.prompt):
                body["stop"] = list(request.stop[:_MAX_STOPS])
        else:
            body |= self._chat_fields(request.prompt, request.tools, limit)
            adaptations += self._adapt_chat(body)
            if self._uses_responses:
                body = as_request(body, limit)
                if not self._settings.api:
                    adaptations.append("sent to the Responses API, as the service demanded")

        adaptations += self._drop_refused_fields(body)
        self._apply_user_fields(body)
        return BuiltRequest(body, tuple(adaptations))

    def token_limit(self, request: Request) -> int:
        """The limit that is sent: the request's own, or the model's cap if that is lower."""
        return min(request.max_new_tokens, self._reply_cap or request.max_new_tokens)

    def min_token_limit(self) -> int:
        """The lowest limit that the service takes."""
        return _MIN_RESPONSES_TOKENS if self._uses_responses else 1

    def learn(self, failure: ServiceFailure, sent: Json) -> None:
        """Changes later requests so as to avoid this rejection, where that is safe."""
        if wants_responses(failure):
            self._uses_responses = self._settings.api != "chat"
            return
        if cap := reply_cap(failure.message):
            self._reply_cap = min(cap, self._reply_cap or cap)
            return
        usual = self.traits.token_limit_field
        if usual in sent and _is_unsupported(usual, failure):
            if self._settings.token_limit_field is None:
                self._limit_field = _OTHER_LIMIT_FIELD[usual]
            return
        for field in _DISPENSABLE:
            if field in sent and _is_unsupported(field, failure):
                self._dropped.setdefault(field, "the service refused it")
                return
        if _empty_turns(sent) and _EMPTY_TURN.search(failure.message):
            self._fills_empty_turns = True

    def stop_sending_stops(self) -> None:
        """Leaves stop strings out of later requests. They still cut the text that comes back."""
        self._dropped.setdefault("stop", "it would end the model's thoughts")

    def _chat_fields(self, chat: tuple[Message, ...], tools: tuple[Json, ...], limit: int) -> Json:
        turns = [turn_of(message, with_items=self._uses_responses) for message in chat]
        fields: Json = {"messages": turns, self._limit_field: limit}
        if self._settings.reasoning_effort:
            fields["reasoning_effort"] = self._settings.reasoning_effort
        if self._settings.chat_template_kwargs:
            fields["chat_template_kwargs"] = self._settings.chat_template_kwargs
        if tools:
            fields["tools"] = list(tools)
        return fields

    def _adapt_chat(self, body: Json) -> list[str]:
        """Fills empty turns if the service demands it, and lists how this chat is adapted."""
        adaptations = []
        if self._limit_field != self.traits.token_limit_field:
            adaptations.append(f"token limit sent as {self._limit_field}")
        if self._fills_empty_turns and (empty := _empty_turns(body)):
            adaptations.append("an empty earlier answer sent as (no answer)")
            for turn in empty:
                turn["content"] = "(no answer)"
        return adaptations

    def _drop_refused_fields(self, body: Json) -> list[str]:
        """Removes the fields that the service does not take, and lists them with the reasons."""
        adaptations = []
        for field in ("reasoning_effort", *_DISPENSABLE):
            if field in self._dropped and field in body:
                del body[field]
                adaptations.append(f"{field} not sent: {self._dropped[field]}")
        return adaptations

    def _apply_user_fields(self, body: Json) -> None:
        """Adds `extra_body`, and removes `omit_fields`."""
        for field, value in self._settings.extra_body.items():
            if isinstance(value, dict) and isinstance(body.get(field), dict):
                body[field] = body[field] | value
            else:
                body[field] = value
        for field in self._settings.omit_fields:
            body.pop(field, None)


def blames_a_setting(failure: ServiceFailure, sent: Json) -> bool:
    """Whether a rejection is about a setting, and not about something in this one prompt."""
    if wants_responses(failure):
        return True
    if WANTS_STREAM.search(failure.message) or REFUSES_STREAM.search(failure.message):
        return True
    if failure.param:
        return not failure.param.startswith(_PROMPT_FIELDS)
    settings = sent.keys() - {*_PROMPT_FIELDS, "model"}
    return not settings.isdisjoint(re.findall(r"\w+", failure.message))


def _is_unsupported(field: str, failure: ServiceFailure) -> bool:
    """Whether the service says that it does not take this field.

    A value out of range does not count: that is the user's mistake, and dropping it would hide it.
    """
    if failure.param:
        words = f"{failure.code} {failure.message}"
        return failure.param == field and bool(re.search(_UNSUPPORTED, words, re.IGNORECASE))
    # Close together, because a server may go on to quote the whole request.
    pattern = rf"\b{field}\b.{{0,40}}{_UNSUPPORTED}|{_UNSUPPORTED}[^{{]{{0,40}}\b{field}\b"
    return bool(re.search(pattern, failure.message, re.IGNORECASE))


def _empty_turns(body: Json) -> list[Json]:
    return [
        turn
        for turn in body.get("messages", ())
        if turn["role"] == "assistant" and "tool_calls" not in turn and not turn["content"].strip()
    ]
