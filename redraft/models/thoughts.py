"""Separates a model's inline thoughts from its answer, and applies stop strings.

It reads text alone, so it serves where no library's parser can: for a server that has none, and
for a checkpoint that does not declare its format. The markers are those of vLLM's parsers.
"""

import re
from collections.abc import Iterable

MARKERS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",  # Gemini, EXAONE
    "[THINK]": "[/THINK]",  # Mistral
    "<|channel>thought": "<channel|>",  # Gemma
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",  # MiniMax
    "<|START_THINKING|>": "<|END_THINKING|>",  # Cohere
    "◁think▷": "◁/think▷",  # Kimi
    "<|open|>think<|sep|>": "<|close|>think<|sep|>",  # Kimi
    "<|plamo:begin_think:plamo|>": "<|plamo:end_think:plamo|>",
}
HARMONY = "<|channel|>"  # gpt-oss writes several messages, each in a channel

_OPENING = re.compile(rf"\s*({'|'.join(map(re.escape, MARKERS))})")
# With no opening tag, a closing one must end its line: inside code it would be in a string.
_LONE_CLOSING = re.compile(r"</(?:seed:|mm:)?think>[ \t]*(?:\r?\n|\Z)")
_LATE_OPENING = re.compile(r"^<think>", re.MULTILINE)
_HARMONY_START = re.compile(r"\s*(?:<\|start\|>assistant)?(?:to=\S{1,80})?<\|channel\|>")
_HARMONY_END = re.compile(r"<\|(?:end|return|call)\|>")
# A server that drops special tokens leaves the channels' names stuck to the text.
_BARE_HARMONY = re.compile(r"\s*analysis(?=[A-Z][a-z']* [a-z]|\S.*assistantfinal)", re.DOTALL)


def split_thoughts(text: str, *, prompt: str = "") -> tuple[str | None, str]:
    """Returns thoughts and answer. Thoughts that never end leave no answer.

    `prompt` matters where it ends with the opening marker, as many chat templates do.
    """
    opening = _OPENING.match(text)
    if marker := opening[1] if opening else opened_by(prompt):
        thoughts, _, answer = text[opening.end() if opening else 0 :].partition(MARKERS[marker])
        return thoughts.strip(), answer.lstrip("\r\n")
    if _HARMONY_START.match(text):
        return _split_channels(text)
    if bare := _BARE_HARMONY.match(text):
        thoughts, _, answer = text[bare.end() :].partition("assistantfinal")
        return thoughts.strip(), answer
    if closing := _LONE_CLOSING.search(text):
        if late := _LATE_OPENING.search(text, 0, closing.start()):  # what came first is answer too
            thoughts = text[late.end() : closing.start()]
            return thoughts.strip(), text[: late.start()] + text[closing.end() :]
        return text[: closing.start()].strip(), text[closing.end() :].lstrip("\r\n")
    return None, text


def opened_by(prompt: str) -> str | None:
    """The marker with which a prompt has begun the model's thoughts."""
    return next(filter(prompt.rstrip().endswith, MARKERS), None)


def ends_in_thoughts(text: str) -> bool:
    opening = _OPENING.match(text)
    return bool(opening and MARKERS[opening[1]] not in text)


def _split_channels(text: str) -> tuple[str, str]:
    thoughts: list[str] = []
    comments: list[str] = []
    for message in _HARMONY_END.split(text):
        header, _, body = message.partition("<|message|>")
        channel = header.partition(HARMONY)[2]
        if channel.startswith("final"):
            return "\n\n".join(thoughts + comments).strip(), body
        (comments if channel.startswith("commentary") else thoughts).append(body)
    return "\n\n".join(thoughts).strip(), "\n\n".join(comments)


def cut_at_stop(text: str, stops: Iterable[str]) -> tuple[str, bool]:
    """Returns the text before the earliest stop string, and whether there was one."""
    found = [at for stop in stops if (at := text.find(stop)) >= 0]
    return (text[: min(found)], True) if found else (text, False)
