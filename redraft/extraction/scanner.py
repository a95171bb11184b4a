"""Cuts a reply into logical lines and markers (fences and tags), leaving strings whole."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from redraft.runtimes.languages import Language


class Marker(NamedTuple):
    """A fence or a tag. `language` is None unless it can only open a block."""

    language: str | None
    is_fence: bool


_END_TOKEN = (
    r"<\|(?:endoftext|end_of_text|im_end|eot_id|eom_id|end|EOT|eos|return|call|file_sep)\|>"
    r"|<\uff5cend.of.sentence\uff5c>|<(?:eos|EOT|end_of_turn|file_sep)>"
    r"|<\|user\|>|(?:<\|(?:im_start|start_header_id)\|>|<start_of_turn>)user\b"
)
# A sentence or a comment may only mention a token, and `</s>` is HTML as well.
END_OF_TURN = (
    rf"(?:{_END_TOKEN})(?![`'\".,;:)]|[ \t]+[a-z])|</s>(?=\s*+(?:\Z|</?s>|\[INST\]|User:))"
)
_THOUGHT = r"think|thinking|thought|reasoning|scratchpad"
_CODE_TAG = (
    r"execute(?:_ipython)?|code|pre|python|solution|answer|final_answer|tool_call|tool_code"
    r"|code_interpreter|function|parameter"
)
_OUTPUT_TAG = r"output|observation|tool_response|execution_results?|interpreter"
_FILE_NAME = r"""(?::[\w./-]++| \w++="[^"\n]*+")(?=[ \t]*\n)"""
_CLOSING_TAG = (
    rf"(?P<thought_end></(?:{_THOUGHT})>|\[/THINK\]|<\|end_of_thought\|>)"
    rf"|</(?:{_CODE_TAG}|{_OUTPUT_TAG})>|\[/[A-Z]+\]|<\|\w{{1,30}}\|>|<API_RUN_\w+>"
)
_OPENING = (
    r"(?P<tildes>~{3,}+|'{3}(?=python\n))[ \t]?(?P<tilde_language>[\w+#-]*)(?=[ \t]*\n)"
    rf"|(?P<code_tag><(?:{_CODE_TAG})(?:[ =][^<>\n]{{0,80}})?>|\[(?:PYTHON|CODE)\])"
    rf"|(?P<output_tag><(?:{_OUTPUT_TAG})>)"
)
_SIGN_OF_CODE = re.compile(r"\b(?:def|return|lambda)\b|\b(?:print\w*|console\.log|main)\(| = ")
_INVENTED_TURN = re.compile(
    r"(?:User|Human): (?![^\n]*=)|(?:###|@@) (?:Instruction|Human|User):?\n"
)
_INDENT = re.compile(r"[ \t]*")

PROSE = re.compile(
    r"[ \t]*+(?:>>>|\*\*|[-*\u2022] |\d+[.)] |`"
    r"|(?![^\n]{0,200}=)[A-Z][a-z]*+(?:'[a-z]|[,.!:]? [A-Za-z`]))"
)
_LONG_STRING = {
    quote * 3: re.compile(rf"(?:[^\\{quote}]|\\.|{quote}(?!{quote * 2}))*+{quote * 3}", re.DOTALL)
    for quote in "'\""
}
_FENCE_LINE = re.compile(r"\n[ \t]*+(?:```|~~~)")
_DOCSTRING_OPENING = re.compile(r"""def [^\n]*:\n[ \t]+r?(?:'{3}|"{3})\Z""")
# No bracket can hold these, so one that is still open was left open by mistake.
_NEW_STATEMENT = re.compile(
    r"[ \t]*+(?:(?:def|class|import|return|assert)\b|from \S+ import |~~~|>>>)"
    r"|[A-Z][a-z']*+ (?!(?:if|else|for|in|is|not|and|or)\b)[a-z]"
)


def scan(text: str, language: Language) -> list[str | Marker]:
    """Leaves out tagged thoughts and whatever follows the end of the model's turn."""
    text += "\n"
    syntax = _syntax(language.tags, language.comment[0])
    lines: list[str | Marker] = []
    at, after_marker = 0, False
    code = [found.start() for found in _SIGN_OF_CODE.finditer(text)] or [len(text)]
    while at < len(text):
        start = _INDENT.match(text, at).end()  # type: ignore[union-attr]
        marker = syntax.marker.match(text, start)
        if marker is None:
            if at > code[:2][-1] and _INVENTED_TURN.match(text, at):
                return [*lines, Marker(None, is_fence=False)]
            end = _line_end(text, at, syntax)
            if after_marker and start - at == 1:  # the space in "[PYTHON] def"
                at = start
            if not after_marker or text[at:end].strip():
                lines.append(text[at:end].removesuffix("\n"))
            at, after_marker = end, False
            continue
        at, after_marker = marker.end(), True
        if marker["end"] and (at > code[0] or not syntax.is_python):
            return [*lines, Marker(None, is_fence=False)]
        if marker["thought"]:
            closing = marker[0].replace("begin", "end")
            at = text.find(closing if "|" in closing else f"{closing[0]}/{closing[1:]}", at)
            if at < 0:
                break
            at = syntax.marker.match(text, at).end()  # type: ignore[union-attr]
        elif marker["thought_end"] and at <= code[-1]:  # the chat template wrote the opening tag
            lines.clear()
        lines.append(_describe(marker, language))
    return lines


class _Syntax(NamedTuple):
    marker: re.Pattern[str]  # at the start of a line
    token: re.Pattern[str]  # within a line of code. A "stuck" one begins a marker.
    prose_end: re.Pattern[str]
    is_python: bool


@cache
def _syntax(tags: tuple[str, ...], comment: str) -> _Syntax:
    is_python = "python" in tags
    own = r"(?:python|py)3?\b" if is_python else rf"(?:{'|'.join(map(re.escape, tags))})(?=[ :])"
    fence = (
        rf"(?P<fence>`{{3,}}+)(?:[ \t]?(?P<language>(?i:{own}|[\w+#-]{{1,20}}(?=[ \t]*\n)))"
        rf"(?:{_FILE_NAME})?)?"
    )
    end = f"{_END_TOKEN}|</s>"
    remark = rf"{re.escape(comment)}(?:(?!{END_OF_TURN})[^\n])*+"
    if is_python:
        token = (
            rf"(?P<stuck>{end}|{fence}|{_CLOSING_TAG}|<(?:{_CODE_TAG})>(?=\n|def |import |from ))"
            rf"""|(?P<long>'{{3}}|"{{3}})|\\.|{remark}|'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?"""
            r"|(?P<open>[(\[{])|(?P<close>[)\]}])"
        )
    else:  # with markup in its comments and templates, and apostrophes that open nothing
        token = (
            rf"(?P<stuck>{END_OF_TURN}|{fence}|</(?:{_THOUGHT}|solution|answer)>(?=\n))"
            rf"""|(?P<long>"{{3}})|{remark}|/\*\*?\s.*?(?:\*/|(?=\n[ \t]*```)|\Z)"""
            r"""|'(?:[^'\\\n`]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|`[^`\n]*+`(?!`)"""
        )
    # A thought's tag in mid-sentence is only a mention, as is any tag between backticks.
    in_prose = rf"{END_OF_TURN}|{fence}|(?<![`'\"])(?!{_END_TOKEN})(?:{_CLOSING_TAG}|{_OPENING})"
    return _Syntax(
        re.compile(
            rf"(?P<thought><(?:{_THOUGHT})>|\[THINK\]|<\|begin_of_thought\|>)|(?P<end>{end})"
            rf"|{fence}|{_CLOSING_TAG}|{_OPENING}"
        ),
        re.compile(rf"{token}|(?P<newline>\n)", re.DOTALL),
        re.compile(rf"\n|(?<=: )(?=def \w+\()|(?={in_prose})"),
        is_python,
    )


def _describe(marker: re.Match[str], language: Language) -> Marker:
    if marker["fence"] or marker["tildes"]:
        tag = marker["language"] or marker["tilde_language"]
        return Marker(tag.lower() if tag else None, is_fence=True)
    if marker["code_tag"] or marker[0] == "<|python_tag|>":
        return Marker(language.tags[0], is_fence=False)
    return Marker("output" if marker["output_tag"] else None, is_fence=False)


def _line_end(text: str, start: int, syntax: _Syntax) -> int:
    if syntax.is_python and PROSE.match(text, start):  # its apostrophes and brackets mean nothing
        return syntax.prose_end.search(text, start + 1).end()  # type: ignore[union-attr]
    depth = 0
    for token in _tokens(text, start, syntax):
        kind = token.lastgroup
        depth += (kind == "open") - (kind == "close")
        if kind == "stuck":
            return token.start()
        if kind == "newline" and (depth <= 0 or _NEW_STATEMENT.match(text, token.end())):
            return token.end()
    return len(text)


def _tokens(text: str, at: int, syntax: _Syntax) -> Iterator[re.Match[str]]:
    while token := syntax.token.search(text, at):
        yield token
        at = _string_end(text, token) if token["long"] else token.end()


def _string_end(text: str, opening: re.Match[str]) -> int:
    """A string may hold fences. But one that was left open must not swallow the next block."""
    start = opening.end()
    string = _LONG_STRING[opening[0]].match(text, start)
    end = string.end() if string else len(text)
    if string and not _DOCSTRING_OPENING.search(text, max(start, end - 300), end):
        return end
    fence = _FENCE_LINE.search(text, start, end)
    return fence.start() if fence else end
