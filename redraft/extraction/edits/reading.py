"""Finds the edits in a reply: whole files, unified diffs, and SEARCH/REPLACE blocks."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from ntpath import basename

from redraft.extraction.blocks import DIVIDER, HUNK, REPLACE, SEARCH, Block
from redraft.extraction.edits.records import BadEdit, Change, Edit

_PATH = r"(?<![\w./\\:-])(?:[A-Z]:)?[\w./\\-]*\w\.[A-Za-z]\w{0,9}(?![\w(])"
_FILE_SUFFIX = re.compile(r".*\.(?:py[ix]?|toml|cfg|ini|txt|md|rst|json|ya?ml|csv|pth|sh)$|.*[/\\]")
_DOES = r"updated?|changed?s?|create|add(?:ed)?|new|modif\w+|edit(?:ed)?|fix(?:ed)?|replace|revised"
# A heading, a comment or a label that only names a file.
_LABEL = re.compile(
    rf"(?:[^\w./\\]|\d+\.)*+(?:(?:{_DOES}|corrected|file|name|filename|path|\d)\b[^\w./\\]*+)*+"
    r"(?P<path>[^`*:()]*?\w)(?:[^\w(]*\(\w[\w ]*\))?\W*",
    re.IGNORECASE,
)
_ORDER = re.compile(
    rf"\b(?:{_DOES}|corrected)(?: (?:the|a|file|version|of|to))* [`*]*(?P<path>{_PATH})\W*$",
    re.IGNORECASE,
)
_DIFF_HEADER = re.compile(r"diff --git |\*\*\* (?:Begin Patch|(?:Update|Add|Delete) File: )")
_ABOUT_FILE = re.compile(
    r"index \w+\.\.\w+|Index: |={20}|diff -|(?:old|new) mode |\*\*\* (?:Begin|End) "
)
_BULLET = re.compile(r"- \S")
_NOT_FILES = ("console", "shell", "bash", "sh", "output", "pycon")
LONGEST_LABEL = 300


def read_edits(blocks: Sequence[Block], paths: Sequence[str]) -> list[Edit]:
    """`paths` are those of the project's files. Raises BadEdit."""
    edits: list[Edit] = []
    for block in (block for block in blocks if not block.is_retracted):
        name, is_named = _name_of(block, paths)
        is_bare = block.tag == "" and not is_named and _is_marked(block.lines)
        if is_bare and edits and edits[-1].form != "hunk":
            continue  # it sums up what was done
        if any(SEARCH.fullmatch(line) or REPLACE.fullmatch(line) for line in block.lines):
            found = _search_blocks(block.lines, paths)
        elif _is_diff(block, paths):
            found = _hunks(block.lines, paths, is_fenced=block.tag is not None)
        elif block.tag is not None and block.tag not in _NOT_FILES:
            found = _whole_files(block.lines, paths, name if is_named else None)
        else:
            continue
        for edit in found:
            if edit.path is None and name:
                edit = replace(edit, path=name, is_named=is_named)
            elif edit.path is None and edits and edit.form != "file":
                edit = replace(edit, path=edits[-1].path, is_named=False)
            edits.append(replace(edit, is_aside=block.is_aside))
    return list(dict.fromkeys(edits))  # a summary may repeat them


def _label(line: str, paths: Sequence[str]) -> str | None:
    found = _LABEL.fullmatch(line.replace("\\_", "_")) if len(line) < LONGEST_LABEL else None
    if not found:
        return None
    # The path may itself begin like a label, as `new/file.py` does.
    for path in (*re.findall(_PATH, found[0])[:1], found["path"]):
        if found["path"] in path and re.fullmatch(_PATH, path) and _FILE_SUFFIX.match(path):
            return str(path)
    return next((path for path in paths if found["path"] in path and path in line), None)


def _name_of(block: Block, paths: Sequence[str]) -> tuple[str | None, bool]:
    """The file that the fence or the words before it name, and whether they leave no doubt."""
    if named := [path for path in re.findall(_PATH, block.info) if _label(path, paths)]:
        return named[0], True
    lead = [line[-LONGEST_LABEL:] for line in block.lead.split("\n") if line.strip()][-10:]
    for distance, line in enumerate(reversed(lead)):
        order = _ORDER.search(line)
        if path := _label(line, paths) or (order and _label(order["path"], paths)):
            return path, distance == 0
        if mentioned := [path for path in re.findall(_PATH, line) if _label(path, paths)]:
            return mentioned[-1], False
    return None, False


def _whole_files(lines: list[str], paths: Sequence[str], name: str | None) -> Iterator[Edit]:
    """Where a block begins with a file's name, it may go on to further files."""
    starts = {
        at: path
        for at, line in enumerate(lines)
        if (at == 0 or line.startswith("#")) and (path := _label(line, paths))
        if at == 0 or (not lines[at - 1] and (path in paths or "/" in path))
    }
    if 0 not in starts or (name and basename(name) != basename(starts[0])):
        yield Edit("file", None, (Change((), tuple(lines)),))
        return
    for start, end in zip(starts, [*list(starts)[1:], len(lines) + 1], strict=True):
        # The name may be the file's own first line, so it is kept, as the old one.
        change = Change((lines[start],), tuple(lines[start + 1 : end - 1]))
        yield Edit("file", starts[start], (change,))


def _search_blocks(lines: list[str], paths: Sequence[str]) -> Iterator[Edit]:
    path, is_named, at = None, False, 0
    while at < len(lines):
        line, at = lines[at], at + 1
        if REPLACE.fullmatch(line):
            raise BadEdit("A >>>>>>> REPLACE line has no <<<<<<< SEARCH line before it.")
        if not SEARCH.fullmatch(line):
            if named := _label(line, paths):
                path, is_named = named, True
            continue
        ends = (n for n in range(at, len(lines)) if REPLACE.fullmatch(lines[n]))
        body = lines[at : (end := next(ends, at))]
        # A heading's underline looks the same, so the file must tell which one divides.
        dividers = [n for n, one in enumerate(body) if DIVIDER.fullmatch(one)]
        dividers = [n for n in dividers if body[n].strip() == "=" * 7] or dividers
        if not dividers or any(map(SEARCH.fullmatch, body)):
            raise BadEdit(
                f"The SEARCH block that begins with `{''.join(lines[at : at + 1]).strip()[:100]}` "
                "lacks its ======= line or its >>>>>>> REPLACE line."
            )
        readings = (Change(tuple(body[:n]), tuple(body[n + 1 :])) for n in dividers[:20])
        yield Edit("SEARCH block", path, tuple(readings), is_named=is_named)
        at = end + 1


def _is_diff(block: Block, paths: Sequence[str]) -> bool:
    lines = block.lines
    if block.tag is None:
        return any(_begins_part(lines, at) for at in range(len(lines)))
    first = next((at for at, one in enumerate(lines) if one and not _label(one, paths)), 0)
    is_headed = any(_begins_part(lines, at) for at in range(min(first + 1, len(lines))))
    return block.tag in ("diff", "patch", "udiff") or is_headed or _is_marked(lines)


def _is_marked(lines: list[str]) -> bool:
    return {"-", "+"} <= {line[:1] for line in lines} <= {"-", "+", " ", ""}


def _names_files(lines: list[str], at: int) -> bool:
    return lines[at].startswith("--- ") and "".join(lines[at + 1 : at + 2]).startswith("+++ ")


def _begins_part(lines: list[str], at: int) -> bool:
    return bool(HUNK.match(lines[at]) or _DIFF_HEADER.match(lines[at]) or _names_files(lines, at))


def _header_path(written: str) -> str:
    path = re.sub(r"\t.*| +\d{4}-\d\d-\d\d .*| +\(\w+\)$", "", written).strip()
    if path.startswith('"'):  # as git writes a name that is not ASCII
        return codecs.escape_decode(path.strip('"').encode())[0].decode(errors="replace")
    return path


def _hunks(lines: list[str], paths: Sequence[str], is_fenced: bool) -> Iterator[Edit]:
    file, at, is_begun = Edit("hunk"), 0, is_fenced
    while at < len(lines):
        line, header = lines[at], HUNK.match(lines[at])
        if named := re.match(r'diff --git .* ("?b/.*)|\*\*\* (Update|Add|Delete) File: (.*)', line):
            file = Edit("hunk", _header_path(named[1] or named[3]), is_new=named[2] == "Add")
            is_begun = True
            yield replace(file, form="deletion") if named[2] == "Delete" else file
        elif line.startswith("deleted file mode"):
            yield (file := replace(file, form="deletion"))
        elif line.startswith("new file mode"):
            yield (file := replace(file, is_new=True))
        elif re.match(r"(?:rename|copy) from |\*\*\* Move to:|GIT binary|Binary files ", line):
            raise BadEdit(f"Only a file's lines can be changed, so not `{line[:100]}`.")
        elif _names_files(lines, at):
            old, new = (_header_path(one[4:]) for one in lines[at : at + 2])
            file = Edit("hunk", new, is_new=old == "/dev/null")
            if new == "/dev/null":
                yield (file := Edit("deletion", old))
            at, is_begun = at + 1, True
        elif line.startswith(("--- ", "+++ ")) and _label(_header_path(line[4:]), paths):
            file = Edit("hunk", _header_path(line[4:]))
        elif line[:1] not in " +-" and (path := _label(line, paths)):
            file = Edit("hunk", path)
        elif header or (line and is_begun and not _ABOUT_FILE.match(line)):
            start = at + bool(header)
            counted = _counted_end(lines, start, header, is_fenced)
            end = counted or _end(lines, start, paths, is_fenced)
            if file.form == "hunk" and any(one[:1] in ("+", "-") for one in lines[start:end]):
                yield _hunk(file, header, lines[start:end])
            at, is_begun = max(at, end - 1), is_fenced
        at += 1


def _counted_end(
    lines: list[str], start: int, header: re.Match[str] | None, is_fenced: bool
) -> int | None:
    """Where the header's counts are right, a line of the hunk may look like anything."""
    if not (header and header["start"]):
        return None
    old, new, end = int(header["old"] or 1), int(header["new"] or 1), start
    while end < len(lines) and (old > 0 or new > 0 or lines[end].startswith("\\")):
        if (mark := lines[end][:1]) not in " +-\\":
            return None
        old, new, end = old - (mark in " -"), new - (mark in " +"), end + 1
    rest = next((at for at in range(end, len(lines)) if lines[at]), None)
    is_over = rest is None or _begins_part(lines, rest) or lines[rest] == "-- "  # a mail's end
    if rest and rest > end and not is_fenced:  # a blank line, and then words
        is_over = is_over or lines[rest][0] not in " +-" or bool(_BULLET.match(lines[rest]))
    return end if is_over and old == new == 0 else None


def _end(lines: list[str], start: int, paths: Sequence[str], is_fenced: bool) -> int:
    """A line with no mark has lost its space, or in a diff with no fence is words again."""
    end = start
    for at in range(start, len(lines)):
        line, following = lines[at], "".join(lines[at + 1 : at + 2])
        if _begins_part(lines, at) or _ABOUT_FILE.match(line):
            break
        if line[:1] not in " +-\\":
            is_words = not is_fenced and not following.startswith((" ", "+", "-"))
            if is_words or (HUNK.match(following) and _label(line, paths)):
                break
        end = at + 1 if line else end
    return end


def _hunk(file: Edit, header: re.Match[str] | None, body: list[str]) -> Edit:
    ends = {body[at - 1][:1] for at, line in enumerate(body) if line.startswith("\\ ")}
    marked = [line for line in body if not line.startswith("\\ ")]

    def reading(margin: int, context_margin: int) -> Change:
        def side(other: str) -> Iterator[str]:
            for line in (line for line in marked if line[:1] != other):
                width = margin if line[:1] in "+-" else context_margin * (line[0] == " ")
                yield line[width:].removeprefix("\ufeff")

        return Change(tuple(side("+")), tuple(side("-")))

    # Some models leave out the space before an unchanged line, and some put one after each mark.
    readings = [reading(1, 1), reading(1, 0)]
    if not any(line[1:2].strip() for line in marked):
        readings.append(reading(2, 2))
    line = None
    if header and header["start"] and (readings[0].old or header["old"] == "0"):
        line = int(header["start"]) - bool(readings[0].old)
    newline = ends == {"-"} if ends else None
    return replace(file, readings=tuple(dict.fromkeys(readings)), line=line, final_newline=newline)
