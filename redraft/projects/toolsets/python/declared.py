"""Reads what a Python project says that it needs, without running any of it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from redraft.projects.toolsets.finding import inside, read_toml
from redraft.projects.toolsets.python import poetry
from redraft.projects.toolsets.python.setup_script import lines_in, setup_arguments
from redraft.projects.toolsets.python.tox import read_ini, tox_of
from redraft.projects.trees import Tree

MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "requirements.txt")
BUILT_AGAINST = ("setuptools", "numpy", "scipy", "cython", "pybind11")  # declared or not
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
_FOR_TESTS, _FOR_DEVELOPERS = ("test", "tests", "testing"), ("dev", "develop", "development")
_NOT_SHIPPED = (*_FOR_TESTS, "docs", "examples", "benchmarks")
_OPTION = re.compile(r"-(?!e|-editable)")  # any but the one that names a requirement
_REQUIREMENTS_FILE = re.compile(
    r"(?:(\w+)[-_./])?requirements(?:[-_./](\w+))?\.txt"  # such as requirements/test.txt
)


class Declared:
    """A project's requirements. Each is a name with versions: none has a path or an address."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.name = ""
        self.pythons = ""  # the versions that it runs on
        self.unusable: list[str] = []  # paths and addresses, among the lists asked for so far
        self._main: list[str] = []
        self._building: list[str] = []
        self._extras: dict[str, list[str]] = defaultdict(list)
        self._groups: dict[str, list[str]] = defaultdict(list)
        pyproject = read_toml(tree, "pyproject.toml")
        self._tools: dict[str, Any] = pyproject.get("tool", {})
        self._read_setup(setup_arguments(tree))
        self._read_setup_cfg()
        self._read_pyproject(pyproject)
        self._read_poetry(self._tools.get("poetry", {}))
        tops = (re.fullmatch(r"(?:src/)?(\w+)/__init__\.py", name) for name in tree)
        self.packages = tuple(sorted({one[1] for one in tops if one} - set(_NOT_SHIPPED)))
        if (
            not self.name and "setup.py" in tree and len(self.packages) == 1
        ):  # it works its name out
            self.name = canonicalize_name(self.packages[0])
        self._read_files()
        says_not = (
            self._tools.get("uv", {}).get("package") is False
            or self._tools.get("poetry", {}).get("package-mode") is False
        )
        self.has_backend = "build-backend" in pyproject.get("build-system", {})
        self.is_package = not says_not and ("setup.py" in tree or "build-system" in pyproject)
        self.may_be_package = self.is_package or (bool(self.name) and not says_not)

    @property
    def to_run(self) -> list[str]:
        return self._expanded(self._main)

    @property
    def to_build(self) -> list[str]:
        return self._expanded(self._building)

    @property
    def to_test(self) -> list[str]:
        """Those for its tests or, if it has no such list, those for its developers."""
        tox = tox_of(self._tree)
        found = self._expanded(self._named(_FOR_TESTS) + self._named(tox.groups) + tox.deps)
        extras = self._expanded(self._named(tox.extras))
        return found + extras if found else extras + self._expanded(self._named(_FOR_DEVELOPERS))

    @property
    def under_any_extra(self) -> list[str]:
        return self._expanded(self._named([*self._extras, *self._groups]))

    @property
    def locked(self) -> list[str]:
        locks = (read_toml(self._tree, name) for name in _LOCKS)
        packages = (one for lock in locks for one in lock.get("package", []) if "version" in one)
        return self._expanded(f"{one.get('name')}=={one['version']}" for one in packages)

    def _read_setup(self, arguments: dict[str, Any]) -> None:
        self._take(arguments.get("name"), arguments.get("python_requires"))
        self._main += lines_in(arguments.get("install_requires"))
        self._building += lines_in(arguments.get("setup_requires"))
        self._groups["test"] += lines_in(arguments.get("tests_require"))
        extras = arguments.get("extras_require")
        for key, value in extras.items() if isinstance(extras, dict) else ():
            name, _, marker = key.partition(":")  # as markers were once written
            lines = [f"{line}; {marker}" if marker else line for line in lines_in(value)]
            (self._extras[canonicalize_name(name)] if name else self._main).extend(lines)

    def _read_setup_cfg(self) -> None:
        parser = read_ini(self._tree, "setup.cfg")
        sections = ("metadata", "options", "options.extras_require")
        metadata, options, extras = (
            {key: re.sub(r"^file:\s*", "-r ", text) for key, text in parser[name].items()}
            if parser.has_section(name)
            else {}
            for name in sections
        )
        self._read_setup({**metadata, **options, "extras_require": extras})

    def _read_pyproject(self, pyproject: dict[str, Any]) -> None:
        project = pyproject.get("project", {})
        self._take(project.get("name"), project.get("requires-python"))
        self._main += lines_in(project.get("dependencies"))
        self._building += lines_in(pyproject.get("build-system", {}).get("requires"))
        in_files = self._tool("setuptools", "dynamic", "dependencies").get("file")
        self._main += (f"-r {name}" for name in lines_in(in_files))
        flit = self._tool("flit", "metadata")
        self._take(flit.get("module"), flit.get("requires-python"))
        self._main += lines_in(flit.get("requires"))
        extras = project.get("optional-dependencies") or flit.get("requires-extra", {})
        for name, lines in extras.items():
            self._extras[canonicalize_name(name)] += lines_in(lines)

        groups = [
            *pyproject.get("dependency-groups", {}).items(),
            *self._tool("pdm", "dev-dependencies").items(),
            ("dev", self._tool("uv").get("dev-dependencies", [])),
        ]
        for name, settings in self._tool("hatch", "envs").items():
            features = [f".[{one}]" for one in lines_in(settings.get("features"))]
            lines = [settings.get(key) for key in ("dependencies", "extra-dependencies")]
            group = {"hatch-test": "test", "default": "dev"}.get(name, name)
            groups.append((group, features + lines_in(lines)))
        for name, entries in groups:
            included = (one.get("include-group") for one in entries if isinstance(one, dict))
            lines = [*lines_in(entries), *(f".[{one}]" for one in included)]
            self._groups[canonicalize_name(name)] += lines

    def _read_poetry(self, table: dict[str, Any]) -> None:
        main = table.get("dependencies", {})
        self._take(table.get("name"), poetry.specifiers(main.get("python", "")))
        self._main += poetry.requirements(main)
        self._groups["dev"] += poetry.requirements(table.get("dev-dependencies", {}))
        for name, group in table.get("group", {}).items():
            self._groups[name] += poetry.requirements(group.get("dependencies", {}))
        for name, wanted in table.get("extras", {}).items():
            chosen = {package: one for package, one in main.items() if package in wanted}
            self._extras[name] += poetry.requirements(chosen, optional=True)

    def _read_files(self) -> None:
        for name in self._tree:
            if name.endswith(".txt") and (found := _REQUIREMENTS_FILE.fullmatch(name)):
                self._groups[found[2] or found[1] or ""].append(f"-r {name}")
        if not self._main:
            # A package's own list is the one that counts, so its file may be for anything.
            plain = self._named(["", "base", "main"])
            (self._groups["dev"] if self.name else self._main).extend(plain)

    def _tool(self, *keys: str) -> dict[str, Any]:
        table = self._tools
        for key in keys:
            table = table.get(key, {})
        return table

    def _take(self, name: object, pythons: object) -> None:
        self.name = canonicalize_name(name) if isinstance(name, str) else self.name
        self.pythons = pythons if pythons and isinstance(pythons, str) else self.pythons

    def _named(self, names: Iterable[str]) -> list[str]:
        keys = list(map(canonicalize_name, names))
        return [
            line for key in keys for of in (self._extras, self._groups) for line in of.get(key, ())
        ]

    def _expanded(self, lines: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(self._each(lines, ".", set())))

    def _each(self, lines: Iterable[str], folder: str, seen: set[str]) -> Iterator[str]:
        """Follows other files and the project's own extras, each once."""
        for written in lines:
            line = re.sub(r"(?:^|\s)(?:#|--hash).*", "", written).strip()
            if included := re.fullmatch(r"(?:-r|--requirement)[\s=]*(\S+)", line):
                name = inside(folder, included[1])
                if name not in seen:
                    seen.add(name)
                    text = self._tree.text(name).replace("\r\n", "\n").replace("\\\n", " ")
                    yield from self._each(text.splitlines(), posixpath.dirname(name), seen)
                continue
            own = self.name or "the-project"
            try:
                requirement = Requirement(re.sub(r"^(?:-e\s*)?\./?(?=\[|$)", own, line))
            except InvalidRequirement:
                if line and not _OPTION.match(line):
                    self._pass_over(line)
                continue
            if canonicalize_name(requirement.name) == own:
                extras = sorted({f"[{one}" for one in requirement.extras} - seen)
                seen.update(extras)
                yield from self._each(self._named(one[1:] for one in extras), ".", seen)
            elif requirement.url:
                self._pass_over(line)
            else:
                yield str(requirement)

    def _pass_over(self, line: str) -> None:
        shown = re.sub(r"//[^/]*@", "//", line)  # an address may hold a password
        if shown not in self.unusable:
            self.unusable.append(shown)


def name_of(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement.strip())[0])
