"""A program's exception, or its sudden end, as a failure."""

from redraft.records import Failure, Frame, Record, Status
from redraft.sandbox.base import StepResult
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


NOT_PLAIN_DATA = Failure(status=Status.WRONG_ANSWER, error="The result is not plain data.")


class Raised(Record):
    """What a driver's `describe` gives."""

    error: str
    out_of_memory: bool
    frames: list[tuple[int, str]]
    test_line: int | None = None

    def failure(self, code: str) -> Failure:
        lines = code.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        # Recursion and comprehensions repeat a line: show it once, where it came last.
        functions = dict(reversed(self.frames))  # the outermost name of each
        frames = list(functions.items())[:SHOWN_FRAMES]
        traceback = tuple(
            Frame(
                line=line, function=shorten(name, 80), source=shorten(lines[line - 1].strip(), 200)
            )
            for line, name in reversed(frames)
            if 0 < line <= len(lines)
        )
        status = Status.OUT_OF_MEMORY if self.out_of_memory else Status.EXCEPTION
        return Failure(status=status, error=shorten(self.error, 400), traceback=traceback)


def cut_short(result: StepResult, before: str = "it gave a result") -> Failure:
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
