"""Cuts a reply into logical lines and markers (fences and tags), leaving strings whole."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from redraft.fences import BACKTICKS, FENCE, TILDES, Marker
from redraft.lazy import lazy
from redraft.models.thoughts import Quotations
from redraft.runtimes.languages import Language

MAX_SIMPLE_DEPTH = 3  # of the brackets in a line that is scanned without tokens

_END_TOKEN = (
    r"<\|(?:endoftext|end_of_text|im_end|eot_id|eom_id|end|EOT|eos|return|call|file_sep)\|>"
    r"|<\uff5cend.of.sentence\uff5c>|<(?:eos|EOT|end_of_turn|file_sep)>"
    r"|<\|user\|>|(?:<\|(?:im_start|start_header_id)\|>|<start_of_turn>)user\b"
)
# A sentence or a comment may only mention a token, and `</s>` is HTML as well.
_END_OF_TURN = (
    rf"(?:{_END_TOKEN})(?![`'\".,;:)]|[ \t]+[a-z])|</s>(?=\s*+(?:\Z|</?s>|\[INST\]|User:))"
)
END_OF_TURN = re.compile(_END_OF_TURN)
_INVENTED_TURN = re.compile(
    r"(?:User|Human): (?![^\n]*=)|(?:###|@@) (?:Instruction|Human|User):?\n"
)

_THOUGHT = r"think|thinking|thought|reasoning|scratchpad"
_CODE_TAG = (
    r"execute(?:_ipython)?|code|pre|python|solution|answer|final_answer|tool_call|tool_code"
    r"|code_interpreter|function|parameter"
)
_OUTPUT_TAG = r"output|observation|tool_response|execution_results?|interpreter"
_THOUGHT_START = rf"(?P<thought><(?:{_THOUGHT})>|\[THINK\]|<\|begin_of_thought\|>)"
_CLOSING_TAG = (
    rf"(?P<thought_end></(?:{_THOUGHT})>|\[/THINK\]|<\|end_of_thought\|>)"
    rf"|</(?:{_CODE_TAG}|{_OUTPUT_TAG})>|\[/[A-Z]+\]|<\|\w{{1,30}}\|>|<API_RUN_\w+>"
)
_OPENING_TAG = (
    rf"(?P<tildes>{TILDES}|'{{3}}(?=python\n))[ \t]?(?P<tilde_language>[\w+#-]*)(?=[ \t]*\n)"
    rf"|(?P<code_tag><(?:{_CODE_TAG})(?:[ =][^<>\n]{{0,80}})?>|\[(?:PYTHON|CODE)\])"
    rf"|(?P<output_tag><(?:{_OUTPUT_TAG})>)"
)
_FILE_NAME = r"""(?::[\w./-]++| \w++="[^"\n]*+")(?=[ \t]*\n)"""

_SIGN_OF_CODE = re.compile(r"\b(?:def|return|lambda)\b|\b(?:print\w*|console\.log|main)\(| = ")
# A line that begins as a sentence, an item of a list or an example at the prompt does.
PROSE = re.compile(
    r"[ \t]*+(?:>>>|\*\*|[-*\u2022] |\d+[.)] |`"
    r"|(?![^\n]{0,200}=)[A-Z][a-z]*+(?:'[a-z]|[,.!:]? [A-Za-z`]))"
)

_INDENT = re.compile(r"[ \t]*+")
_LONG_STRING = {
    quote * 3: re.compile(rf"(?:[^\\{quote}]++|\\.|{quote}(?!{quote * 2}))*+{quote * 3}", re.DOTALL)
    for quote in "'\""
}
_FENCE_LINE = re.compile(rf"\n[ \t]*+(?:{FENCE.pattern})")
_DOCSTRING_OPENING = re.compile(r"""def [^\n]*:\n[ \t]+r?(?:'{3}|"{3})\Z""")
# No bracket can hold these, so one that is still open was left open by mistake.
_NEW_STATEMENT = re.compile(
    rf"[ \t]*+(?:(?:def|class|import|return|assert)\b|from \S+ import |{TILDES}|>>>)"
    r"|[A-Z][a-z']*+ (?!(?:if|else|for|in|is|not|and|or)\b)[a-z]"
)


def scan(text: str, language: Language) -> list[str | Marker]:
    """Returns the lines and markers, without tagged thoughts or what follows the model's turn."""
    return _Scanner(text + "\n", language).scan()


class _Syntax(NamedTuple):
    """The patterns with which one language's replies are scanned."""

    marker: re.Pattern[str]  # at the start of a line
    token: re.Pattern[str]  # within a line of code. A "stuck" one begins a marker.
    prose_end: re.Pattern[str]
    simple_lines: re.Pattern[str] | None
    is_python: bool


@cache
def _syntax(tags: tuple[str, ...], comment_sign: str) -> _Syntax:
    is_python = "python" in tags
    # The language's own name may have code after it on the fence's line. Another stands alone.
    own_name = rf"(?:{'|'.join(map(re.escape, tags))})(?=[ :])"
    if is_python:
        own_name = r"(?:python|py)3?\b"
    any_name = r"[\w+#-]{1,20}(?=[ \t]*\n)"
    fence = (
        rf"(?P<fence>{BACKTICKS})"
        rf"(?:[ \t]?(?P<language>(?i:{own_name}|{any_name}))(?:{_FILE_NAME})?)?"
    )
    end_token = f"{_END_TOKEN}|</s>"
    comment = rf"{re.escape(comment_sign)}(?:(?!{_END_OF_TURN})[^\n])*+"
    if is_python:
        tokens = [
            rf"(?P<stuck>{end_token}|{fence}|{_CLOSING_TAG}"
            rf"|<(?:{_CODE_TAG})>(?=\n|def |import |from ))",
            r"""(?P<long>'{3}|"{3})""",
            r"\\.",
            comment,
            r"'(?:[^'\\\n]|\\.)*+'?",
            r'"(?:[^"\\\n]|\\.)*+"?',
            r"(?P<open>[(\[{])",
            r"(?P<close>[)\]}])",
        ]
    else:  # with markup in its comments and templates, and apostrophes that open nothing
        tokens = [
            rf"(?P<stuck>{_END_OF_TURN}|{fence}|</(?:solution|answer)>(?=\n))",
            r'(?P<long>"{3})',
            comment,
            rf"/\*\*?\s.*?(?:\*/|(?=\n[ \t]*{BACKTICKS})|\Z)",
            r"'(?:[^'\\\n`]|\\.)*+'",
            r'"(?:[^"\\\n]|\\.)*+"',
            r"`[^`\n]*+`(?!`)",
        ]
    token = "|".join([*tokens, r"(?P<newline>\n)"])
    if is_python:  # so that the search passes quickly over what can begin no token
        token = rf"""(?=[<`\[\]'"\\#(){{}}\n])(?:{token})"""
    tag = f"{_CLOSING_TAG}|{_OPENING_TAG}"
    # A thought's tag in mid-sentence is only a mention, as is any tag between quotes.
    in_prose = rf"(?=[<`\[~'])(?={_END_OF_TURN}|{fence}|(?<![`'\"])(?!{_END_TOKEN})(?:{tag}))"
    return _Syntax(
        marker=re.compile(rf"{_THOUGHT_START}|(?P<end>{end_token})|{fence}|{tag}"),
        token=re.compile(token, re.DOTALL),
        prose_end=re.compile(rf"\n|(?<=: )(?=def \w+\()|{in_prose}"),
        simple_lines=_simple_lines() if is_python else None,
        is_python=is_python,
    )


def _simple_lines() -> re.Pattern[str]:
    """Matches a run of lines of Python that are logical lines as they stand, as most are.

    Such a line begins with a lower-case word or a comment, has only short strings and closed
    brackets, and holds nothing that could begin a marker.
    """
    plain = r"""[^\n'"\\#`<()\[\]{}]++|<(?![/|\w\uff5c])"""
    string = r"""'[^'\\\n]*+'(?!')|"[^"\\\n]*+"(?!")"""
    code = f"{plain}|{string}"
    for _ in range(MAX_SIMPLE_DEPTH):
        code = rf"{plain}|{string}|(?:[({{]|\[(?!/))(?:{code})*+[)\]}}]"
    comment = r"#[^\n<]*+"
    line = rf"(?=[a-z_]|#(?!##))(?:{code})*+(?:{comment})?"
    return re.compile(rf"(?:[ \t]*+(?:{line})?\n)++")


class _Scanner:
    """Scans one text, which ends with a newline."""

    def __init__(self, text: str, language: Language) -> None:
        self.text = text
        self.language = language
        self.syntax = _syntax(language.tags, language.comment[0])
        self.scanned: list[str | Marker] = []

    def scan(self) -> list[str | Marker]:
        at, follows_marker = 0, False
        while at < len(self.text):
            if not follows_marker and (end := self._take_simple_lines(at)):
                at = end
                continue
            marker = self._marker_at(at)
            if self._ends_turn(at, marker):
                self.scanned.append(Marker(None, is_fence=False, start=at, end=at))
                break
            at = self._take_marker(marker) if marker else self._take_line(at, follows_marker)
            follows_marker = marker is not None
        return self.scanned

    @lazy
    def _quotations(self) -> Quotations:
        return Quotations(self.text)

    @lazy
    def _signs_of_code(self) -> list[int]:
        """The offsets at which the text looks like code, or else its end."""
        offsets = [sign.start() for sign in _SIGN_OF_CODE.finditer(self.text)]
        return offsets or [len(self.text)]

    def _after_indent(self, at: int) -> int:
        return _INDENT.match(self.text, at).end()  # type: ignore[union-attr]

    def _marker_at(self, at: int) -> re.Match[str] | None:
        marker = self.syntax.marker.match(self.text, self._after_indent(at))
        if marker is None or self.syntax.is_python:
            return marker
        # Only Python's long strings are read as tokens, so another language's may hold this line.
        is_thought = marker["thought"] or marker["thought_end"]
        return None if is_thought and marker.start() in self._quotations else marker

    def _ends_turn(self, at: int, marker: re.Match[str] | None) -> bool:
        """Says whether the model's turn ends here. It seldom does before any code."""
        if marker is None:
            is_invented = _INVENTED_TURN.match(self.text, at)
            return bool(is_invented) and at > max(self._signs_of_code[:2])
        if not marker["end"]:
            return False
        return not self.syntax.is_python or marker.end() > self._signs_of_code[0]

    def _take_simple_lines(self, at: int) -> int | None:
        """Takes a run of lines that need no tokens, and returns the offset after it."""
        run = self.syntax.simple_lines and self.syntax.simple_lines.match(self.text, at)
        if not run:
            return None
        self.scanned += run[0].removesuffix("\n").split("\n")
        return run.end()

    def _take_line(self, at: int, follows_marker: bool) -> int:
        """Takes one logical line, and returns the offset after it."""
        end = self._line_end(at)
        if follows_marker and self._after_indent(at) == at + 1:  # the space in "[PYTHON] def"
            at += 1
        line = self.text[at:end].removesuffix("\n")
        if line.strip() or not follows_marker:
            self.scanned.append(line)
        return end

    def _take_marker(self, marker: re.Match[str]) -> int:
        """Takes a marker, or passes over the thought that it opens. Returns the offset after it."""
        end = marker.end()
        if marker["thought"]:
            closing = _closing_of(marker[0])
            closing_at = self.text.find(closing, end)
            if closing_at < 0:
                return len(self.text)
            end = closing_at + len(closing)
        elif marker["thought_end"] and end <= self._signs_of_code[-1]:
            self.scanned.clear()  # the chat template wrote the opening tag
        is_fence = bool(marker["fence"] or marker["tildes"])
        self.scanned.append(Marker(self._tag_of(marker), is_fence, marker.start(), end))
        return end

    def _tag_of(self, marker: re.Match[str]) -> str | None:
        if name := marker["language"] or marker["tilde_language"]:
            return name.lower()
        if marker["code_tag"] or marker[0] == "<|python_tag|>":
            return self.language.tags[0]
        return "output" if marker["output_tag"] else None

    def _line_end(self, start: int) -> int:
        text, syntax = self.text, self.syntax
        if syntax.is_python and PROSE.match(text, start):  # its quotes and brackets mean nothing
            return syntax.prose_end.search(text, start + 1).end()  # type: ignore[union-attr]
        depth = 0
        for token in self._tokens(start):
            match token.lastgroup:
                case "open":
                    depth += 1
                case "close":
                    depth -= 1
                case "stuck":
                    return token.start()
                case "newline" if depth <= 0 or _NEW_STATEMENT.match(text, token.end()):
                    return token.end()
        return len(text)

    def _tokens(self, at: int) -> Iterator[re.Match[str]]:
        while token := self.syntax.token.search(self.text, at):
            yield token
            at = self._string_end(token) if token["long"] else token.end()

    def _string_end(self, opening: re.Match[str]) -> int:
        """Finds the end of a long string, which may hold fences.

        One that was left open must not swallow the next block, so it ends at the first fence.
        """
        start = opening.end()
        string = _LONG_STRING[opening[0]].match(self.text, start)
        end = string.end() if string else len(self.text)
        fence = _FENCE_LINE.search(self.text, start, end)
        if not fence:
            return end
        # The quotes that seem to close it may open the docstring of the next block's function.
        opens_docstring = _DOCSTRING_OPENING.search(self.text, max(start, end - 300), end)
        return fence.start() if opens_docstring or not string else end


def _closing_of(opening: str) -> str:
    """Returns the tag that closes <think>, [THINK] or <|begin_of_thought|>."""
    if "begin" in opening:
        return opening.replace("begin", "end")
    return f"{opening[0]}/{opening[1:]}"
