"""What every guest does: take its plan, run source as plain Python would, and describe errors."""

import builtins
import os
import sys
import types
from marshal import loads
from os import _exit, close
from typing import Any, NoReturn

from redraft.suites.guest.events import REPORT_DESCRIPTOR, Finished, Raised, Started, send
from redraft.suites.guest.plans import ANSWER_FILE, PLAN_FILE, TESTS_FILE
from redraft.suites.guest.values import scrubbed

ANSWER_PATH = os.path.abspath(ANSWER_FILE)
MAX_FRAMES = 1000
MAX_MESSAGE_CHARACTERS = 2000
_get_recursion_limit = sys.getrecursionlimit
_set_recursion_limit = sys.setrecursionlimit


def read_file(name: str) -> bytes:
    """Returns a file's content. Python's own file objects would cost more than most tests do."""
    descriptor = os.open(name, os.O_RDONLY)
    content = os.pread(descriptor, os.lseek(descriptor, 0, os.SEEK_END), 0)
    os.close(descriptor)
    return content


def take_plan() -> tuple[Any, ...]:
    """Returns the plan's fields, and deletes its file."""
    fields: tuple[Any, ...] = loads(read_file(PLAN_FILE))
    os.unlink(PLAN_FILE)
    return fields


def read_answer() -> str:
    """Returns the answer's source."""
    return read_file(ANSWER_FILE).decode(errors="surrogatepass")


def hand_over() -> None:
    """Discards all further output, and tells the host that the answer is about to run."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    os.close(nowhere)
    send(Started())


def finish(token: str = "", complaint: str = "") -> NoReturn:
    """Tells the host that the guest has come to its end, and exits, whatever threads are left."""
    send(Finished(token, complaint))
    leave()


def leave() -> NoReturn:
    """Exits. The report is closed first, since the supervisor then relays it at once."""
    close(REPORT_DESCRIPTOR)
    _exit(0)


def new_module(name: str) -> dict[str, Any]:
    """Makes a module for the answer, and returns its globals."""
    module = sys.modules[name] = types.ModuleType(name)
    names = vars(module)
    names["__builtins__"] = builtins
    names["__file__"] = ANSWER_PATH
    return names


def compiled(source: Any, filename: str) -> types.CodeType:
    """Compiles a module's text or syntax tree."""
    code: types.CodeType = compile(source, filename, "exec", dont_inherit=True)
    return code


def run_code(code: types.CodeType, names: dict[str, Any]) -> None:
    """Runs a module's code. Unlike `exec`, this adds nothing to the depth of recursion."""
    types.FunctionType(code, names)()


def run_source(source: str, filename: str, names: dict[str, Any]) -> None:
    """Compiles a module's text, and runs it."""
    if source:
        exec(compiled(source, filename), names)


def discount_own_frames(deeper: int) -> None:
    """Lets the answer recurse as deeply as it could if it were run alone.

    `deeper` is the number of frames that will lie between the caller's and the answer's module.
    """
    depth = deeper
    frame: Any = sys._getframe(1)
    while frame:
        depth += 1
        frame = frame.f_back

    def setrecursionlimit(limit: int, /) -> None:
        _set_recursion_limit(limit + depth if 0 < limit < 2**31 - depth else limit)

    def getrecursionlimit() -> int:
        return _get_recursion_limit() - depth

    _set_recursion_limit(_get_recursion_limit() + depth)
    sys.setrecursionlimit = setrecursionlimit
    sys.getrecursionlimit = getrecursionlimit


def import_module(name: str) -> Any:
    """Imports a module. `importlib` is not among those that a warm interpreter has."""
    __import__(name)
    return sys.modules[name]


def error_text(error: BaseException) -> str:
    """Returns an exception's type and message."""
    try:
        message = str(error)[:MAX_MESSAGE_CHARACTERS]
    except Exception:
        message = ""
    name = type(error).__name__
    return f"{name}: {message}" if message else name


def describe(error: BaseException) -> Raised:
    """Describes an exception, with the answer's lines in its traceback."""
    frames, test_line = [], 0
    step = error.__traceback__
    while step:
        code = step.tb_frame.f_code
        if code.co_filename == ANSWER_FILE and step.tb_lineno:
            frames.append((step.tb_lineno, code.co_name))
        elif code.co_filename == TESTS_FILE and step.tb_lineno:
            test_line = step.tb_lineno
        step = step.tb_next
    error.__traceback__ = None  # frees whatever filled the memory
    text = error_text(error)
    if isinstance(error, SyntaxError) and error.filename == ANSWER_FILE:
        frames = [(error.lineno or 1, "<module>")]
        text = f"{type(error).__name__}: {error.msg}"
    return Raised(
        error=scrubbed(text),
        is_assertion=isinstance(error, AssertionError),
        is_out_of_memory=isinstance(error, MemoryError),
        frames=frames[-MAX_FRAMES:],
        test_line=test_line,
    )
