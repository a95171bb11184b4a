"""Finds this machine's other copies of a project, in which a model could read a later fix."""

import os
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from pathlib import Path

from redraft.sandbox.base import Kit
from redraft.sandbox.process import numpy_folders

_PYTHONS_OWN = ("lib/python3*/*-packages", "lib/python3*/ensurepip/_bundled", "share/python-wheels")
_WHEELS = "_bundled"  # any Python keeps pip there, which holds other projects


def packages_of_pythons(*prefixes: Path) -> set[Path]:
    """Returns the folders of packages of those Pythons, and of the system's."""
    tops = {*prefixes, Path("/usr"), Path("/usr/local")}
    return {one.resolve() for top in tops for pattern in _PYTHONS_OWN for one in top.glob(pattern)}


def copies_in_sight(packages: Collection[str], kit: Kit) -> list[Path]:
    """Returns the folders that a kit shows and does not use, and that may hold those packages."""
    in_use = [*numpy_folders(), *(one for one in kit.mounts if one.name.endswith("-packages"))]
    library = Path(sysconfig.get_path("stdlib")).resolve()
    named = (one for name in (*packages, _WHEELS) for one in _packages_under_usr().get(name, ()))
    found = {one for one in named if not any(map(one.is_relative_to, (library, *in_use)))}
    found |= packages_of_pythons(Path(sys.base_prefix))  # ours runs the cells of an old Python
    hidden = [Path(target) for _, target in kit.binds]
    copies: list[Path] = []
    for one in sorted(found):
        holds_needed = any(path.is_relative_to(one) for path in (*in_use, *kit.mounts))
        if not (holds_needed or any(map(one.is_relative_to, (*hidden, *copies)))):
            copies.append(one)
    return copies


@cache
def _packages_under_usr() -> dict[str, list[Path]]:
    """Returns the folders of Python packages under /usr, by name. Many programs bundle some."""
    found = defaultdict(list)
    for folder, _, files in os.walk("/usr"):
        name = os.path.basename(folder)
        is_package = "__init__.py" in files and name not in sys.stdlib_module_names
        if is_package or name == _WHEELS:
            found[name].append(Path(folder))
    return found
