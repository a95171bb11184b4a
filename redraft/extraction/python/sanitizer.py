"""EvalPlus's own sanitizer, with its search for code done by a faster equivalent."""

import builtins
import importlib.util
import re
from functools import cache
from types import ModuleType
from typing import Any

from redraft.extraction.python.longest_run import longest_run

# The library's parser takes quadratic time over a run of comments, so it sees a long one folded.
_COMMENT = r"#(?:(?!'''|\"\"\")[^\r\n])*+(?<!\\)\r?\n"
_COMMENTS = re.compile(
    rf"^(?P<first>(?P<margin>[ \t]*+){_COMMENT})"
    rf"(?P<middle>(?:(?P=margin){_COMMENT}|[ \t\r]*+\n){{20,}})(?=(?P=margin)#)",
    re.MULTILINE,
)


def sanitize(text: str, entry_point: str) -> str:
    run = longest_run(text)
    folded: dict[str, str] = {}

    def fold(comments: re.Match[str]) -> str:
        line = f"{comments['margin']}#\ue000{len(folded)}\n"
        folded[line] = comments["middle"]
        return comments["first"] + line

    short = run if "\ue000" in run else _COMMENTS.sub(fold, run)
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
