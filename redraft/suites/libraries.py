"""The libraries that one problem uses, and the interpreter that its programs start from."""

import ast
import re
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from redraft.errors import SampleFault
from redraft.python_source import parse
from redraft.runtimes.environments import Environment
from redraft.sandbox.base import Job, Limits, Sandbox, Step, StepResult, last_line
from redraft.suites.driver import Frames, run_guest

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
_IMPORT_ERROR = re.compile(rb'\{"error": "(ImportError|ModuleNotFoundError)')
MAX_FRAMES = 10_000


class Report(NamedTuple):
    frames: list[tuple[bytes, bytes]]
    is_finished: bool  # the driver got to its end
    result: StepResult


@dataclass(frozen=True)
class Libraries:
    environment: Environment
    source: str  # the problem's own code, with its tests

    def run(
        self,
        driver: str,
        code: str,
        plan: Mapping[str, Any],
        sandbox: Sandbox,
        limits: Limits,
        files: Mapping[str, bytes] = {},
    ) -> Report:
        token, frames = secrets.token_bytes(8), _Collector()
        equipped = self.environment.equip(sandbox, self.preload(code))
        result = run_guest(equipped, driver, frames, code, {**plan, "token": token}, limits, files)
        if any(_IMPORT_ERROR.match(body) for _, body in frames.kept):
            self._require_own_imports(sandbox)
        return Report(frames.kept, (b"P", token) in frames.kept, result)

    def preload(self, code: str) -> tuple[str, ...]:
        """Nothing, for a program that a warm interpreter could spare a missing import."""
        own = list(_imports(self.source))
        packages = {name.partition(".")[0] for name, _ in own}
        if _may_lack_an_import(code, [*own, *_imports(code)]):
            return ()
        return next((modules for name, modules in PRELOADS.items() if name in packages), ())

    def _require_own_imports(self, sandbox: Sandbox) -> None:
        modules = sorted({"".join(found) for found in _AT_TOP_LEVEL.findall(self.source)})
        step = Step(python=f"import {', '.join(['sys', *modules])}", limits=limits_of(120))
        [result] = self.environment.equip(sandbox).run(Job(steps=(step,)))
        if result.exit_code != 0:
            said = last_line(result.stderr) or result.ending
            raise SampleFault(f"the environment lacks a library that the problem imports: {said}")


def limits_of(seconds: float, between_reports: float | None = None) -> Limits:
    """TensorFlow and PyTorch reserve much address space, and a pool has a process for each core."""
    return Limits(
        seconds, between_reports, address_space_bytes=None, processes=384, output_bytes=4096
    )


def _imports(source: str) -> Iterator[tuple[str, str]]:
    """Each dotted name that is imported, with its alias. Tests hold imports in strings too."""
    for origin, names in _IMPORT.findall(source):
        for words in filter(None, map(str.split, names.split(","))):
            yield f"{origin}.{words[0]}".lstrip("."), words[-1]


def _may_lack_an_import(code: str, imports: list[tuple[str, str]]) -> bool:
    """As in `import scipy`, followed by `scipy.stats.norm`."""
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


class _Collector:
    def start(self) -> None:
        self._frames = Frames()
        self._room = 64 << 20
        self.kept: list[tuple[bytes, bytes]] = []

    def feed(self, report: bytes) -> bool:
        self._room -= len(report)
        try:
            self.kept += self._frames.read(report)
        except ValueError:
            return False
        return self._room > 0 and len(self.kept) < MAX_FRAMES
