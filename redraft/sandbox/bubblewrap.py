"""The bubblewrap sandbox: its namespaces, what it shows of the host, and why it may not start."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from redraft.sandbox.base import Kit, SandboxUnavailable
from redraft.sandbox.connection import JOB_FOLDER, SupervisorFault, supervisor_arguments
from redraft.sandbox.pool import WarmSandbox
from redraft.sandbox.process import ProcessChannel, interpreter
from redraft.sandbox.users import LAYERS_OWNER, SpareUser
from redraft.sandbox.view import hidden_within, shown_paths, system_links

SCRATCH = [JOB_FOLDER, "/tmp", "/dev/shm"]
NAMESPACES = ["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"]
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# What --disable-userns says under gVisor, which lacks that setting.
_CANNOT_FORBID_NESTING = "cannot open /proc/sys/user/max_user_namespaces"
# Before this, a temporary overlay cannot make a folder again once it has been removed.
MIN_OVERLAY_KERNEL = (6, 6)
Mounts = Callable[[Kit, int], list[str]]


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
    privileges = ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    if _can_overlay(command, kit):
        return _launch_on_overlay([*command, *privileges], mounts, kit, become=LAYERS_OWNER)
    user = SpareUser()
    arguments = supervisor_arguments(
        kit, scratch=SCRATCH, isolated=True, counts_own_processes=True, become=user.uid
    )
    argv = [*command, *mounts(kit, kit.scratch_bytes), *privileges, *interpreter(kit), *arguments]
    return ProcessChannel(argv, kit, user.release)


def _launch_in_user_namespace(command: list[str], mounts: Mounts, kit: Kit) -> ProcessChannel:
    if _can_overlay(command, kit):
        return _launch_on_overlay(command, mounts, kit, become=None)
    # Before Linux 5.14 the kernel's limit counts every process that the user has anywhere.
    arguments = supervisor_arguments(
        kit, scratch=SCRATCH, isolated=True, counts_own_processes=_kernel() >= (5, 14)
    )
    return ProcessChannel(
        [*command, *mounts(kit, kit.scratch_bytes), *interpreter(kit), *arguments], kit
    )


def _launch_on_overlay(
    command: list[str], mounts: Mounts, kit: Kit, become: int | None
) -> ProcessChannel:
    """Launches for one job, whose folder is an overlay on the kit's layers. Nothing is copied."""
    unlayered = replace(kit, layers=())
    arguments = supervisor_arguments(
        unlayered,
        scratch=SCRATCH,
        isolated=True,
        counts_own_processes=True,
        become=become,
        overlay_bytes=kit.scratch_bytes,
    )
    shown = [*mounts(unlayered, kit.scratch_bytes), *_overlay(kit.layers)]
    return ProcessChannel([*command, *shown, *interpreter(kit), *arguments], kit)


def _overlay(layers: Iterable[Path]) -> list[str]:
    sources = [argument for layer in layers for argument in ("--overlay-src", str(layer))]
    return [*sources, "--tmp-overlay", JOB_FOLDER]


def _can_overlay(command: list[str], kit: Kit) -> bool:
    if not kit.layers or _kernel() < MIN_OVERLAY_KERNEL:
        return False
    return _mounts_an_overlay(tuple(command), kit.layers[0].parent)


@cache
def _mounts_an_overlay(command: tuple[str, ...], folder: Path) -> bool:
    """Tries it, since it depends on bubblewrap's version, the kernel and the file system."""
    system = ["--ro-bind", "/usr", "/usr"]
    for name in ("/bin", "/lib", "/lib64"):
        system += ["--ro-bind-try", name, name]
    argv = [*command, *system, *_overlay([folder]), "true"]
    return subprocess.run(argv, capture_output=True).returncode == 0


def _kernel() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


def _mounts(private: Iterable[Path], can_size: bool, kit: Kit, scratch_bytes: int) -> list[str]:
    """Returns bubblewrap's arguments for all that a sandbox shows."""
    arguments = ["--proc", "/proc", "--dev", "/dev"]
    for folder in SCRATCH:
        if can_size:
            arguments += ["--size", str(scratch_bytes)]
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
