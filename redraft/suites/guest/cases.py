"""Runs the candidate once for each input, in a process of its own, and reports what came of it.

It knows no expected value and gives no verdict. For each input it sends T, the CPU time, and then
one of these: V the value returned, or a program's output and exit status; E an exception; K the
status of a process that left no result.
"""

import atexit
import contextlib
import gc
import io
import os
import random
import sys
from marshal import dumps, loads
from os import _exit
from signal import ITIMER_PROF, setitimer
from time import process_time
from types import CodeType
from typing import Any, BinaryIO

from redraft.suites.guest.reporting import (
    CANDIDATE,
    CANDIDATE_PATH,
    INPUTS,
    PLAN,
    REPORT,
    candidate_source,
    describe,
    encode,
    hand_over,
    new_module,
    run_source,
    send,
    take,
)

MAX_BYTES = 30 << 20
RAISED: list[Any] = []  # in a program's threads


def compile_program(source: str, as_apps: bool) -> CodeType:
    """APPS runs a program inside a function, and its own solutions rely on that."""
    try:
        return compile(source, CANDIDATE, "exec", dont_inherit=True)
    except SyntaxError as error:
        needs_function = ("'return' outside function", "no binding for nonlocal")
        if not (as_apps and error.msg.startswith(needs_function)):
            raise
    import ast  # it takes longer than most cases do

    statements = ast.parse(source, CANDIDATE).body
    imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
    body = [node for node in statements if node not in imports]
    shared = {
        name
        for statement in body
        for node in ast.walk(statement)
        if isinstance(node, ast.Global)
        for name in node.names
    }
    wrapper: Any = ast.parse(f"def _program(): global _program, {', '.join([*shared, '_'])}")
    wrapper.body[0].body += body
    wrapper.body = [*imports, *wrapper.body, *ast.parse("_program()").body]
    return compile(wrapper, CANDIDATE, "exec", dont_inherit=True)


def load_function(code: CodeType, plan: dict[str, Any]) -> Any:
    names = new_module("solution")
    names.update(plan["names"])
    exec(code, names)
    name = plan["function"]
    if hasattr(names.get("Solution"), name):
        return getattr(names["Solution"](), name)
    if name not in names:
        raise NameError(f"the code does not define {name}")
    return names[name]


def run_as_program(code: CodeType, plan: dict[str, Any], output: BinaryIO) -> bytes:
    new_module("__main__").update(plan["names"])
    status = 0
    try:
        exec(code, vars(sys.modules["__main__"]))
    except SystemExit as stop:
        status = stop.code & 255 if isinstance(stop.code, int) else int(stop.code is not None)
    end_as_the_interpreter_would()
    errors = [describe(error) for error in RAISED if not isinstance(error, SystemExit)]
    return ending(output, 0 if plan["as_apps"] else status, errors[0] if errors else b"")


def end_as_the_interpreter_would() -> None:
    """Its own way takes longer than most programs do."""
    if threading := sys.modules.get("threading"):  # programs use a thread for a deeper stack
        threading._shutdown()
    atexit._run_exitfuncs()
    files = [one for one in gc.get_objects() if issubclass(type(one), io.IOBase.__base__)]  # type: ignore[arg-type]
    flush(sys.stdout, sys.__stdout__, *files)
    sys.modules.pop("__main__", None)
    gc.collect()  # runs each `__del__`
    flush(sys.stdout, sys.__stdout__, *files)


def flush(*files: Any) -> None:
    for file in files:
        with contextlib.suppress(Exception):
            file.flush()


def ending(output: BinaryIO, status: int, raised_in_thread: bytes = b"") -> bytes:
    size = min(os.fstat(output.fileno()).st_size, MAX_BYTES)
    return dumps((os.pread(output.fileno(), size, 0), status, raised_in_thread), 2)


def nameless_file() -> BinaryIO:
    """A program may list its folder, or leave it."""
    name = os.path.join(os.path.dirname(CANDIDATE_PATH), ".redraft-scratch")
    file = open(name, "a+b", buffering=0)  # noqa: SIM115
    os.unlink(name)
    return file


def run_case(code: CodeType, plan: dict[str, Any], given: bytes) -> None:
    """All that can be done before the fork is, since a child pays for each page that it touches."""
    with nameless_file() as result, nameless_file() as output:
        if not plan["function"]:
            with nameless_file() as file:
                file.write(given)
                file.seek(0)
                os.dup2(file.fileno(), 0)
            os.dup2(output.fileno(), 1)
        if not (child := os.fork()):
            try:
                os.close(REPORT)
                random.seed(0)  # a fork draws a new seed
                setitimer(ITIMER_PROF, plan["seconds"])
                try:
                    if plan["function"]:
                        frame = b"V" + encode(load_function(code, plan)(*loads(given)))
                    else:
                        frame = b"V" + run_as_program(code, plan, output)
                except BaseException as error:
                    frame = b"E" + describe(error)
                result.write(frame[: MAX_BYTES + (1 << 20)])
            finally:
                _exit(0)
        _, ended, usage = os.wait4(child, 0)
        status = os.waitstatus_to_exitcode(ended)
        result.seek(0)
        frame = result.read()
        if not frame and status == 0 and not plan["function"]:  # os._exit, after printing
            frame = b"V" + ending(output, 0)
    send(b"T", b"%f" % (usage.ru_utime + usage.ru_stime))
    send(*((frame[:1], frame[1:]) if frame else (b"K", dumps(status, 2))))


def call_in_turn(code: CodeType, plan: dict[str, Any], inputs: list[bytes]) -> None:
    """In this process. Loading the answer has a time limit of its own."""
    function = None
    for given in inputs:
        began = process_time()
        try:
            if function is None:
                setitimer(ITIMER_PROF, plan["seconds"])
                function = load_function(code, plan)
            arguments = loads(given)
            setitimer(ITIMER_PROF, plan["seconds"])
            frame = b"V", encode(function(*arguments))
        except BaseException as error:
            frame = b"E", describe(error)
        setitimer(ITIMER_PROF, 0)
        send(b"T", b"%f" % (process_time() - began))
        send(*frame)
    _exit(0)  # whatever threads it has left


def main() -> None:
    plan, inputs, source = take(PLAN), take(INPUTS), candidate_source()
    if hasattr(sys, "set_int_max_str_digits"):  # the problems are older than this limit
        sys.set_int_max_str_digits(0)
    sys.argv[:] = [CANDIDATE]
    stdin = open(0, encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
    stdout = open(1, "w", encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
    sys.stdin = sys.__stdin__ = stdin  # type: ignore[misc]
    sys.stdout = sys.__stdout__ = stdout  # type: ignore[misc]
    # These happen once, and not for each input.
    plan["names"] = {}
    run_source(plan["preamble"], "<preamble>", plan["names"])
    del plan["names"]["__builtins__"]  # the driver's own
    if "numpy" in source:
        import numpy  # noqa: F401
    if "thread" in source.lower():
        import threading

        threading.excepthook = lambda event: RAISED.append(event.exc_value)
    sys.path.append(".")
    hand_over()
    if not plan["function"]:
        sys.stdout = stdout
    try:
        code = compile_program(source, plan.get("as_apps", False))
    except Exception as error:
        send(b"E", describe(error))
        return
    send(b"L", b"")
    gc.freeze()  # so that a program's end looks at its own objects alone
    if plan.get("one_process"):
        call_in_turn(code, plan, inputs)
    for given in inputs:
        run_case(code, plan, given)


if __name__ == "__main__":
    main()
