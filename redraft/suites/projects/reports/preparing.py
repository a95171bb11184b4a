"""Prepares a project's command, so that its runners name every test."""

import re
import shlex
from functools import cache
from pathlib import Path
from typing import NamedTuple

_HOOKS = Path(__file__).parent / "hooks"
_USUAL_REPORTS = (
    "**/target/surefire-reports/TEST-*.xml",
    "**/target/failsafe-reports/TEST-*.xml",
    "**/build/test-results/**/TEST-*.xml",
)
_SETS_PYTHONPATH = re.compile(r"(?<![\w$-])PYTHONPATH=(?=\S)")
_QUIET_CARGO = re.compile(r"(\bcargo(?: +[^\s;&|]+)*?) +(?:-q|--quiet)(?![^\s;&|)])")


class Asking(NamedTuple):
    """How to run a command so that its tests can be read.

    `files` are written to the folder first. `reports` are the patterns of files to delete before
    the command, and to collect after it.
    """

    command: str
    variables: dict[str, str]
    files: dict[str, bytes]
    reports: tuple[str, ...]


def asking(command: str, test_report: str, folder: str, token: str) -> Asking:
    """Returns the command to run. It must be able to write in `folder` and run programs there."""
    if test_report:
        return Asking(command, {}, {}, _patterns(test_report))
    # These extend what the toolchain or the project's environment has set.
    prefix = [
        'export REDRAFT_PROJECT="$PWD"',
        f'export PYTHONPATH={shlex.quote(f"{folder}/python")}"${{PYTHONPATH:+:$PYTHONPATH}}"',
        _extended("PYTEST_ADDOPTS", f"--junitxml={folder}/pytest.xml"),
        _extended("GOFLAGS", f"-count=1 -exec={folder}/go-exec"),
        f"chmod +x {shlex.quote(f'{folder}/go-exec')}",
    ]
    command = _SETS_PYTHONPATH.sub(lambda found: f"{found[0]}{folder}/python:", command)
    command = _QUIET_CARGO.sub(r"\1", command)
    ours = (f"{folder}/events.jsonl", f"{folder}/go-*.log", f"{folder}/*.xml")
    files = {**_hooks(), "token": token.encode()}
    return Asking("; ".join([*prefix, command]), {}, files, (*ours, *_USUAL_REPORTS))


def _extended(variable: str, words: str) -> str:
    return f'export {variable}="${{{variable}:+${variable} }}"{shlex.quote(words)}'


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
