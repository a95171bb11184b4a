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
from collections.abc import Iterable, Mapping, Set
from hashlib import sha256
from io import BytesIO
from marshal import dumps, loads
from numbers import Number
from os import _exit, write
from pickle import Pickler
from time import process_time
from typing import Any

REPORT = 3
HEADER = struct.Struct(">cI")
# Version 2 has no back-references, so equal values of the same types give equal bytes.
MARSHAL_VERSION = 2
CANDIDATE = "solution.py"
READY = b"ready"
PIECE_ITEMS = 4096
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
    return re.sub(r" at 0x[0-9a-f]+", "", text).encode(errors="backslashreplace").decode()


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


def pickled(value: object) -> bytes:
    """Four times as fast as `encode`, but look-alikes differ. It is only ever hashed."""
    pickler = Pickler(file := BytesIO(), 5)
    pickler.fast = True  # no back-references
    try:
        pickler.dump(value)
    except Exception:
        return encode(value)
    return file.getvalue()


def digest(pieces: Iterable[bytes]) -> tuple[int, bytes]:
    size, hashed = 0, sha256()
    for piece in pieces:
        size += len(piece)
        hashed.update(piece)
    return size, encode((..., hashed.digest(), f"<a value of {size >> 20} MiB>"))


def value_or_digest(value: object, most_bytes: int) -> bytes:
    """A long sequence is taken a piece at a time: one of MBPP+'s would fill 1.1 GB."""
    if isinstance(value, list | tuple) and len(value) > PIECE_ITEMS:
        # With a small limit this is a first look, and a mismatch only brings a closer one.
        pack = pickled if most_bytes < 1 << 20 else encode
        starts = range(0, len(value), PIECE_ITEMS)
        size, short = digest(pack(value[at : at + PIECE_ITEMS]) for at in starts)
        if size > most_bytes:
            return short
    whole = encode(value)
    return whole if len(whole) <= most_bytes else digest([whole])[1]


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
        send(b"V", value_or_digest(result, plan["whole_bytes"]))
        del result  # or freeing it would be timed with the next test
    if timed:
        send(b"T", dumps((times, process_time() - sum(times))))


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
