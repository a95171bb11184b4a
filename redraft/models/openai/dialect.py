"""Words a request as this service accepts it, learning from what it rejects."""

import re
from typing import NamedTuple

from redraft.errors import InputError
from redraft.models.openai.failures import ServiceFailure
from redraft.models.openai.limits import reply_cap
from redraft.models.openai.payload import Json
from redraft.models.openai.replies import opens_thoughts
from redraft.models.openai.tool_calls import PYTHON_TOOL, assistant_turn
from redraft.models.openai.traits import Traits
from redraft.models.settings import ModelSettings
from redraft.records import Message, Request

_MOST_STOPS = 4
_OTHER_LIMIT_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
# Temperature is last, so that it survives a complaint about two fields at once.
_DISPENSABLE = ("top_p", "seed", "stop", "temperature")
# Overriding these would make the run's record of its own settings untrue, or its replies unusable.
_RESERVED = {"model", "messages", "prompt", "stream", "echo", "n", "temperature", "top_p", "seed"}
_UNSUPPORTED = (
    r"(?:unsupported|not (?:be )?(?:support|permitted|allowed)|unrecognized|unknown|deprecated"
    r"|cannot both|only .{0,30}(?:allowed|supported))"
)
_EMPTY_TURN = re.compile(r"empty|must have (either )?content", re.IGNORECASE)


class Wording(NamedTuple):
    body: Json
    adaptations: tuple[str, ...]


class Dialect:
    """Shared by all requests, so that a lesson is learnt once. Nothing is ever unlearnt."""

    def __init__(self, settings: ModelSettings, traits: Traits) -> None:
        if reserved := sorted(settings.extra_body.keys() & {*_RESERVED, *_OTHER_LIMIT_FIELD}):
            raise InputError(f"extra_body may not set {', '.join(reserved)}: the run sets that")
        self._settings = settings
        self.traits = traits
        self._limit_field = traits.token_limit_field
        self._reply_cap: int | None = None
        self._dropped: dict[str, str] = {}  # field -> why
        self._fills_empty_turns = False

    def word(self, request: Request) -> Wording:
        adaptations = []
        body: Json = {
            "model": self.traits.name,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "seed": request.seed,
        }
        if request.top_k:  # not OpenAI's own, but most other servers take it
            body["top_k"] = request.top_k
        budget = self.budget(request)
        if budget < request.max_new_tokens:
            adaptations.append(f"token limit lowered to the model's most, {budget}")
        if isinstance(request.prompt, str):
            body |= {"prompt": request.prompt, "max_tokens": budget}
            if request.stop and not opens_thoughts(request.prompt):
                body["stop"] = list(request.stop[:_MOST_STOPS])
        else:
            turns = [_turn(message) for message in request.prompt]
            body |= {"messages": turns, self._limit_field: budget, **self._chat_options()}
            if self._limit_field != self.traits.token_limit_field:
                adaptations.append(f"token limit sent as {self._limit_field}")
            if self._fills_empty_turns and (empty := _empty_turns(body)):
                adaptations.append("an empty earlier answer sent as (no answer)")
                for turn in empty:
                    turn["content"] = "(no answer)"
        for field in _DISPENSABLE:
            if field in self._dropped and field in body:
                del body[field]
                adaptations.append(f"{field} not sent: {self._dropped[field]}")
        return Wording(body | self._settings.extra_body, tuple(adaptations))

    def budget(self, request: Request) -> int:
        return min(request.max_new_tokens, self._reply_cap or request.max_new_tokens)

    def learn(self, failure: ServiceFailure, sent: Json) -> None:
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

    def keep_stops_local(self) -> None:
        self._dropped.setdefault("stop", "it would end the model's thoughts")

    def _chat_options(self) -> Json:
        options = {
            "reasoning_effort": self._settings.reasoning_effort,
            "chat_template_kwargs": self._settings.chat_template_kwargs,
            "tools": [PYTHON_TOOL] if self._settings.python_tool else None,
        }
        return {name: value for name, value in options.items() if value}


def blames_a_setting(failure: ServiceFailure, sent: Json) -> bool:
    """As opposed to something in this one prompt."""
    if failure.param:
        return not failure.param.startswith(("messages", "prompt"))
    settings = sent.keys() - {"messages", "prompt", "model"}
    return not settings.isdisjoint(re.findall(r"\w+", failure.message))


def _is_unsupported(field: str, failure: ServiceFailure) -> bool:
    """A value out of range is not: that is the user's mistake, and dropping it would hide it."""
    if failure.param:
        words = f"{failure.code} {failure.message}"
        return failure.param == field and bool(re.search(_UNSUPPORTED, words, re.IGNORECASE))
    # Close together, because a server may go on to quote the whole request.
    pattern = rf"\b{field}\b.{{0,40}}{_UNSUPPORTED}|{_UNSUPPORTED}[^{{]{{0,40}}\b{field}\b"
    return bool(re.search(pattern, failure.message, re.IGNORECASE))


def _turn(message: Message) -> Json:
    if message.tool_call is None:
        return {"role": message.role, "content": message.content}
    if message.role == "assistant":
        return assistant_turn(message, message.tool_call)
    return {"role": "tool", "content": message.content, "tool_call_id": message.tool_call.id}


def _empty_turns(body: Json) -> list[Json]:
    return [
        turn
        for turn in body.get("messages", ())
        if turn["role"] == "assistant" and "tool_calls" not in turn and not turn["content"].strip()
    ]
