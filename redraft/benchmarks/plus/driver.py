"""Runs inside the sandbox, in the candidate's process. Standard library only; Python 3.10.

It calls the candidate on each input and reports what came back. It knows no expected value and
gives no verdict, so a candidate gains nothing by reading or forging any of it.

A frame is a kind, a length and a body: L loaded; V a value; E an exception; T the times taken.
"""

import builtins

# The functions below get built-ins of their own, so a candidate may break the shared ones.
__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

import json
import os
import re
import signal
import struct
import sys
import types
from collections import UserList, UserString
from collections.abc import Mapping, Set
from marshal import dumps, loads
from numbers import Number
from os import _exit, write
from time import process_time
from typing import Any

REPORT = 3
HEADER = struct.Struct(">cI")
# Version 2 has no back-references, so equal values of the same types give equal bytes.
MARSHAL_VERSION = 2
CANDIDATE = "solution.py"
READY = b"ready"
LEAVES = frozenset([type(None), bool, int, float, complex, str, bytes])
# The base type's own method, which a subclass cannot override.
UNWRAP: list[tuple[type, Any]] = [
    (int, int.__int__),
    (float, float.__float__),
    (str, str.__str__),
    (complex, lambda value: complex.__pos__(value)),
    (bytes, lambda value: bytes(memoryview(value))),
    (bytearray, lambda value: bytes(memoryview(value))),
    (UserString, str),
]


def send(kind: bytes, body: bytes) -> None:
    frame = HEADER.pack(kind, len(body)) + body
    written = write(REPORT, frame)
    while written < len(frame):
        written += write(REPORT, memoryview(frame)[written:])


def scrubbed(text: str) -> str:
    """Without the host's paths, or addresses that would differ from run to run."""
    for folder in sorted([*sys.path, sys.base_prefix, os.environ["HOME"]], key=len, reverse=True):
        text = text.replace(folder + "/", "") if folder.count("/") > 1 else text
    return re.sub(r" at 0x[0-9a-f]+", "", text)


def opaque(value: object) -> tuple[object, ...]:
    """Stands for a value that is not plain data. Its own idea of equality stays behind."""
    try:
        shown = scrubbed(repr(value)[:2000])[:200]
    except Exception:
        shown = "..."
    return (..., type(value).__name__, shown)


def plain(value: Any) -> object:
    kind = type(value)
    if kind in LEAVES:
        return value
    for container in (list, tuple, set, frozenset):
        if issubclass(kind, container):
            return container(map(plain, value))
    for base, unwrap in UNWRAP:
        if issubclass(kind, base):
            return unwrap(value)
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        return set(map(plain, value))
    if isinstance(value, UserList):
        return plain(value.data)
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.generic | numpy.ndarray) and value.ndim == 0:
        item = value.item()
        return item if type(item) in LEAVES else plain_number(item)
    return plain_number(value) if isinstance(value, Number) else opaque(value)


def plain_number(value: Any) -> object:
    """A Fraction or a Decimal counts as the int or float that it equals exactly."""
    for kind in (int, float):
        try:
            if kind(value) == value:
                return kind(value)
        except (ArithmeticError, TypeError, ValueError):
            pass
    return opaque(value)


def encode(value: object) -> bytes:
    if "numpy" not in sys.modules:  # marshal would take a NumPy number for its raw bytes
        try:
            return dumps(value, MARSHAL_VERSION)  # type: ignore[arg-type]
        except ValueError:
            pass
    try:
        return dumps(plain(value), MARSHAL_VERSION)  # type: ignore[arg-type]
    except (RecursionError, TypeError, ValueError):
        return dumps(opaque(value), MARSHAL_VERSION)  # type: ignore[arg-type]


def describe(error: BaseException) -> bytes:
    frames, step = [], error.__traceback__
    while step:
        code = step.tb_frame.f_code
        if code.co_filename == CANDIDATE and step.tb_lineno:
            frames.append((step.tb_lineno, code.co_name))
        step = step.tb_next
    error.__traceback__ = None  # frees whatever filled the memory
    try:
        message = str(error)
    except Exception:
        message = ""
    if isinstance(error, SyntaxError) and error.filename == CANDIDATE:
        frames, message = [(error.lineno or 1, "<module>")], error.msg
    name = type(error).__name__
    description = {
        "error": f"{name}: {scrubbed(message[:2000])}" if message else name,
        "out_of_memory": isinstance(error, MemoryError),
        "frames": frames[-1000:],
    }
    return json.dumps(description).encode()


def load(source: bytes, entry_point: str) -> Any:
    # Not named __main__, so a main guard stays shut.
    module = sys.modules["solution"] = types.ModuleType("solution")
    vars(module)["__builtins__"] = builtins
    text = source.decode(errors="surrogatepass")
    exec(compile(text, CANDIDATE, "exec", dont_inherit=True), vars(module))
    if entry_point not in vars(module):
        raise NameError(f"the code does not define {entry_point}")
    return vars(module)[entry_point]


def run_tests(function: Any, inputs: list[Any], plan: dict[str, Any]) -> None:
    # SIGPROF ends the process, so no `except` can swallow it. It counts CPU time alone.
    set_timer, timer = signal.setitimer, signal.ITIMER_PROF
    timed, iterate, times = plan["timed"], plan["iterate"], []
    for arguments, seconds in zip(inputs, plan["seconds"], strict=True):
        set_timer(timer, seconds)
        started = process_time() if timed else 0
        result = function(*arguments)
        if timed:
            times.append(process_time() - started)
        if iterate and type(result) not in LEAVES | {dict, set, tuple}:
            result = list(result)
        set_timer(timer, 0)
        send(b"V", encode(result))
    if timed:
        send(b"T", dumps(times))


def main() -> None:
    with open("plan", "rb") as file:
        plan = loads(file.read())
    with open("inputs", "rb") as file:
        inputs = loads(file.read())
    with open(CANDIDATE, "rb") as file:
        source = file.read()
    sys.stdout = sys.stderr = open(os.devnull, "w", errors="ignore")  # noqa: SIM115
    write(1, READY)  # whatever goes wrong before this is our fault
    try:
        function = load(source, plan["entry_point"])
        send(b"L", b"")
        run_tests(function, inputs, plan)
    except BaseException as error:
        send(b"E", describe(error))
    _exit(0)


if __name__ == "__main__":
    main()
