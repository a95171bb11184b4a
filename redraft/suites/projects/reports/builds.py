"""Finds a compiler's errors in the output of a build that ran no test."""

import re

from redraft.suites.projects.reports.results import Report

SHOWN_ERRORS, LINES_OF_AN_ERROR = 10, 8
# The forms of GCC, Clang and javac, then of Maven, Kotlin, TypeScript, the linker and CMake.
_ERROR = re.compile(
    r"\S+:\d+(?::\d+)?: (?:fatal )?error: |\[ERROR\] \S+:\[\d+,\d+\] |e: \S+\.kts?:"
    r"|\S+\(\d+,\d+\): error TS|\S+ - error TS|(?:\S+ ){1,3}undefined reference to |CMake Error"
)
_DETAIL = re.compile(r"\s|\S+: note: |\[ERROR\]  ")


def read_build_errors(lines: list[str]) -> list[Report]:
    """Returns a report of the first errors, each with the lines that explain it."""
    errors: dict[str, list[str]] = {}
    for index, line in enumerate(lines):
        if line in errors or not _ERROR.match(line):
            continue
        errors[line] = [line]
        for detail in lines[index + 1 : index + LINES_OF_AN_ERROR]:
            if not _DETAIL.match(detail):
                break
            errors[line].append(detail)
        if len(errors) == SHOWN_ERRORS:
            break
    said = "\n".join(line for error in errors.values() for line in error)
    return [Report({}, said, is_complete=True)] if said else []
