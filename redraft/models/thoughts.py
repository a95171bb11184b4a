"""Separates a model's inline thoughts from its answer, and applies stop strings.

It reads text alone, so it serves where no library's parser can: for a server that has none, and
for a checkpoint that does not declare its format. The markers are those of vLLM's parsers.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from redraft.fences import FENCE, TRIPLE_QUOTES, fenced_parts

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
    "<ifm|think>": "</ifm|think>",  # K2 Horizon, at each of its three efforts
    "<ifm|think_fast>": "</ifm|think_fast>",
    "<ifm|think_faster>": "</ifm|think_faster>",
    "<|plamo:begin_think:plamo|>": "<|plamo:end_think:plamo|>",
}
HARMONY = "<|channel|>"  # gpt-oss writes several messages, each in a channel

_SUFFIXED = r"think:[^\s<>]{1,40}>"  # each Hunyuan checkpoint adds a word of its own to the tag
_MARKER = "|".join([*map(re.escape, MARKERS), f"<{_SUFFIXED}"])
_OPENING = re.compile(rf"\s*({_MARKER})")
_OPENING_AT_THE_END = re.compile(rf"(?:{_MARKER})\Z")
_MAX_MARKER_LENGTH = 64
# With no opening tag, a closing one must end its line, unless it could be nothing else.
_LONE_CLOSING = re.compile(
    rf"</(?:seed:|mm:)?think>[ \t]*(?:\r?\n|\Z)|</{_SUFFIXED}|</ifm\|think(?:_fast|_faster)?>"
)
_LATE_OPENING = re.compile(r"^<think>", re.MULTILINE)
_HARMONY_START = re.compile(r"\s*(?:<\|start\|>assistant)?(?: ?to=\S{1,80} ?)?<\|channel\|>")
_HARMONY_END = re.compile(r"<\|(?:end|return|call)\|>")
# A server that drops special tokens leaves the channels' names stuck to the text.
_BARE_HARMONY = re.compile(r"\s*analysis(?=[A-Z][a-z']* [a-z]|\S.*assistantfinal)", re.DOTALL)
_BARE_CALL = re.compile(r"assistant(?:commentary|analysis) to=")
# What begins a comment, in the languages that models write, when it is followed by words.
_COMMENT = re.compile(r"(?:^|\s)(?:#|-- |/\*)|(?:^|[;{}),])\s*//|^\s*;|^\s+\* ")
MAX_MARKERS = 100  # that are examined in one text; a model in a loop writes thousands


class Quotations:
    """The places in a text where a marker is only quoted: in a block, a string or a comment."""

    def __init__(self, text: str) -> None:
        self._text = text
        # A block that is never closed may be a draft that the end of the thoughts broke off.
        self._blocks = [part for part in fenced_parts(text) if part.is_closed]

    def __contains__(self, offset: int) -> bool:
        if any(block.start <= offset < block.end for block in self._blocks):
            return True
        # Without the fences, each backtick is a quotation mark.
        before = FENCE.sub("", self._text[:offset])
        after = FENCE.sub("", self._text[offset:])
        line_before = before.rpartition("\n")[2]
        line_after = after.partition("\n")[0]
        if _COMMENT.search(line_before):
            return True
        if any(_is_between(quote, line_before, line_after) for quote in "'\"`"):
            return True
        return any(_is_between(quotes, before, after) for quotes in (*TRIPLE_QUOTES, "`"))


def _is_between(quote: str, before: str, after: str) -> bool:
    """Says whether a quotation is open at the end of `before`, and `after` closes it."""
    return before.count(quote) % 2 == 1 and after.count(quote) % 2 == 1


def unquoted_matches(marker: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Yields the marker's matches that stand in no block of code, string or comment."""
    matches = list(islice(marker.finditer(text), MAX_MARKERS))
    if matches:
        quotations = Quotations(text)
        yield from (match for match in matches if match.start() not in quotations)


def split_thoughts(
    text: str, *, prompt: str = "", has_tools: bool = False
) -> tuple[str | None, str]:
    """Returns thoughts and answer. Thoughts that never end leave no answer.

    `prompt` matters where it ends with the opening marker, as many chat templates do.
    With `has_tools`, gpt-oss's message to a tool stays in the answer, with its header.
    """
    opening = _OPENING.match(text)
    if opening:
        return _split_at_closing(text[opening.end() :], _closing_of(opening[1]))
    if marker := opened_by(prompt):
        return _split_at_closing(text, _closing_of(marker))
    if _HARMONY_START.match(text):
        return _split_channels(text, has_tools)
    if bare := _BARE_HARMONY.match(text):
        if has_tools and (call := _BARE_CALL.search(text)):
            return text[bare.end() : call.start()].strip(), text[call.start() :]
        thoughts, _, answer = text[bare.end() :].partition("assistantfinal")
        return thoughts.strip(), answer
    closing = next(unquoted_matches(_LONE_CLOSING, text), None)
    if not closing:
        return None, text
    thoughts, answer = text[: closing.start()], text[closing.end() :]
    if late := next(unquoted_matches(_LATE_OPENING, thoughts), None):
        return thoughts[late.end() :].strip(), thoughts[: late.start()] + answer
    return thoughts.strip(), answer.lstrip("\r\n")


def _split_at_closing(text: str, closing: str) -> tuple[str, str]:
    """Splits a text that begins inside thoughts, which may quote their own closing marker."""
    pattern = re.compile(re.escape(closing))
    end = next(unquoted_matches(pattern, text), None) or pattern.search(text)
    if not end:
        return text.strip(), ""
    return text[: end.start()].strip(), text[end.end() :].lstrip("\r\n")


def opened_by(prompt: str) -> str | None:
    """The marker with which a prompt has begun the model's thoughts."""
    found = _OPENING_AT_THE_END.search(prompt.rstrip()[-_MAX_MARKER_LENGTH:])
    return found[0] if found else None


def assumed_opening(text: str) -> str:
    """The marker that began a reply's thoughts, in a chat template that is not at hand."""
    return next((marker for marker, closing in MARKERS.items() if closing in text), "<think>")


def _closing_of(marker: str) -> str:
    return MARKERS.get(marker) or marker.replace("<", "</", 1)


def ends_in_thoughts(text: str) -> bool:
    """Whether a text opens thoughts, and never closes them."""
    opening = _OPENING.match(text)
    return bool(opening and _closing_of(opening[1]) not in text)


def _split_channels(text: str, has_tools: bool) -> tuple[str, str]:
    """Splits gpt-oss's messages. Its commentary is the answer only if there is no final one."""
    thoughts: list[str] = []
    comments: list[str] = []
    for message in _HARMONY_END.split(text):
        header, _, body = message.partition("<|message|>")
        channel = header.partition(HARMONY)[2]
        if has_tools and "to=" in header:  # what follows a call is made up
            return "\n\n".join(thoughts).strip(), "\n\n".join([*comments, message])
        if channel.startswith("final"):
            return "\n\n".join(thoughts + comments).strip(), body
        if channel.startswith("commentary"):
            comments.append(body)
        else:
            thoughts.append(body)
    return "\n\n".join(thoughts).strip(), "\n\n".join(comments)


def cut_at_stop(text: str, stops: Iterable[str]) -> tuple[str, bool]:
    """Returns the text before the earliest stop string, and whether there was one."""
    offsets = [text.find(stop) for stop in stops if stop in text]
    if not offsets:
        return text, False
    return text[: min(offsets)], True
