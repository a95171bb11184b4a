"""Brings our own pytest into a sandbox, so that tests with no requirements need no setup."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules

from redraft.sandbox.base import Kit, linux_path
from redraft.sandbox.process import numpy_folders

PACKAGES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")


@cache
def pytest_kit() -> Kit:
    """Returns what a sandbox needs in order to run pytest."""
    paths = []
    for spec in filter(None, map(find_spec, PACKAGES)):
        origin = Path(str(spec.origin))
        paths.append((origin.parent if spec.submodule_search_locations else origin).resolve())
    # pytest imports its own plugins anew for each run, unless they are there already.
    parts = iter_modules([str(path) for path in paths if path.name == "_pytest"], "_pytest.")
    plugins = [part.name for part in parts if "pytester" not in part.name]
    folders = dict.fromkeys(linux_path(path.parent) for path in [*paths, *numpy_folders()])
    return Kit(
        mounts=tuple(paths),
        preload=("pytest", "pdb", "unittest", *plugins),
        environment=(
            ("PYTHONPATH", ":".join(folders)),
            ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1"),
        ),
    )
