"""Starts the driver, and reads what it sends without trusting it."""

import marshal
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from redraft.benchmarks.plus.driver import CANDIDATE, MARSHAL_VERSION, READY
from redraft.errors import SampleFault
from redraft.sandbox.base import Job, Limits, Listener, Sandbox, Step, StepResult

# Values and containers whose marshalled size is fixed.
_FIXED = re.compile(rb"(?:[NTF.{0]|i.{4}|g.{8}|y.{16})*+", re.DOTALL)
_BYTES_PER_UNIT = {b"s": 1, b"u": 1, b"l": 2, b"[": 0, b"(": 0, b"<": 0, b">": 0}


@cache
def driver_source() -> str:
    return files("redraft.benchmarks.plus").joinpath("driver.py").read_text("utf-8")


def run_driver(
    sandbox: Sandbox,
    listener: Listener,
    *,
    code: str,
    entry_point: str,
    inputs: bytes,
    seconds: Sequence[float],
    total_seconds: float,
    whole_bytes: int,
    reporting_seconds: float = 0,
    iterate: bool = False,
    timed: bool = False,
) -> StepResult:
    """A result of more than `whole_bytes` is reported as its digest."""
    plan = {"entry_point": entry_point, "seconds": seconds, "iterate": iterate, "timed": timed}
    plan["whole_bytes"] = whole_bytes
    # The driver's own timer sees CPU time alone. This one also catches a program that sleeps.
    limits = Limits(
        seconds=total_seconds + reporting_seconds,
        seconds_between_reports=max(seconds) + 0.5 + reporting_seconds,
        output_bytes=4096,
    )
    job = Job(
        steps=(Step(python=driver_source(), limits=limits),),
        files={
            "plan": marshal.dumps(plan, MARSHAL_VERSION),
            "inputs": inputs,
            CANDIDATE: code.encode(errors="surrogatepass"),
        },
    )
    [result] = sandbox.run(job, listener)
    if not result.stdout.startswith(READY) and result.ending != "killed_sandbox":
        said = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise SampleFault(f"the checker failed before it loaded the answer: {said or result}")
    return result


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
