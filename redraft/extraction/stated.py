"""Finds the answer that a reply states to a question, as it was written."""

import re
from collections.abc import Iterator, Sequence

from redraft.extraction.blocks import answer_text
from redraft.fences import fenced_parts
from redraft.suites.question.names import values_by_name

MAX_BARE_WORDS = 3  # of a reply that is taken for an answer though nothing marks it as one
MAX_STATEMENTS = 50

_NOT_SAID = re.compile(r"<(thought|execute)>(?:(?!<\1>).)*?</\1>", re.DOTALL)
_TAGGED = re.compile(
    r"<(solution|answer)>((?:(?!<\1>).)*?)</\1>"
    r"|^[ \t]*<(?:solution|answer)>((?:(?!</?(?:solution|answer)>).)*)\Z",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_TAKEN = "<solution/>"  # stands where a tagged answer was, which a label may lead up to
_QUOTED_FORMS = ("and", "...", "\u2026", "` and `")  # "between <solution> and </solution>"
_LABEL = re.compile(
    r"(?:^[ \t>#*_-]*|(?<=[.!?] )[*_]*)(?:(?:the|my) )?(?:final )?answer[ *_]{0,4}"
    r"(?:[:\uff1a](?:[*_]{1,2}(?=\s|$))?|$)",
    re.IGNORECASE | re.MULTILINE,
)
_IN_PASSING = re.compile(r"\banswer is\b:?|^#### (?=[-$\d][\d,.]*$)", re.IGNORECASE | re.MULTILINE)
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_BRACE = re.compile(r"\\.|[{}]")
_FENCE_LINE = re.compile(r"^[ \t]*```\w*[ \t]*$", re.MULTILINE)
_DISPLAY_LINE = re.compile(r"^[ \t]*(?:\$\$|\\\[|\\\])[ \t]*$\n?", re.MULTILINE)


def statements_in(reply: str, names: Sequence[str] = ()) -> list[str]:
    """Returns each different thing that the reply gives as its answer.

    With `names`, an answer has a value for each, and may take several lines.
    """
    text = what_is_said(reply)
    tagged = [found[2] or found[3] or "" for found in _TAGGED.finditer(text)]
    tagged = [body for body in tagged if body.strip() not in _QUOTED_FORMS]
    outside = _TAGGED.sub(_TAKEN, text)
    labelled = _after(_LABEL, outside, whole_paragraph=bool(names))
    marked = [*tagged, *(one for one in labelled if _TAKEN not in one)]
    if names:
        candidates = map(str.strip, marked or [outside])
        found = [one for one in candidates if any(values_by_name([one], names).values())]
    else:
        found = [one for statement in marked for one in _boxed(statement) or [statement]]
        found += _boxed(outside)
        found = found or _unmarked(outside)
    return list(dict.fromkeys(filter(None, map(str.strip, found))))


def what_is_said(reply: str) -> str:
    """Returns a reply without its thoughts, its Python, and the marks of other fences."""
    text = _NOT_SAID.sub("\n\n", answer_text(reply))
    kept = []
    position = 0
    for part in fenced_parts(text):
        if part.tag in ("python", "py") and part.is_closed:
            kept.append(text[position : part.start])
            position = part.end
    text = "\n".join([*kept, text[position:]])
    return _DISPLAY_LINE.sub("", _FENCE_LINE.sub("", text))


def _after(mark: re.Pattern[str], text: str, *, whole_paragraph: bool = False) -> Iterator[str]:
    """Yields the line, or the paragraph, that follows each mark."""
    for count, found in enumerate(mark.finditer(text)):
        if count > MAX_STATEMENTS:
            return
        following = text[found.end() :].lstrip()
        yield following.partition("\n\n" if whole_paragraph else "\n")[0]


def _unmarked(text: str) -> list[str]:
    """Returns what follows "the answer is", or else a reply that is nothing but a few words."""
    if in_passing := list(_after(_IN_PASSING, text)):
        return in_passing
    text = text.strip()
    is_bare = "\n" not in text and len(text.split()) <= MAX_BARE_WORDS
    return [text] if is_bare and not text.endswith((":", _TAKEN)) else []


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
