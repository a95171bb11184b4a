"""Reads token counts out of a rejection. Each server, and each version, words them its own way."""

import re

_MAX_DIGITS = 12
_CONTEXT = (
    r"maximum (?:context|model) length (?:is|of) (\d+)",
    r"`max_new_tokens` must be <= (\d+)",
    r"context (?:length|size) \((\d+) tokens\)",
)
# Not vLLM's "at least N input tokens", which is merely the first count that would not fit.
_PROMPT = (
    r"(\d+) (?:tokens )?(?:in|from) (?:the|your) (?:input )?(?:messages|prompt)",
    r"(\d+) of text input",
    r"(?:has|contains|passed) (\d+) input tokens",
    r"resulted in (\d+) tokens",
    r"(?:input|request) \((\d+) tokens\)",
    r"(\d+) `inputs` tokens",
    r"prompt \(length (\d+)\)",
)
_TOOLS = (r"(\d+) in the functions", r"(\d+) of tool input")
_REPLY_CAP = (
    r"supports at most (\d+) completion tokens",
    r"valid range of max_tokens is \[1, (\d+)\]",
    r"max_(?:completion_)?tokens=\d+ ?cannot be greater than [a-z_=]+(\d+)",
    r"max_tokens: \d+ > (\d+), which is the maximum",
    r"max_(?:completion_)?tokens\W+must be less than or equal to \W?(\d+)",
)


def context_length(message: str) -> int | None:
    """The model's limit on prompt plus reply."""
    return _first_number(_CONTEXT, message)


def prompt_length(message: str) -> int | None:
    """The length of the rejected prompt, with its tools."""
    prompt = _first_number(_PROMPT, message)
    if prompt is None:
        return None
    return prompt + (_first_number(_TOOLS, message) or 0)


def reply_cap(message: str) -> int | None:
    """The most that this model may be asked to write, whatever the prompt."""
    return _first_number(_REPLY_CAP, message)


def _first_number(patterns: tuple[str, ...], message: str) -> int | None:
    for pattern in patterns:
        # Not from within a number, or a long run of digits would take quadratic time.
        found = re.search(rf"(?<!\d){pattern}", message)
        if found and len(found[1]) <= _MAX_DIGITS:
            return int(found[1])
    return None
