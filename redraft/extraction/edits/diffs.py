"""Reads unified diffs, as git writes them and as models do, and `*** Begin Patch` blocks."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from redraft.extraction.blocks import Block
from redraft.extraction.edits.labels import labelled_path
from redraft.extraction.edits.records import BadEdit, Change, Edit, Lines
from redraft.fences import HUNK

_DIFF_TAGS = ("diff", "patch", "udiff")
_FILE_START = re.compile(r"diff --git |\*\*\* (?:Begin Patch|(?:Update|Add|Delete) File: )")
_GIT_FILE = re.compile(r'diff --git .* (?P<path>"?b/.*)')
_PATCH_FILE = re.compile(r"\*\*\* (?P<action>Update|Add|Delete) File: (?P<path>.*)")
_NOT_LINES = re.compile(r"(?:rename|copy) from |\*\*\* Move to:|GIT binary|Binary files ")
_ABOUT_FILE = re.compile(
    r"index \w+\.\.\w+|Index: |={20}|diff -|(?:old|new) mode |\*\*\* (?:Begin|End) "
)
_AFTER_PATH = re.compile(r"\t.*| +\d{4}-\d\d-\d\d .*| +\(\w+\)$")
_HUNK_NUMBERS = re.compile(r"@@(?:[-+\d,. ]*@@| *-\d[-+\d, ]*)?")
_BULLET = re.compile(r"- \S")
_END_OF_MAIL = "-- "
_NO_FILE = "/dev/null"
_MARKS = " +-\\"


def is_diff(block: Block, paths: Sequence[str]) -> bool:
    lines = block.lines
    if block.tag is None:
        return any(_begins_part(lines, at) for at in range(len(lines)))
    if block.tag in _DIFF_TAGS or is_marked(lines):
        return True
    # In any other fence, only blank lines and a file's name may stand above a diff's header.
    for at, line in enumerate(lines):
        if _begins_part(lines, at):
            return True
        if line and not labelled_path(line, paths):
            break
    return False


def is_marked(lines: list[str]) -> bool:
    """Says whether some lines are removed, some are added, and the rest are kept."""
    marks = {line[:1] for line in lines}
    return {"-", "+"} <= marks <= {"-", "+", " ", ""}


def read_diff(lines: list[str], paths: Sequence[str], *, is_fenced: bool) -> list[Edit]:
    """Returns a diff's hunks and deletions, and an empty edit for each file that it opens.

    Raises BadEdit.
    """
    return _DiffReader(lines, paths, is_fenced).read()


class Part(NamedTuple):
    """What a patch says of one file. A path is None where the file does not exist."""

    old_path: str | None
    new_path: str | None
    hunks: list[list[str]]  # the marked lines of each

    @property
    def lines(self) -> list[str]:
        return [line for hunk in self.hunks for line in hunk]


def parts_of(patch: str) -> list[Part]:
    """Returns the parts of a patch that is meant for git. Unlike `read_diff`, it refuses none."""
    lines = patch.split("\n")
    reader = _DiffReader(lines, (), is_fenced=False)
    parts: list[Part] = []
    is_open = False  # git's header has begun a part, which may have no lines
    at = 0
    while at < len(lines):
        line, end = lines[at], at + 1
        if named := _GIT_FILE.match(line):
            path = _in_project(_header_path(named["path"]), "b/")
            parts.append(Part(path, path, []))
            is_open = True
        elif _names_files(lines, at):
            end = at + 2
            old, new = (_header_path(one[4:]) for one in lines[at:end])
            if is_open:
                parts.pop()
            parts.append(Part(_in_project(old, "a/"), _in_project(new, "b/"), []))
            is_open = False
        elif is_open and line.startswith("new file mode"):
            parts[-1] = parts[-1]._replace(old_path=None)
        elif is_open and line.startswith("deleted file mode"):
            parts[-1] = parts[-1]._replace(new_path=None)
        elif is_open and line.startswith("rename from "):
            parts[-1] = parts[-1]._replace(old_path=_header_path(line.removeprefix("rename from ")))
        elif (header := HUNK.match(line)) and parts:
            end = reader.end_of_hunk(at + 1, header)
            parts[-1].hunks.append(lines[at + 1 : end])
            is_open = False
        at = end
    return parts


def _in_project(path: str, prefix: str) -> str | None:
    return None if path == _NO_FILE else path.removeprefix(prefix)


class _DiffReader:
    def __init__(self, lines: list[str], paths: Sequence[str], is_fenced: bool) -> None:
        self.lines = lines
        self.paths = paths
        self.is_fenced = is_fenced
        self.edits: list[Edit] = []
        self.file = Edit("hunk")  # what the headers so far say
        self.scopes: Lines = ()  # that the headers of the next hunk name
        self.expects_hunk = is_fenced  # so one may begin without its header

    def read(self) -> list[Edit]:
        at = 0
        while at < len(self.lines):
            line = self.lines[at]
            if header_lines := self._read_file_header(at):
                at += header_lines
            elif HUNK.match(line) or (line and self.expects_hunk and not _ABOUT_FILE.match(line)):
                at = max(self._read_hunk(at), at + 1)
            else:
                at += 1
        return self.edits

    def _read_file_header(self, at: int) -> int:
        """Reads what a header at this line says of a file. Returns its count of lines, or 0."""
        line = self.lines[at]
        if _NOT_LINES.match(line):
            raise BadEdit(f"Only a file's lines can be changed, so not `{line[:100]}`.")
        if _names_files(self.lines, at):
            self._open_between(_header_path(line[4:]), _header_path(self.lines[at + 1][4:]))
            return 2
        if named := _GIT_FILE.match(line):
            self._open(Edit("hunk", _header_path(named["path"])))
        elif named := _PATCH_FILE.match(line):
            path = _header_path(named["path"])
            action = named["action"]
            is_new = action == "Add"
            self._open(Edit("deletion" if action == "Delete" else "hunk", path, is_new=is_new))
        elif line.startswith("deleted file mode"):
            self._open(replace(self.file, form="deletion"))
        elif line.startswith("new file mode"):
            self._open(replace(self.file, is_new=True))
        elif labelled := self._named_alone(line):
            self.file = Edit("hunk", labelled)
        else:
            return 0
        return 1

    def _open(self, file: Edit) -> None:
        """Begins a file whose header is an edit in itself, even with no hunk."""
        self.file = file
        self.expects_hunk = True
        self.edits.append(file)

    def _open_between(self, old_path: str, new_path: str) -> None:
        if new_path == _NO_FILE:
            self._open(Edit("deletion", old_path))
        else:
            self.file = Edit("hunk", new_path, is_new=old_path == _NO_FILE)
            self.expects_hunk = True

    def _named_alone(self, line: str) -> str | None:
        """Returns the path in half a header, or in a label."""
        if line.startswith(("--- ", "+++ ")):
            path = _header_path(line[4:])
            return path if labelled_path(path, self.paths) else None
        if line[:1] in " +-" or HUNK.match(line):
            return None
        return labelled_path(line, self.paths)

    def _read_hunk(self, at: int) -> int:
        """Reads the hunk that begins at this line, and returns the number of the line after it."""
        header = HUNK.match(self.lines[at])
        start = at + 1 if header else at
        if header and (scope := _scope_in(self.lines[at])):
            self.scopes += (scope,)
        end = self.end_of_hunk(start, header)
        body = self.lines[start:end]
        if self.file.form == "hunk" and any(line.startswith(("+", "-")) for line in body):
            self.edits.append(_hunk(replace(self.file, scopes=self.scopes), header, body))
        if body:  # else the next header names a scope inside this one
            self.scopes = ()
        self.expects_hunk = self.is_fenced
        return end

    def end_of_hunk(self, start: int, header: re.Match[str] | None) -> int:
        return self._counted_end(start, header) or self._uncounted_end(start)

    def _counted_end(self, start: int, header: re.Match[str] | None) -> int | None:
        """Returns a hunk's end if its header's counts are right. Any line may then be in it."""
        if not (header and header["start"]):
            return None
        old_left, new_left = int(header["old"] or 1), int(header["new"] or 1)
        end = start
        for at in range(start, len(self.lines)):
            mark = self.lines[at][:1] or " "
            if old_left <= 0 and new_left <= 0 and mark != "\\":
                break
            if mark not in _MARKS:
                return None
            if mark in " -":
                old_left -= 1
            if mark in " +":
                new_left -= 1
            end += 1
        return end if old_left == new_left == 0 and self._may_end_at(end) else None

    def _may_end_at(self, end: int) -> bool:
        """Says whether what follows this line is plainly no more of the hunk."""
        following = next((at for at in range(end, len(self.lines)) if self.lines[at]), None)
        if following is None:
            return True
        line = self.lines[following]
        if _begins_part(self.lines, following) or line == _END_OF_MAIL:
            return True
        is_words = line[0] not in " +-" or bool(_BULLET.match(line))
        return is_words and following > end and not self.is_fenced

    def _uncounted_end(self, start: int) -> int:
        """Returns a hunk's end by the look of its lines, less any blank ones."""
        end = start
        for at in range(start, len(self.lines)):
            line = self.lines[at]
            if _begins_part(self.lines, at) or _ABOUT_FILE.match(line):
                break
            if line[:1] not in _MARKS and not self._has_lost_its_space(at):
                break
            if line:
                end = at + 1
        return end

    def _has_lost_its_space(self, at: int) -> bool:
        """Says whether a line with no mark is a kept one, and neither words nor a file's name."""
        following = _line_after(self.lines, at)
        if HUNK.match(following) and labelled_path(self.lines[at], self.paths):
            return False
        return self.is_fenced or following.startswith((" ", "+", "-"))


def _line_after(lines: list[str], at: int) -> str:
    return lines[at + 1] if at + 1 < len(lines) else ""


def _names_files(lines: list[str], at: int) -> bool:
    return lines[at].startswith("--- ") and _line_after(lines, at).startswith("+++ ")


def _begins_part(lines: list[str], at: int) -> bool:
    """Says whether a hunk, or the diff of a file, begins at this line."""
    return bool(HUNK.match(lines[at]) or _FILE_START.match(lines[at]) or _names_files(lines, at))


def _header_path(written: str) -> str:
    path = _AFTER_PATH.sub("", written).strip()
    if path.startswith('"'):  # as git writes a name that is not ASCII
        with suppress(ValueError):
            unescaped, _ = codecs.escape_decode(path.strip('"').encode(errors="replace"))
            return unescaped.decode(errors="replace")
    return path


def _scope_in(header: str) -> str:
    """Returns what a hunk's header holds besides its numbers, such as `def height(self):`."""
    return _HUNK_NUMBERS.sub("", header, count=1).strip().removesuffix("@@").strip()


def _hunk(file: Edit, header: re.Match[str] | None, body: list[str]) -> Edit:
    marked = [line for line in body if not line.startswith("\\ ")]
    usual = _reading(marked, mark_width=1, space_width=1)
    # Some models leave out the space before a kept line, and some put one after each mark.
    readings = [usual, _reading(marked, mark_width=1, space_width=0)]
    if not any(line[1:2].strip() for line in marked):
        readings.append(_reading(marked, mark_width=2, space_width=2))
    return replace(
        file,
        readings=tuple(dict.fromkeys(readings)),
        line=_lines_before(header, usual),
        final_newline=_final_newline(body),
    )


def _reading(marked: list[str], *, mark_width: int, space_width: int) -> Change:
    """Takes the marks off a hunk's lines, where each takes up this many characters."""
    old, new = [], []
    for line in marked:
        if line.startswith(("+", "-")):
            width = mark_width
        else:
            width = space_width if line.startswith(" ") else 0
        text = line[width:].removeprefix("\ufeff")
        if not line.startswith("+"):
            old.append(text)
        if not line.startswith("-"):
            new.append(text)
    return Change(tuple(old), tuple(new))


def _lines_before(header: re.Match[str] | None, change: Change) -> int | None:
    if not (header and header["start"]):
        return None
    if change.old:
        return int(header["start"]) - 1
    # A hunk that only adds names the line after which it goes.
    return int(header["start"]) if header["old"] == "0" else None


def _final_newline(body: list[str]) -> bool | None:
    """Reads the lines "\\ No newline at end of file", each of which speaks of the one above it."""
    marks = {body[at - 1][:1] for at, line in enumerate(body) if line.startswith("\\ ")}
    return marks == {"-"} if marks else None
