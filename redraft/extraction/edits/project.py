"""Makes the edits of a reply, or of a patch, in a project's files."""

from collections.abc import Collection
from dataclasses import dataclass
from textwrap import dedent

from redraft.extraction.blocks import Block, verbatim_blocks, without_thoughts
from redraft.extraction.edits.applying import apply_edits
from redraft.extraction.edits.patches import Files, lines_of, plain
from redraft.extraction.edits.reading import read_edits
from redraft.extraction.edits.records import BadEdit, Edit
from redraft.extraction.edits.whole_files import owners
from redraft.extraction.ranking import final_block
from redraft.projects.access import Access
from redraft.runtimes.languages import LANGUAGES

Edited = dict[str, str | None]


@dataclass(frozen=True)
class Project:
    """A project's files, as plain text. The methods return the edited ones, or raise BadEdit."""

    files: Files  # those that may change
    context: Files  # those that are only shown
    others: Collection[str]  # the paths of more that may not change
    access: Access | None = None  # to the rest
    language: str = "python"

    def edited_by_patch(self, patch: str) -> Edited:
        return self._edited_by([Block(None, lines_of(plain(patch)))])

    def edited_by_reply(self, reply: str, *, is_patch: bool, is_cut_off: bool) -> Edited:
        """Applies the edits that a reply holds.

        With `is_patch`, the reply is taken as it is, with no fences or thoughts.
        """
        if is_patch:
            edited = self.edited_by_patch(reply)
        else:
            blocks = verbatim_blocks(without_thoughts(reply))
            is_unfinished = is_cut_off and blocks and not blocks[-1].is_closed
            if is_unfinished and read_edits([blocks[-1]], [*self.files]):
                raise BadEdit("The last edit is not finished.")
            edited = self._edited_by(blocks)
        return edited or self._edited_by_unnamed_file(reply, is_cut_off)

    def _edited_by(self, blocks: list[Block]) -> Edited:
        unshown = self.access.top_files if self.access else ()  # a path with a folder is plain
        edits = read_edits(blocks, [*self.files, *self.context, *unshown])
        return apply_edits(edits, self.files, self.context, self.others, self.access)

    def _edited_by_unnamed_file(self, reply: str, is_cut_off: bool) -> Edited:
        """Reads a file with no name as a module is read, if it can only be one of the files."""
        language = LANGUAGES[self.language]
        block = final_block(reply, language, lambda code: bool(owners(code, self.files)))
        if not block:
            return {}
        code = dedent(block.code) if block.code.startswith(" ") else block.code
        paths = owners(code, self.files)
        if len(paths) != 1 or (is_cut_off and not block.is_closed):
            raise BadEdit(
                "The code is neither a whole file under its name, nor a diff, nor a "
                "SEARCH/REPLACE block."
            )
        edit = Edit("file", paths[0], lines=tuple(lines_of(code)))
        return apply_edits([edit], self.files, self.context, self.others, self.access)
