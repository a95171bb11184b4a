"""Prepares a project's command, so that its runners name every test."""

import re
import shlex
from functools import cache
from pathlib import Path
from typing import NamedTuple

_HOOKS = Path(__file__).parent / "hooks"
# Where a tool leaves its reports, under the folder of each module or build.
_USUAL_REPORTS = {
    "mvn": ("target/surefire-reports/TEST-*.xml", "target/failsafe-reports/TEST-*.xml"),
    "gradle": ("build/test-results/*/TEST-*.xml",),
    "ctest": ("Testing/Temporary/LastTest.log",),
}
_SETS_PYTHONPATH = re.compile(r"(?<![\w$-])PYTHONPATH=(?=\S)")
_QUIET_CARGO = re.compile(r"(\bcargo(?: +[^\s;&|]+)*?) +(?:-q|--quiet)(?![^\s;&|)])")


class Asking(NamedTuple):
    """How to run a command so that its tests can be read.

    `files` are written to the folder first, and those that begin with `#!` are made executable.
    `reports` are the patterns of files to delete before the command, and to collect after it.
    """

    command: str
    variables: dict[str, str]
    files: dict[str, bytes]
    reports: tuple[str, ...]


def asking(command: str, test_report: str, folder: str, token: str) -> Asking:
    """Returns the command to run. It must be able to write in `folder` and run programs there."""
    if shlex.quote(folder) != folder:
        raise ValueError(f"Not every runner can be given the path {folder!r}.")
    if test_report:
        return Asking(command, {}, {}, _patterns(test_report))
    # These extend what the toolchain or the project's environment has set.
    prefix = [
        'export REDRAFT_PROJECT="$PWD"',
        f'export PYTHONPATH={folder}/python"${{PYTHONPATH:+:$PYTHONPATH}}"',
        _extended("PYTEST_ADDOPTS", f"--junitxml={folder}/pytest.xml"),
        _extended("GOFLAGS", f"-count=1 -exec={folder}/go-exec"),
        f"export GTEST_OUTPUT=xml:{folder}/googletest/",
        _extended("NODE_OPTIONS", f"--require={folder}/node/preload.cjs"),
        f'command -v node >/dev/null && PATH={folder}/node/bin:"$PATH"',
    ]
    command = _SETS_PYTHONPATH.sub(lambda found: f"{found[0]}{folder}/python:", command)
    command = _QUIET_CARGO.sub(r"\1", command)
    ours = (
        f"{folder}/events.jsonl",
        f"{folder}/go-*.log",
        f"{folder}/pytest.xml",
        f"{folder}/googletest/*.xml",
    )
    files = {**_hooks(), "token": token.encode()}
    return Asking("; ".join([*prefix, command]), {}, files, (*ours, *_usual_reports(command)))


def _extended(variable: str, words: str) -> str:
    return f'export {variable}="${{{variable}:+${variable} }}"{shlex.quote(words)}'


def _usual_reports(command: str) -> list[str]:
    """Returns the patterns. To walk a whole project is slow, so that needs the tool's name."""
    return [
        depth + pattern
        for tool, patterns in _USUAL_REPORTS.items()
        for depth in (["**/"] if re.search(rf"\b{tool}w?\b", command) else ["", "*/"])
        for pattern in patterns
    ]


def _patterns(test_report: str) -> tuple[str, ...]:
    """Returns the patterns for a file or a folder, since the name does not say which it is."""
    path = test_report.strip().removeprefix("./").rstrip("/")
    if path.endswith(".xml"):
        return (path,)
    if path.endswith("**"):
        return (f"{path}/*.xml",)
    if path.endswith("*"):
        return (f"{path}.xml", f"{path}/**/*.xml")
    return (path, f"{path}/**/*.xml")


@cache
def _hooks() -> dict[str, bytes]:
    paths = [path for path in _HOOKS.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    return {str(path.relative_to(_HOOKS)): path.read_bytes() for path in sorted(paths)}
