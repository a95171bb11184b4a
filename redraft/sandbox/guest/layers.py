"""Landlock's calls, and the rulesets that say which files a process may use."""

import ctypes
import os
import stat
import struct
from collections.abc import Iterator

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446  # the same on every processor
RULE_PATH_BENEATH = 1
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 14
MAKE_DEVICES = 1 << 6 | 1 << 11
EVERY_RIGHT = (1 << 15) - 1  # of ABI 3
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE  # the others are for folders alone
READ = EXECUTE | READ_FILE | READ_DIR
libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> int:
    """Returns what a function of libc has, or raises its error."""
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def landlock_abi() -> int:
    """Returns the version of the kernel's Landlock. Raises OSError if there is none."""
    return checked(libc.syscall(CREATE_RULESET, None, ctypes.c_size_t(0), 1))


def make_ruleset(grants: list[tuple[str, int]]) -> int:
    """Returns the descriptor of a ruleset that refuses all but these rights beneath these paths."""
    handled = struct.pack("Q", EVERY_RIGHT)
    ruleset = checked(libc.syscall(CREATE_RULESET, handled, ctypes.c_size_t(len(handled)), 0))
    for path, rights in grants:
        try:
            descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except (FileNotFoundError, PermissionError):
            continue
        mode = os.fstat(descriptor).st_mode
        if not stat.S_ISLNK(mode):  # what a link leads to must have a grant of its own
            allowed = rights if stat.S_ISDIR(mode) else rights & FILE_RIGHTS
            rule = struct.pack("=Qi", allowed, descriptor)
            checked(libc.syscall(ADD_RULE, ruleset, RULE_PATH_BENEATH, rule, 0))
        os.close(descriptor)
    return ruleset


def enter_ruleset(ruleset: int) -> None:
    """Confines this process, and all that it starts, for good."""
    checked(libc.syscall(RESTRICT_SELF, ruleset, 0))


def all_but(hidden: list[str], path: str) -> Iterator[str]:
    """Yields paths that cover a folder, except what is hidden: Landlock has no rule that denies."""
    within = [secret for secret in hidden if secret.startswith(f"{path}/")]
    if not within:
        yield path
    elif os.access(path, os.R_OK):
        for name in os.listdir(path):
            if f"{path}/{name}" not in within:
                yield from all_but(within, f"{path}/{name}")
