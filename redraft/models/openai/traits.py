"""What a model's name and its service's address tell, before any request is sent."""

import re
from dataclasses import dataclass

from redraft.errors import InputError
from redraft.models.openai.endpoint import Endpoint
from redraft.models.settings import ModelSettings
from redraft.records import Mode

_BASE_MODELS = re.compile(r"(ft:)?(gpt-3\.?5-turbo-instruct|davinci-002|babbage-002)")
# A name only saves the first, cut-off requests. The loop learns of any other from its replies.
_OPENAI_REASONING = re.compile(r"(ft:)?(o[1-9]\b|gpt-[5-9](?!.*-chat)|codex-)")
_OTHER_REASONING = re.compile(
    r"\br1\b|reasoner|reasoning|thinking|qwq|gpt-oss|magistral|deepseek-(v4|flash)|minimax-m\d"
    r"|glm-(4\.[5-9]|[5-9])|gemini-(2\.5|[3-9])|grok-(3-mini|[4-9])"
    r"|qwen3(?!.*(coder|instruct|base))"
)
# From 3.6 and 3.5 Flash-Lite on, Gemini accepts a temperature and samples at its own.
_SETS_OWN_TEMPERATURE = re.compile(
    r"gemini-(3\.5-flash-lite|3\.[6-9]|3\.\d\d|[4-9]|flash(-lite)?-latest)"
)


@dataclass(frozen=True)
class Traits:
    """How a model behaves at its service, which decides what a request may hold."""

    name: str
    mode: Mode
    thinks: bool
    ignores_temperature: bool
    ignores_effort: bool
    token_limit_field: str


def traits_of(settings: ModelSettings, endpoint: Endpoint) -> Traits:
    """Works out a model's traits from its name, its endpoint and the user's settings."""
    if not settings.model:
        raise InputError("name the served model with --model")
    name = settings.model.lower().rpartition("/")[2]
    deepseek_thinks = _in_deepseek_thinking_mode(name, settings, endpoint)
    openai_reasoning = bool(_OPENAI_REASONING.match(name))
    known_to_think = openai_reasoning or deepseek_thinks or bool(_OTHER_REASONING.search(name))
    # OpenRouter leaves out, without a word, the temperature that OpenAI would refuse.
    dropped_on_the_way = openai_reasoning and endpoint.is_at("openrouter.ai")
    sets_its_own = deepseek_thinks or bool(_SETS_OWN_TEMPERATURE.search(name))
    # Elsewhere the older name is the safe one: Ollama ignores the newer and sets no limit at all.
    at_openai = endpoint.is_at("api.openai.com", "openai.azure.com")
    usual_limit_field = "max_completion_tokens" if at_openai else "max_tokens"
    return Traits(
        name=settings.model,
        mode=settings.mode or ("base" if _BASE_MODELS.match(name) else "chat"),
        thinks=known_to_think or settings.reasoning_effort is not None,
        ignores_temperature=settings.temperature_ignored or sets_its_own or dropped_on_the_way,
        ignores_effort=endpoint.is_at("anthropic.com"),
        token_limit_field=settings.token_limit_field or usual_limit_field,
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
