"""Finds the command that runs a project's tests, from the project's own files."""

import re
from collections.abc import Callable

from redraft.history.commands import compiled, node, python
from redraft.history.commands.base import Commands
from redraft.history.fixes import INLINE_TESTS, Fix, PassedOver, changes_inline_tests

# By the names of the files that a commit changes.
FINDERS: dict[str, Callable[[Fix], Commands | None]] = {
    r".*\.py": python.commands,
    r".*\.[cm]?[jt]sx?": node.commands,
    r".*\.go": compiled.go,
    r".*\.rs": compiled.cargo,
    r".*\.(?:java|kt)": compiled.java,
    r".*\.(?:[ch](?:pp|xx)?|cc|hh)": compiled.cmake,
}


def commands_for(fix: Fix) -> Commands:
    """Raises PassedOver if no command can judge the fix."""
    if fix.command:
        if changes_inline_tests(fix):
            raise PassedOver(INLINE_TESTS)
        return Commands(fix.command)
    for names in (fix.tests, fix.sources):
        for pattern, finder in FINDERS.items():
            if any(re.fullmatch(pattern, name) for name in names) and (found := finder(fix)):
                return found
    if found := compiled.make(fix):
        return found
    raise PassedOver(
        "no test command is found at its root; give --test-command, or the project's own folder "
        "as --repository"
    )
