"""Assembles rules about system calls into a seccomp filter."""

import errno
import struct
from collections.abc import Iterable
from typing import NamedTuple

from redraft.sandbox.landlock.calls import LAST_KNOWN_CALL, PROCESSORS, call_numbers

ALLOW = 0x7FFF0000
NOTIFY = 0x7FC00000  # the call waits for the answer of whoever holds the filter's listener
_RETURN_ERRNO = 0x00050000

# Classic BPF, and the offsets in `struct seccomp_data`.
_LOAD, _AND, _IF_EQUAL, _IF_GREATER, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_NUMBER, _PROCESSOR, _ARGUMENTS = 0, 4, 16


class Argument(NamedTuple):
    """The condition that an argument's low 32 bits, under a mask, have a value."""

    position: int
    value: int
    mask: int = 0xFFFFFFFF


class Rule(NamedTuple):
    """What becomes of some calls, if all the conditions hold."""

    calls: str  # their names, with spaces between
    action: int
    conditions: tuple[Argument, ...] = ()


def fail(error: int) -> int:
    """Returns the action that skips a call, and gives it this errno."""
    return _RETURN_ERRNO | error


def has_flag(position: int, flag: int) -> Argument:
    return Argument(position, flag, flag)


def assemble(rules: Iterable[Rule], processor: str) -> bytes:
    """Returns a filter in which the first rule that matches decides, and the rest is allowed.

    Another processor's calls, and those that are newer than our table, do not exist under it.
    """
    program = [
        _instruction(_LOAD, _PROCESSOR),
        _instruction(_IF_EQUAL, PROCESSORS[processor], skip_if_true=1),
        _instruction(_RETURN, fail(errno.ENOSYS)),
        _instruction(_LOAD, _NUMBER),
        _instruction(_IF_GREATER, LAST_KNOWN_CALL, skip_if_false=1),
        _instruction(_RETURN, fail(errno.ENOSYS)),
    ]
    numbers = call_numbers(processor)
    for rule in rules:
        body = _body(rule)
        for name in rule.calls.split():
            if (number := numbers[name]) is not None:
                program.append(_instruction(_LOAD, _NUMBER))
                program.append(_instruction(_IF_EQUAL, number, skip_if_false=len(body)))
                program += body
    return b"".join([*program, _instruction(_RETURN, ALLOW)])


def _body(rule: Rule) -> list[bytes]:
    """Returns the instructions that take a rule's action, or run off their end."""
    body = [_instruction(_RETURN, rule.action)]
    for position, value, mask in rule.conditions:
        body = [
            _instruction(_LOAD, _ARGUMENTS + 8 * position),
            _instruction(_AND, mask),
            _instruction(_IF_EQUAL, value, skip_if_false=len(body)),
            *body,
        ]
    return body


def _instruction(code: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, operand)
