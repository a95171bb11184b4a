"""The kind of answer that is a change to a project's files."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from redraft.extraction.edits.judging_tests import require_inline_tests_kept, require_only_additions
from redraft.extraction.edits.patches import Files, as_patch, plain, saved_like
from redraft.extraction.edits.records import BadEdit
from redraft.extraction.kinds import Kind, Method, RawReply, Stops, before_stop
from redraft.projects.access import MAX_FILE_BYTES, Access, Right
from redraft.records import Answer, Failure, Judged, Status, Submission

if TYPE_CHECKING:
    from redraft.extraction.edits.project import Project


@dataclass(frozen=True)
class ProjectEdits(Kind):
    """The answer holds the changed source, and one patch for that and any added tests or notes."""

    files: Files  # that may change, as they are saved. An edit need not name one of these.
    context: Mapping[str, str] = field(default_factory=dict)  # those only shown, as plain text
    others: frozenset[str] = frozenset()  # the paths of more that may not change
    access: Access | None = None  # to the rest

    @property
    def judged(self) -> Judged:
        return "files"

    def read_reply(
        self, reply: RawReply, method: Method, stops: Stops = (), entry_point: str = ""
    ) -> Answer:
        is_cut_off = reply.finish == "length"
        if reply.submission:
            return self._after_cells(reply.submission, reply.builds_on, is_cut_off)
        return self.read(
            reply.text,
            reply.continues_prompt,
            method,
            stops,
            earlier=reply.builds_on,
            is_cut_off=is_cut_off,
        )

    def first_draft(
        self, reply: RawReply, method: Method, stops: Stops = (), entry_point: str = ""
    ) -> Answer | None:
        patches = reply.submission.patches if reply.submission else ()
        drafts = (self.answer(self.patched(patch)) for patch in patches if patch)
        return next((draft for draft in drafts if draft.files), None)

    def read(
        self,
        reply: str,
        continues_prompt: bool,
        method: Method,
        stops: Stops = (),
        *,
        earlier: str = "",
        is_cut_off: bool = False,
    ) -> Answer:
        """Makes a text's edits on top of `earlier`, the patch that the last attempt left.

        If they cannot be made, the answer is that patch, with a failure that says why.
        """
        if continues_prompt:  # the prompt has opened a fence
            closing = "" if is_cut_off else "\n```"
            reply = f"```\n{before_stop(reply, stops)}{closing}"
        before = self.patched(earlier)
        try:
            is_patch = method == "none" and not continues_prompt
            project = self._project(before)
            edited = project.edited_by_reply(reply, is_patch=is_patch, is_cut_off=is_cut_off)
            for path, text in edited.items():
                self._require_allowed(path, text, before | edited)
        except BadEdit as error:
            return self._failed(before, Failure(status=Status.BAD_EDIT, error=str(error)))
        if not edited:
            return self._failed(before, Failure(status=Status.NO_CODE))
        answer = self.answer(before | edited)
        if not answer.files:
            which = "source file" if answer.patch else "file"
            reason = f"With these edits, every {which} is as it was at the start."
            return self._failed(before, Failure(status=Status.BAD_EDIT, error=reason))
        return answer

    def patched(self, patch: str) -> dict[str, str | None]:
        """Returns `files` and all that a patch touches, as plain text, after it. Raises BadEdit."""
        files = {path: text and plain(text) for path, text in self.files.items()}
        return files | self._project(files).edited_by_patch(patch) if patch else files

    def objection_to(self, patch: str) -> str | None:
        """Says why no reply could have left a patch, if none could."""
        try:
            ProjectEdits.patched(self, patch)
        except BadEdit as error:
            return str(error)
        return None

    def answer(self, files: Files) -> Answer:
        """Returns the answer that leaves the files with this plain text."""
        originals = {path: self._original(path) for path in files}
        saved = _saved(files, originals)
        changed = {path: text for path, text in saved.items() if text != originals[path]}
        source = {path: text for path, text in changed.items() if self._right(path) == "source"}
        return Answer(files=source, patch=as_patch(originals, changed))

    def saved(self, patch: str, undone: Iterable[str] = ()) -> Files:
        """Returns what to write, to give files that had any of the patches `undone` this one."""
        touched = {path for one in set(undone) for path in self.patched(one)}
        files = self.patched(patch)
        originals = {path: self._original(path) for path in sorted({*touched, *files})}
        return originals | _saved(files, originals)

    def takes_from_cells(self, path: str) -> bool:
        if path in self.files:
            return True
        return bool(self.access and self._right(path) and self.access.is_own_work(path))

    def left_by_cells(self, contents: Mapping[str, bytes | None]) -> Answer:
        """Returns the answer with these files. A change that no reply could make is left out."""
        files: dict[str, str | None] = {}
        for path, content in contents.items():
            with suppress(BadEdit, ValueError):
                errors = "replace" if path in self.files else "strict"
                text = None if content is None else plain(content.decode(errors=errors))
                self._require_allowed(path, text, files)
                files[path] = text
        return self.answer(files)

    def _project(self, files: Files) -> "Project":
        from redraft.extraction.edits.project import Project

        return Project(files, self.context, self.others, self.access, self.language)

    def _right(self, path: str) -> Right | None:
        if path in self.files:
            return "source"
        is_locked = path in self.others or path in self.context
        return self.access.right(path) if self.access and not is_locked else None

    def _original(self, path: str) -> str | None:
        if path in self.files or not self.access:
            return self.files[path]
        return self.access.text(path)

    def _require_allowed(self, path: str, text: str | None, beside: Files) -> None:
        original = self._original(path)
        if self._right(path) == "test":
            require_only_additions(path, original, text)
        else:
            require_inline_tests_kept(path, original, text)
        if path not in self.files and len(text or "") > MAX_FILE_BYTES:
            raise BadEdit(f"{path} would be too large.")
        for folder in map(str, PurePosixPath(path).parents):
            if beside.get(folder) is not None:
                raise BadEdit(f"{folder} cannot be both a file and a folder.")

    def _failed(self, files: Files, failure: Failure) -> Answer:
        return self.answer(files).updated(failure=failure)

    def _after_cells(self, submission: Submission, earlier: str, is_cut_off: bool) -> Answer:
        """Returns the files as the cells left them. The reply's edits count only in the others."""

        def on_top_of(patch: str) -> Answer:
            return self.read(submission.text, False, "answer", earlier=patch, is_cut_off=is_cut_off)

        left_by_cells = submission.patches[-1] if submission.patches else earlier
        if left_by_cells == earlier:
            return on_top_of(earlier)
        found, left = self.patched(earlier), self.patched(left_by_cells)
        originals = {path: self._original(path) for path in (*found, *left)}
        at_first = {path: text and plain(text) for path, text in originals.items()}
        found, left = at_first | found, at_first | left
        changed = {path: text for path, text in left.items() if text != found[path]}
        edited = on_top_of(left_by_cells)
        if edited.failure:  # a summary may repeat an edit that a cell has made
            edited = on_top_of(earlier)
        answer = self.answer(self.patched(edited.patch) | changed)
        return answer if answer.files else answer.updated(failure=edited.failure)


def _saved(files: Files, originals: Files) -> dict[str, str | None]:
    return {path: text and saved_like(originals[path] or "", text) for path, text in files.items()}
