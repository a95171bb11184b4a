"""Runs the candidate and then a script of tests, in two processes or with the same globals.

The host has put calls of a `Recorder` into the script. Its own frames: S a site that is reached,
with a call's arguments; C the same for a case of a list; X the values in a failed assertion; P the
end, with what was measured.
"""

import sys
from marshal import dumps
from os import _exit
from typing import Any

from redraft.suites.guest.guards import UNLIKE, Guard, equals_anything
from redraft.suites.guest.remote import Caller, described
from redraft.suites.guest.reporting import (
    CANDIDATE,
    LEAVES,
    PLAN,
    TESTS,
    candidate_source,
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


class Recorder:
    def __init__(self, unlike: list[Any]) -> None:
        self.unlike = unlike  # no result may equal all the values of one row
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
        if type(result) not in LEAVES and equals_anything(result, self.unlike):
            raise TypeError("the result claims to be equal to anything")
        return result

    def announce(self, case: int, arguments: Any) -> None:
        """This and the next serve a script that runs a list of cases."""
        packed = encode(tuple(arguments))
        send(b"C", dumps((case, packed if len(packed) < ARGUMENT_BYTES else b""), 2))

    def require(self, accepted: bool, actual: Any, expected: Any) -> None:
        if not accepted or equals_anything(actual, self.unlike):
            self.values = {"left": actual, "right": expected}
            raise AssertionError


def main() -> None:
    plan, source = take(PLAN), candidate_source()
    answer = Caller() if plan["sealed"] else None
    replaced = sys.modules.get(plan["module"])
    probe = Recorder([] if answer else UNLIKE if plan["guarded"] else UNLIKE[:1])
    names = new_module(plan["module"])
    sys.stdin.close()  # there is no input to wait for
    guard = None
    if answer:  # its folder is not on this process's path, since it could write a module there
        run_source(plan["given"], "<given>", names)
    else:
        sys.path.append(".")
        run_source(plan["preamble"], "<preamble>", names)
        guard = Guard(plan["tests"], plan["given"], plan["names"]) if plan["guarded"] else None
    if guard:
        tests = guard.compile(plan["tests"], TESTS)
    else:
        tests = compile(plan["tests"], TESTS, "exec", dont_inherit=True)
    hand_over()
    try:
        if answer:
            names.update(answer.load(plan, source, [*sys.path, "."]))
        else:
            run_source(source, CANDIDATE, names)
        send(b"L", b"")
        names[PROBE] = probe
        exec(tests, names)
        send(b"P", encode((plan["token"], probe.measured)))
    except BaseException as error:
        send(b"E", described(error))
        if isinstance(error, AssertionError):
            values = {name: encode(value) for name, value in probe.values.items()}
            send(b"X", dumps({k: v for k, v in values.items() if len(v) < SHOWN_BYTES}, 2))
    if not (answer and plan["leaves_no_trace"]):
        _exit(0)
    del sys.modules[plan["module"]]  # this process may serve other tests
    if replaced:
        sys.modules[plan["module"]] = replaced
