"""Runs EvalPlus's own sanitizer, with its search for code done by a faster equivalent.

`bench/extraction.py` measures it beside the untouched library.
"""

import builtins
import importlib.util
import re
from functools import cache
from types import ModuleType
from typing import Any

from redraft.extraction.python.longest_run import longest_run

# The library's parser takes quadratic time over a run of comments, so it sees a long one folded.
_COMMENT = r"#(?:(?!'''|\"\"\")[^\r\n])*+(?<!\\)\r?\n"
_LONG_COMMENT = re.compile(
    rf"^(?P<first>(?P<margin>[ \t]*+){_COMMENT})"
    rf"(?P<middle>(?:(?P=margin){_COMMENT}|[ \t\r]*+\n){{20,}})(?=(?P=margin)#)",
    re.MULTILINE,
)
_FOLD_MARK = "\ue000"  # a character for private use
# These two load `datasets`, and serve only the library's command line and its search.
_UNNEEDED_MODULES = ("evalplus.data", "evalplus.syncheck")


def sanitize(text: str, entry_point: str) -> str:
    """Returns what `evalplus.sanitize.sanitize` returns."""
    run = longest_run(text)
    folded: dict[str, str] = {}  # the comments for which each marked line stands

    def fold(comment: re.Match[str]) -> str:
        line = f"{comment['margin']}#{_FOLD_MARK}{len(folded)}\n"
        folded[line] = comment["middle"]
        return comment["first"] + line

    short = run if _FOLD_MARK in run else _LONG_COMMENT.sub(fold, run)
    try:
        program = str(_library().sanitize(short, entry_point))
    except (RecursionError, UnicodeError):  # EvalPlus itself stops with an error on these
        return run
    return "".join(folded.get(line, line) for line in program.splitlines(keepends=True))


@cache
def _library() -> ModuleType:
    """Loads a private copy of evalplus.sanitize. Other users of EvalPlus see no change."""
    spec = importlib.util.find_spec("evalplus.sanitize")
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("evalplus.sanitize")
    module = importlib.util.module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import_what_is_needed}
    spec.loader.exec_module(module)
    vars(module)["code_extract"] = lambda run: run  # `longest_run` has done its work
    return module


def _import_what_is_needed(name: str, *arguments: Any) -> ModuleType:
    if name not in _UNNEEDED_MODULES:
        return __import__(name, *arguments)
    placeholder = ModuleType(name)
    vars(placeholder)["__getattr__"] = lambda attribute: None
    return placeholder
