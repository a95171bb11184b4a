"""The test commands of Go, Rust, Java and C++."""

import posixpath
import re
import shlex
from collections.abc import Iterable

from redraft.history.commands.base import Commands, tests_of
from redraft.history.fixes import INLINE_TESTS, Fix, PassedOver, changes_inline_tests

_INTEGRATION_TEST = re.compile(r"(?:.*/)?tests/([\w-]+)(?:\.rs|/.*)")
_TESTS_OPTION = re.compile(r"(?im)^\s*option\s*\(\s*((?:\w+_)?(?:unit_?)?test(?:s|ing)?)\s")
_MAVEN = "mvn --batch-mode test -Dmaven.test.failure.ignore=true"
_MAVEN_MAY_FIND_NONE = "-DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false"
_GRADLE = "gradle test --continue"


def go(fix: Fix) -> Commands | None:
    def of_packages(names: Iterable[str]) -> str:
        folders = {posixpath.dirname(name.partition("testdata/")[0]) for name in names}
        packages = sorted(f"./{folder}".rstrip("/") for folder in folders & with_tests)
        return shlex.join(["go", "test", *packages]) if packages else ""

    if "go.mod" not in fix.files:
        return None
    with_tests = {posixpath.dirname(name) for name in fix.files if name.endswith("_test.go")}
    own = [*fix.tests, *fix.support]
    return Commands("go test ./...", of_packages([*own, *fix.sources]), of_packages(own))


def cargo(fix: Fix) -> Commands | None:
    def of_targets(names: Iterable[str]) -> str:
        targets = sorted(set(map(_target, names)) & every)
        return command + "".join(f" --test {one}" for one in targets) if targets else ""

    if "Cargo.toml" not in fix.files:
        return None
    command = "cargo test --no-fail-fast"
    if re.search(r"(?m)^\[workspace\b", fix.files.text("Cargo.toml")):
        command += " --workspace"
    roots = (name for name in fix.files if re.search(r"tests/[\w-]+(?:/main)?\.rs$", name))
    every = set(filter(None, map(_target, roots)))
    near, own = map(of_targets, tests_of(fix, (".rs",)))
    # An answer could not know how to change those.
    if changes_inline_tests(fix):
        if not own:
            raise PassedOver(INLINE_TESTS)
        return Commands(f"{command} --test '*'", near, own)
    return Commands(command, near, own)


def _target(name: str) -> str:
    found = _INTEGRATION_TEST.fullmatch(name)
    return found[1] if found else ""


def java(fix: Fix) -> Commands | None:
    near, own = (
        [posixpath.basename(name).rpartition(".")[0] for name in names]
        for names in tests_of(fix, (".java", ".kt"))
    )
    if "pom.xml" in fix.files:
        chosen = (shlex.quote(f"-Dtest={','.join(one)}") if one else "" for one in (near, own))
        return Commands(
            _MAVEN, *(one and f"{_MAVEN} {one} {_MAVEN_MAY_FIND_NONE}" for one in chosen)
        )
    if "build.gradle" in fix.files or "build.gradle.kts" in fix.files:
        chosen = ("".join(f" --tests {shlex.quote(name)}" for name in one) for one in (near, own))
        return Commands(_GRADLE, *(one and _GRADLE + one for one in chosen))
    return None


def cmake(fix: Fix) -> Commands | None:
    if "CMakeLists.txt" not in fix.files:
        return None
    options = "".join(
        f" -D{one}=ON" for one in _TESTS_OPTION.findall(fix.files.text("CMakeLists.txt"))
    )
    return Commands(
        f"cmake -S . -B build{options} && cmake --build build && "
        "ctest --test-dir build --output-on-failure"
    )


def make(fix: Fix) -> Commands | None:
    rules = "\n".join(map(fix.files.text, ("GNUmakefile", "makefile", "Makefile")))
    for target in ("test", "tests", "check"):
        if re.search(rf"(?m)^(?:[\w-]+ +)*{target}(?: +[\w-]+)* *:(?!=)", rules):
            return Commands(f"make --keep-going {target}")
    return None
