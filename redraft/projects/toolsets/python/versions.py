"""Chooses the Python that a project is built with, and the version that it is told it has."""

import re
from datetime import datetime

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from redraft.errors import InputError
from redraft.projects.roles import CHANGELOG
from redraft.projects.trees import Tree
from redraft.runtimes.pythons import OUR_PYTHON

OLDEST_MINOR = 7  # an older one is used only if a row names it
NEWEST_MINOR = 14
# Higher than any least version that a project's tests could ask of it.
UNKNOWN_VERSION = "99.0.0"
_HEADING = re.compile(r"(?m)^(?:#+ *|[\w-]+ )?[`\[]?v?(\d+\.\d+(?:\.\d+)?)\b")


def python_for(allowed: str, date: datetime | None, *, newest: bool = False) -> str:
    """Returns ours, or the `newest`, if the project could use it then. Else the nearest to that."""
    try:
        specifiers = SpecifierSet(allowed)
    except InvalidSpecifier:
        specifiers = SpecifierSet()
    ours = int(OUR_PYTHON.partition(".")[2])
    # Python 3.11 came in October 2022, and packages had caught up with it by the next year.
    latest = date.year - 2012 if date else ours
    wanted = latest if newest else min(ours, latest)
    minors = [
        minor
        for minor in range(OLDEST_MINOR, max(NEWEST_MINOR, ours) + 1)
        if f"3.{minor}.0" in specifiers or f"3.{minor}.99" in specifiers
    ]
    if not minors:
        raise InputError(f"the project needs Python {allowed}: name one under python")
    return f"3.{min(minors, key=lambda minor: abs(minor - wanted))}"


def project_version(tree: Tree) -> str:
    """Returns the latest in the changelog, for a build that would ask git for the latest tag."""
    logs = (name for name in tree if CHANGELOG.fullmatch(name.rpartition("/")[2]))
    for name in sorted(logs, key=lambda one: (one.count("/"), one))[:3]:
        if found := _HEADING.search(tree.text(name)):
            return found[1] if found[1].count(".") == 2 else f"{found[1]}.0"
    return UNKNOWN_VERSION
