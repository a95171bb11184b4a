"""Tells a block that is a whole file from one that quotes the file, or gives only a part of it."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from redraft.extraction.edits.patches import Files, is_python, lines_of
from redraft.extraction.edits.places import shifted_places
from redraft.extraction.edits.records import BadEdit, Edit, Lines
from redraft.python_source import bound_names, free_names, parse

# How Go, Java, JavaScript, Rust and C++ begin a definition.
_OPENING = (
    r"(?:(?:export|default|async|pub(?:\(\w+\))?|public|final|abstract) )*"
    r"(?:func(?: \([^()]*\))?|fn|function|class|struct|enum|trait|interface|namespace|const)"
)
_DEFINITION = re.compile(
    rf"^[ \t]*(?:async def|def|class|{_OPENING}(?<!const)(?= \w+ ?[({{<])) (\w+)", re.MULTILINE
)
_ASSIGNMENT = re.compile(r"^(\w+) *(?::[^=\n]*)?=", re.MULTILINE)
_TOP_LEVEL = re.compile(
    rf"^(?:(?:async def|def|class|import|from) [\w.]+|\w+ =|{_OPENING} \w+(?= ?[({{<=]))",
    re.MULTILINE,
)
_COMMENT = re.compile(r"(?:^|\s+)(?:#|//)(?: .*)?$")
_CODE = r"(?:file|code|class(?:es)?|functions?|methods?|imports|module|implementation|logic)"
# A line that may stand for code. Whether it does shows in what the block lacks at that place.
_GAP = re.compile(
    r"\s*(?:\.\.\.|\u2026)\s*$|\s*(?:#|//|/\*)\W*?(?:\.\.\.|\u2026"
    r"|.{0,60}\b(?:unchanged|omitted|as before|(?:remains?|stays?|is|are) the same)\W*$"
    rf"|(?:the |keep )?(?:rest of|remaining|existing|other|previous)(?: \w+){{0,2}} {_CODE}"
    r"(?: (?:go(?:es)? )?here| same)?\W*$)",
    re.IGNORECASE,
)
_ADVICE = "Give the whole file, or edit a part with a diff or a SEARCH/REPLACE block."


def owners(code: str, files: Files) -> list[str]:
    """Returns the files that the code could replace, since it defines most of what they do."""
    own = set(_TOP_LEVEL.findall(code))
    defined = {path: set(_TOP_LEVEL.findall(text or "")) for path, text in files.items()}
    if len(files) == 1 and not any(defined.values()):
        return list(files)
    return [path for path, names in defined.items() if len(names & own) > len(names) / 2]


def is_excerpt(lines: Lines, text: str | None) -> bool:
    """Says whether some lines only repeat a file, but for gaps, comments and their margin."""
    if text is None:
        return False
    original = [line for line in lines_of(text) if line.strip()]
    known = {line.strip() for line in original}
    stretches: list[list[str]] = [[]]
    for line in lines:
        if line.strip() not in known:
            if _GAP.match(line):
                stretches.append([])
                continue
            line = _COMMENT.sub("", line)
        if line.strip():
            stretches[-1].append(line)
    stretches = [stretch for stretch in stretches if stretch]
    return bool(stretches) and all(any(shifted_places(original, one)) for one in stretches)


def is_quotation(edit: Edit, path: str, before: str | None, others: Sequence[Edit]) -> bool:
    """Says whether a block under a file's name only shows lines that the reply talks about.

    An excerpt may also be the whole file with its first or last lines deleted. `others` are the
    reply's edits that are no excerpts.
    """
    if not others or before is None or not is_excerpt(edit.lines, before):
        return False
    if any(_GAP.match(line) and line not in lines_of(before) for line in edit.lines):
        return True
    if edit.is_announced:
        return False
    if any(other.form != "file" for other in others):  # the model has another way to edit
        return True
    code = "\n".join(edit.lines)
    elsewhere = "\n".join(other.written for other in others)
    if _defined(before) - _defined(code) - _defined(elsewhere):
        return True
    # A reply that is nothing but files talks about none.
    return edit.is_discussed and not _stands_alone(code, path, before, elsewhere)


def _stands_alone(code: str, path: str, before: str, elsewhere: str) -> bool:
    """Says whether an excerpt is a sound module, with every variable that has not moved."""
    tree = parse(code) if is_python(path) else None
    if tree is None or not free_names(code) <= free_names(before):
        return False
    return _assigned(before) <= bound_names(tree) | _assigned(elsewhere)


def whole_file(edit: Edit, path: str, before: str | None, edits: Sequence[Edit]) -> Lines:
    """Returns the lines that a block gives its file. Raises BadEdit if they are only a part."""
    original = lines_of(before)
    lines = _with_own_first_line(edit, original)
    if gap := _gap_in(lines, original):
        raise BadEdit(f"The block for {path} leaves code out at `{gap.strip()[:80]}`. {_ADVICE}")
    is_short = _count_code(lines) <= _count_code(original) / 2
    if is_short and (lost := _lost_names(edit, before or "", edits)):
        raise BadEdit(f"The block for {path} is only a part: it lacks {min(lost)}. {_ADVICE}")
    return lines


def _lost_names(edit: Edit, before: str, edits: Sequence[Edit]) -> set[str]:
    """Returns what a file offers and its new text lacks, if that is more than a rewrite drops."""
    # A helper may go with its use, so only the names that the file itself never uses count.
    mentions = Counter(re.findall(r"\w+", before))
    offered = {name for name in _defined(before) | _assigned(before) if mentions[name] == 1}
    # A name that the reply writes anywhere may have moved.
    lost = offered - set(re.findall(r"\w+", "\n".join(one.written for one in edits)))
    loses_most = len(lost) > 1 and len(lost) > len(offered) / 2
    loses_every_definition = lost & _defined(before) and not _defined(edit.written)
    return lost if loses_most or loses_every_definition else set()


def _with_own_first_line(edit: Edit, original: list[str]) -> Lines:
    """Keeps the label if it is the file's own first line, and else drops a blank line after it."""
    if edit.label is None:
        return edit.lines
    first_line = original[0] if original else None
    if edit.label == first_line:
        return (edit.label, *edit.lines)
    if edit.lines and edit.lines[0] == "" and first_line != "":
        return edit.lines[1:]
    return edit.lines


def _gap_in(lines: Lines, original: list[str]) -> str | None:
    """Returns a line such as "# ... as before", if it stands where the file had code."""
    if not any(map(_GAP.match, lines)):
        return None
    old = [line for line in original if line.strip()]
    new = [line for line in lines if line.strip()]
    still_defined = _defined("\n".join(new))
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        removed, added = old[old_start:old_end], new[new_start:new_end]
        gaps = [line for line in added if _GAP.match(line)]
        if change != "replace" or not gaps:
            continue
        loses_definition = _defined("\n".join(removed)) - still_defined
        if loses_definition or _count_code(removed) > _count_code(added) - _count_code(gaps):
            return gaps[0]
    return None


def _count_code(lines: Sequence[str]) -> int:
    return sum(bool(_COMMENT.sub("", line).strip()) for line in lines)


def _defined(code: str) -> set[str]:
    return set(_DEFINITION.findall(code))


def _assigned(code: str) -> set[str]:
    return set(_ASSIGNMENT.findall(code))
