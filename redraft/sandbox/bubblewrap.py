"""The bubblewrap sandbox: its namespaces, what it shows of the host, and why it may not start."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from redraft.sandbox.base import SCRATCH_BYTES, Kit, SandboxUnavailable
from redraft.sandbox.connection import JOB_FOLDER, SupervisorFault, supervisor_arguments
from redraft.sandbox.pool import WarmSandbox
from redraft.sandbox.process import ProcessChannel, interpreter
from redraft.sandbox.users import SpareUser
from redraft.sandbox.view import hidden_within, shown_paths, system_links

SCRATCH = [JOB_FOLDER, "/tmp", "/dev/shm"]
NAMESPACES = ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"]
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# What --disable-userns says under gVisor, which lacks that setting.
_CANNOT_FORBID_NESTING = "cannot open /proc/sys/user/max_user_namespaces"
Mounts = Callable[[Kit], list[str]]


def open_bubblewrap(private: Iterable[Path]) -> WarmSandbox:
    """Opens a sandbox. `private` folders stay out of sight, even within a system folder."""
    if sys.platform != "linux":
        raise SandboxUnavailable("bubblewrap needs Linux")
    program = shutil.which("bwrap")
    if program is None:
        raise SandboxUnavailable(
            "bubblewrap is not installed: run `sudo apt-get install bubblewrap`, "
            "or without root `micromamba install -c conda-forge bubblewrap`"
        )
    features = subprocess.run([program, "--help"], capture_output=True, text=True).stdout
    command = [program, *NAMESPACES, "--as-pid-1", "--hostname", "sandbox", "--cap-drop", "ALL"]
    mounts = cache(partial(_mounts, tuple(private), "--size" in features))
    as_user = [*command, "--unshare-user"]
    no_nesting = ["--disable-userns"] if "--disable-userns" in features else []

    launchers = [partial(_launch_in_user_namespace, [*as_user, *no_nesting], mounts)]
    if os.geteuid() == 0:
        launchers.insert(0, partial(_launch_as_spare_user, command, mounts))
    for launch in launchers:
        try:
            return WarmSandbox("bubblewrap", launch)
        except SupervisorFault as error:
            said = str(error)
    if _CANNOT_FORBID_NESTING in said:
        try:
            return WarmSandbox("bubblewrap", partial(_launch_in_user_namespace, as_user, mounts))
        except SupervisorFault as error:
            said = str(error)
    restricted = APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_text().strip() == "1"
    raise SandboxUnavailable(diagnose(said, apparmor_restricts=restricted))


def diagnose(said: str, *, apparmor_restricts: bool) -> str:
    """Returns the cause and the remedy for what bubblewrap said when it failed."""
    if apparmor_restricts and re.search("uid map|loopback|RTM_NEW", said):
        return (
            f"AppArmor keeps bubblewrap from using namespaces ({said}): load a profile for it, "
            "with `scripts/install` or as docs/sandbox.md shows"
        )
    if re.search("namespace|uid map|mount proc|make / slave|pivot_root", said):
        return (
            f"this container or kernel allows no namespaces ({said}): start the container with "
            "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt "
            "systempaths=unconfined`, or use --generation-only here and `redraft score` elsewhere, "
            "or --sandbox landlock where the kernel has it, "
            "or, where programs can harm nothing, --sandbox unsafe-local, which isolates nothing"
        )
    return f"bubblewrap cannot run a program ({said}): try --sandbox docker"


def _launch_as_spare_user(command: list[str], mounts: Mounts, kit: Kit) -> ProcessChannel:
    """Launches as root, which alone can mount a Python under /root. The supervisor then gives
    root up, since no limit on processes binds it."""
    user = SpareUser()
    arguments = supervisor_arguments(
        kit, scratch=SCRATCH, isolated=True, counts_own_processes=True, become=user.uid
    )
    privileges = ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    argv = [*command, *mounts(kit), *privileges, *interpreter(kit), *arguments]
    return ProcessChannel(argv, kit, user.release)


def _launch_in_user_namespace(command: list[str], mounts: Mounts, kit: Kit) -> ProcessChannel:
    # Before Linux 5.14 the kernel's limit counts every process that the user has anywhere.
    kernel = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    arguments = supervisor_arguments(
        kit, scratch=SCRATCH, isolated=True, counts_own_processes=kernel >= (5, 14)
    )
    return ProcessChannel([*command, *mounts(kit), *interpreter(kit), *arguments], kit)


def _mounts(private: Iterable[Path], can_size: bool, kit: Kit) -> list[str]:
    """Returns bubblewrap's arguments for all that a sandbox shows."""
    arguments = ["--proc", "/proc", "--dev", "/dev"]
    for folder in SCRATCH:
        if can_size:
            arguments += ["--size", str(SCRATCH_BYTES)]
        arguments += ["--tmpfs", folder]
    for path in system_links():
        arguments += ["--symlink", str(path.readlink()), str(path)]
    shown = shown_paths(kit)
    covered = hidden_within(shown, private)
    for path in covered:  # only what exists can be covered, and a run's folder is made later
        with suppress(OSError):
            path.mkdir(parents=True)
    covered = set(filter(os.path.isdir, covered))
    # A Python under /tmp must not sit in folders that programs can write to.
    covered |= {
        Path(folder, path.relative_to(folder).parts[0])
        for path in shown
        for folder in SCRATCH
        if path.is_relative_to(folder)
    }
    for path in sorted(shown | covered):
        for parent in reversed(path.parents[:-1]):
            arguments += ["--dir", str(parent)]  # else root's are made unreadable to others
        arguments += (
            ["--ro-bind", str(path), str(path)] if path in shown else ["--tmpfs", str(path)]
        )
    for source, target in kit.binds:
        for parent in reversed(Path(target).parents[:-1]):
            arguments += ["--dir", str(parent)]
        arguments += ["--ro-bind", str(source), target]
    for path in [*sorted(covered), Path("/dev"), Path("/")]:
        arguments += ["--remount-ro", str(path)]
    return arguments
