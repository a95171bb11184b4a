"""The prompt that shows a project's files, and asks for edits to them."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from redraft.benchmarks.task import EditFormat
from redraft.extraction.edits.patches import Files, lines_of, plain
from redraft.models.tools import fence_for
from redraft.runtimes.languages import language_key
from redraft.templates import Templates

# By suffix, where that is not a tag of the language that the file is in.
_TAGS = {"pyi": "python", "c": "c", "h": "cpp", "hpp": "cpp", "hh": "cpp", "kt": "kotlin"}
_TAGS |= {"mjs": "javascript", "cjs": "javascript", "tsx": "typescript", "mts": "typescript"}


def edits_instruction(
    templates: Templates,
    edit_format: EditFormat,
    prompt: str,
    files: Files,
    context: Mapping[str, str] = {},
    *,
    unshown: Sequence[str] = (),
    tags_languages: bool = True,
) -> str:
    """Words the request. `files` are those that are shown and may be changed.

    `unshown` are the patterns of further files that may be. Without `tags_languages`, only the
    fences of Python have a tag.
    """
    return templates.render(
        "own_edits",
        prompt=prompt.strip(),
        files=_fenced(files, tags_languages),
        context=_fenced(context, tags_languages),
        format=edit_format,
        unshown=list(unshown) if files else [],  # they would say where the fault is
    )


def _fenced(files: Files, tags_languages: bool) -> dict[str, str | None]:
    """Returns each file in a fence, with its blank lines, which the numbers of a diff count."""
    blocks: dict[str, str | None] = dict.fromkeys(files)
    for path, text in files.items():
        if text is not None:
            fence = fence_for(text)
            tag = _tag_of(path) if tags_languages or path.endswith((".py", ".pyi")) else ""
            blocks[path] = "\n".join([fence + tag, *lines_of(plain(text)), fence])
    return blocks


def _tag_of(path: str) -> str:
    suffix = PurePosixPath(path).suffix[1:]
    return _TAGS.get(suffix) or language_key(suffix) or ""
