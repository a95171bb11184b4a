"""Cuts a reply into logical lines and markers (fences and tags), leaving strings whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Marker(NamedTuple):
    """A fence or a tag. `language` is None unless it can only open a block."""

    language: str | None
    is_fence: bool


END_OF_TURN = (
    r"<\|(?:endoftext|end_of_text|im_end|eot_id|eom_id|end|EOT|eos|return|call|file_sep)\|>"
    r"|<\uff5cend.of.sentence\uff5c>|</s>|<(?:eos|EOT|end_of_turn|file_sep)>"
    r"|<\|user\|>|(?:<\|(?:im_start|start_header_id)\|>|<start_of_turn>)user\b"
)
_THOUGHT = r"think|thinking|thought|reasoning|scratchpad"
_CODE_TAG = (
    r"execute(?:_ipython)?|code|pre|python|solution|answer|final_answer|tool_call|tool_code"
    r"|code_interpreter|function|parameter"
)
_OUTPUT_TAG = r"output|observation|tool_response|execution_results?|interpreter"
_LANGUAGE = r"(?:python|py)3?\b|[\w+#-]{1,20}(?=[ \t]*\n)"
# These are never Python, so they count anywhere outside a string.
_STUCK = (
    rf"(?P<end>{END_OF_TURN})|(?P<fence>`{{3,}}+)(?:[ \t]?(?P<language>(?i:{_LANGUAGE})))?"
    rf"|(?P<thought_end></(?:{_THOUGHT})>|\[/THINK\]|<\|end_of_thought\|>)"
    rf"|</(?:{_CODE_TAG}|{_OUTPUT_TAG})>|\[/[A-Z]+\]|<\|\w{{1,30}}\|>|<API_RUN_\w+>"
)
_MARKER = re.compile(
    rf"(?P<thought><(?:{_THOUGHT})>|\[THINK\]|<\|begin_of_thought\|>)|{_STUCK}"
    rf"|(?P<tildes>~{{3,}}+|'''(?=python\n))[ \t]?(?P<tilde_language>[\w+#-]*)(?=[ \t]*\n)"
    rf"|(?P<code_tag><(?:{_CODE_TAG})(?:[ =][^<>\n]{{0,80}})?>|\[(?:PYTHON|CODE)\])"
    rf"|(?P<output_tag><(?:{_OUTPUT_TAG})>)"
)
_SIGN_OF_CODE = re.compile(r"\b(?:def|return|lambda)\b")
_INVENTED_TURN = re.compile(
    r"(?:User|Human): (?![^\n]*=)|(?:###|@@) (?:Instruction|Human|User):?\n"
)
_INDENT = re.compile(r"[ \t]*")

PROSE = re.compile(
    r"[ \t]*+(?:>>>|\*\*|[-*\u2022] |\d+[.)] |`"
    r"|(?![^\n]{0,200}=)[A-Z][a-z]*+(?:'[a-z]|[,.!:]? [A-Za-z`]))"
)
# A thought's tag in mid-sentence is only a mention.
_PROSE_END = re.compile(rf"\n|(?<=: )(?=def \w+\()|(?!<(?:{_THOUGHT})>)(?={_MARKER.pattern})")
_TOKEN = re.compile(
    rf"(?P<stuck>{_STUCK}|<(?:{_CODE_TAG})>(?=\n|def |import |from ))"
    rf"|(?P<long>'''|\"\"\")|\\.|#(?:(?!{END_OF_TURN})[^\n])*+"
    r"""|'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?"""
    r"|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<newline>\n)",
    re.DOTALL,
)
_LONG_STRING = {
    quote * 3: re.compile(rf"(?:[^\\{quote}]|\\.|{quote}(?!{quote * 2}))*+{quote * 3}", re.DOTALL)
    for quote in "'\""
}
_FENCE_LINE = re.compile(r"\n[ \t]*+(?:```|~~~)")
_DOCSTRING_OPENING = re.compile(r"""def [^\n]*:\n[ \t]+r?(?:'''|\"\"\")\Z""")
# No bracket can hold these, so one that is still open was left open by mistake.
_NEW_STATEMENT = re.compile(
    r"[ \t]*+(?:(?:def|class|import|return|assert)\b|from \S+ import |~~~|>>>)"
    r"|[A-Z][a-z']*+ (?!(?:if|else|for|in|is|not|and|or)\b)[a-z]"
)


def read_lines(text: str) -> list[str | Marker]:
    """Leaves out tagged thoughts and whatever follows the end of the model's turn."""
    text += "\n"
    lines: list[str | Marker] = []
    at, after_marker = 0, False
    code = [found.start() for found in _SIGN_OF_CODE.finditer(text)] or [len(text)]
    while at < len(text):
        start = _INDENT.match(text, at).end()  # type: ignore[union-attr]
        marker = _MARKER.match(text, start)
        if marker is None:
            if at > code[:2][-1] and _INVENTED_TURN.match(text, at):
                return [*lines, Marker(None, is_fence=False)]
            end = _line_end(text, at)
            if after_marker and start - at == 1:  # the space in "[PYTHON] def"
                at = start
            if not after_marker or text[at:end].strip():
                lines.append(text[at:end].removesuffix("\n"))
            at, after_marker = end, False
            continue
        at, after_marker = marker.end(), True
        if marker["end"] and at > code[0]:
            return [*lines, Marker(None, is_fence=False)]
        if marker["thought"]:
            closing = marker[0].replace("begin", "end")
            at = text.find(closing if "|" in closing else f"{closing[0]}/{closing[1:]}", at)
            if at < 0:
                break
            at = _MARKER.match(text, at).end()  # type: ignore[union-attr]
        elif marker["thought_end"] and at <= code[-1]:  # the chat template wrote the opening tag
            lines.clear()
        lines.append(_describe(marker))
    return lines


def _describe(marker: re.Match[str]) -> Marker:
    if marker["fence"] or marker["tildes"]:
        language = marker["language"] or marker["tilde_language"]
        return Marker(language.lower() if language else None, is_fence=True)
    if marker["code_tag"] or marker[0] == "<|python_tag|>":
        return Marker("python", is_fence=False)
    return Marker("output" if marker["output_tag"] else None, is_fence=False)


def _line_end(text: str, start: int) -> int:
    if PROSE.match(text, start):  # its apostrophes and brackets mean nothing
        return _PROSE_END.search(text, start + 1).end()  # type: ignore[union-attr]
    depth = 0
    for token in _tokens(text, start):
        depth += bool(token["open"]) - bool(token["close"])
        if token["stuck"]:
            return token.start()
        if token["newline"] and (depth <= 0 or _NEW_STATEMENT.match(text, token.end())):
            return token.end()
    return len(text)


def _tokens(text: str, at: int) -> Iterator[re.Match[str]]:
    while token := _TOKEN.search(text, at):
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
