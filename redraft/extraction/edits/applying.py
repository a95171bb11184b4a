"""Applies edits, all or none. Each is found by its whole lines, and must fit in one place."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from redraft.extraction.edits.patches import Files, lines_of
from redraft.extraction.edits.records import BadEdit, Change, Edit

MAX_EDITS = 500
_HARNESS_HUNK = re.compile(r"^ ?@@(?: -(\d{1,9}))?.*@@.*\n", re.MULTILINE)
_DEFINED = re.compile(r"^(?:async def|def|class) (\w+)", re.MULTILINE)
_BOUND = re.compile(r"^(?:(?:async def|def|class|import|from) [\w.]+|\w+ =)", re.MULTILINE)
_LEFT_OUT = re.compile(
    r"\s*(?:#|//)\W*(?:(?:\.\.\.|\u2026)|(?:the )?(?:rest of|remaining|existing|other|previous)\b"
    r".{0,60}(?:file|code|unchanged|same|here|omitted)\W*$)",
    re.IGNORECASE,
)


def places(lines: Sequence[str], sought: Sequence[str]) -> list[int]:
    size, run = len(sought), list(sought)
    starts = range(len(lines) - size + 1)
    return [
        at for at in starts if not run or (lines[at] == run[0] and lines[at : at + size] == run)
    ]


@dataclass
class _File:
    """A file while one reply's edits are made."""

    before: str | None
    trusts_numbers: bool = True  # until a hunk is found elsewhere than its header says
    lines: list[str] = field(init=False)
    numbers: list[int | None] = field(init=False)  # where each line stood before, from 0

    def __post_init__(self) -> None:
        self.exists = self.before is not None
        self.final_newline = not self.before or self.before.endswith("\n")
        self.lines = lines_of(self.before)
        self.numbers = list(range(len(self.lines)))

    @property
    def text(self) -> str | None:
        ending = "\n" if self.lines and (self.final_newline or not self.lines[-1]) else ""
        return "\n".join(self.lines) + ending if self.exists else None

    def put(self, at: int, change: Change) -> None:
        span = slice(at, at + len(change.old))
        own = dict(zip(change.old, self.lines[span], strict=True))  # with any spaces at their ends
        self.lines[span] = [own.get(line, line) for line in change.new]
        self.numbers[span] = [None] * len(change.new)
        self.exists = True

    def fits(self, edit: Edit) -> list[tuple[int, Change]]:
        readings = edit.readings
        if edit.form == "SEARCH block":  # a divider that the file has there is a line of it
            own = (r for r in readings if not places(self.lines, (*r.old, "=" * 7)) or not r.old)
            readings = (next(own, readings[-1]),)
        for strip in (str, str.rstrip):
            lines = list(map(strip, self.lines))
            for change in readings:
                if found := places(lines, list(map(strip, change.old))):
                    return [(at, change) for at in found]
        return []

    def is_numbered(self, at: int, edit: Edit) -> bool:
        if edit.line is None:
            return False
        if at < len(self.lines):
            return self.numbers[at] == edit.line
        return edit.line == len(lines_of(self.before))


def apply_edits(
    edits: Sequence[Edit], files: Files, context: Files, others: Collection[str]
) -> dict[str, str | None]:
    """Only `files` may change. `others` are the paths of files that were not shown.

    Gives those that were edited. Raises BadEdit.
    """
    if len(edits) > MAX_EDITS:
        raise BadEdit(f"The reply has more than {MAX_EDITS} edits.")
    state = {path: _File(text) for path, text in files.items()}
    locked = {*context, *others}
    named = [_placed(edit, files, locked) for edit in edits]
    edited: set[str] = set()
    for number, (edit, path) in enumerate(named, 1):
        rivals = [
            other
            for other, its in named
            if other is not edit
            if its == path or (not its and other.form != "file" and not edit.is_named)
        ]
        if path and path not in files and edit.is_named:
            if edit.form != "file" or not _quotes(edit, context.get(path)):
                allowed = ", ".join(files)
                raise BadEdit(f"{path[:200]} may not be changed. Only these may: {allowed}.")
        elif edit.form == "file":
            if path in files and _is_meant(edit, path, files[path], rivals):
                _rewrite(state[path], path, edit, edits)
                edited.add(path)
        elif edit.form == "deletion" and path in files:
            state[path].exists = False
            edited.add(path)
        elif edit.is_new and path in files and files[path]:
            raise BadEdit(f"The diff makes {path} anew, but that file exists.")
        elif edit.readings:
            edited.update(_change(state, path, edit, number))
        elif edit.is_new and path in files:
            state[path].exists = True
            edited.add(path)
    return {path: state[path].text for path in sorted(edited)}


def _placed(edit: Edit, files: Files, locked: Collection[str]) -> tuple[Edit, str]:
    """With its file, if any. One of several that no heading names is known by what it defines."""
    path = _path_of(edit, files, locked) if edit.path else ""
    if edit.form == "file" and not (path and edit.is_named) and len(files) > 1:
        found = owners("\n".join(edit.readings[0].new), files)
        return replace(edit, is_named=False), found[0] if len(found) == 1 else path
    return edit, path


def _path_of(edit: Edit, files: Files, others: Collection[str]) -> str:
    """A model may shorten a path to its end, where only one file ends so."""
    written = posixpath.normpath(str(edit.path).replace("\\", "/"))
    bare = re.sub(r"^[ab]/", "", written)
    for path in (written, bare) if edit.form != "hunk" else (bare, written):
        if path in files or path in others:
            return path
    ending = [path for path in files if path.endswith(f"/{bare}")]
    return ending[0] if len(ending) == 1 else bare


def owners(code: str, files: Files) -> list[str]:
    """The files of which the code could be the whole, as it defines most of what they do."""
    own = set(_BOUND.findall(code))
    bound = {path: set(_BOUND.findall(text or "")) for path, text in files.items()}
    if len(files) == 1 and not any(bound.values()):
        return list(files)
    return [path for path, names in bound.items() if 2 * len(names & own) > len(names)]


def _quotes(edit: Edit, text: str | None) -> bool:
    quoted = "\n".join(line.strip() for line in edit.readings[0].new).strip()
    return text is not None and quoted in "\n".join(line.strip() for line in lines_of(text))


def _is_meant(edit: Edit, path: str, before: str | None, rivals: Sequence[Edit]) -> bool:
    """A reply may also show the lines that it talks about, or the file as it was."""
    has_named_rival = any(rival.is_named or rival.form != "file" for rival in rivals)
    if edit.is_named and not has_named_rival:
        return True
    if _quotes(edit, before) or (rivals and edit.is_aside):
        return False
    is_sure = edit.is_named or all(rival.form == "file" for rival in rivals)
    return is_sure and bool(owners("\n".join(edit.readings[0].new), {path: before}))


def _rewrite(file: _File, path: str, edit: Edit, edits: Sequence[Edit]) -> None:
    [(label, lines)], had = edit.readings, lines_of(file.before)
    if label and [*label] == had[:1]:
        lines = (*label, *lines)
    elif label and lines[:1] == ("",) and had[:1] != [""]:
        lines = lines[1:]
    advice = "Give the whole file, or edit a part with a diff or a SEARCH/REPLACE block."
    if gaps := [line for line in lines if _LEFT_OUT.match(line) and line not in had]:
        raise BadEdit(f"The block for {path} leaves code out at `{gaps[0].strip()[:80]}`. {advice}")
    written = "\n".join(line for one in edits for change in one.readings for line in change.new)
    names = set(_DEFINED.findall(file.before or ""))
    lost = names - set(re.findall(r"\w+", written))
    if len(lost) > max(2, len(names) / 2):
        raise BadEdit(f"The block for {path} is only a part: it lacks {min(lost)}. {advice}")
    file.lines, file.numbers, file.exists = list(lines), [None] * len(lines), True


def _change(state: dict[str, _File], path: str, edit: Edit, number: int) -> list[str]:
    """Gives the path of the file that it changed, if any."""
    is_sure = path in state and edit.is_named
    sought = [path] if is_sure else list(state)
    fits = [(name, *fit) for name in sought for fit in state[name].fits(edit)]
    fits = [fit for fit in fits if fit[0] == path] or fits
    if len({name for name, _, _ in fits}) == 1 and (file := state[fits[0][0]]).trusts_numbers:
        numbered = [fit for fit in fits if file.is_numbered(fit[1], edit)]
        file.trusts_numbers = bool(numbered)
        fits = numbered or fits
    if len(fits) == 1:
        [(name, at, change)] = fits
        state[name].put(at, change)
        if edit.final_newline is not None:
            state[name].final_newline = edit.final_newline
        return [name]
    old, new = edit.readings[0]
    is_made = bool(new) and any(places(state[name].lines, new) for name in sought)
    did_fit = not fits and any(_File(state[name].before).fits(edit) for name in sought)
    if did_fit and (is_made or edit.is_aside):  # the same change once more, or another way to it
        return []
    where = f"in {path}" if is_sure else "in the files that may be changed"
    first = next((line.strip() for line in (*old, *new) if line.strip()), "")
    which = f"Edit {number}, the {edit.form} that begins with `{first[:100]}`,"
    if not old:
        raise BadEdit(f"{which} has no lines that show where it goes {where}.")
    if fits:
        listed = ", ".join(f"line {at + 1} of {name}" for name, at, _ in fits[:5])
        raise BadEdit(f"{which} fits in {len(fits)} places ({listed}). Give more lines around it.")
    known = {line.rstrip() for name in sought for line in state[name].lines}
    why = "Its lines must follow one another exactly as they do in the file."
    if is_made:
        why = "Its new lines are there already."
    elif strange := [line for line in old if line.rstrip() not in known]:
        why = f"No whole line there is `{strange[0][:200]}`, with that indentation."
    raise BadEdit(f"{which} fits nowhere {where}. {why}")


def apply_hunks(code: str, patch: str) -> str:
    """For the harness's diff tasks, where the nearest place wins. A misfit gives no program."""
    lines, (_, *parts) = code.split("\n"), _HARNESS_HUNK.split(patch)
    added = 0
    for number, hunk in zip(parts[::2], parts[1::2], strict=True):
        marked = [line for line in hunk.rstrip("\n").split("\n") if not line.startswith("\\")]
        old, new = ([line[1:] for line in marked if line[:1] != other] for other in "+-")
        # A hunk that only adds names the line after which it goes.
        named = int(number or 0) + added - bool(old)
        if not (found := places(lines, old)):
            return ""
        start = min(found, key=lambda at: abs(at - named))
        lines[start : start + len(old)] = new
        added += len(new) - len(old)
    return "\n".join(lines) if parts else ""


def apply_character_patch(code: str, patch: str) -> str:
    """A patch in the text form of diff-match-patch, which skips a part that does not fit."""
    from diff_match_patch import diff_match_patch

    patcher = diff_match_patch()
    try:
        parts = patcher.patch_fromText(patch.strip("\n"))
        return str(patcher.patch_apply(parts, code)[0]) if parts else ""
    except (ValueError, IndexError):
        return ""
