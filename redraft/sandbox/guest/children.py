"""What a fork of the supervisor does to become a step's program."""

import _signal  # type: ignore[import-not-found]
import builtins
import contextlib
import fcntl
import functools
import gc
import os
import resource
import signal
import sys
from types import CodeType, FunctionType
from typing import Any, NoReturn

from redraft.sandbox.guest.layers import enter_ruleset, libc

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
STACK_BYTES = 64 << 20
SEEDERS = {"random": "seed", "numpy.random": "seed", "torch": "manual_seed"}
# A child's descriptors after its standard streams and its report.
SETUP_FAULTS = 4
STARTING_GUN = 5
prctl = libc.prctl


def prepare_for_forks() -> None:
    """Makes this process cheaper to fork."""
    gc.collect()
    gc.freeze()  # keeps a child's collector from copying every shared page
    if hasattr(libc, "malloc_trim"):  # each page that compiling has freed would be mapped again
        libc.malloc_trim(0)


@functools.lru_cache(maxsize=8)
def compiled(source: str) -> CodeType:
    return compile(source, "<step>", "exec")


@functools.lru_cache(maxsize=8)
def defined(source: str) -> dict[str, Any]:
    """Runs a step's definitions, and returns their names."""
    names = {"__name__": "definitions", "__builtins__": builtins}
    exec(source, names)
    prepare_for_forks()
    return names


def fork_step(step: dict[str, Any], descriptors: list[int], config: dict[str, Any]) -> int:
    """Forks a child for a step, and returns its id.

    `descriptors` become its 1 to 4. If there is a fifth, it waits for a byte from that one.
    """
    if step["python"] is not None:  # once, here, and not in every child
        compiled(step["python"])
        defined(step["definitions"])
    pid = os.fork()
    if not pid:
        become_step(step, descriptors, config)
    return pid


def become_step(step: dict[str, Any], descriptors: list[int], config: dict[str, Any]) -> NoReturn:
    try:
        set_up(step, descriptors, config)
        if step["python"] is None:
            execute(step["argv"])
    except BaseException as error:
        os.write(SETUP_FAULTS, f"cannot start {step['argv'] or 'Python'}: {error!r}".encode())
        os._exit(1)
    os.close(SETUP_FAULTS)
    run_python(step, waits=len(descriptors) == STARTING_GUN)


def set_limit(kind: int, value: int | None, may_raise: bool = False) -> None:
    """Sets a limit, unless a lower hard one is in force."""
    if value is None:
        return
    ceiling = resource.getrlimit(kind)[1]
    if ceiling != resource.RLIM_INFINITY:
        value = min(value, ceiling)
    resource.setrlimit(kind, (value, ceiling if may_raise else value))


def set_up(step: dict[str, Any], descriptors: list[int], config: dict[str, Any]) -> None:
    """Gives this process the step's streams, limits and environment."""
    first_free = len(descriptors) + 1
    copies = [fcntl.fcntl(one, fcntl.F_DUPFD, first_free) for one in descriptors]
    for target, copy in enumerate(copies, 1):
        os.dup2(copy, target, inheritable=target < SETUP_FAULTS)
    if config["landlock"]:
        enter_ruleset(config["landlock"]["ruleset"])
    os.dup2(os.open(step["stdin"] or os.devnull, os.O_RDONLY), 0)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())  # the wrapper's enums would cost 0.4 ms
    os.closerange(first_free, 64)
    os.setsid()
    prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    limits = step["limits"]
    set_limit(resource.RLIMIT_CORE, 0)
    set_limit(resource.RLIMIT_STACK, STACK_BYTES, may_raise=True)  # as contest programs do
    set_limit(resource.RLIMIT_AS, limits["address_space_bytes"])
    set_limit(resource.RLIMIT_FSIZE, limits["file_bytes"])
    if config["counts_own_processes"]:
        set_limit(resource.RLIMIT_NPROC, limits["processes"])
    for name, value in step["environment"].items():
        os.environ[name] = value


def execute(argv: list[str]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execvp(argv[0], argv)


def run_python(step: dict[str, Any], waits: bool) -> NoReturn:
    """Runs a step's Python, and exits as the interpreter would."""
    status, leave = 1, os._exit
    try:
        for module, seeder in SEEDERS.items():  # so that a program's luck is the same in every run
            if module in sys.modules:
                getattr(sys.modules[module], seeder)(0)
        names = defined(step["definitions"])
        names["__name__"] = "__main__"
        if waits:
            names.get("rehearse", int)()
            if not os.read(STARTING_GUN, 1):
                leave(0)
            os.close(STARTING_GUN)
        FunctionType(compiled(step["python"]), names)()  # `exec` would add to the recursion's depth
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        with contextlib.suppress(BaseException):
            sys.stdout.flush()
            sys.stderr.flush()
        leave(status)


def raise_setup_fault(descriptor: int) -> None:
    """Raises what a child has written to its SETUP_FAULTS, if anything."""
    fault = os.read(descriptor, 4096)
    os.close(descriptor)
    if fault:
        raise OSError(fault.decode())
