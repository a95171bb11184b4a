"""The libraries that one problem uses, and the interpreter that its programs start from."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from redraft.errors import SampleFault
from redraft.python_source import parse
from redraft.records import Replay
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import Job, Sandbox, Step, last_line
from redraft.suites.guest_run import GuestRun

_TABLES = ("numpy", "pandas", "matplotlib.pyplot", "matplotlib.backends.backend_agg")
_SKLEARN = ("preprocessing", "linear_model", "model_selection", "cluster", "ensemble", "datasets")
_SCIENCE = (*_TABLES, "scipy.stats", *(f"sklearn.{part}" for part in _SKLEARN))
# The first that a problem imports decides. There are few, since each stays warm in every worker.
PRELOADS = {
    "tensorflow": ("numpy", "tensorflow"),
    "torch": ("numpy", "pandas", "torch"),
    "seaborn": (*_SCIENCE, "seaborn"),  # kept apart, since it adds colour maps to Matplotlib
    **dict.fromkeys(("scipy", "sklearn", "statsmodels"), _SCIENCE),
    **dict.fromkeys(("numpy", "pandas", "matplotlib"), _TABLES),
}
# Importing one of these does not bring its parts, of which a warm interpreter already has many.
_LOADED_IN_PARTS = frozenset(
    {"scipy", "sklearn", "matplotlib", "mpl_toolkits", "PIL", "dateutil", "concurrent", "ctypes"}
    | {"email", "html", "http", "importlib", "logging", "multiprocessing", "urllib", "xml"}
)
_IMPORT = re.compile(r"(?:^|[;:])[ \t]*(?:from ([\w.]+) +)?import +([\w., ]+)", re.MULTILINE)
_AT_TOP_LEVEL = re.compile(r"^(?:from (\w[\w.]*) +import |import ([\w.]+))", re.MULTILINE)
_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError")
IMPORT_SECONDS = 120


@dataclass(frozen=True)
class Libraries:
    """A problem's environment, and the code from which its imports are read."""

    environment: Environment
    source: str  # the problem's own code, with its tests

    def run(self, run: GuestRun, sandbox: Sandbox, session: Replay | None = None) -> None:
        """Runs an answer in the environment. A library that is missing there is our fault."""
        run.run(self.environment.equip(sandbox, self.preload(run.code)), session)
        failures = filter(None, [run.tally.load_failure, *run.tally.results])
        if any(name in (failure.error or "") for failure in failures for name in _IMPORT_ERRORS):
            self._require_own_imports(sandbox)

    def preload(self, code: str) -> tuple[str, ...]:
        """Returns the modules to start from: none, if they could spare the code an import."""
        own = list(_imports(self.source))
        packages = {name.partition(".")[0] for name, _ in own}
        if _may_lack_an_import(code, [*own, *_imports(code)]):
            return ()
        return next((modules for name, modules in PRELOADS.items() if name in packages), ())

    def _require_own_imports(self, sandbox: Sandbox) -> None:
        """Raises SampleFault unless the environment has all that the problem itself imports."""
        modules = sorted({"".join(found) for found in _AT_TOP_LEVEL.findall(self.source)})
        equipped = self.environment.equip(sandbox)
        limits = equipped.limits._replace(seconds=IMPORT_SECONDS)
        step = Step(python=f"import {', '.join(['sys', *modules])}", limits=limits)
        [result] = equipped.run(Job(steps=(step,)))
        if result.exit_code != 0:
            said = last_line(result.stderr) or result.ending
            raise SampleFault(f"the environment lacks a library that the problem imports: {said}")


def _imports(source: str) -> Iterator[tuple[str, str]]:
    """Yields each dotted name that is imported, with its alias, from strings too."""
    for origin, names in _IMPORT.findall(source):
        for words in filter(None, map(str.split, names.split(","))):
            yield f"{origin}.{words[0]}".lstrip("."), words[-1]


def _may_lack_an_import(code: str, imports: list[tuple[str, str]]) -> bool:
    """Says whether the code uses a part that it never imports, as `scipy.stats` after `scipy`."""
    loaded = {tuple(name.split(".")[:2]) for name, _ in imports}
    known_as = {name: name for name in _LOADED_IN_PARTS}
    known_as |= {alias: name for name, alias in imports if name in _LOADED_IN_PARTS}
    tree = parse(code) or parse(f"def body():\n{code}") or ast.Pass()
    uses = (
        (node.value.id, node.attr)
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
    )
    return any(name in known_as and (known_as[name], part) not in loaded for name, part in uses)
