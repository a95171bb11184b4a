"""EvalPlus's own sanitizer, with its search for code done by a faster equivalent."""

import builtins
import importlib.util
from functools import cache
from types import ModuleType
from typing import Any

from redraft.benchmarks.extraction.longest_run import longest_run


def sanitize(text: str, entry_point: str) -> str:
    run = longest_run(text)
    try:
        return str(_library().sanitize(run, entry_point))
    except (RecursionError, UnicodeError):  # EvalPlus itself stops with an error on these
        return run


@cache
def _library() -> ModuleType:
    """Loads a private copy of evalplus.sanitize. Other users of EvalPlus see no change."""
    spec = importlib.util.find_spec("evalplus.sanitize")
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("evalplus.sanitize")
    module = importlib.util.module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import_without_data}
    spec.loader.exec_module(module)
    vars(module)["code_extract"] = lambda run: run
    return module


def _import_without_data(name: str, *arguments: Any) -> ModuleType:
    """These two load `datasets`, and serve only the library's command line and its search."""
    if name not in ("evalplus.data", "evalplus.syncheck"):
        return __import__(name, *arguments)
    placeholder = ModuleType(name)
    vars(placeholder)["__getattr__"] = lambda attribute: None
    return placeholder
