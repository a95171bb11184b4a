"""All that redraft knows of one programming language."""

from typing import NamedTuple

from redraft.runtimes.grammars import Grammar
from redraft.runtimes.toolchains import Toolchain


class Language(NamedTuple):
    name: str
    tags: tuple[str, ...]  # that a Markdown fence may carry; the first is its key, and we write it
    suffix: str  # of a source file, without the dot
    grammar: Grammar
    toolchain: Toolchain  # with MultiPL-E's flags and limits
    pack_toolchain: Toolchain | None = None  # with HumanEvalPack's
    comment: tuple[str, str] = ("//", "")
    task_ending: str | None = None  # of MultiPL-E's task names, where that is not the suffix
    # Functions called NAME that do nothing of use, for finding tests that cannot fail. Needed
    # where a test that only calls the function would pass with these.
    idle_answers: tuple[str, ...] = ()
    leading_imports: str | None = None  # finds a file's imports, where they must come first

    @property
    def short_name(self) -> str:
        return self.task_ending or self.suffix
