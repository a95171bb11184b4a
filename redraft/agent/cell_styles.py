"""Reads what a reply asks of the interpreter, in each style."""

import re
import textwrap
from collections.abc import Iterator
from itertools import dropwhile
from typing import Literal, NamedTuple

from redraft.extraction.cells import python_blocks
from redraft.fences import fenced_parts
from redraft.models.tools import code_in, fenced_code, has_sound_arguments, written_calls
from redraft.python_source import same_program
from redraft.records import CellStyle, StoredReply, ToolCall

Obstacle = Literal["format", "cut_off", "arguments", "tool", "spent"]

_TAGGED = re.compile(
    r"<thought>(?:(?!<thought>).)*?</thought>"
    r"|^[ \t]*<(?P<tag>execute|solution)>(?P<body>.*?)"
    r"(?:(?P<end></(?P=tag)>)|(?=^[ \t]*<(?:execute|solution)>)|\Z)"
    # Within a line, a tag that is quoted or never closed is only being talked about.
    r"|(?<!`)<(?P<inline_tag>execute|solution)>"
    r"(?P<inline_body>(?:(?!<(?:execute|solution)>).)*?)</(?P=inline_tag)>",
    re.DOTALL | re.MULTILINE,
)
_OBSERVATION = re.compile(
    r"^[ \t#*]*(?:observation|output|(?:execution|code) (?:results?|output)|user)\b[ *]*"
    r"(?:[:\uff1a]|$)|<(?:observation|output|tool_response|execution_results?)>|^[ \t]*```output",
    re.IGNORECASE | re.MULTILINE,
)
_RUNS_PYTHON = re.compile(r"python|interpreter|jupyter", re.IGNORECASE)


class WantedCell(NamedTuple):
    code: str
    obstacle: Obstacle | None = None  # why it is not run


def as_meant(reply: StoredReply, style: CellStyle) -> StoredReply:
    """Without an observation that the model made up, or anything that follows from it."""
    text, calls = reply.text, reply.tool_calls
    written = list(written_calls(text)) if style == "tool" and not calls else []
    if style == "tool":
        spans = [span for span, _ in written]
    elif style == "tags":
        spans = [found.span() for found in _TAGGED.finditer(text) if _tag(found)]
    else:
        spans = _fenced_spans(text)
    end = _start_of_invention(text, spans)
    if end < len(text):
        finish = "stop" if reply.finish == "length" else reply.finish
        reply = reply.updated(text=text[:end].rstrip(), invented=text[end:], finish=finish)
    if written:
        calls = tuple(call for (start, _), call in written if start < end)
        reply = reply.updated(text=text[: spans[0][0]].rstrip(), tool_calls=calls)
    return reply


def _fenced_spans(text: str) -> list[tuple[int, int]]:
    """Finds the fenced blocks from the first that holds Python on, but for those of output."""
    parts = fenced_parts(text)
    from_code = dropwhile(lambda part: not python_blocks(text[part.start : part.end]), parts)
    return [(part.start, part.end) for part in from_code if part.tag != "output"]


def _start_of_invention(text: str, code: list[tuple[int, int]]) -> int:
    """It can only follow code, and never lies within any."""
    starts = [start for start, _ in code[1:]]
    for (_, start), end in zip(code, [*starts, len(text)], strict=False):
        if found := _OBSERVATION.search(text[start:end]):
            return start + found.start()
    return len(text)


def wanted_cells(reply: StoredReply, style: CellStyle, last_cell: str = "") -> list[WantedCell]:
    """None at all where the reply is the attempt."""
    if reply.finish in ("refused", "context_overflow"):
        return []
    if style == "tool":
        wanted, is_closed = list(map(_called, reply.tool_calls)), False
        if wanted:
            last = reply.tool_calls[-1]
            is_closed = last.arguments.rstrip().endswith("}") and has_sound_arguments(last)
    elif style == "tags":
        if any(_bodies(reply.text, "solution")):
            return []
        if not (code := "\n\n".join(_bodies(reply.text, "execute")).strip("\n")):
            drafted = "\n\n".join(python_blocks(reply.text))
            return [WantedCell(drafted, "cut_off" if reply.finish == "length" else "format")]
        wanted = [WantedCell(code)]
        is_closed = reply.text.rfind("</execute>") > reply.text.rfind("<execute>")
    else:
        code = "\n\n".join(python_blocks(reply.text))
        wanted = [] if not code or same_program(code, last_cell) else [WantedCell(code)]
        is_closed = all(part.is_closed for part in fenced_parts(reply.text))
    if wanted and reply.finish == "length" and not is_closed:
        wanted[-1] = WantedCell(wanted[-1].code, "cut_off")
    return wanted


def answer_in(reply: StoredReply, style: CellStyle) -> str:
    """The text in which an attempt's answer is looked for."""
    if style == "tags":
        for tag in ("solution", "execute"):
            if code := "\n\n".join(_bodies(reply.text, tag, keep_margin=True)):
                return fenced_code(code)
    called = [fenced_code(code) for call in reply.tool_calls if (code := code_in(call)).strip()]
    return "\n\n".join([reply.text, *called])


def edits_in(reply: StoredReply) -> str:
    """The names of files stand outside the fences, so all is kept but the cells."""

    def kept(found: re.Match[str]) -> str:
        return f"\n{found['body'] or found['inline_body']}\n" if _tag(found) == "solution" else ""

    return _TAGGED.sub(kept, reply.text)


def _called(call: ToolCall) -> WantedCell:
    if not _RUNS_PYTHON.search(call.name):
        return WantedCell("", "tool")
    code = _plain(code_in(call))
    return WantedCell(code) if code and has_sound_arguments(call) else WantedCell("", "arguments")


def _tag(found: re.Match[str]) -> str | None:
    return found["tag"] or found["inline_tag"]


def _bodies(text: str, tag: str, *, keep_margin: bool = False) -> Iterator[str]:
    for found in _TAGGED.finditer(text):
        if _tag(found) == tag and (body := found["body"] or found["inline_body"] or "").strip():
            is_indented = keep_margin and body.startswith("\n") and "```" not in body
            yield body.strip("\n") if is_indented else _plain(body)


def _plain(code: str) -> str:
    """Models put a fence inside a tag or an argument, and a space after a tag."""
    code = re.sub(r"\r\n?", "\n", code)
    if code.lstrip().startswith("```") and (blocks := python_blocks(code)):
        return "\n\n".join(blocks)
    return textwrap.dedent(re.sub(r"\A (?=\S)", "", code)).strip("\n").rstrip()
