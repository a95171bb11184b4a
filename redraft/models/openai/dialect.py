"""Words a request as this service accepts it, going by its name and by what it rejects."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from redraft.errors import InputError
from redraft.models.openai.endpoint import Endpoint
from redraft.models.openai.outcomes import WANTS_RESPONSES, Json, ServiceFailure, reply_cap
from redraft.models.openai.replies import turn_of
from redraft.models.openai.responses import as_request
from redraft.models.settings import ModelSettings
from redraft.models.thoughts import opened_by
from redraft.records import Mode, Request

_LEGACY = re.compile(r"(ft:)?(gpt-3\.?5-turbo-instruct|davinci-002|babbage-002)")
# A name only saves the first, cut-off requests. The loop learns of any other from its replies.
_OPENAI_REASONING = re.compile(r"(ft:)?(o[1-9]\b|gpt-[5-9](?!.*-chat)|codex-)")
_OTHER_REASONING = re.compile(
    r"\br1\b|reasoner|reasoning|thinking|qwq|gpt-oss|magistral|deepseek-(v4|flash)|minimax-m\d"
    r"|glm-(4\.[5-9]|[5-9])|gemini-(2\.5|[3-9])|grok-(3-mini|[4-9])"
    r"|qwen3(?!.*(coder|instruct|base))"
)
_MAX_STOPS = 4
_OTHER_LIMIT_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
# Temperature is last, so that it survives a complaint about two fields at once.
_DISPENSABLE = ("include", "top_p", "seed", "stop", "temperature")
_PROMPT_FIELDS = ("messages", "prompt", "input")
# Overriding these would make the run's record of its own settings untrue, or its replies unusable.
_RESERVED = {"model", *_PROMPT_FIELDS, "stream", "echo", "n", "temperature", "top_p", "seed"}
_RESERVED |= {"max_output_tokens", *_OTHER_LIMIT_FIELD}
_UNSUPPORTED = (
    r"(?:unsupported|not (?:be )?(?:support|permitted|allowed)|unrecognized|unknown|deprecated"
    r"|cannot both|only .{0,30}(?:allowed|supported)|may only be set)"
)
_EMPTY_TURN = re.compile(r"empty|must have (either )?content", re.IGNORECASE)


@dataclass(frozen=True)
class Traits:
    """What a model's name and its service's address tell before any request is sent."""

    name: str
    mode: Mode
    thinks: bool
    ignores_temperature: bool
    ignores_effort: bool
    token_limit_field: str


def traits_of(settings: ModelSettings, endpoint: Endpoint) -> Traits:
    if not settings.model:
        raise InputError("name the served model with --model")
    name = settings.model.lower().rpartition("/")[2]
    deepseek_thinks = _in_deepseek_thinking_mode(name, settings, endpoint)
    openai_reasoning = bool(_OPENAI_REASONING.match(name))
    known_to_think = openai_reasoning or deepseek_thinks or bool(_OTHER_REASONING.search(name))
    # OpenRouter leaves out, without a word, the temperature that OpenAI would refuse.
    dropped_on_the_way = openai_reasoning and endpoint.is_at("openrouter.ai")
    # Elsewhere the older name is the safe one: Ollama ignores the newer and sets no limit at all.
    at_openai = endpoint.is_at("api.openai.com", "openai.azure.com")
    return Traits(
        name=settings.model,
        mode=settings.mode or ("base" if _LEGACY.match(name) else "chat"),
        thinks=known_to_think or settings.reasoning_effort is not None,
        ignores_temperature=settings.temperature_ignored or deepseek_thinks or dropped_on_the_way,
        ignores_effort=endpoint.is_at("anthropic.com"),
        token_limit_field=settings.token_limit_field
        or ("max_completion_tokens" if at_openai else "max_tokens"),
    )


def _in_deepseek_thinking_mode(name: str, settings: ModelSettings, endpoint: Endpoint) -> bool:
    if name == "deepseek-reasoner":
        return True
    if not endpoint.is_at("deepseek.com"):
        return False
    switch = settings.extra_body.get("thinking")
    if isinstance(switch, dict):
        return switch.get("type") != "disabled"
    return name != "deepseek-chat"


class WordedRequest(NamedTuple):
    body: Json
    adaptations: tuple[str, ...]


class Dialect:
    """Shared by all requests, so that a lesson is learnt once. Nothing is ever unlearnt."""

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

    def word(self, request: Request) -> WordedRequest:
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
            if request.stop and not opened_by(request.prompt):
                body["stop"] = list(request.stop[:_MAX_STOPS])
        else:
            turns = [
                turn_of(message, with_items=self._uses_responses) for message in request.prompt
            ]
            body |= {"messages": turns, self._limit_field: budget, **self._chat_options()}
            if request.tools:
                body["tools"] = list(request.tools)
            if self._limit_field != self.traits.token_limit_field:
                adaptations.append(f"token limit sent as {self._limit_field}")
            if self._fills_empty_turns and (empty := _empty_turns(body)):
                adaptations.append("an empty earlier answer sent as (no answer)")
                for turn in empty:
                    turn["content"] = "(no answer)"
            if self._uses_responses:
                body = as_request(body, budget)
                if not self._settings.api:
                    adaptations.append("sent to the Responses API, as the service demanded")
        for field in ("reasoning_effort", *_DISPENSABLE):
            if field in self._dropped and field in body:
                del body[field]
                adaptations.append(f"{field} not sent: {self._dropped[field]}")
        for field, value in self._settings.extra_body.items():
            both = isinstance(value, dict) and isinstance(body.get(field), dict)
            body[field] = body[field] | value if both else value
        for field in self._settings.omit_fields:
            body.pop(field, None)
        return WordedRequest(body, tuple(adaptations))

    def budget(self, request: Request) -> int:
        return min(request.max_new_tokens, self._reply_cap or request.max_new_tokens)

    def learn(self, failure: ServiceFailure, sent: Json) -> None:
        if WANTS_RESPONSES.search(failure.message):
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

    def keep_stops_local(self) -> None:
        self._dropped.setdefault("stop", "it would end the model's thoughts")

    def _chat_options(self) -> Json:
        options = {
            "reasoning_effort": self._settings.reasoning_effort,
            "chat_template_kwargs": self._settings.chat_template_kwargs,
        }
        return {name: value for name, value in options.items() if value}


def blames_a_setting(failure: ServiceFailure, sent: Json) -> bool:
    """As opposed to something in this one prompt."""
    if WANTS_RESPONSES.search(failure.message):
        return True
    if failure.param:
        return not failure.param.startswith(_PROMPT_FIELDS)
    settings = sent.keys() - {*_PROMPT_FIELDS, "model"}
    return not settings.isdisjoint(re.findall(r"\w+", failure.message))


def _is_unsupported(field: str, failure: ServiceFailure) -> bool:
    """A value out of range is not: that is the user's mistake, and dropping it would hide it."""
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
