"""Finds the edits in a reply: whole files, unified diffs, and SEARCH/REPLACE blocks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from ntpath import basename

from redraft.extraction.blocks import Block
from redraft.extraction.edits.diffs import is_diff, is_marked, read_diff
from redraft.extraction.edits.labels import Naming, labelled_path, naming_of
from redraft.extraction.edits.records import Edit
from redraft.extraction.edits.search_blocks import read_search_blocks
from redraft.fences import REPLACE, SEARCH

_SHELLS = ("shell", "bash", "sh")
_NOT_FILES = (*_SHELLS, "console", "output", "pycon")


def read_edits(blocks: Sequence[Block], paths: Sequence[str]) -> list[Edit]:
    """Returns the blocks' edits, each once. `paths` are the project's. Raises BadEdit."""
    is_discussed = any(_holds_words(block, paths) for block in blocks)
    edits: list[Edit] = []
    for block in blocks:
        naming = naming_of(block, paths)
        if block.is_retracted or _sums_up(block, naming, edits):
            continue
        for edit in _edits_in(block, naming, paths):
            if edit.path is None and naming.path:
                edit = replace(edit, path=naming.path, is_named=naming.is_sure)
            elif edit.path is None and edits and edit.form != "file":
                edit = replace(edit, path=edits[-1].path, is_named=False)
            if edit.form == "file":
                edit = replace(edit, is_discussed=is_discussed)
            edits.append(replace(edit, is_aside=block.is_aside))
    return list(dict.fromkeys(edits))  # a summary may repeat them


def _holds_words(block: Block, paths: Sequence[str]) -> bool:
    if block.tag is not None:
        return False
    return any(line.strip() and not labelled_path(line, paths) for line in block.lines)


def _sums_up(block: Block, naming: Naming, earlier: list[Edit]) -> bool:
    """Says whether a block only shows, with + and -, what edits of another form have done."""
    if not earlier or earlier[-1].form == "hunk":
        return False
    return block.tag == "" and not naming.is_sure and is_marked(block.lines)


def _edits_in(block: Block, naming: Naming, paths: Sequence[str]) -> Iterable[Edit]:
    if any(SEARCH.fullmatch(line) or REPLACE.fullmatch(line) for line in block.lines):
        return read_search_blocks(block.lines, paths)
    if is_diff(block, paths):
        return read_diff(block.lines, paths, is_fenced=block.tag is not None)
    is_script = naming.is_sure and block.tag in _SHELLS and (naming.path or "").endswith(".sh")
    if block.tag is None or (block.tag in _NOT_FILES and not is_script):
        return []
    files = _whole_files(block.lines, paths, naming.path if naming.is_sure else None)
    return [replace(edit, is_announced=block.is_correction) for edit in files]


def _whole_files(lines: list[str], paths: Sequence[str], name: str | None) -> Iterator[Edit]:
    """Yields a block as one file or, if it begins with a file's name, as one for each name."""
    first_path = labelled_path(lines[0], paths) if lines else None
    if not first_path or (name and basename(name) != basename(first_path)):
        yield Edit("file", lines=tuple(lines))
        return
    start, path = 0, first_path
    for at in range(1, len(lines)):
        if next_path := _next_file(lines, at, paths):
            yield Edit("file", path, label=lines[start], lines=tuple(lines[start + 1 : at - 1]))
            start, path = at, next_path
    yield Edit("file", path, label=lines[start], lines=tuple(lines[start + 1 :]))


def _next_file(lines: list[str], at: int, paths: Sequence[str]) -> str | None:
    """Returns the path, if a comment after a blank line begins a further file here."""
    if lines[at - 1] or not lines[at].startswith(("#", "//")):
        return None
    path = labelled_path(lines[at], paths)
    return path if path and (path in paths or "/" in path) else None
