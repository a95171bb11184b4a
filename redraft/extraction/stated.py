"""Finds the answer that a reply states to a question, as it was written."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from redraft.extraction.blocks import answer_text
from redraft.extraction.sessions import acts
from redraft.fences import fenced_parts
from redraft.suites.question.names import values_by_name
from redraft.suites.question.values import hedges, undressed

MAX_BARE_WORDS = 3  # of a reply that is taken for an answer though nothing marks it as one
MAX_STATEMENTS = 50

_NOT_SAID = re.compile(
    r"<(thought|execute)>(?:(?!<\1>).)*?</\1>"
    r"|^[ \t]*<execute>(?:(?!<(?:execute|solution)>).)*\Z",  # a cell that was never closed
    re.DOTALL | re.MULTILINE,
)
_TAG = "solution|answer|final_answer"
_TAGGED = re.compile(
    rf"<({_TAG})>((?:(?!<\1>).)*?)</\1>"
    rf"|^[ \t]*<(?:{_TAG})>((?:(?!</?(?:{_TAG})>).)*)(?:<solution>\s*)?\Z",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_TAKEN = "<solution/>"  # stands where a tagged answer was, which a label may lead up to
_QUOTED_FORMS = ("and", "...", "\u2026", "` and `")  # "between <solution> and </solution>"
_LABEL = re.compile(
    r"(?:^(?:[^\w\n`]|_){0,20}|(?<=[.!?] )[*_]*)(?:(?:the|my) )?(?:final )?answer[ *_]{0,4}"
    r"(?:[:\uff1a](?:[*_]{1,2}(?=\s|$))?|$)",
    re.IGNORECASE | re.MULTILINE,
)
_IN_PASSING = re.compile(r"\banswer is\b:?|^#### (?=[-$\d][\d,.]*$)", re.IGNORECASE | re.MULTILINE)
_BULLET = re.compile(r"^[ \t]*[-*\u2022] +")
_BEGINS_WITH_NUMBER = re.compile(r"[-*$]*\d")
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_BOX_WITHOUT_BRACES = re.compile(
    r"\\boxed *(?=[-\d]|\\[a-z$]|[A-Z]\b)"
    r"((?:\\[^\])\n]|[^$<\\\n]){1,200}+)(?=\$|</|\\[\])]|$)",
    re.MULTILINE,
)
_CONCLUSION = re.compile(rf"{_TAKEN}|{_BOX.pattern}|\banswer is[ :*$-]+\d|\n#### [-$]?\d")
_SUPPOSITION = re.compile(r"(?i)\b(?:if|otherwise|without|assuming)\b[^.\n]{0,200}answer is")
_BRACE = re.compile(r"\\.|[{}]")
_FENCE_LINE = re.compile(r"^[ \t]*```\w*[ \t]*$", re.MULTILINE)
_DISPLAY_LINE = re.compile(r"^[ \t]*(?:\$\$|\\\[|\\\])[ \t]*$\n?", re.MULTILINE)


def statements_in(reply: str, names: Sequence[str] = ()) -> list[str]:
    """Returns each different thing that the reply gives as its answer.

    With `names`, an answer has a value for each, and may take several lines.
    """
    text = what_is_said(reply)
    found = _with_names(text, names) if names else _marked(text) or _unmarked(text)
    return list(dict.fromkeys(filter(None, map(str.strip, found))))


def what_is_said(reply: str) -> str:
    """Returns a reply without its thoughts, its Python and output, and other fences' marks."""
    text = _NOT_SAID.sub("\n\n", answer_text(re.sub(r"\r\n?", "\n", reply)))
    kept = []
    position = 0
    for part in fenced_parts(text):
        is_python = part.tag in ("python", "py")
        is_tagged = text[: part.start].rstrip().endswith("<solution>")
        if is_python and is_tagged and not acts("\n".join(part.lines)):
            continue  # a value, such as a list
        if (is_python or part.tag == "output") and part.is_closed:
            kept.append(text[position : part.start])
            position = part.end
    text = "\n".join([*kept, text[position:]])
    text = _BOX_WITHOUT_BRACES.sub(r"\\boxed{\1}", text)
    return _DISPLAY_LINE.sub("", _FENCE_LINE.sub("", text))


def _split_at_tags(text: str) -> tuple[list[str], str]:
    """Returns what is in each pair of tags, and the text around them."""
    bodies = (found[2] or found[3] or "" for found in _TAGGED.finditer(text))
    return [body for body in bodies if body.strip() not in _QUOTED_FORMS], _TAGGED.sub(_TAKEN, text)


def _with_names(text: str, names: Sequence[str]) -> list[str]:
    """Returns the passages that give values by name: the marked ones, or else the whole text."""

    def has_values(passage: str) -> bool:
        return any(values_by_name([passage.strip()], names).values())

    tagged, outside = _split_at_tags(text)
    marked = list(filter(has_values, tagged))
    for following in [] if "answer" in map(str.lower, names) else _after(_LABEL, outside):
        paragraphs = following.partition(_TAKEN)[0].strip().split("\n\n")
        marked.append("\n\n".join(takewhile(has_values, paragraphs)))
    return list(filter(has_values, marked if any(marked) else [outside]))


def _marked(text: str) -> list[str]:
    """Returns what is in tags or in boxes, and what follows a label."""
    tagged, outside = _split_at_tags(text)
    enclosed = [one for body in tagged for one in _within_tags(body)] + _boxed(outside)
    labelled = []
    last_words = outside.rpartition(_TAKEN)[2] if tagged else ""
    for following in _after(_LABEL, outside):
        for line in filter(None, _given_after(following)):
            if _begins_working(line, following):
                last_words = last_words if enclosed else following
            elif not (_TAKEN in line or _boxed(line) or _repeats(line, enclosed)):
                labelled.append(line)
    # Before a tag, "the answer is 5" is thinking aloud. After it, it is a second answer.
    concluded = filter(_is_bare_number, _in_passing(_SUPPOSITION.sub("", last_words)))
    return [one for one in (*enclosed, *labelled, *concluded) if one.strip()]


def _within_tags(body: str) -> list[str]:
    """Returns a tag's answer, which is marked again where the tag holds the working too."""
    has_working = "\n" in body.strip()
    return _marked(body.strip()) or (has_working and _in_passing(body)) or [body]


def _begins_working(line: str, following: str) -> bool:
    """Says whether a labelled line is the first of several that lead up to the answer."""
    rest = following.partition(line)[2]
    working, *conclusion = _CONCLUSION.split(_SUPPOSITION.sub("", rest), maxsplit=1)
    return bool(conclusion and working.strip()) and not _is_bare(line)


def _repeats(line: str, answers: Sequence[str]) -> bool:
    """Says whether a line is a sentence around one of the answers that are in words."""
    in_words = [re.escape(undressed(one)) for one in answers if not re.search(r"\d", one)]
    is_sentence = not _is_bare(line) or line.endswith(".")
    has_answer = any(re.search(rf"\b{answer}\b", line) for answer in in_words)
    is_runner_up = any(re.search(rf"\bthan \W*{answer}\b", line) for answer in in_words)
    return is_sentence and has_answer and not (is_runner_up or hedges(line))


def _after(mark: re.Pattern[str], text: str) -> Iterator[str]:
    """Yields all that follows each mark."""
    for found in islice(mark.finditer(text), MAX_STATEMENTS):
        yield text[found.end() :]


def _given_after(following: str) -> list[str]:
    """Returns the rest of a mark's line or, if that is blank, the line or the list below it."""
    line, _, below = following.partition("\n")
    if line.strip():
        return [_without_lone_bold(line.strip())]
    lines = (_BULLET.sub("", one).strip() for one in below.strip().split("\n"))
    first = next(lines)
    return [first, *takewhile(_is_bare_number, lines)] if _is_bare_number(first) else [first]


def _without_lone_bold(line: str) -> str:
    """Drops the end of bold type that began before the line did, as in `**Answer: Oslo**`."""
    return re.sub(r"\*\*(?=\.?$)", "", line) if line.count("**") == 1 else line


def _in_passing(text: str) -> list[str]:
    """Returns what follows each "the answer is"."""
    given = (one for rest in _after(_IN_PASSING, text) for one in _given_after(rest))
    return [one for one in given if _TAKEN not in one]


def _unmarked(text: str) -> list[str]:
    """Returns what follows "the answer is", or else a reply that is nothing but a few words."""
    text = _split_at_tags(text)[1].strip()
    is_answer = _is_bare(text) and not text.endswith((":", _TAKEN))
    return _in_passing(text) or ([text] if is_answer else [])


def _is_bare(text: str) -> bool:
    return "\n" not in text and len(text.split()) <= MAX_BARE_WORDS


def _is_bare_number(text: str) -> bool:
    return _is_bare(text) and bool(_BEGINS_WITH_NUMBER.match(text))


def _boxed(text: str) -> list[str]:
    """Returns what is in each of LaTeX's boxes."""
    contents = []
    position = 0
    while box := _BOX.search(text, position):
        depth = 1
        for brace in _BRACE.finditer(text, box.end()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0:
                break
        else:
            break
        contents.append(text[box.end() : brace.start()])
        position = brace.end()
    return contents


def as_reply(code: str) -> str:
    """Writes a stored answer, whose statements are its paragraphs, so that it reads the same."""
    return "\n".join(f"<solution>{one}</solution>" for one in code.split("\n\n") if one)
