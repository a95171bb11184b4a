"""Reads what a reply asks of the interpreter, in each style."""

import re
import textwrap
from collections.abc import Iterator
from itertools import dropwhile
from typing import Literal, NamedTuple

from redraft.extraction.sessions import python_blocks
from redraft.fences import fenced_parts
from redraft.models.tools import code_in, fenced_code, has_sound_arguments
from redraft.models.written_calls import written_calls
from redraft.python_source import same_program
from redraft.records import CellStyle, StoredReply, ToolCall

Obstacle = Literal["format", "cut_off", "arguments", "tool", "spent"]

# Thoughts are matched only so that the tags inside them are passed over.
_TAGGED = re.compile(
    r"<thought>(?:(?!<thought>).)*?</thought>"
    r"|^[ \t]*<(?P<tag>execute|solution)>(?P<body>.*?)"
    r"(?:(?P<end></(?P=tag)>)|(?=^[ \t]*<(?:execute|solution)>)|\Z)"
    # Within a line, a tag that is quoted or never closed is only being talked about.
    r"|(?<!`)<(?P<inline_tag>execute|solution)>"
    r"(?P<inline_body>(?:(?!<(?:execute|solution)>).)*?)</(?P=inline_tag)>",
    re.DOTALL | re.MULTILINE,
)
# How a model begins an output that it has made up.
_OBSERVATION = re.compile(
    r"^[ \t#*]*(?:observation|output|(?:execution|code) (?:results?|output)|user)\b[ *]*"
    r"(?:[:\uff1a]|$)|<(?:observation|output|tool_response|execution_results?)>|^[ \t]*```output",
    re.IGNORECASE | re.MULTILINE,
)
_RUNS_PYTHON = re.compile(r"python|interpreter|jupyter", re.IGNORECASE)


class WantedCell(NamedTuple):
    """A cell that a reply asks for."""

    code: str
    obstacle: Obstacle | None = None  # why it is not run


def as_meant(reply: StoredReply, style: CellStyle) -> StoredReply:
    """The reply without any output that the model made up, or anything that follows from it.

    Calls that it wrote into its text become real ones.
    """
    if style == "tags":
        spans = [found.span() for found in _TAGGED.finditer(reply.text) if _tag(found)]
        return _without_invention(reply, spans)
    if style == "fence":
        return _without_invention(reply, _fenced_spans(reply.text))
    written = [] if reply.tool_calls else written_calls(reply.text)
    if not written:
        return reply
    words = reply.text[: written[0].start].rstrip()
    reply = _without_invention(reply, [(one.start, one.end) for one in written])
    calls = tuple(one.call for one in written if one.start < len(reply.text))
    ends_in_call = written[-1].end == len(reply.text) and not reply.text.endswith(">")
    if reply.finish == "length" and ends_in_call:
        # Arguments between tags are put into JSON, which would else look whole.
        unclosed = calls[-1].updated(arguments=calls[-1].arguments.removesuffix('"}'))
        calls = (*calls[:-1], unclosed)
    return reply.updated(text=words, tool_calls=calls)


def _without_invention(reply: StoredReply, code_spans: list[tuple[int, int]]) -> StoredReply:
    text = reply.text
    end = _start_of_invention(text, code_spans)
    if end == len(text):
        return reply
    # If it was cut off, that was within the part that is now gone.
    finish = "stop" if reply.finish == "length" else reply.finish
    return reply.updated(text=text[:end].rstrip(), invented=text[end:], finish=finish)


def _fenced_spans(text: str) -> list[tuple[int, int]]:
    """Finds the fenced blocks from the first that holds Python on, but for those of output."""
    parts = fenced_parts(text)
    from_code = dropwhile(lambda part: not python_blocks(text[part.start : part.end]), parts)
    return [(part.start, part.end) for part in from_code if part.tag != "output"]


def _start_of_invention(text: str, code_spans: list[tuple[int, int]]) -> int:
    """Where made-up output begins, or else the text's end. It can only be in a gap after code."""
    gap_starts = [end for _, end in code_spans]
    gap_ends = [start for start, _ in code_spans[1:]] + [len(text)]
    for start, end in zip(gap_starts, gap_ends, strict=False):
        if found := _OBSERVATION.search(text[start:end]):
            return start + found.start()
    return len(text)


def wanted_cells(reply: StoredReply, style: CellStyle, last_cell: str = "") -> list[WantedCell]:
    """The cells that a reply asks for. There are none if the reply is the attempt."""
    if reply.finish in ("refused", "context_overflow"):
        return []
    is_cut_off = reply.finish == "length"
    if style == "tool":
        return _called_cells(reply.tool_calls, is_cut_off)
    if style == "tags":
        return _tagged_cells(reply.text, is_cut_off)
    return _fenced_cells(reply.text, is_cut_off, last_cell)


def _called_cells(calls: tuple[ToolCall, ...], is_cut_off: bool) -> list[WantedCell]:
    cells = [_called_cell(call) for call in calls]
    if calls and is_cut_off:
        last = calls[-1]
        is_closed = last.arguments.rstrip().endswith("}") and has_sound_arguments(last)
        if not is_closed:
            cells[-1] = WantedCell(cells[-1].code, "cut_off")
    return cells


def _called_cell(call: ToolCall) -> WantedCell:
    if not _RUNS_PYTHON.search(call.name):
        return WantedCell("", "tool")
    code = _bare_code(code_in(call))
    if not code or not has_sound_arguments(call):
        return WantedCell("", "arguments")
    return WantedCell(code)


def _tagged_cells(text: str, is_cut_off: bool) -> list[WantedCell]:
    if any(_tagged_code(text, "solution")):
        return []
    code = "\n\n".join(_tagged_code(text, "execute")).strip("\n")
    if not code:
        draft = "\n\n".join(python_blocks(text))
        return [WantedCell(draft, "cut_off" if is_cut_off else "format")]
    is_closed = text.rfind("</execute>") > text.rfind("<execute>")
    if is_cut_off and not is_closed:
        return [WantedCell(code, "cut_off")]
    return [WantedCell(code)]


def _fenced_cells(text: str, is_cut_off: bool, last_cell: str) -> list[WantedCell]:
    code = "\n\n".join(python_blocks(text))
    if not code or same_program(code, last_cell):
        return []
    is_closed = all(part.is_closed for part in fenced_parts(text))
    if is_cut_off and not is_closed:
        return [WantedCell(code, "cut_off")]
    return [WantedCell(code)]


def answer_in(reply: StoredReply, style: CellStyle) -> str:
    """The text in which an attempt's answer is looked for."""
    if style == "tags":
        for tag in ("solution", "execute"):
            if code := "\n\n".join(_tagged_code(reply.text, tag, keep_indent=True)):
                return fenced_code(code)
    called = [fenced_code(code) for call in reply.tool_calls if (code := code_in(call)).strip()]
    return "\n\n".join([reply.text, *called])


def edits_in(reply: StoredReply) -> str:
    """The text in which an attempt's edits are looked for.

    The names of files stand outside the fences, so all is kept but the cells and thoughts.
    """

    def kept(found: re.Match[str]) -> str:
        return f"\n{_body(found)}\n" if _tag(found) == "solution" else ""

    return _TAGGED.sub(kept, reply.text)


def _tag(found: re.Match[str]) -> str | None:
    return found["tag"] or found["inline_tag"]


def _body(found: re.Match[str]) -> str:
    return found["body"] or found["inline_body"] or ""


def _tagged_code(text: str, tag: str, *, keep_indent: bool = False) -> Iterator[str]:
    """The code in each such tag. `keep_indent` is for an answer, which may be a function's body."""
    for found in _TAGGED.finditer(text):
        body = _body(found)
        if _tag(found) != tag or not body.strip():
            continue
        if keep_indent and body.startswith("\n") and "```" not in body:
            yield body.strip("\n")
        else:
            yield _bare_code(body)


def _bare_code(code: str) -> str:
    """Removes what models put around code: a fence, an indent, or a space after a tag."""
    code = re.sub(r"\r\n?", "\n", code)
    if code.lstrip().startswith("```") and (blocks := python_blocks(code)):
        return "\n\n".join(blocks)
    code = re.sub(r"\A (?=\S)", "", code)
    return textwrap.dedent(code).strip("\n").rstrip()
