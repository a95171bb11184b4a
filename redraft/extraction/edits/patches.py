"""Files as a model sees them, as they are saved, and their changes as a patch."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher, unified_diff

Files = Mapping[str, str | None]  # by path; None where the file does not exist

_NO_NEWLINE = "\\ No newline at end of file"
_BYTE_ORDER_MARK = "\ufeff"


def plain(text: str) -> str:
    """Returns the text without a byte-order mark or Windows's line endings."""
    return text.removeprefix(_BYTE_ORDER_MARK).replace("\r\n", "\n")


def lines_of(text: str | None) -> list[str]:
    """Splits a text into lines. Unlike `splitlines`, it breaks at no form feed."""
    return text.removesuffix("\n").split("\n") if text else []


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def saved_like(original: str, text: str) -> str:
    """Gives plain text the original's mark and line endings, so that only edited lines differ."""
    if "\r\n" in original:
        text = _with_endings_of(original.removeprefix(_BYTE_ORDER_MARK), text)
    if text and original.startswith(_BYTE_ORDER_MARK):
        return _BYTE_ORDER_MARK + text
    return text


def _with_endings_of(original: str, text: str) -> str:
    """Gives a text the original's line endings.

    A line that is unchanged keeps its own ending, and a new one gets the commoner ending.
    """
    old, new = _whole_lines(original), _whole_lines(text)
    usual = "\r\n" if original.count("\r\n") >= original.count("\n") / 2 else "\n"
    saved = [line.replace("\n", usual) for line in new]
    matcher = SequenceMatcher(None, [plain(line) for line in old], new)
    for old_start, new_start, size in matcher.get_matching_blocks():
        saved[new_start : new_start + size] = old[old_start : old_start + size]
    return "".join(saved)


def as_patch(before: Files, changed: Files) -> str:
    """Writes the changes as `git diff` does."""
    lines: list[str] = []
    for path in sorted(changed):
        lines += _file_patch(path, before[path], changed[path])
    return "".join(lines)


def _file_patch(path: str, old: str | None, new: str | None) -> Iterator[str]:
    yield f"diff --git a/{path} b/{path}\n"
    end = "\t" if " " in path else ""
    source, target = f"a/{path}{end}", f"b/{path}{end}"
    if old is None:
        source = "/dev/null"
        yield "new file mode 100644\n"
    elif new is None:
        target = "/dev/null"
        yield "deleted file mode 100644\n"
    for line in unified_diff(_whole_lines(old or ""), _whole_lines(new or ""), source, target):
        yield line if line.endswith("\n") else f"{line}\n{_NO_NEWLINE}\n"


def _whole_lines(text: str) -> list[str]:
    """Splits a text into lines that keep their endings."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)
