"""Which of a project's tests are a problem's, and which of those are visible."""

import re
from collections.abc import Iterator, Sequence

from redraft.benchmarks.own.columns import Entry
from redraft.benchmarks.own.python_code import is_marked_visible
from redraft.benchmarks.own.support import inside

TEST_FILE = re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py")


def test_ids(entry: Entry, column: str) -> Iterator[str]:
    for written in getattr(entry, column):
        path, mark, test = written.partition("::")
        path = inside(entry, column, path)
        matches = [] if (entry.folder / path).exists() else sorted(entry.folder.glob(path))
        for name in [inside(entry, column, str(match)) for match in matches] or [path]:
            yield name + mark + test


def marked(tests: Sequence[str], files: dict[str, bytes]) -> Iterator[str]:
    """Problems may share a file, so a mark counts only among the tests that were chosen."""
    for test in tests:
        _, mark, within = test.partition("::")
        for name in _files_of(test, files):
            if is_marked_visible(files[name], within):
                yield name + mark + within


def without_hidden(
    files: dict[str, bytes], tests: Sequence[str], visible: Sequence[str]
) -> dict[str, bytes]:
    hidden, shown = ({n for t in ids for n in _files_of(t, files)} for ids in (tests, visible))
    return {name: content for name, content in files.items() if name not in hidden - shown}


def _files_of(test: str, files: dict[str, bytes]) -> list[str]:
    if (path := test.partition("::")[0]) in files:
        return [path]
    below = (name for name in files if path == "." or name.startswith(f"{path}/"))
    return list(filter(TEST_FILE.fullmatch, below))
