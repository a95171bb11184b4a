"""The bundled benchmarks, and the contract that any benchmark keeps.

The names in `__all__` are public, for packages that add a benchmark. Each is imported on first
use, so that listing the tasks stays instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from redraft.benchmarks.base import Benchmark
    from redraft.benchmarks.problem import Problem
    from redraft.benchmarks.task import Task
    from redraft.extraction import extract
    from redraft.suites.script import Script

__all__ = ["Benchmark", "Problem", "Script", "Task", "extract"]
_MODULES = {
    "Benchmark": "redraft.benchmarks.base",
    "Problem": "redraft.benchmarks.problem",
    "Script": "redraft.suites.script",
    "Task": "redraft.benchmarks.task",
    "extract": "redraft.extraction",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
