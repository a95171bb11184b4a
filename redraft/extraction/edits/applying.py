"""Applies edits, all or none. Each is found by its whole lines, and must fit in one place."""

import posixpath
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from redraft.extraction.edits.files import EditedFile, Fit
from redraft.extraction.edits.patches import Files, plain
from redraft.extraction.edits.places import lines_in_scope, places
from redraft.extraction.edits.records import BadEdit, Edit
from redraft.extraction.edits.whole_files import is_excerpt, is_quotation, owners, whole_file
from redraft.projects.access import Access
from redraft.sandbox.connection import JOB_FOLDER

MAX_EDITS = 500


def apply_edits(
    edits: Sequence[Edit],
    files: Files,
    context: Files,
    others: Collection[str],
    access: Access | None = None,
) -> dict[str, str | None]:
    """Returns the files that the edits touch, as they leave them. Raises BadEdit.

    `files` may change, and any that `access` allows and an edit names. `context` was shown too,
    and `others` are the paths of more files that may not.
    """
    if len(edits) > MAX_EDITS:
        raise BadEdit(f"The reply has more than {MAX_EDITS} edits.")
    locked = {*context, *others}
    placed = [_with_real_path(edit, files, locked, access) for edit in edits]
    named = _named_files(placed, {*files, *locked}, access) if access else {}
    return _Editor(placed, {**files, **named}, context, access).apply_all()


def _named_files(edits: Sequence[Edit], known: Collection[str], access: Access) -> Files:
    """Returns the further files that the edits are for, as plain text."""
    files = {}
    for edit in edits:
        path = edit.path
        if path and path not in known and path not in files and access.right(path):
            with suppress(ValueError):
                text = access.text(path)
                if edit.is_named or (text and edit.form != "file"):
                    files[path] = text and plain(text)
    return files


def _with_real_path(
    edit: Edit, files: Files, locked: Collection[str], access: Access | None
) -> Edit:
    """Gives an edit the project's own path for its file, if one is known."""
    path = _real_path(edit, files, locked, access) if edit.path else None
    if edit.form == "file" and not (path and edit.is_named) and len(files) > 1:
        # One of several files that no heading names is known by what it defines.
        found = owners(edit.written, files)
        return replace(edit, path=found[0] if len(found) == 1 else path, is_named=False)
    return replace(edit, path=path)


def _real_path(edit: Edit, files: Files, locked: Collection[str], access: Access | None) -> str:
    written = posixpath.normpath((edit.path or "").replace("\\", "/"))
    if access:
        written = re.sub(f"^{JOB_FOLDER}/[^/]+/", "", written)  # as a cell's output has it
    bare = re.sub(r"^[ab]/", "", written)
    for path in (bare, written) if edit.form == "hunk" else (written, bare):
        if path in files or path in locked or (access and path in access.tree):
            return path
    # A model may shorten a path to its end, where only one file ends so.
    ending_so = [path for path in files if path.endswith(f"/{bare}")]
    if access and not ending_so and not access.right(bare):
        ending_so = access.ending_with(bare)
    return ending_so[0] if len(ending_so) == 1 else bare


class _Editor:
    """Makes one reply's edits in turn."""

    def __init__(
        self, edits: list[Edit], files: Files, context: Files, access: Access | None
    ) -> None:
        self.edits = edits
        self.access = access
        self.context = context
        self.files = {path: EditedFile(path, text) for path, text in files.items()}
        self.changing = [edit for edit in edits if _is_change(edit, files, context)]

    def apply_all(self) -> dict[str, str | None]:
        edited = {}
        for number, edit in enumerate(self.edits, start=1):
            if file := self._apply(edit, number):
                edited[file.path] = file
        return {path: edited[path].text for path in sorted(edited)}

    def _apply(self, edit: Edit, number: int) -> EditedFile | None:
        """Makes one edit, and returns the file that it touched, if any."""
        file = self.files.get(edit.path or "")
        if edit.path and edit.is_named and not file:
            if edit.form == "file" and is_excerpt(edit.lines, self.context.get(edit.path)):
                return None
            allowed = ", ".join(self.files)
            if self.access and self.access.edit:
                allowed = f"{', '.join(self.access.edit)}, apart from tests and settings"
            raise BadEdit(f"{edit.path[:200]} may not be changed. Only these may: {allowed}.")
        if file and edit.is_new and file.before:
            raise BadEdit(f"The diff makes {file.path} anew, but that file exists.")
        if edit.readings:
            return self._change(edit, number)
        if not file:
            return None
        if edit.form == "file" and self._is_meant(edit, file):
            file.overwrite(whole_file(edit, file.path, file.before, self.edits))
        elif edit.form == "deletion":
            file.exists = False
        elif edit.is_new:
            file.exists = True
        else:
            return None
        return file

    def _is_meant(self, edit: Edit, file: EditedFile) -> bool:
        """Says whether a block is the new file, and not the old one or lines that are discussed."""
        rivals = [other for other in self.edits if other is not edit and _may_touch(other, file)]
        if edit.is_named and not any(one.is_named or one.form != "file" for one in rivals):
            return not is_quotation(edit, file.path, file.before, self.changing)
        if is_excerpt(edit.lines, file.before) or (rivals and edit.is_aside):
            return False
        is_sure = edit.is_named or all(rival.form == "file" for rival in rivals)
        return is_sure and bool(owners(edit.written, {file.path: file.before}))

    def _change(self, edit: Edit, number: int) -> EditedFile | None:
        """Makes the change of a hunk or a SEARCH block, and returns its file."""
        named = self.files.get(edit.path or "") if edit.is_named else None
        if named and self._is_addition(edit, named):
            named.put(len(named.lines), edit.readings[0])
            return named
        sought_in = [named] if named else list(self.files.values())
        fits = [fit for file in sought_in for fit in file.exact_fits(edit)]
        if not fits:
            did_fit = any(EditedFile(one.path, one.before).exact_fits(edit) for one in sought_in)
            if did_fit and (_is_made(edit, sought_in) or edit.is_aside):
                return None  # the same change once more, or another way to it
            if not did_fit:
                fits = [fit for file in sought_in for fit in file.shifted_fits(edit)]
        fits = _narrowed(fits, edit)
        if len(fits) != 1:
            where = f"in {named.path}" if named else "in the files that may be changed"
            raise BadEdit(f"{_describe(edit, number)} {_misfit(edit, fits, sought_in, where)}")
        [(file, at, change)] = fits
        file.put(at, change)
        if edit.final_newline is not None:
            file.final_newline = edit.final_newline
        return file

    def _is_addition(self, edit: Edit, file: EditedFile) -> bool:
        """Says whether an edit gives new lines to notes or tests, which may not have been shown."""
        if edit.form != "SEARCH block" or edit.readings[0].old or not self.access:
            return False
        return self.access.right(file.path) in ("notes", "test")


def _is_change(edit: Edit, files: Files, context: Files) -> bool:
    """Says whether an edit does more than repeat a file's lines, or show an example."""
    if edit.form != "file":
        return True
    paths = [edit.path] if edit.path else owners(edit.written, files)
    shown = {**context, **files}
    return any(not is_excerpt(edit.lines, shown.get(path)) for path in paths)


def _may_touch(edit: Edit, file: EditedFile) -> bool:
    if edit.path:
        return edit.path == file.path
    return edit.form != "file"


def _narrowed(fits: list[Fit], edit: Edit) -> list[Fit]:
    """Keeps the fits to which the edit's path, line number or scope points, if any does."""
    fits = [fit for fit in fits if fit.file.path == edit.path] or fits
    files = list(dict.fromkeys(fit.file for fit in fits))
    if len(files) == 1 and files[0].trusts_numbers:
        numbered = [fit for fit in fits if fit.file.is_at_its_number(fit.at, edit)]
        files[0].trusts_numbers = bool(numbered)
        fits = numbered or fits
    if len(fits) > 1 and edit.scopes:
        scopes = {file: lines_in_scope(file.lines, edit.scopes) for file in files}
        fits = [fit for fit in fits if not scopes[fit.file].isdisjoint(fit.span)] or fits
    return fits


def _is_made(edit: Edit, files: Sequence[EditedFile]) -> bool:
    new = edit.readings[0].new
    return bool(new) and any(places(file.lines, new) for file in files)


def _describe(edit: Edit, number: int) -> str:
    old, new = edit.readings[0]
    first_line = next((line.strip() for line in (*old, *new) if line.strip()), "")
    return f"Edit {number}, the {edit.form} that begins with `{first_line[:100]}`,"


def _misfit(edit: Edit, fits: list[Fit], files: Sequence[EditedFile], where: str) -> str:
    """Says why an edit does not fit in exactly one place."""
    old = edit.readings[0].old
    if not old:
        return f"has no lines that show where it goes {where}."
    if fits:
        listed = ", ".join(f"line {fit.at + 1} of {fit.file.path}" for fit in fits[:5])
        return f"fits in {len(fits)} places ({listed}). Give more lines around it."
    known = {line.rstrip() for file in files for line in file.lines}
    unknown = [line for line in old if line.rstrip() not in known]
    if _is_made(edit, files):
        reason = "Its new lines are there already."
    elif unknown:
        reason = f"No whole line there is `{unknown[0][:200]}`, with that indentation."
    else:
        reason = "Its lines must follow one another exactly as they do in the file."
    return f"fits nowhere {where}. {reason}"
