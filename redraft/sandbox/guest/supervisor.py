"""The first process of a sandbox. It takes jobs on standard input until that closes.

As process 1 it cannot be signalled from inside, and its end takes every other process with it.
"""

import contextlib
import json
import os
import resource
import signal
import site
import sys
from typing import Any

from redraft.sandbox.guest.channel import receive, receive_header, receive_into, send
from redraft.sandbox.guest.children import (
    PR_SET_CHILD_SUBREAPER,
    PR_SET_DUMPABLE,
    PR_SET_NO_NEW_PRIVS,
    prctl,
    prepare_for_forks,
)
from redraft.sandbox.guest.frames import FAULT, HELLO, JOB, JOB_ENDED, STEP_ENDED
from redraft.sandbox.guest.layers import checked, libc
from redraft.sandbox.guest.sessions import run_session
from redraft.sandbox.guest.steps import Child, can_fork_ahead

# Most programs import some of these, and a fork gets them for nothing.
PRELOADED = ["bisect", "collections", "heapq", "itertools", "math", "random", "re", "string"]
PRELOADED += ["typing"]
KINDS_OF_LIMIT = 16
SIGSET_BYTES = 128
CLONE_NEWUSER = 0x10000000
CAPABILITIES_VERSION = 0x20080522
SYSTEM_V_TABLES = ("shm", "msg", "sem")


class Supervisor:
    """Runs the host's jobs inside a sandbox. Its `config` is made by `supervisor_arguments`."""

    def __init__(self, config: dict[str, Any]) -> None:
        self._config = config
        settle_in(config)
        self._mounts = self._scratch_entries()
        if config["preload"]:
            preload(config["preload"])
        self._child_ended = watch_children()
        self._state_when_new = self._lasting_state()
        self._restore()  # what the imports wrote
        self._last_step: dict[str, Any] = {}
        self._spare: Child | None = None

    def serve(self) -> None:
        if not self._config["overlay_bytes"]:
            prepare_for_forks()
        send(HELLO, f"{sys.implementation.name} {sys.version.split()[0]}")
        while True:
            kind, size = receive_header()
            if kind != JOB:  # a cancel that came too late
                continue
            self._run_job(json.loads(bytes(receive(size))))
            if self._config["overlay_bytes"]:
                send(JOB_ENDED, False)
                os._exit(0)  # the host waits for this, and Python's own exit is slow
            is_as_new = self._restore()
            send(JOB_ENDED, is_as_new)
            # The next job is mostly like the last, and its process is best forked while we wait.
            if is_as_new and can_fork_ahead(self._last_step):
                self._spare = Child(self._last_step, self._config).fork()

    def _run_job(self, job: dict[str, Any]) -> None:
        steps = []
        for changes in job["steps"]:
            self._last_step = self._last_step | changes
            steps.append(self._last_step)
        spare, self._spare = self._spare, None
        if spare and not spare.suits(steps[0]):
            spare.discard()
            spare = None
        furnish_home()
        copy_layers(self._config["layers"])
        remove_files(job["removed"])
        receive_files(job["files"])
        for name in job["executables"]:
            os.chmod(name, 0o755)
        link_files(self._config["links"])
        if job["is_session"]:
            run_session(steps[0], self._config, self._child_ended)
            return
        has_failed = False
        for step in steps:
            if has_failed and not step["always"]:
                continue
            child = spare or Child(step, self._config).fork()
            spare = None
            result = child.run(step["limits"], self._child_ended)
            send(STEP_ENDED, result)
            has_failed |= result["exit_code"] != 0

    def _scratch_entries(self) -> set[str]:
        return {f"{root}/{name}" for root in self._config["scratch"] for name in os.listdir(root)}

    def _lasting_state(self) -> list[object]:
        """Returns what a program could change that emptying the scratch folders would not undo."""
        state: list[object] = [
            own_limits(),
            os.getpriority(os.PRIO_PROCESS, 0),
            os.sched_getaffinity(0),
            os.sched_getscheduler(0),
            [os.stat(root).st_mode for root in self._config["scratch"]],
        ]
        for table in SYSTEM_V_TABLES if self._config["isolated"] else ():
            with contextlib.suppress(OSError):
                descriptor = os.open(f"/proc/sysvipc/{table}", os.O_RDONLY)
                state.append(os.read(descriptor, 4096))
                os.close(descriptor)
        return state

    def _restore(self) -> bool:
        """Empties the scratch folders. Returns False if the sandbox is not as new."""
        try:
            for path in self._scratch_entries() - self._mounts:
                try:
                    os.unlink(path)
                except IsADirectoryError:
                    import shutil  # it loads three libraries, which each fork would pay for

                    shutil.rmtree(path)
            return self._lasting_state() == self._state_when_new
        except (OSError, RecursionError):
            return False


def copy_layers(layers: list[str]) -> None:
    """Copies a kit's layers into the working folder, with the times that builds go by."""
    for layer in layers:
        entries = [f"{layer}/{name}" for name in os.listdir(layer)]
        options = ["-RP", "--preserve=mode,timestamps", "--remove-destination"]
        if entries and os.spawnvp(os.P_WAIT, "cp", ["cp", *options, *entries, "."]):
            raise OSError(f"cannot copy {layer}")


def remove_files(names: list[str]) -> None:
    for name in names:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(name)


def receive_files(sizes: dict[str, int]) -> None:
    """Writes a job's files into the working folder."""
    for name, size in sizes.items():
        if "/" in name:
            os.makedirs(os.path.dirname(name), exist_ok=True)
        # O_ASYNC does nothing here, but a filter then spares us the wait for a warden.
        descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_ASYNC, 0o644)
        receive_into(descriptor, size)
        os.close(descriptor)


def link_files(targets: dict[str, str]) -> None:
    """Gives a kit's files their names in the working folder."""
    for name, target in targets.items():
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        os.symlink(target, name)


def furnish_home() -> None:
    """Copies in the files that an environment's libraries would otherwise make in every job."""
    skeleton = os.environ.get("REDRAFT_HOME_SKELETON")
    for name in os.listdir(skeleton) if skeleton else ():
        import shutil

        target = os.path.join(os.environ["HOME"], name)
        shutil.copytree(f"{skeleton}/{name}", target, copy_function=shutil.copyfile)


def own_limits() -> list[tuple[int, int]]:
    return list(map(resource.getrlimit, range(KINDS_OF_LIMIT)))


def settle_in(config: dict[str, Any]) -> None:
    """Gives up privileges, and sets up what every program inherits."""
    if config["isolated"] and os.getpid() != 1:
        raise OSError("the supervisor has no process namespace of its own")
    if uid := config["become"]:
        for root in config["scratch"]:
            os.chmod(root, 0o1777)
        os.setgroups([])
        os.setresgid(uid, uid, uid)
        os.setresuid(uid, uid, uid)
        if config["overlay_bytes"]:
            config["counts_own_processes"] &= count_processes_apart(uid)
    os.umask(0o022)
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)  # no tracing, and no way to our descriptors through /proc
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    working, temporary = config["scratch"][:2]
    os.chdir(working)
    os.environ["HOME"] = os.environ["TMPDIR"] = temporary
    # Whatever the user's shell had ignored, these must end a program.
    for ending in (signal.SIGHUP, signal.SIGINT, signal.SIGPROF, signal.SIGTERM):
        signal.signal(ending, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    site.setquit()  # programs call exit(), which `python -S` lacks
    for module in () if config["overlay_bytes"] else PRELOADED:
        __import__(module)


def count_processes_apart(uid: int) -> bool:
    """Enters a user namespace, where other sandboxes of this user use up none of our processes.

    Says whether the system has allowed that.
    """
    prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)  # else the files below would be root's
    if libc.unshare(CLONE_NEWUSER):
        return False
    same = f"{uid} {uid} 1"
    for name, text in (("setgroups", "deny"), ("uid_map", same), ("gid_map", same)):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    header = CAPABILITIES_VERSION.to_bytes(4, sys.byteorder) + bytes(4)
    checked(libc.capset(header, bytes(24)))  # the namespace came with every capability
    return True


def watch_children() -> int:
    """Returns a descriptor that is readable when a child has ended.

    Each child would have to remove a handler of the signal, and wait for a warden to do so.
    """
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    mask = (1 << signal.SIGCHLD - 1).to_bytes(SIGSET_BYTES, sys.byteorder)
    return checked(libc.signalfd(-1, mask, os.O_NONBLOCK | os.O_CLOEXEC))


def preload(modules: list[str]) -> None:
    """Imports a kit's modules."""
    furnish_home()
    channel = os.dup(1)
    os.dup2(2, 1)  # what an import prints must not pass for a frame
    for module in modules:
        __import__(module)
    sys.stdout.flush()
    os.dup2(channel, 1)
    os.close(channel)
    if len(os.listdir("/proc/self/task")) > 1:  # a fork would inherit their locks, but not them
        raise OSError(f"importing {', '.join(modules)} starts threads")


if __name__ == "__main__":
    sys.path[:] = filter(None, sys.path)
    limits_at_start = own_limits()
    try:
        Supervisor(json.loads(sys.argv.pop())).serve()
    except (EOFError, ConnectionError):
        pass
    except Exception as error:
        if own_limits() == limits_at_start:  # else a program has crippled us: no fault of ours
            send(FAULT, str(error) or repr(error))
