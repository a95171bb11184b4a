"""Runs the candidate once for each input, in a process of its own, and reports what came of it.

It knows no expected value and gives no verdict. There is one frame for each input: V the value
returned, or the output; E an exception; K the status of a process that left no result.
"""

import ast
import atexit
import contextlib
import os
import signal
import sys
import threading
from marshal import dumps
from os import _exit
from types import CodeType
from typing import Any

from redraft.suites.guest.reporting import (
    CANDIDATE,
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

MOST_BYTES = 30 << 20


def compile_program(source: str) -> CodeType:
    """APPS runs a program inside a function, and its own solutions rely on that."""
    try:
        return compile(source, CANDIDATE, "exec", dont_inherit=True)
    except SyntaxError as error:
        if not error.msg.startswith(("'return' outside function", "no binding for nonlocal")):
            raise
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


def call(code: CodeType, plan: dict[str, Any], arguments: list[Any]) -> bytes:
    names = new_module("solution")
    run_source(plan["preamble"], "<preamble>", names)
    exec(code, names)
    name = plan["function"]
    if hasattr(names.get("Solution"), name):
        return encode(getattr(names["Solution"](), name)(*arguments))
    if name not in names:
        raise NameError(f"the code does not define {name}")
    return encode(names[name](*arguments))


def run_as_program(code: CodeType, plan: dict[str, Any], text: bytes) -> bytes:
    with open("input", "wb") as file:
        file.write(text)
    os.dup2(os.open("input", os.O_RDONLY), 0)
    os.dup2(os.open("output", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    stdin = open(0, encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
    stdout = open(1, "w", encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
    sys.stdin = sys.__stdin__ = stdin  # type: ignore[misc]
    sys.stdout = sys.__stdout__ = stdout  # type: ignore[misc]
    sys.argv[:] = [CANDIDATE]
    raised: list[Any] = []
    threading.excepthook = lambda event: raised.append(event.exc_value)
    names = new_module("__main__")
    run_source(plan["preamble"], "<preamble>", names)
    with contextlib.suppress(SystemExit):
        exec(code, names)
    # What the interpreter would do at its end. Programs use a thread to get a deeper stack.
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, stdout):
        with contextlib.suppress(ValueError, OSError, AttributeError):
            stream.flush()
    for error in raised:
        if not isinstance(error, SystemExit):
            raise error
    return output()


def output() -> bytes:
    with open("output", "rb") as file:
        return dumps(file.read(MOST_BYTES), 2)


def run_case(code: CodeType, plan: dict[str, Any], given: Any) -> None:
    with open("result", "w+b", buffering=0) as result:
        if not (child := os.fork()):
            try:
                os.close(REPORT)
                signal.setitimer(signal.ITIMER_PROF, plan["seconds"])
                try:
                    frame = b"V" + (call if plan["function"] else run_as_program)(code, plan, given)
                except BaseException as error:
                    frame = b"E" + describe(error)
                result.write(frame[: MOST_BYTES + 64])
            finally:
                _exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        result.seek(0)
        frame = result.read()
    if not frame and status == 0 and not plan["function"]:  # os._exit, after printing
        frame = b"V" + output()
    send(*((frame[:1], frame[1:]) if frame else (b"K", dumps(status, 2))))


def main() -> None:
    plan, inputs, source = take("plan"), take("inputs"), candidate_source()
    if hasattr(sys, "set_int_max_str_digits"):  # the problems are older than this limit
        sys.set_int_max_str_digits(0)
    sys.path.append(".")
    if "numpy" in source + plan["preamble"]:  # once, and not for each input
        import numpy  # noqa: F401
    hand_over()
    try:
        code = compile_program(source)
    except Exception as error:
        send(b"E", describe(error))
        return
    send(b"L", b"")
    for given in inputs:
        run_case(code, plan, given)


if __name__ == "__main__":
    main()
