"""Starts a driver, and reads what it sends without trusting it: values, exceptions, its end."""

import marshal
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from redraft.errors import SampleFault
from redraft.records import Failure, Frame, Record, Status
from redraft.sandbox.base import MIB, Job, Limits, Listener, Sandbox, Step, StepResult, last_line
from redraft.suites.guest.reporting import CANDIDATE, HEADER, MARSHAL_VERSION, PLAN, READY
from redraft.suites.showing import shorten

MAX_FRAME_BYTES = 32 * MIB
# Loading these imports and changes nothing, so a sandbox can load them once for all its jobs.
WARM_DRIVERS = ("script",)
_SHARED_IMPORT = re.compile(r"^from redraft\.suites\.guest\.(\w+) import (?:\([^)]*\)|.*)", re.M)
# Values and containers whose marshalled size is fixed.
_FIXED = re.compile(rb"(?:[NTF.{0]|i.{4}|g.{8}|y.{16})*+", re.DOTALL)
_BYTES_PER_UNIT = {b"s": 1, b"u": 1, b"l": 2, b"[": 0, b"(": 0, b"<": 0, b">": 0}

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


@cache
def guest_source(name: str) -> str:
    """With each module that it imports in the place of the first statement that does."""
    included = set()

    def text_of(name: str) -> str:
        if name in included:
            return ""
        included.add(name)
        text = files("redraft.suites.guest").joinpath(f"{name}.py").read_text("utf-8")
        return _SHARED_IMPORT.sub(lambda found: text_of(found[1]), text)

    return text_of(name)


def packed(value: Any) -> bytes:
    return marshal.dumps(value, MARSHAL_VERSION)


def run_guest(
    sandbox: Sandbox,
    driver: str,
    listener: Listener,
    code: str,
    plan: Mapping[str, Any],
    limits: Limits,
    more_files: Mapping[str, bytes] = {},
) -> StepResult:
    python, definitions = guest_source(driver), ""
    if driver in WARM_DRIVERS:
        python, definitions = "main()", python
    step = Step(python=python, definitions=definitions, limits=limits)
    if plan.get("sealed"):
        definitions = definitions or guest_source("remote")
        step = replace(step, python="serve_answer()", definitions=definitions, companion=python)
    job = Job(
        steps=(step,),
        files={**more_files, PLAN: packed(plan), CANDIDATE: code.encode(errors="surrogatepass")},
    )
    [result] = sandbox.run(job, listener)
    if not result.stdout.startswith(READY) and result.ending != "killed_sandbox":
        said = last_line(result.stderr) or result
        raise SampleFault(f"the checker failed before it loaded the answer: {said}")
    return result


class Frames:
    """Cuts a report into frames as it arrives."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def read(self, report: bytes) -> Iterator[tuple[bytes, bytes]]:
        """Raises ValueError at a frame that no driver would send."""
        pending = self._pending
        pending += report
        while len(pending) >= HEADER.size:
            kind, length = HEADER.unpack_from(pending)
            if length > MAX_FRAME_BYTES:
                raise ValueError("too long")
            if len(pending) < HEADER.size + length:
                return
            body = bytes(pending[HEADER.size : HEADER.size + length])
            del pending[: HEADER.size + length]
            yield kind, body


def decode(data: bytes) -> Any:
    """Plain data only: marshal is unsafe on code objects, references and invented lengths."""
    at = claimed_items = 0
    while (at := _FIXED.match(data, at).end()) < len(data):  # type: ignore[union-attr]
        unit = _BYTES_PER_UNIT.get(data[at : at + 1])
        if unit is None:
            raise ValueError("not plain data")
        length = abs(int.from_bytes(data[at + 1 : at + 5], "little", signed=True))
        claimed_items += length
        at += 5 + unit * length
        if at > len(data) or claimed_items > len(data):
            raise ValueError("longer than its frame")
    try:
        return marshal.loads(data)
    except (EOFError, TypeError, RecursionError) as error:
        raise ValueError(str(error)) from error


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
