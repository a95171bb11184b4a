"""Brings our own pytest into a sandbox, so that tests with no requirements need no setup."""

from dataclasses import replace
from functools import cache
from pkgutil import iter_modules

from redraft.sandbox.base import Kit
from redraft.sandbox.process import kit_of_packages, package_paths

PACKAGES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")


@cache
def pytest_kit() -> Kit:
    """Returns what a sandbox needs in order to run pytest."""
    # pytest imports its own plugins anew for each run, unless they are there already.
    parts = iter_modules(list(map(str, package_paths(("_pytest",)))), "_pytest.")
    plugins = [part.name for part in parts if "pytester" not in part.name]
    kit = kit_of_packages(PACKAGES, preload=("pytest", "pdb", "unittest", *plugins))
    return replace(kit, environment=(*kit.environment, ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")))
