"""Calls the answer on each input of a plus task, and reports what came back.

It knows no expected value and gives no verdict, so an answer gains nothing by reading or forging
any of it.
"""

from collections.abc import Iterable
from hashlib import sha256
from io import BytesIO
from marshal import loads
from pickle import Pickler
from signal import ITIMER_PROF, setitimer
from time import process_time
from typing import Any

from redraft.suites.guest.events import LOADING, Failed, Loaded, Returned, Timed, send
from redraft.suites.guest.plans import ANSWER_FILE, PlusPlan
from redraft.suites.guest.replaying import Cells
from redraft.suites.guest.running import (
    describe,
    discount_own_frames,
    finish,
    hand_over,
    new_module,
    read_answer,
    run_source,
    take_plan,
)
from redraft.suites.guest.values import LEAVES, encode

SLICE_ITEMS = 4096
NEVER_ITERATED = LEAVES | {dict, set, tuple}


def pickled(value: object) -> bytes:
    """Pickles a value, only to hash it. That is four times as fast as `encode`, but less exact."""
    file = BytesIO()
    pickler = Pickler(file, 5)
    pickler.fast = True  # no back-references
    try:
        pickler.dump(value)
    except Exception:
        return encode(value)
    return file.getvalue()


def digest(pieces: Iterable[bytes]) -> tuple[int, bytes]:
    """Returns the size of an encoded value, and a short stand-in for it."""
    size, hashed = 0, sha256()
    for piece in pieces:
        size += len(piece)
        hashed.update(piece)
    return size, encode((..., hashed.digest(), f"<a value of {size >> 20} MiB>"))


def value_or_digest(value: object, max_bytes: int) -> bytes:
    """Encodes a value, or its digest if it is too large."""
    # A long sequence is taken a slice at a time: one of MBPP+'s would fill 1.1 GB.
    if isinstance(value, list | tuple) and len(value) > SLICE_ITEMS:
        # With a small limit this is a first look, and a mismatch only brings a closer one.
        pack = pickled if max_bytes < 1 << 20 else encode
        starts = range(0, len(value), SLICE_ITEMS)
        size, short = digest(pack(value[at : at + SLICE_ITEMS]) for at in starts)
        if size > max_bytes:
            return short
    whole = encode(value)
    return whole if len(whole) <= max_bytes else digest([whole])[1]


def load(source: str, cells: Cells, entry_point: str) -> Any:
    """Runs the answer's top level, and returns its function."""
    names = new_module("solution")  # not __main__, so a main guard stays shut
    run_source(cells.replay(source, names), ANSWER_FILE, names)
    if entry_point not in names:
        raise NameError(f"the code does not define {entry_point}")
    return names[entry_point]


def run_tests(function: Any, inputs: list[Any], plan: PlusPlan) -> None:
    """Sends a result for each input."""
    times = []
    for test in range(plan.first, len(inputs)):
        # SIGPROF ends the process, so no `except` can swallow it. It counts CPU time alone.
        setitimer(ITIMER_PROF, plan.seconds[test])
        began = process_time() if plan.is_timed else 0
        try:
            result = function(*inputs[test])
            if plan.is_timed:
                times.append(process_time() - began)
            if plan.iterates and type(result) not in NEVER_ITERATED:
                result = list(result)
            setitimer(ITIMER_PROF, 0)
            value = value_or_digest(result, plan.max_value_bytes)
        except BaseException as error:
            send(Failed(test, describe(error)))
            if not plan.goes_on:
                return
        else:
            send(Returned(test, value))
            del result  # or freeing it would be timed with the next test
    if plan.is_timed:
        send(Timed(times, process_time() - sum(times)))


def main() -> None:
    plan = PlusPlan(*take_plan())
    inputs = loads(plan.inputs)
    source = read_answer()
    cells = Cells()
    discount_own_frames(deeper=0)  # `run_tests` stands where a module that calls it would
    hand_over()
    try:
        function = load(source, cells, plan.entry_point)
    except BaseException as error:
        send(Failed(LOADING, describe(error)))
    else:
        send(Loaded())
        run_tests(function, inputs, plan)
    finish()
