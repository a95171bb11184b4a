"""Calls the candidate on each input and reports what came back.

It knows no expected value and gives no verdict, so a candidate gains nothing by reading or forging
any of it. Its own frames: V a value; T the times taken.
"""

import signal
from collections.abc import Iterable
from hashlib import sha256
from io import BytesIO
from marshal import dumps
from os import _exit
from pickle import Pickler
from time import process_time
from typing import Any

from redraft.suites.guest.reporting import (
    CANDIDATE,
    INPUTS,
    LEAVES,
    PLAN,
    candidate_source,
    describe,
    encode,
    hand_over,
    new_module,
    run_source,
    send,
    take,
)

PIECE_ITEMS = 4096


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


def load(source: str, entry_point: str) -> Any:
    names = new_module("solution")  # not __main__, so a main guard stays shut
    run_source(source, CANDIDATE, names)
    if entry_point not in names:
        raise NameError(f"the code does not define {entry_point}")
    return names[entry_point]


def run_tests(function: Any, inputs: list[Any], plan: dict[str, Any]) -> None:
    # SIGPROF ends the process, so no `except` can swallow it. It counts CPU time alone.
    set_timer, timer = signal.setitimer, signal.ITIMER_PROF
    timed, iterate, times = plan["timed"], plan["iterate"], []
    for arguments, seconds in list(zip(inputs, plan["seconds"], strict=True))[plan["first"] :]:
        set_timer(timer, seconds)
        started = process_time() if timed else 0
        try:
            result = function(*arguments)
        except Exception as error:
            if not plan["goes_on"]:
                raise
            send(b"E", describe(error))
            continue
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
    plan, inputs, source = take(PLAN), take(INPUTS), candidate_source()
    hand_over()
    try:
        function = load(source, plan["entry_point"])
        send(b"L", b"")
        run_tests(function, inputs, plan)
    except BaseException as error:
        send(b"E", describe(error))
    _exit(0)


if __name__ == "__main__":
    main()
