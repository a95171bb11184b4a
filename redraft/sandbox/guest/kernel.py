"""Runs a session's cells as a notebook does. Descriptor 3 brings each as a line of JSON.

It is not IPython, whose start and memory every one of hundreds of sessions would pay for.
"""

import ast
import builtins
import contextlib
import importlib.machinery
import json
import linecache
import os
import re
import signal
import sys
import traceback
import types
import warnings
from typing import Any

INSTALLS = re.compile(r"\b(?:pip3?|conda|mamba|apt|apt-get)\s+(?:-\S+\s+)*install\b")
SEEDED = {"numpy.random": "seed", "torch": "manual_seed"}
# So that a shell's commands mean this Python, whatever is on its path.
SHELL = (
    f"python() {{ '{sys.executable}' \"$@\"; }}; "
    'python3() { python "$@"; }; pytest() { python -m pytest "$@"; }; '
)
ROOT = os.getcwd()
AWAITS = 0x80  # inspect.CO_COROUTINE

notes: set[str] = set()  # what the model should be told, besides the output


class Seeder:
    """Seeds a library as it is imported, so that cells run again leave the state that they did."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in SEEDED else None
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_seed(module: types.ModuleType) -> None:
                load(module)
                getattr(module, SEEDED[name], int)(0)

            spec.loader.exec_module = load_and_seed  # type: ignore[method-assign]
        return spec


def magic(line: str) -> None:
    """Stands for a line that begins with ! or %."""
    if INSTALLS.search(line):
        notes.add("install")
    elif line.startswith("!"):
        flush()
        os.system(SHELL + line[1:])
    elif not line.startswith("%matplotlib"):
        notes.add("magic")


def display(*values: object) -> None:
    for value in values:
        print(repr(value))


def flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(Exception):
            stream.flush()  # type: ignore[union-attr]


def evaluate(statement: ast.stmt, name: str, flags: int, namespace: dict[str, Any]) -> Any:
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    if isinstance(statement, ast.Expr):
        code = compile(ast.Expression(statement.value), name, "eval", flags)
    else:
        code = compile(ast.Module([statement], []), name, "exec", flags)
    value = eval(code, namespace)
    return importlib.import_module("asyncio").run(value) if code.co_flags & AWAITS else value


def show_error(error: BaseException) -> None:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != "<step>"]
    flush()
    with contextlib.suppress(OSError), open(2, "wb", closefd=False) as stream:
        stream.write("".join(report.format()).encode(errors="backslashreplace"))


def write_files(files: dict[str, Any]) -> None:
    for name, text in files.items():
        path = os.path.join(ROOT, name)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        if text is not None:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(text.encode(errors="replace"))


def run_cell(cell: dict[str, Any], namespace: dict[str, Any]) -> dict[str, Any]:
    """Runs a cell and returns its report, whose `lines` counts the lines that ran to their end."""
    name, python, status, lines = cell["name"], cell["python"], "ok", 0
    linecache.cache[name] = (0, None, [f"{line}\n" for line in cell["code"].split("\n")], name)
    try:
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            write_files(cell["files"])
            importlib.invalidate_caches()  # an earlier cell may have written a module
            if getattr(sys.stdin, "closed", False):  # as exit() leaves it
                sys.stdin = open(os.devnull)  # noqa: SIM115
            # Nothing of a cell runs unless all of it compiles.
            whole = compile(python, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            flags = whole.co_flags & importlib.import_module("__future__").annotations.compiler_flag
            value = None
            for statement in ast.parse(python, name).body:
                value = evaluate(statement, name, flags, namespace)
                lines = statement.end_lineno or lines
            if value is not None and not python.rstrip().endswith(";"):
                namespace["_"] = value
                display(value)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
    except SystemExit as stop:
        status = "exited"
        show_error(stop.with_traceback(None))
    except BaseException as error:
        status = "out_of_memory" if isinstance(error, MemoryError) else "error"
        if isinstance(error, EOFError) and "reading a line" in str(error):
            notes.add("input")
        show_error(error)
    with contextlib.suppress(Exception):
        if (pyplot := sys.modules.get("matplotlib.pyplot")) and pyplot.get_fignums():
            notes.add("plot")
            pyplot.close("all")
    flush()
    return {"status": status, "lines": lines, "notes": sorted(notes)}


def serve() -> None:
    pid, main = os.getpid(), types.ModuleType("__main__")
    sys.modules["__main__"] = main  # where pickle and unittest look for what a cell defines
    sys.argv[:] = [""]
    folders = list(map(os.path.abspath, json.loads(os.environ.pop("REDRAFT_IMPORT_FROM"))))
    sys.path[:0] = folders
    os.environ["PYTHONPATH"] = ":".join(filter(None, [*folders, os.environ.get("PYTHONPATH")]))
    sys.meta_path.insert(0, Seeder())
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    vars(builtins).update(__magic__=magic, display=display)
    os.environ["MPLBACKEND"] = "Agg"
    warnings.filterwarnings("ignore", ".*non-(interactive|GUI)")
    # Out of the way of the low numbers, which a cell may close or replace.
    control = os.dup2(3, 63, inheritable=False)
    os.close(3)
    for line in open(control, "rb"):  # noqa: SIM115
        notes.clear()
        report = run_cell(json.loads(line), vars(main))
        if os.getpid() != pid:  # the cell has forked
            return
        os.write(control, json.dumps(report).encode())


if __name__ == "__main__":
    serve()
