"""Every programming language. Each is one `Language` row, in the file of its family."""

from redraft.runtimes.languages import functional, interpreted, managed, native
from redraft.runtimes.languages.language import Language

__all__ = ["LANGUAGES", "TOOLCHAINS", "Language", "language_key"]

_ROWS = (*native.ROWS, *managed.ROWS, *interpreted.ROWS, *functional.ROWS)
LANGUAGES = {row.tags[0]: row for row in sorted(_ROWS, key=lambda row: row.tags[0])}
# MultiPL-E's have the language's key, and HumanEvalPack's have `pack-` before it.
TOOLCHAINS = {one.name: one for row in _ROWS for one in (row.toolchain, row.pack_toolchain) if one}


def language_key(written: str) -> str | None:
    """`js` and `JavaScript` both mean `javascript`."""
    tag = written.strip().lower()
    return next((key for key, language in LANGUAGES.items() if tag in language.tags), None)
