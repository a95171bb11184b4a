"""Runs the answer once for each input, in a process of its own, and reports what came of it.

It knows no expected value and gives no verdict.
"""

import ast
import atexit
import gc
import io
import os
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from marshal import loads
from os import _exit
from signal import ITIMER_PROF, SIGHUP, SIGINT, SIGKILL, SIGTERM, setitimer
from types import CodeType
from typing import Any

from redraft.suites.guest.events import (
    LOADING,
    REPORT_DESCRIPTOR,
    Exited,
    Failed,
    Loaded,
    Returned,
    frame_of,
    send,
    write_frame,
)
from redraft.suites.guest.plans import ANSWER_FILE, CasesPlan
from redraft.suites.guest.replaying import Cells
from redraft.suites.guest.running import (
    compiled,
    describe,
    discount_own_frames,
    finish,
    hand_over,
    new_module,
    read_answer,
    run_code,
    run_source,
    take_plan,
)
from redraft.suites.guest.values import encode

MAX_OUTPUT_BYTES = 30 << 20
MAX_RESULT_BYTES = 33 << 20  # more than the host takes, so it refuses a frame that is cut
SIGNALS_FROM_OUTSIDE = (SIGHUP, SIGINT, SIGKILL, SIGTERM)
ANY_FILE: Any = io.IOBase.__base__
RAISED_IN_THREADS: list[BaseException] = []


def compile_program(source: str, as_apps: bool) -> CodeType:
    """Compiles the answer. APPS runs a program inside a function, and its solutions rely on it."""
    try:
        return compiled(source, ANSWER_FILE)
    except SyntaxError as error:
        needs_function = ("'return' outside function", "no binding for nonlocal")
        if not (as_apps and error.msg.startswith(needs_function)):
            raise
    return compiled(inside_a_function(ast.parse(source, ANSWER_FILE)), ANSWER_FILE)


def inside_a_function(program: ast.Module) -> ast.Module:
    """Moves all but a program's imports into a function, and calls that."""
    imports = [node for node in program.body if isinstance(node, ast.Import | ast.ImportFrom)]
    body = [node for node in program.body if node not in imports]
    shared = ["_program"]
    for node in ast.walk(program):
        if isinstance(node, ast.Global):
            shared += node.names
    function: Any = ast.parse(f"def _program(): global {', '.join(shared)}").body[0]
    function.body += body
    return ast.Module([*imports, function, *ast.parse("_program()").body], [])


def load_function(code: CodeType, names: dict[str, Any], name: str) -> Any:
    """Runs the answer's top level, and returns its function or its `Solution`'s method."""
    run_code(code, names)
    if hasattr(names.get("Solution"), name):
        return getattr(names["Solution"](), name)
    if name not in names:
        raise NameError(f"the code does not define {name}")
    return names[name]


def end_as_the_interpreter_would() -> None:
    """Waits for threads, flushes files and runs finalizers, in less time than a real exit takes."""
    if threading := sys.modules.get("threading"):  # programs use a thread for a deeper stack
        threading._shutdown()
    atexit._run_exitfuncs()
    objects = gc.get_objects()  # the program's own, since the rest are frozen
    kinds = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")}
    if kinds:
        finalized = [one for one in objects if type(one) in kinds]
        files = [one for one in finalized if issubclass(type(one), ANY_FILE)]
        flush(sys.stdout, sys.__stdout__, *files)
        for one in finalized:
            if not issubclass(type(one), ANY_FILE):
                with suppress(Exception):
                    one.__del__()
        flush(*files)
    flush(sys.stdout, sys.__stdout__)


def flush(*files: Any) -> None:
    for file in files:
        try:  # noqa: SIM105 - `suppress` would touch more pages of a new process
            file.flush()
        except Exception:
            pass


def content_of(descriptor: int, max_bytes: int) -> bytes:
    """Returns what a file holds, and empties it."""
    size = os.lseek(descriptor, 0, os.SEEK_END)
    if not size:
        return b""
    content = os.pread(descriptor, min(size, max_bytes), 0)
    os.ftruncate(descriptor, 0)
    os.lseek(descriptor, 0, os.SEEK_SET)
    return content


class Forks:
    """Runs each case in a fork. All that can be is done before it, as a fork pays for each page."""

    def __init__(self, code: CodeType, names: dict[str, Any], plan: CasesPlan) -> None:
        self._code, self._names, self._plan = code, names, plan
        # These files have no names, since a program may list its folder, or leave it.
        self._result = os.memfd_create("result")
        if not plan.function:
            self._output = os.memfd_create("output")
            # A program may open /dev/stdout again, and both must add to the end.
            appending = os.open(f"/proc/self/fd/{self._output}", os.O_WRONLY | os.O_APPEND)
            os.dup2(appending, 1)
            os.dup2(os.memfd_create("input"), 0)

    def run(self, test: int, given: bytes) -> None:
        """Runs one case, and sends its result."""
        if self._plan.function:
            status = self._in_child(self._call, test, given)
            output = b""
        else:
            os.ftruncate(0, 0)
            os.pwrite(0, given, 0)
            os.lseek(0, 0, os.SEEK_SET)
            status = self._in_child(self._run_program, test, given)
            output = content_of(self._output, MAX_OUTPUT_BYTES)
        if -status in SIGNALS_FROM_OUTSIDE:  # the host tries a job again that ends so
            os.kill(os.getpid(), -status)
        if result := content_of(self._result, MAX_RESULT_BYTES):
            write_frame(result)
        else:
            send(Exited(test, status, output))

    def _in_child(self, work: Callable[[int, bytes], int], test: int, given: bytes) -> int:
        """Returns the exit status of a fork that does the work."""
        child = os.fork()
        if child:
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        status = 0
        try:
            os.close(REPORT_DESCRIPTOR)
            random.seed(0)  # a fork draws a new seed
            setitimer(ITIMER_PROF, self._plan.seconds)
            status = work(test, given)
        except BaseException as error:
            write_frame(frame_of(Failed(test, describe(error))), self._result)
        finally:
            _exit(status)

    def _call(self, test: int, given: bytes) -> int:
        function = load_function(self._code, self._names, self._plan.function)
        value = encode(function(*loads(given)))
        write_frame(frame_of(Returned(test, value))[:MAX_RESULT_BYTES], self._result)
        return 0

    def _run_program(self, test: int, given: bytes) -> int:
        status = 0
        try:
            run_code(self._code, self._names)
        except SystemExit as stop:
            if not self._plan.as_apps:
                status = exit_status(stop)
        end_as_the_interpreter_would()
        errors = [error for error in RAISED_IN_THREADS if not isinstance(error, SystemExit)]
        if errors:
            output = content_of(self._output, MAX_OUTPUT_BYTES)
            write_frame(frame_of(Exited(test, status, output, describe(errors[0]))), self._result)
        return status


def exit_status(stop: SystemExit) -> int:
    """Returns the status with which the interpreter would exit."""
    if stop.code is None:
        return 0
    return stop.code & 255 if isinstance(stop.code, int) else 1


def call_in_turn(code: CodeType, names: dict[str, Any], plan: CasesPlan) -> None:
    """Runs every case in this process. Loading the answer has a time limit of its own."""
    function = None
    for test, given in enumerate(plan.inputs, plan.first):
        try:
            if function is None:
                setitimer(ITIMER_PROF, plan.seconds)
                function = load_function(code, names, plan.function)
            arguments = loads(given)
            setitimer(ITIMER_PROF, plan.seconds)
            frame = frame_of(Returned(test, encode(function(*arguments))))
        except BaseException as error:
            frame = frame_of(Failed(test, describe(error)))
        setitimer(ITIMER_PROF, 0)
        write_frame(frame)


def prepare(source: str, plan: CasesPlan) -> dict[str, Any]:
    """Does what is needed once, and not for each case. Returns the answer's globals."""
    if hasattr(sys, "set_int_max_str_digits"):  # the problems are older than this limit
        sys.set_int_max_str_digits(0)
    sys.argv[:] = [ANSWER_FILE]
    sys.path.append(os.getcwd())
    names = new_module("solution" if plan.function else "__main__")
    run_source(plan.preamble, "<preamble>", names)
    if "numpy" in source:
        import numpy  # noqa: F401
    if "thread" in source.lower():
        import threading

        threading.excepthook = lambda event: RAISED_IN_THREADS.append(event.exc_value)  # type: ignore[arg-type]
    return names


def open_standard_streams() -> None:
    """Gives the program streams that know their files, and never fail on a character."""
    stdin = open(0, encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
    stdout = open(1, "w", encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
    sys.stdin = sys.__stdin__ = stdin  # type: ignore[misc]
    sys.stdout = sys.__stdout__ = stdout  # type: ignore[misc]


def main() -> None:
    plan = CasesPlan(*take_plan())
    source = read_answer()
    cells = Cells()
    open_standard_streams()  # before the preamble, which may import them
    names = prepare(source, plan)
    hand_over()
    try:
        source = cells.replay(source, names)
        if cells.plan and not plan.function:
            names.pop("input", None)  # a cell's trial may have bound it to a text of its own
        code = compile_program(source, plan.as_apps)
    except BaseException as error:
        send(Failed(LOADING, describe(error)))
        finish()
    send(Loaded())
    if plan.one_process:
        discount_own_frames(deeper=0)
        call_in_turn(code, names, plan)
    else:
        forks = Forks(code, names, plan)
        discount_own_frames(deeper=2 if plan.function else 4)
        gc.freeze()  # so that a program's end looks at its own objects alone
        for test, given in enumerate(plan.inputs, plan.first):
            forks.run(test, given)
    finish()
