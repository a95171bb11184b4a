"""Tells a project's source from its tests, its settings and its notes, by the usual names."""

import posixpath
import re
from collections.abc import Collection
from typing import Literal

from redraft.lazy import lazy

# `support` is the tests' helpers and data. `notes` are changelogs and documents.
Role = Literal["source", "test", "support", "settings", "notes"]

CODE = re.compile(r".*\.(?:py[ix]?|[cm]?[jt]sx?|go|rs|java|kt|[ch](?:pp|xx)?|cc|hh|sh)")
CHANGELOG = re.compile(
    r"(?i)(?:change(?:s|log)|history|news|release[-_]?notes)(?:\.(?:md|rst|txt))?"
)
# Through these an answer could change how its tests are run.
PYTHON_SETTINGS = re.compile(
    r"\.?pytest\.\w+|pyproject\.toml|tox\.ini|setup\.(?:cfg|py)|noxfile\.py"
    r"|(?:site|user)customize\.py|.*\.pth"
)
_OTHER_SETTINGS = re.compile(
    r"tox\.toml|\.coveragerc|MANIFEST\.in|(?:uv|poetry|pdm|yarn|Cargo)\.lock|.*requirements.*\.txt"
    r"|package(?:-lock)?\.json|pnpm-.*\.yaml|\.(?:npm|yarn|mocha|babel|nyc|c8|swc|tap)rc(?:\.\w+)?"
    r"|(?:jest|vite|vitest|babel|ava|karma)\.(?:conf(?:ig)?|setup|workspace)\..*|[jt]sconfig.*\.json"
    r"|go\.(?:mod|sum|work|work\.sum)|Cargo\.toml|rust-toolchain(?:\.toml)?"
    r"|CMakeLists\.txt|.*\.cmake|(?:GNU)?[Mm]akefile|[Jj]ustfile|meson\.build"
    r"|pom\.xml|.*\.gradle(?:\.kts)?|gradle\.properties|(?:mvn|gradle)w|junit-platform\.properties"
)
_SETTINGS_FOLDERS = (".cargo/", ".mvn/", ".github/", ".circleci/", "requirements/")
_NAMED_AS_TEST = re.compile(
    r"(?:test_.*|.*_test|tests?)\.py|.*_test\.(?:go|c|cc|cpp|cxx)|test_.*\.(?:c|cc|cpp|cxx)"
    r"|(?:.*[.-])?(?:test|spec)\.[cm]?[jt]sx?|tests\.rs"
)
_ALWAYS_OF_TESTS = re.compile(r"tests|test_?data|__(?:tests|mocks|snapshots|fixtures)__")
_MAYBE_OF_TESTS = re.compile(r"test|testing|specs?|(?:unit|integration)[-_]?tests?|tests?[-_]\w+")
_OF_HELPERS = re.compile(r"_*(?:fixtures?|helpers?|support|common|utils?|(?:test_?)?data|mocks)_*")
_NOTES = re.compile(
    r"(?i)(?:docs?|changelog(?:\.d)?|changes|news(?:fragments)?|\.changeset)/.*"
    r"|(?:.*/)?(?:readme|authors|contribut\w+|licen[cs]e)(?:\.(?:md|rst|txt))?|[^/]*\.(?:md|rst)"
)


class Roles:
    """The roles of a project's files, and of those that an answer may add."""

    def __init__(self, names: Collection[str], command: str = "") -> None:
        """A script that `command` starts is one of the settings."""
        self._names = names
        started = re.findall(r"(?:^|[;&|(]|\b(?:(?:ba)?sh|node|python3?) )\s*([\w./-]+)", command)
        self._scripts = {posixpath.normpath(word) for word in started}

    def of(self, name: str) -> Role:
        folder, file = posixpath.split(name)
        if (role := self._among_tests(folder, file)) is not None:
            return role
        if _NAMED_AS_TEST.fullmatch(file):
            return "test"
        if file == "conftest.py":
            return "support"
        if _is_settings(file) or name.startswith(_SETTINGS_FOLDERS) or name in self._scripts:
            return "settings"
        return "notes" if _NOTES.fullmatch(name) or CHANGELOG.fullmatch(file) else "source"

    def _among_tests(self, folder: str, file: str) -> Role | None:
        parts = folder.split("/")
        for depth in range(1, len(parts) + 1):
            if self._is_of_tests(parts[:depth]):
                if _is_settings(file):
                    return "settings"
                if any(map(_OF_HELPERS.fullmatch, parts[depth - 1 :])):
                    is_test = file.endswith(".py") and bool(_NAMED_AS_TEST.fullmatch(file))
                else:
                    is_test = bool(_NAMED_AS_TEST.fullmatch(file) or _is_test_by_its_place(file))
                return "test" if is_test else "support"
        return None

    def _is_of_tests(self, parts: list[str]) -> bool:
        *above, last = parts
        if _ALWAYS_OF_TESTS.fullmatch(last):
            return True
        is_at_a_root = (
            above[-1:] in ([], ["src"]) or "/".join([*above, "package.json"]) in self._names
        )
        return (last == "test" and is_at_a_root) or "/".join(parts) in self._holding_tests

    @lazy
    def _holding_tests(self) -> set[str]:
        """The nearest folder with such a name above each test. `django/test` is none of them."""
        folders = set()
        for name in self._names:
            *parts, file = name.split("/")
            if _NAMED_AS_TEST.fullmatch(file):
                while parts and not (
                    _MAYBE_OF_TESTS.fullmatch(parts[-1]) or _ALWAYS_OF_TESTS.fullmatch(parts[-1])
                ):
                    parts.pop()
                folders.add("/".join(parts))
        return folders - {""}


def _is_settings(file: str) -> bool:
    return bool(PYTHON_SETTINGS.fullmatch(file) or _OTHER_SETTINGS.fullmatch(file))


def _is_test_by_its_place(file: str) -> bool:
    stem, suffix = posixpath.splitext(file)
    if suffix in (".java", ".kt"):
        return "Test" in stem
    is_helper = suffix in (".py", ".pyi", ".h", ".hpp", ".go") or _OF_HELPERS.fullmatch(stem)
    return bool(CODE.fullmatch(file)) and not is_helper
