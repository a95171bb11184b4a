"""Turns a notebook's cell into plain Python, in which each line keeps its number."""

import re
from functools import cache
from importlib.resources import files

from redraft.python_source import parse

_WHOLE_CELL = re.compile(
    r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(?P<name>writefile|file|bash|sh|script)\b(?P<arguments>.*)\n?"
)
_LINE = re.compile(
    r"(?s:'''.*?'''|\"\"\".*?\"\"\")"  # matched only so that the lines in it are passed over
    r"|^(?P<indent>[ \t]*)(?:"
    r"(?P<timer>%%?time(?:it)?\b(?: +-[nr] *\d+)* *)"
    r"|(?P<target>\w+ *= *)?(?P<command>(?:!(?!=)|%%?[A-Za-z]|pip3? install )(?:.*\\\n)*.*))",
    re.MULTILINE,
)


def as_python(code: str) -> str:
    """Replaces a cell's commands, which begin with ! or %, with calls of the kernel."""
    if found := _WHOLE_CELL.match(code):
        before = "\n" * code.count("\n", 0, found.start("name"))
        body = code[found.end() :]
        return f"{before}__cell_magic__({found['name']!r}, {found['arguments']!r}, {body!r})"
    return code if parse(code) else _LINE.sub(_as_call, code)


def as_listed(code: str) -> str:
    """Returns a cell as people read it in a script, with its commands as comments."""
    if _WHOLE_CELL.match(code):
        return "\n".join(f"# {line}" for line in code.split("\n"))
    return code if parse(code) else _LINE.sub(_as_comment, code)


def _as_call(found: re.Match[str]) -> str:
    command = found["command"]
    if not command:
        return found["indent"] if found["timer"] else found[0]
    target = found["target"] or ""
    call = f"__magic__({command!r}, is_captured={bool(target)})"
    return found["indent"] + target + call + "\n" * command.count("\n")


def _as_comment(found: re.Match[str]) -> str:
    if not found["command"]:
        return _as_call(found)
    return found["indent"] + "pass  # " + found[0].lstrip().replace("\n", "\n# ")


@cache
def kernel_source() -> str:
    return files("redraft.sandbox.guest").joinpath("kernel.py").read_text("utf-8")
