"""How every driver starts, and tells the host what happened.

A frame is a kind, a length and a body. L says that the program loaded; E describes an exception.
"""

import builtins

# A driver gets built-ins of its own, so a candidate may break the shared ones.
__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

import json
import os
import re
import struct
import sys
import types
from collections import UserList, UserString
from collections.abc import Mapping, Set
from marshal import dumps, loads
from numbers import Number
from os import write
from typing import Any

REPORT = 3
HEADER = struct.Struct(">cI")
# Version 2 has no back-references, so equal values of the same types give equal bytes.
MARSHAL_VERSION = 2
CANDIDATE = "solution.py"
TESTS = "tests.py"
PLAN, INPUTS = ".redraft-plan", ".redraft-inputs"  # no task has files of these names
CANDIDATE_PATH = os.path.abspath(CANDIDATE)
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


def describe(error: BaseException) -> bytes:
    frames, test_lines, step = [], [], error.__traceback__
    while step:
        code = step.tb_frame.f_code
        if code.co_filename == CANDIDATE and step.tb_lineno:
            frames.append((step.tb_lineno, code.co_name))
        elif code.co_filename == TESTS and step.tb_lineno:
            test_lines.append(step.tb_lineno)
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
        "test_line": test_lines[-1] if test_lines else None,
    }
    return json.dumps(description).encode()


def take(name: str) -> Any:
    """A file that the host marshalled. The candidate will not find it lying about."""
    with open(name, "rb") as file:
        content = loads(file.read())
    os.unlink(name)
    return content


def candidate_source() -> str:
    with open(CANDIDATE, "rb") as file:
        return file.read().decode(errors="surrogatepass")


def new_module(name: str) -> dict[str, Any]:
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(__builtins__=builtins, __file__=CANDIDATE_PATH)
    return vars(module)


def run_source(source: str, filename: str, names: dict[str, Any]) -> None:
    exec(compile(source, filename, "exec", dont_inherit=True), names)


def import_module(name: str) -> Any:
    """`importlib` is not among the modules that a warm interpreter has."""
    __import__(name)
    return sys.modules[name]


def hand_over() -> None:
    """Whatever goes wrong before this is our fault."""
    sys.stdout = sys.stderr = open(os.devnull, "w", errors="ignore")  # noqa: SIM115
    write(1, READY)
