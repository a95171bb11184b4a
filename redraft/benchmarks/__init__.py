"""Problems, prompts, extraction, checking and metrics.

The names in `__all__` are public, for packages that add a benchmark. Each is imported on first
use, so that listing the tasks stays instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from redraft.benchmarks.base import Benchmark, Problem
    from redraft.benchmarks.task import Task
    from redraft.extraction import extract
    from redraft.suites.script import Script

__all__ = ["Benchmark", "Problem", "Script", "Task", "extract"]
_HOMES = {"Script": "suites.script", "Task": "benchmarks.task", "extract": "extraction"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"redraft.{_HOMES.get(name, 'benchmarks.base')}"), name)
