"""Runs the candidate and then a script of tests, with the same globals.

The host has put calls of a `Recorder` into the script. Its own frames: S a site that is reached,
with a call's arguments; C the same for a case of a list; X the values in a failed assertion; P the
end, with what was measured.
"""

import sys
from itertools import islice
from marshal import dumps
from os import _exit
from typing import Any

from redraft.suites.guest.reporting import (
    CANDIDATE,
    LEAVES,
    PLAN,
    TESTS,
    candidate_source,
    describe,
    encode,
    hand_over,
    new_module,
    run_source,
    send,
    take,
)

PROBE = "_redraft_"
SHOWN_BYTES = 1 << 20
ARGUMENT_BYTES = 1 << 16
INSPECTED_ITEMS = 256
UNLIKE = (object(), None, True, False, -1.5, "?", [None], (None,))


def equals_anything(value: Any) -> bool:
    pending = [value]
    for item in islice(pending, INSPECTED_ITEMS):
        kind = type(item)
        if kind in (list, tuple, dict):
            pending += islice(item.values() if kind is dict else item, 16)
        elif kind not in LEAVES:
            try:
                if sum(bool(item == other) for other in UNLIKE) > 1:
                    return True
            except Exception:
                pass  # an honest class may assume its own kind
    return False


class Recorder:
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.measured: Any = None

    def reach(self, site: int) -> bool:
        self.values.pop("left", None)
        self.values.pop("right", None)
        send(b"S", dumps((site, b""), 2))
        return True

    def keep(self, name: str, value: Any) -> Any:
        self.values[name] = value
        return value

    def call(self, site: int, shown: bool, function: Any, /, *arguments: Any, **named: Any) -> Any:
        """`shown` says that the source of the call already shows its arguments."""
        packed = b"" if shown or named else encode(arguments)
        send(b"S", dumps((site, packed if len(packed) < ARGUMENT_BYTES else b""), 2))
        self.values.pop("returned", None)
        result = self.values["returned"] = function(*arguments, **named)
        if type(result) not in LEAVES and equals_anything(result):
            raise TypeError("the result claims to be equal to anything")
        return result

    def announce(self, case: int, arguments: Any) -> None:
        """This and the next serve a script that runs a list of cases."""
        packed = encode(tuple(arguments))
        send(b"C", dumps((case, packed if len(packed) < ARGUMENT_BYTES else b""), 2))

    def require(self, accepted: bool, actual: Any, expected: Any) -> None:
        if not accepted or equals_anything(actual):
            self.values = {"left": actual, "right": expected}
            raise AssertionError


def main() -> None:
    plan, source, probe = take(PLAN), candidate_source(), Recorder()
    names = new_module(plan["module"])
    sys.path.append(".")
    sys.stdin.close()  # there is no input to wait for
    run_source(plan["preamble"], "<preamble>", names)
    tests = compile(plan["tests"], TESTS, "exec", dont_inherit=True)
    hand_over()
    try:
        run_source(source, CANDIDATE, names)
        send(b"L", b"")
        names[PROBE] = probe
        exec(tests, names)
        send(b"P", encode((plan["token"], probe.measured)))
    except BaseException as error:
        send(b"E", describe(error))
        if isinstance(error, AssertionError):
            values = {name: encode(value) for name, value in probe.values.items()}
            send(b"X", dumps({k: v for k, v in values.items() if len(v) < SHOWN_BYTES}, 2))
    _exit(0)


if __name__ == "__main__":
    main()
