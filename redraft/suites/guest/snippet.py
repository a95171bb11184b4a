"""Runs DS-1000's tests, which put the candidate into a program of theirs.

Its own frames: T a test case, or the check of the candidate's words, begins; S the program that
holds the candidate; X the case's input and the values that were compared; P the end.
"""

import copy
import json
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from os import _exit
from typing import Any

from redraft.suites.guest.guards import Guard
from redraft.suites.guest.reporting import (
    CANDIDATE,
    CANDIDATE_PATH,
    PLAN,
    TESTS,
    candidate_source,
    describe,
    hand_over,
    new_module,
    run_source,
    scrubbed,
    send,
    take,
)

SURFACE = b"surface"
values: dict[str, Any] = {}


def run_candidate(program: str, names: dict[str, Any]) -> None:
    send(b"S", program.encode(errors="replace"))
    names.setdefault("__file__", CANDIDATE_PATH)
    run_source(program, CANDIDATE, names)


def report(error: BaseException) -> None:
    send(b"E", describe(error))
    shown = {}
    for name, value in values.items():
        with suppress(Exception):
            shown[name] = scrubbed(repr(value)[:2000])
    send(b"X", json.dumps(shown).encode())


def run_context(context: str, code: str, is_guarded: bool) -> None:
    """The 2024 format, in which one script holds the cases, the program and the comparison."""
    names = new_module("tests")
    if guard := Guard(context, "", ["exec"]) if is_guarded else None:
        exec(guard.compile(context, TESTS), names)
    else:
        run_source(context, TESTS, names)
    generate, compare = names["generate_test_case"], names["exec_test"]

    def generate_test_case(number: int) -> Any:
        send(b"T", str(number).encode())
        case = generate(number)
        values.clear()
        with suppress(Exception):
            values["input"] = copy.deepcopy(case[0])  # the candidate may change it
        return case

    def exec_test(actual: Any, expected: Any) -> Any:
        values.update(actual=actual, expected=expected)
        return compare(guard.restored(guard.screened(actual)) if guard else actual, expected)

    names.update(generate_test_case=generate_test_case, exec_test=exec_test, exec=run_candidate)
    names["test_execution"](code)
    if "test_string(" in context:
        values.clear()
        send(b"T", SURFACE)
        names["test_string"](code)


def in_child(work: Callable[[], None]) -> None:
    """Ends this process too, in the same way, unless the work succeeds."""
    if not (child := os.fork()):
        try:
            work()
        except BaseException as error:
            report(error)
            _exit(1)
        _exit(0)
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        if status < 0:
            os.kill(os.getpid(), -status)
        _exit(status)


def run_folder(plan: dict[str, Any], code: str) -> None:
    """The old format: a program for each case pickles its result, and a module compares it."""

    def tests() -> dict[str, Any]:
        run_source(plan["tests"], TESTS, names := new_module("test_code"))
        return names

    def run_program() -> None:
        names = new_module("__main__")
        run_candidate(plan["program"].replace("[insert]", code), names)
        names.clear()  # closes a result file that the program left open

    def compare() -> None:
        values["expected"] = pickle.loads(plan["answers"][number - 1])
        with open(f"result/result_{number}.pkl", "rb") as file:
            values["actual"] = pickle.load(file)
        if tests()["test"](values["actual"], values["expected"]) != 1:
            raise AssertionError

    os.makedirs("result", exist_ok=True)
    for number in range(1, len(plan["answers"]) + 1):
        send(b"T", str(number).encode())
        sys.argv = ["program.py", "--test_case", str(number)]
        in_child(run_program)
        in_child(compare)
    if plan["has_surface_check"]:
        send(b"T", SURFACE)
        if not tests()["stringTest"](code):
            raise AssertionError


def main() -> None:
    plan, code = take(PLAN), candidate_source()
    hand_over()
    try:
        if "answers" in plan:
            run_folder(plan, code)
        else:
            run_context(plan["tests"], code, plan["guarded"])
        send(b"P", plan["token"])
    except BaseException as error:
        report(error)
    _exit(0)


if __name__ == "__main__":
    main()
