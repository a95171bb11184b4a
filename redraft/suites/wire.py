"""Starts a driver, and reads what it sends without trusting it."""

import marshal
import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from redraft.errors import SampleFault
from redraft.sandbox.base import MIB, Job, Limits, Listener, Sandbox, Step, StepResult, last_line
from redraft.suites.guest.reporting import CANDIDATE, HEADER, MARSHAL_VERSION, READY

MOST_FRAME_BYTES = 32 * MIB
_SHARED_IMPORT = re.compile(r"^from redraft\.suites\.guest\.(\w+) import (?:\([^)]*\)|.*)", re.M)
# Values and containers whose marshalled size is fixed.
_FIXED = re.compile(rb"(?:[NTF.{0]|i.{4}|g.{8}|y.{16})*+", re.DOTALL)
_BYTES_PER_UNIT = {b"s": 1, b"u": 1, b"l": 2, b"[": 0, b"(": 0, b"<": 0, b">": 0}


@cache
def guest_source(name: str) -> str:
    text = files("redraft.suites.guest").joinpath(f"{name}.py").read_text("utf-8")
    return _SHARED_IMPORT.sub(lambda found: guest_source(found[1]), text)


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
    job = Job(
        steps=(Step(python=guest_source(driver), limits=limits),),
        files={"plan": packed(plan), CANDIDATE: code.encode(errors="surrogatepass"), **more_files},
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
            if length > MOST_FRAME_BYTES:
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


def is_opaque(value: object) -> bool:
    """Whether the driver sent a type's name and a repr in place of the value."""
    return type(value) is tuple and len(value) == 3 and value[0] is ...


def is_digest(value: Any) -> bool:
    return is_opaque(value) and type(value[1]) is bytes
