"""Turns a guest's account of an exception, and the end of a job, into a `Failure`."""

import re

from redraft.records import Failure, Frame, Status
from redraft.sandbox.base import StepResult
from redraft.suites.guest.events import Raised
from redraft.suites.showing import shorten

SHOWN_FRAMES = 3
# The sandbox is Linux, whatever this host is.
LINUX_SIGPROF = 27
LINUX_SIGNALS = {6: "Aborted", 7: "Bus error", 8: "Arithmetic fault", 11: "Segmentation fault"}
ENDINGS = {
    "memory": (Status.OUT_OF_MEMORY, "The program used more memory than is allowed."),
    "processes": (Status.EXCEPTION, "The program started too many processes or threads."),
    "killed_sandbox": (Status.EXCEPTION, "The program killed the process that was running it."),
}
TAMPERED = Failure(status=Status.EXCEPTION, error="The program wrote to the tests' own channel.")
NOT_PLAIN_DATA = Failure(status=Status.WRONG_ANSWER, error="The result is not plain data.")


def lines_of(source: str) -> list[str]:
    """Splits source into lines as Python counts them."""
    return re.split(r"\r\n?|\n", source)


def exception_failure(raised: Raised, code: str) -> Failure:
    """Returns the failure that an exception is, with the last of its frames in the code."""
    # Recursion and comprehensions repeat a line: show it once, where it came last.
    functions = dict(reversed(raised.frames))
    innermost = list(functions.items())[:SHOWN_FRAMES]
    lines = lines_of(code)
    traceback = tuple(
        Frame(line=line, function=shorten(name, 80), source=shorten(lines[line - 1].strip(), 200))
        for line, name in reversed(innermost)
        if 0 < line <= len(lines)
    )
    status = Status.OUT_OF_MEMORY if raised.is_out_of_memory else Status.EXCEPTION
    return Failure(status=status, error=shorten(raised.error, 400), traceback=traceback)


def cut_short(result: StepResult, before: str = "it gave a result") -> Failure:
    """Returns the failure of a program that ended, or was ended, too early."""
    if result.ending == "time" or result.exit_code == -LINUX_SIGPROF:
        return Failure(status=Status.TIMEOUT)
    if result.ending in ENDINGS:
        status, error = ENDINGS[result.ending]
        return Failure(status=status, error=error)
    code = result.exit_code or 0
    how = f"exited with status {code}"
    if code < 0:
        how = f"crashed ({LINUX_SIGNALS.get(-code, f'signal {-code}')})"
    return Failure(status=Status.EXCEPTION, error=f"The program {how} before {before}.")
