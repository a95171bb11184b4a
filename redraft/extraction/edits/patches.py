"""Files as a model sees them, as they are saved, and their changes as a patch."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher, unified_diff

Files = Mapping[str, str | None]  # by path; None where the file does not exist
NO_NEWLINE = "\\ No newline at end of file"
_MARK = "\ufeff"


def plain(text: str) -> str:
    """Without a byte-order mark or Windows's line endings."""
    return text.removeprefix(_MARK).replace("\r\n", "\n")


def lines_of(text: str | None) -> list[str]:
    """Unlike `splitlines`, it breaks at no form feed."""
    return text.removesuffix("\n").split("\n") if text else []


def saved_like(original: str, text: str) -> str:
    """Plain text with the original's mark and line endings, so that only edited lines differ."""
    if "\r\n" in original:
        old, new = _with_endings(original.removeprefix(_MARK)), _with_endings(text)
        usual = "\r\n" if 2 * original.count("\r\n") >= original.count("\n") else "\n"
        saved = [line.replace("\n", usual) for line in new]
        for at, to, size in SequenceMatcher(None, list(map(plain, old)), new).get_matching_blocks():
            saved[to : to + size] = old[at : at + size]
        text = "".join(saved)
    return _MARK + text if text and original.startswith(_MARK) else text


def as_patch(before: Files, changed: Files) -> str:
    """As `git diff` writes it."""
    return "".join(
        line for path in sorted(changed) for line in _file_patch(path, before[path], changed[path])
    )


def _file_patch(path: str, old: str | None, new: str | None) -> Iterator[str]:
    yield f"diff --git a/{path} b/{path}\n"
    if old is None or new is None:
        yield f"{'new' if old is None else 'deleted'} file mode 100644\n"
    end = "\t" if " " in path else ""
    source = "/dev/null" if old is None else f"a/{path}{end}"
    target = "/dev/null" if new is None else f"b/{path}{end}"
    for line in unified_diff(_with_endings(old or ""), _with_endings(new or ""), source, target):
        yield line if line.endswith("\n") else f"{line}\n{NO_NEWLINE}\n"


def _with_endings(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)
