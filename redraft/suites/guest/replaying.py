"""Runs a session's cells again, so that the tests find what they left."""

import builtins
import os
import sys
from marshal import loads
from typing import Any

from redraft.suites.guest.plans import ANSWER_FILE, CELLS_FILE, CellPlan, ReplayPlan
from redraft.suites.guest.running import compiled, read_file

FIRST_SPARE_DESCRIPTOR = 60  # out of the way of the low numbers, which a cell may replace


class Cells:
    """The cells behind an answer, if it has any. It must be made before `hand_over`."""

    def __init__(self) -> None:
        self.plan: ReplayPlan | None = None
        if os.access(CELLS_FILE, os.F_OK):
            self.plan = ReplayPlan(*loads(read_file(CELLS_FILE)))
            os.unlink(CELLS_FILE)
            self.output = os.dup2(1, FIRST_SPARE_DESCRIPTOR, inheritable=False)

    def replay(self, source: str, names: dict[str, Any], filename: str = ANSWER_FILE) -> str:
        """Runs any cells in the answer's module. Returns the source that is still to be run."""
        if self.plan is None:
            return source
        folder = os.getcwd()
        given = files_in(folder)
        self.run(names, filename)
        os.chdir(folder)
        put_back(given)
        os.write(self.output, b".")  # the supervisor now starts the tests' clock
        os.close(self.output)
        return self.plan.after

    def run(self, names: dict[str, Any], filename: str) -> None:
        """Runs the cells as their session did: in `__main__`, with no answer's file in sight."""
        plan = self.plan
        assert plan
        if os.path.exists(ANSWER_FILE):
            os.unlink(ANSWER_FILE)
        own_name = names["__name__"]
        module = sys.modules["__main__"] = sys.modules.pop(own_name)
        names["__name__"] = "__main__"
        kernel: dict[str, Any] = {"__name__": "kernel"}
        exec(compiled(plan.kernel, "<kernel>"), kernel)
        arguments, streams = sys.argv[:], (sys.stdin, sys.stdout, sys.stderr)
        read_line = builtins.input
        try:
            kernel["prepare"](plan.import_from)
            exec(compiled(plan.before, filename), names)
            cells = [CellPlan(*cell) for cell in plan.cells]
            run_cells(cells, kernel, names, filename)
            take_from_file(plan.entry_point, kernel["ROOT"], names)
        finally:
            restore_streams(streams)
            sys.argv[:], builtins.input = arguments, read_line
            names["__name__"] = own_name
            sys.modules[own_name] = module


def restore_streams(streams: tuple[Any, ...]) -> None:
    """Gives the answer its standard streams, which a cell may have replaced or closed."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(nowhere, descriptor)
        stream = streams[descriptor]
        if stream.closed:
            mode = "w" if descriptor else "r"
            stream = open(descriptor, mode, errors="replace", closefd=False)  # noqa: SIM115
        setattr(sys, name, stream)
    if nowhere > 2:
        os.close(nowhere)


def run_cells(
    cells: list[CellPlan], kernel: dict[str, Any], names: dict[str, Any], filename: str
) -> None:
    """Runs cells. Those whose variables were lost run in a fork, so that only their files last."""
    import signal

    def run_in_turn(some: list[CellPlan]) -> None:
        pid = os.getpid()
        for cell in some:
            python = "\n" * cell.lines_before + cell.python
            kernel["run_cell"]({"name": filename, "code": "", "python": python, "files": {}}, names)
            if os.getpid() != pid:  # the cell has forked
                os._exit(0)

    start = 0
    for end, cell in enumerate(cells, 1):
        if cell.ends_kernel:
            if child := os.fork():
                os.waitpid(child, 0)
            else:
                run_in_turn(cells[start:end])
                os._exit(0)
            start = end
    run_in_turn(cells[start:])
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the kernel ignores it between cells


def take_from_file(entry_point: str, folder: str, names: dict[str, Any]) -> None:
    """Imports an entry point that the cells wrote to one file, and did not import themselves."""
    if not entry_point or entry_point in names:
        return
    import re

    header = re.compile(rf"^(?:async def|def|class) +{re.escape(entry_point)}\b".encode(), re.M)
    modules = [path for path in paths_in(folder) if path.endswith(".py")]
    found = [path for path in modules if header.search(read_file(path))]
    if len(found) > 1:
        listed = " and ".join(sorted(map(os.path.relpath, found)))
        raise NameError(f"{listed} each define {entry_point}, and no cell imported it")
    if found:
        name = os.path.relpath(found[0], folder).removesuffix(".py").replace("/", ".")
        sys.modules.pop(name, None)
        __import__(name)
        defined = vars(sys.modules[name])
        names.update({key: defined[key] for key in defined if not key.startswith("__")})


def paths_in(folder: str) -> list[str]:
    """Returns the ordinary files below a folder."""
    paths = [os.path.join(parent, name) for parent, _, files in os.walk(folder) for name in files]
    return [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]


def files_in(folder: str) -> dict[str, bytes]:
    return {path: read_file(path) for path in paths_in(folder)}


def put_back(files: dict[str, bytes]) -> None:
    """Restores the task's own files, since a cell may have used a test's name for its own."""
    for path, content in files.items():
        if os.path.isfile(path) and read_file(path) == content:
            continue
        if os.path.lexists(path):
            os.unlink(path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(content)
