"""The front end of every kind of answer: removes thoughts, finds blocks of code, and ranks them."""

import ast
import html
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import groupby, pairwise

from redraft.extraction import cues
from redraft.extraction.scanner import END_OF_TURN, PROSE, Marker, scan
from redraft.models.thoughts import split_thoughts
from redraft.python_source import parse
from redraft.runtimes.languages import Language

MAX_BLOCKS = 40  # that are ranked; a model in a loop writes hundreds
MAX_LINES_PARSED = 2000
_FINAL_CHANNEL = "<|channel|>final<|message|>"
_ANY_CODE = re.compile(r"i?py(?:thon)?[\d.]*|code|tool_code")
_JSON_CODE = re.compile(r'"(?:code|source|solution|script)"\s*+:\s*+("(?:[^"\\]|\\.)*+")')
_SENTENCE = re.compile(
    r"[^\x00-\x7f]|#{1,6} [A-Z\d]|-{3,}$|[A-Z][a-z]+[:.!]?$|[A-Z][a-z]+: "
    r"|[a-z']++(?: [a-z']++,?){2,}[.:!]$"
)
_PYTHON_HEADER = re.compile(r"(?:async|def|class|if|elif|else|for|while|try|except|with|match)\b")
_LIKE_CODE = re.compile(r"[(){}=;$]|\b(?:return|puts|print|echo)\b")
_ELLIPSIS = re.compile(r"^[ \t]*(?://|#|/\*|--)?[ \t]*(?:\.\.\.|\u2026)", re.MULTILINE)
_OPENING_FENCE = re.compile(
    r"(?P<margin>[ \t]*)(?P<words>[^`]*: )?(?P<fence>`{3,}|~{3,})(?P<info>[^`~]*)"
)
# The lines that frame an edit.
SEARCH = re.compile(r"(?:<{4,9}|-{5,9}) ?SEARCH>?\s*")
DIVIDER = re.compile(r"={4,9}\s*")
REPLACE = re.compile(r"(?:>{4,9}|\+{5,9}) ?REPLACE\s*")
HUNK = re.compile(
    r"@@(?: ?-(?P<start>\d{1,9})(?:,(?P<old>\d{1,9}))? \+\d+(?:,(?P<new>\d{1,9}))?|\s|$|.*@@)"
)


@dataclass(eq=False)
class Block:
    """What stands between two fences or tags, be it code or words."""

    tag: str | None  # None outside any fence, and "" in one that names no language
    lines: list[str]  # a string or a bracket that spans several counts as one
    is_closed: bool = False  # a fence or a tag ends it
    is_last: bool = False  # the reply ends here
    lead: str = ""  # the words before it
    is_retracted: bool = False  # the words after it call it wrong
    info: str = ""  # all that follows the opening fence, in a verbatim block

    @cached_property
    def code(self) -> str:
        return "\n".join(self.lines) + "\n"

    @cached_property
    def is_aside(self) -> bool:
        """The words around it present it as old, wrong or optional."""
        return self.is_retracted or cues.shows_aside(self.lead)

    @cached_property
    def is_correction(self) -> bool:
        return cues.announces_fix(self.lead) and not self.is_aside

    def may_be_in(self, language: Language) -> bool:
        if not self.tag or self.tag in language.tags:
            return True
        return "python" in language.tags and bool(_ANY_CODE.fullmatch(self.tag))


class Grade(IntEnum):
    """How far a block's code is what was asked for."""

    EXAMPLE = 0  # it only uses the answer
    PART = 1
    WHOLE = 2


def without_thoughts(reply: str) -> str:
    text = re.sub(r"\r\n?", "\n", reply.removeprefix("\ufeff"))
    if text.lstrip().find("<think>") <= 0:  # thoughts that begin later hide nothing before them
        text = split_thoughts(text)[1]
    return text.rpartition(_FINAL_CHANNEL)[2]


def answer_text(reply: str) -> str:
    """For an answer in words: without thoughts, and without what follows the model's turn."""
    return re.split(END_OF_TURN, without_thoughts(reply), maxsplit=1)[0]


def read_blocks(text: str, language: Language) -> list[Block]:
    """Text outside the fences makes blocks too, so that a missing fence does little harm."""
    blocks = [block for block in _blocks(scan(text, language), language) if block.code.strip()]
    for before, block in pairwise(blocks):
        # One missing fence turns the words between two blocks into a block with no tag.
        if before.tag is None or (before.tag == "" and not before.is_closed):
            block.lead = before.code
        before.is_retracted = block.tag is None and cues.retracts(block.code.strip())
    return blocks


def verbatim_blocks(text: str) -> list[Block]:
    """For edits, whose lines are no program: a string or a bracket in them may never close."""
    lines, blocks = text.split("\n"), [Block(None, [])]
    at, in_edit, in_hunk = 0, False, False
    while at < len(lines):
        line, words, at = lines[at], blocks[-1], at + 1
        in_edit = bool(SEARCH.fullmatch(line)) or (in_edit and not REPLACE.fullmatch(line))
        in_hunk = bool(HUNK.match(line)) or (in_hunk and line[:1] in " +-\\")
        if in_edit or in_hunk:
            words.lines.append(line)
        elif opening := _OPENING_FENCE.fullmatch(line):
            block, at = _fenced(lines, at, opening)
            words.lines += filter(None, [opening["words"]])
            block.lead = words.code
            blocks += [block, Block(None, [])]
        else:
            said, *after_the_turn = re.split(END_OF_TURN, line)
            words.lines.append(said)
            at = len(lines) if after_the_turn else at
    for before, words in zip(blocks[1::2], blocks[2::2], strict=True):
        before.is_retracted = cues.retracts(words.code.strip())
    blocks = [block for block in blocks if block.tag is not None or block.code.strip()]
    for last in blocks[-1:]:
        last.is_last = True
    return blocks


def _fenced(lines: list[str], start: int, opening: re.Match[str]) -> tuple[Block, int]:
    """The block, and the number of the line after it."""
    margin, fence, info = opening["margin"], opening["fence"], opening["info"].strip()
    block = Block(re.split(r"[\s:]", info.lower())[0], [], info=info[:300])
    own, depth, in_edit = block.lines, 0, False
    for at in range(start, len(lines)):
        line = lines[at].removeprefix(margin)
        in_edit = bool(SEARCH.fullmatch(line)) or (in_edit and not REPLACE.fullmatch(line))
        if line.startswith(fence) and not in_edit and not _is_in_string(own, lines, at):
            is_opening = line.lstrip(fence[0])[:1].isalpha()
            if is_opening and block.tag not in ("md", "markdown"):  # its closing fence is missing
                names_next = len(own) > 1 and not own[-2]
                del own[len(own) - 2 * names_next :]
                return block, at - names_next
            depth += 1 if is_opening else -1
            if depth < 0:
                block.is_closed = True
                return block, len(lines) if re.search(END_OF_TURN, line) else at + 1
        own.append(line)
    while own and not own[-1]:
        own.pop()
    if own and own[-1].endswith(fence):
        own[-1], block.is_closed = own[-1].removesuffix(fence), True
    return block, len(lines)


def _is_in_string(before: list[str], lines: list[str], at: int) -> bool:
    """Whether a fence stands in a docstring of a Python file, which parses once that is closed."""
    code = "\n".join(before)
    if len(before) > MAX_LINES_PARSED or not any(code.count(q * 3) % 2 for q in "'\""):
        return False
    goes_on = any(q * 3 in line for line in lines[at : at + 200] for q in "'\"")
    return goes_on and not parse(code) and any(parse(f"{code}\n{q * 3}") for q in "'\"")


def code_blocks(reply: str, language: Language) -> list[Block]:
    """The blocks that may be the answer, without the words that no fence keeps apart from them."""
    text = without_thoughts(reply)
    if "python" in language.tags and _is_only_python(text):
        return [Block(None, [text.strip("\n")])]
    found: list[Block] = []
    for block in read_blocks(text, language):
        found += [block] if block.is_closed else _between_sentences(block, language)
    own = [block for block in found if block.may_be_in(language)]
    if not any(block.tag is not None for block in own):  # the model may have named another
        own = found
    return own[-MAX_BLOCKS:]


def best(blocks: Sequence[Block], grades: Sequence[Grade], language: Language) -> int:
    """The number of the final answer: the last block of the highest standing."""
    meant = meant_blocks(blocks)

    def standing(n: int) -> tuple[int, ...]:
        block, grade = blocks[n], grades[n]
        is_whole, is_fenced = grade is Grade.WHOLE, block.tag is not None
        return is_whole, meant[n], grade, block.may_be_in(language), is_fenced, bool(block.tag), n

    return max(range(len(blocks)), key=standing)


def final_block(reply: str, language: Language, is_answer: Callable[[str], bool]) -> Block | None:
    """For an answer that never spans blocks."""
    blocks = code_blocks(reply, language)
    grades = [Grade.WHOLE if is_answer(block.code) else Grade.PART for block in blocks]
    return blocks[best(blocks, grades, language)] if blocks else None


def meant_blocks(blocks: Sequence[Block]) -> list[bool]:
    """Whether each is neither set aside, nor a stretch or a shortened copy of an earlier one."""
    meant: list[bool] = []
    earlier: list[tuple[str, int]] = []
    for block in blocks:
        text, lines = "".join(block.code.split()), len(re.findall(r"\S.*", block.code))
        # A version with one line less is no mere stretch.
        is_partial = lines == 1 or not block.is_closed
        is_quote = not block.is_correction and any(
            text in whole and text != whole and (is_partial or lines < whole_lines - 1)
            for whole, whole_lines in earlier
        )
        is_sketch = _ELLIPSIS.search(block.code) and any(len(text) < len(w) for w, _ in earlier)
        meant.append(not (block.is_aside or is_quote or is_sketch))
        if meant[-1]:
            earlier.append((text, lines))
    return meant


def _blocks(lines: list[str | Marker], language: Language) -> Iterator[Block]:
    tag: str | None = None
    own: list[str] = []
    in_fence = False
    for line in lines:
        if isinstance(line, Marker):
            yield Block(tag, _unescaped(own), is_closed=tag is not None and not line.language)
            in_fence = line.is_fence and (line.language is not None or not in_fence)
            tag, own = line.language or ("" if in_fence else None), []
        elif line.startswith(("{", "[{")) and (code := _tool_call(line)):
            yield Block(tag, own)
            opening = Marker(language.tags[0], is_fence=False)
            for block in _blocks([opening, *scan(code, language)], language):
                yield replace(block, is_closed=True)
            own = []
        elif own or tag != "" or line.strip().lower() not in language.tags:
            own.append(line)
    yield Block(tag, own, is_last=True)


def _tool_call(line: str) -> str | None:
    argument = _JSON_CODE.search(line)
    try:
        return str(json.loads(argument[1], strict=False)) if argument else None
    except ValueError:
        return None


def _unescaped(lines: list[str]) -> list[str]:
    """Undoes HTML's escapes where they stand for operators, as inside <pre><code>."""
    if any(re.match(r"""[^'"#`/]*(?: &[lg]t;=? |-&gt;)""", line) for line in lines):
        return [html.unescape(line) for line in lines]
    return lines


def _is_only_python(text: str) -> bool:
    """Then its strings may look like anything. But a word on a line of its own parses too."""
    statements = (parse(text) or ast.Module([], [])).body
    words = (s for s in statements if isinstance(s, ast.Expr) and isinstance(s.value, ast.Name))
    return bool(statements) and not any(words) and bool(_LIKE_CODE.search(text))


def _between_sentences(block: Block, language: Language) -> list[Block]:
    lines = block.lines
    is_sentence = _is_not_python if "python" in language.tags else _is_sentence
    runs: list[Block] = []
    tag, lead, start = block.tag, block.lead, 0
    marks = map(is_sentence, lines, [*lines[1:], ""])
    sentences = [n for n, is_words in enumerate(marks) if is_words]
    for _, group in groupby(enumerate(sentences), key=lambda pair: pair[1] - pair[0]):
        numbers = [n for _, n in group]
        first, end = numbers[0], numbers[-1] + 1
        words = "\n".join(lines[first:end])
        is_enclosed = first > start and end < len(lines) and lines[first - 1] and lines[end]
        if is_enclosed and not words.endswith(":"):  # as the text of a here-document is
            continue
        if run := _run(tag, lines[start:first], lead):
            run.is_retracted = cues.retracts(words)
            runs.append(run)
            lead = ""
        tag, lead, start = None, f"{lead}\n{words}", end
    return [*runs, run] if (run := _run(tag, lines[start:], lead)) else runs


def _run(tag: str | None, lines: list[str], lead: str) -> Block | None:
    code = "\n".join(lines).strip("\n")
    return (
        Block(tag, [code], lead=lead) if code.strip() and (tag or _LIKE_CODE.search(code)) else None
    )


def _is_sentence(line: str, following: str) -> bool:
    if line[:1].isspace() or following.startswith("{") or re.search(r"[{;(,]\s*$|\{.*\}", line):
        return False
    return bool(PROSE.match(line) or _SENTENCE.match(line))


def _is_not_python(line: str, following: str) -> bool:
    """A broken line of code is kept, since dropping it might make a wrong program right."""
    if line.startswith("#") or (_PYTHON_HEADER.match(line.lstrip()) and following[:1].isspace()):
        return False
    if re.fullmatch(r"[A-Z][a-z]+(?::[^=]*)?|[^\x00-\x7f][^=(]*", line):  # "Output: 6" parses
        return True
    is_like_words = PROSE.match(line) or _SENTENCE.match(line) or re.match(r"\|| *\w+ \w+ \w", line)
    return bool(is_like_words) and parse(line.strip()) is None and not line.startswith("    ")
