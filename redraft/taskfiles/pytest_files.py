"""Files of tests for pytest: which an id chooses, and which of their tests are visible."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from redraft.data.text import decode
from redraft.python_source import bound_names, parse
from redraft.taskfiles.origin import TOO_DEEP_CODE
from redraft.taskfiles.python_code import Definition, definitions

Files = Mapping[str, bytes]  # by their names

TEST_FILE = re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py")  # those that pytest collects
_USUAL_FOR_TESTS = re.compile(
    r"(?:^|/)(?:(?:tests?|testing|test_?data|fixtures|_*snapshots_*)/|(?:conftest|tests?)\.py$)"
)
_MARK = "mark.visible"


class TestIds(NamedTuple):
    """What a row names under `pytest` and `visible_pytest`."""

    hidden: tuple[str, ...]  # but for the tests in them that are marked
    visible: tuple[str, ...]

    @property
    def paths(self) -> set[str]:
        """The files and folders of them all."""
        return paths_of(self.hidden) | paths_of(self.visible)


def path_of(test_id: str) -> str:
    return test_id.partition("::")[0]


def paths_of(test_ids: Collection[str]) -> set[str]:
    return set(map(path_of, test_ids))


def files_of(test_id: str, files: Files) -> list[str]:
    """Returns the files in which pytest looks for the tests of an id."""
    path = path_of(test_id)
    if path in files:
        return [path]
    below = (name for name in files if path == "." or name.startswith(f"{path}/"))
    return list(filter(TEST_FILE.fullmatch, below))


def is_named_like_tests(name: str) -> bool:
    """Says whether a file, or a folder above it, has a name that is usual for tests."""
    return bool(TEST_FILE.fullmatch(name) or _USUAL_FOR_TESTS.search(name))


def loaded_before(test_file: str) -> Iterator[str]:
    """Yields the files that pytest loads on its way to a file of tests, where they exist."""
    for folder in PurePosixPath(test_file).parents:
        yield str(folder / "conftest.py")
        if folder.name:
            yield str(folder / "__init__.py")


def without_hidden_files(
    files: Files, hidden: Sequence[str], visible: Sequence[str] = ()
) -> dict[str, bytes]:
    """Returns the files, less those that hold only hidden tests."""
    dropped = {name for test_id in hidden for name in files_of(test_id, files)}
    dropped -= {name for test_id in visible for name in files_of(test_id, files)}
    return {name: content for name, content in files.items() if name not in dropped}


def marked_visible(test_ids: Sequence[str], files: Files) -> Iterator[str]:
    """Yields the ids, file by file, among whose tests some are marked visible."""
    for test_id in test_ids:
        _, colons, test = test_id.partition("::")
        for name in files_of(test_id, files):
            if has_visible_mark(files[name], test):
                yield name + colons + test


def has_visible_mark(source: bytes, test: str = "") -> bool:
    """Says whether a mark lies in, or applies to, what an id such as `Class::test[1]` chooses.

    Problems may share a file, so a mark elsewhere in it does not count.
    """
    if _MARK.encode() not in source or (tree := parse(decode(source))) is None:
        return False
    chosen: ast.Module | Definition = tree
    around: list[ast.AST] = []
    for name in filter(None, test.partition("[")[0].split("::")):
        found = definitions(chosen, name)
        if not found:
            break  # it is inherited, or absent
        around += [node for node in chosen.body if isinstance(node, ast.Assign)]  # pytestmark
        around += _decorators(chosen)
        chosen = found[-1]
    return any(_is_mark(node) for part in [*around, chosen] for node in ast.walk(part))


def without_hidden_tests(source: bytes, named: Collection[str]) -> bytes:
    """Returns a file with only the tests that are marked, or `named` as in `Class::test`.

    A test of which only some parameters are visible goes as a whole.
    """
    tree = parse(decode(source)) or ast.Module([], [])
    if any(map(_marks_whole_file, tree.body)):
        return source
    tree.body = list(_visible_statements(tree.body, named))
    try:
        uses = _word_counts(tree)
        tree.body = [node for node in tree.body if not _is_unused(node, uses)]
        return f"{ast.unparse(tree)}\n".encode()
    except RecursionError:
        return f"# This file is not shown: {TOO_DEEP_CODE}.\n".encode()


def _visible_statements(
    body: list[ast.stmt], named: Collection[str], within: str = ""
) -> Iterator[ast.stmt]:
    for node in body:
        if not isinstance(node, Definition):
            yield node
            continue
        is_visible = within + node.name in named or any(map(_is_mark, node.decorator_list))
        if isinstance(node, ast.ClassDef):
            if not is_visible:
                members = _visible_statements(node.body, named, f"{within}{node.name}::")
                node.body = list(members) or [ast.Pass()]
            yield node
        elif is_visible or not node.name.startswith("test"):
            yield node


def _is_unused(node: ast.stmt, uses: Counter[str]) -> bool:
    """Whether a statement assigns or imports only names that nothing uses.

    A table of expected values may stand apart from its test, or be imported for it.
    """
    if not isinstance(node, ast.Assign | ast.AnnAssign | ast.Import | ast.ImportFrom):
        return False
    if isinstance(node, ast.ImportFrom) and node.module == "__future__":
        return False
    names = bound_names(node)
    if not names or "*" in names:
        return False
    own_uses = _word_counts(node)
    return all(uses[name] == own_uses[name] for name in names)


def _word_counts(node: ast.AST) -> Counter[str]:
    return Counter(re.findall(r"\w+", ast.unparse(node)))


def _marks_whole_file(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Name("pytestmark")], marks):
            return any(map(_is_mark, ast.walk(marks)))
    return False


def _decorators(node: ast.Module | Definition) -> list[ast.expr]:
    return [] if isinstance(node, ast.Module) else node.decorator_list


def _is_mark(node: ast.AST) -> bool:
    match node:
        case ast.Call(called):
            return _is_mark(called)
        case ast.Attribute(ast.Name("mark") | ast.Attribute(attr="mark"), "visible"):
            return True
    return False
