"""The first process of a Landlock sandbox, which stays outside it.

It forks the supervisor, answers the calls that the filter sends to it, and clears up at the end.
This text is sent ahead of the supervisor's, and only the confined fork runs on into that.
"""

import _socket
import contextlib
import ctypes
import fcntl
import json
import os
import select
import signal
import struct
import sys
import time
from typing import Any, NoReturn

from redraft.sandbox.guest.answers import Answers, Call, Unsupported
from redraft.sandbox.guest.children import (
    PR_SET_CHILD_SUBREAPER,
    PR_SET_NO_NEW_PRIVS,
    PR_SET_PDEATHSIG,
)
from redraft.sandbox.guest.frames import UNSUPPORTED
from redraft.sandbox.guest.layers import (
    EVERY_RIGHT,
    FILE_RIGHTS,
    MAKE_DEVICES,
    READ,
    READ_DIR,
    all_but,
    checked,
    enter_ruleset,
    libc,
    make_ruleset,
)
from redraft.sandbox.guest.processes import descendants, kill_descendants, kill_directly
from redraft.sandbox.guest.shared_memory import WithoutDevShm

DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]
MACHINE_FACTS = ["/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu"]
SCRATCH_WATCH_SECONDS = 0.25
MIN_FILE_BYTES = 1024  # as which an empty file counts, so that a walk has an end
CAPABILITY_VERSION = 0x20080522
SET_MODE_FILTER, NEW_LISTENER, WAIT_KILLABLE_RECV = 1, 1 << 3, 1 << 5
# The listener's requests, with `struct seccomp_notif` and `struct seccomp_notif_resp`.
NOTIF_RECV, NOTIF_SEND, NOTIF_SET_FLAGS, SYNC_WAKE_UP = 0xC0502100, 0xC0182101, 0x40082104, 1
NOTIFICATION, RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
REMOVAL = 'exec 2>/dev/null; chmod -R u+rwx "$0"; rm -rf "$0"'


def fork_supervisor(config: dict[str, Any]) -> None:
    """Returns only in a confined fork. The first process stays behind as its warden."""
    checked(libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    checked(libc.capset(struct.pack("Ii", CAPABILITY_VERSION, 0), bytes(24)))
    checked(libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
    wardens_end, supervisors_end = _socket.socketpair()
    if supervisor := os.fork():
        supervisors_end.close()
        serve_as_warden(supervisor, wardens_end, config)
    wardens_end.close()
    os.dup(supervisors_end.fileno())  # when this closes, the warden knows that we have ended
    os.setsid()
    signal.signal(signal.SIGRTMAX, end_without_warden)
    checked(libc.prctl(PR_SET_PDEATHSIG, signal.SIGRTMAX, 0, 0, 0))
    confine_files(config)
    # It stays open here too: a call that has lost its warden must wait, and not fail.
    listener = install_filter(config["landlock"])
    rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))
    supervisors_end.sendmsg([b"."], [rights])
    sys.meta_path.insert(0, WithoutDevShm())


def confine_files(config: dict[str, Any]) -> None:
    """Enters the supervisor's layer, and leaves ready the narrower one that each child enters."""
    settings = config["landlock"]
    common = [(folder, EVERY_RIGHT & ~MAKE_DEVICES) for folder in config["scratch"]]
    common += [(device, FILE_RIGHTS) for device in DEVICES]
    common += [(path, READ) for path in MACHINE_FACTS]
    shown = {part for path in settings["shown"] for part in all_but(settings["hidden"], path)}
    listed = [(folder, READ_DIR) for folder in settings["listed"]]
    inner = make_ruleset([*common, *listed, *((path, READ) for path in shown)])
    # Few rules, since each child's layer begins as a copy of this one.
    outer = make_ruleset([*common, *((path, READ) for path in [*settings["shown"], "/proc"])])
    enter_ruleset(outer)
    os.dup2(inner, settings["ruleset"], inheritable=False)
    os.close(inner)
    os.close(outer)


def install_filter(settings: dict[str, Any]) -> int:
    """Puts this process under the filter, and returns the filter's listener."""
    code = bytes.fromhex(settings["filter"])
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    flags = NEW_LISTENER | WAIT_KILLABLE_RECV
    try:
        return checked(libc.syscall(settings["calls"]["seccomp"], SET_MODE_FILTER, flags, program))
    except OSError as error:
        sys.exit(f"no seccomp filter with a listener can be installed: {error.strerror}")


def end_without_warden(*_: object) -> None:
    """Ends the supervisor and its programs."""
    for process in descendants():
        kill_directly(process.pid)
    os._exit(1)


def serve_as_warden(supervisor: int, line: _socket.socket, config: dict[str, Any]) -> NoReturn:
    for ending in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):  # we follow the supervisor
        signal.signal(ending, signal.SIG_IGN)
    for path in filter(os.path.exists, MACHINE_FACTS):
        os.open(path, os.O_PATH)  # else the kernel may drop its inode, and so our rule for it
    try:
        _, rights, _, _ = line.recvmsg(1, _socket.CMSG_LEN(4))
        if rights:
            [listener] = struct.unpack("i", rights[0][2])
            watch(listener, line.fileno(), Answers(supervisor, config["scratch"]), config)
    except Unsupported as need:
        os.ftruncate(2, 0)
        os.pwrite(2, f"{UNSUPPORTED}{need}".encode(errors="replace"), 0)
    except Exception as error:
        os.write(2, f"the warden failed: {error!r}".encode())
    finally:
        os.kill(supervisor, signal.SIGKILL)  # first, so that it reports no program's death
        os.waitpid(supervisor, 0)
        kill_descendants(is_isolated=False)
        os.execv("/bin/sh", ["sh", "-c", REMOVAL, config["landlock"]["root"]])


def watch(listener: int, line: int, answers: Answers, config: dict[str, Any]) -> None:
    """Answers calls, and measures the scratch folders, until the supervisor has ended."""
    with contextlib.suppress(OSError):  # from Linux 6.6, we can take over the caller's core
        fcntl.ioctl(listener, NOTIF_SET_FLAGS, SYNC_WAKE_UP)
    names = {number: name for name, number in config["landlock"]["calls"].items()}
    limit = config["landlock"]["scratch_bytes"]
    measured_at = time.monotonic()
    while True:
        ready = select.select([listener, line], [], [], SCRATCH_WATCH_SECONDS)[0]
        if line in ready:
            return
        if ready:
            with contextlib.suppress(FileNotFoundError):  # the caller no longer waits
                answer_call(listener, names, answers)
        if time.monotonic() - measured_at >= SCRATCH_WATCH_SECONDS:
            if any(holds_more_than(limit, folder) for folder in config["scratch"]):
                raise Unsupported(f"keeps over {limit >> 20} MiB in a scratch folder")
            measured_at = time.monotonic()


def answer_call(listener: int, names: dict[int, str], answers: Answers) -> None:
    notification = bytearray(NOTIFICATION.size)
    fcntl.ioctl(listener, NOTIF_RECV, notification)
    key, pid, _, number, _, _, *arguments = NOTIFICATION.unpack(notification)
    goes_on, error_number = False, 0
    try:
        goes_on = answers.lets_through(Call(names[number], pid, tuple(arguments)))
    except OSError as error:
        error_number = error.errno or 1
    fcntl.ioctl(listener, NOTIF_SEND, RESPONSE.pack(key, 0, -error_number, goes_on))


def holds_more_than(limit: int, folder: str) -> bool:
    total, folders = 0, [folder]
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                total += max(entry.stat(follow_symlinks=False).st_blocks * 512, MIN_FILE_BYTES)
                if total > limit:
                    return True
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return False


if __name__ == "__main__":
    fork_supervisor(json.loads(sys.argv[-1]))
