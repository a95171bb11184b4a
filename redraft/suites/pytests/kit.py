"""Brings our own pytest into a sandbox, so that tests with no requirements need no setup."""

from dataclasses import replace
from functools import cache
from pkgutil import iter_modules

from redraft.runtimes.environments import Environment
from redraft.sandbox.base import Kit, Sandbox
from redraft.sandbox.process import PYTEST_PACKAGES, kit_of_packages, package_paths


def with_pytest(sandbox: Sandbox, environment: Environment | None) -> Sandbox:
    """Returns the sandbox with the environment's pytest, or else with ours."""
    if environment:
        return environment.equip(sandbox, preload=("pytest",))
    return sandbox.equipped(pytest_kit())


@cache
def pytest_kit() -> Kit:
    """Returns what a sandbox needs in order to run pytest."""
    # pytest imports its own plugins anew for each run, unless they are there already.
    parts = iter_modules(list(map(str, package_paths(("_pytest",)))), "_pytest.")
    plugins = [part.name for part in parts if "pytester" not in part.name]
    kit = kit_of_packages(PYTEST_PACKAGES, preload=("pytest", "pdb", "unittest", *plugins))
    return replace(kit, environment=(*kit.environment, ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")))
