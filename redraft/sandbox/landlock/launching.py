"""Opens the Landlock sandbox, and starts each of its wardens."""

import errno
import os
import platform
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from redraft.errors import NotReady
from redraft.sandbox.base import Kit, SandboxUnavailable, UnsupportedProgram
from redraft.sandbox.connection import SupervisorFault, supervisor_arguments
from redraft.sandbox.guest.frames import UNSUPPORTED
from redraft.sandbox.guest.layers import landlock_abi
from redraft.sandbox.landlock import policy
from redraft.sandbox.landlock.calls import PROCESSORS, call_numbers
from redraft.sandbox.landlock.proof import prove_refusals
from redraft.sandbox.landlock.seccomp import assemble
from redraft.sandbox.pool import WarmSandbox
from redraft.sandbox.process import ProcessChannel, interpreter, make_scratch, numpy_folders
from redraft.sandbox.view import hidden_within, shown_paths

MIN_ABI = 3  # before it, Landlock lets a program empty any of the user's files
RULESET_DESCRIPTOR = 62  # a child closes those below 64
# A file that is refused is not absent, and some libraries stop at the difference.
ALSO_SHOWN = [Path("/etc/mime.types")]
VARIABLES = {
    "OPENSSL_CONF": os.devnull,
    "RES_OPTIONS": "attempts:0",  # so looking up a name fails, and asks for no datagram socket
}


class WardedChannel(ProcessChannel):
    """A supervisor's channel, which also tells why the warden has stopped a program."""

    _last_words = ""

    def close(self) -> str:
        self._last_words = super().close() or self._last_words
        return self._last_words

    def receive(self, size: int) -> bytes:
        try:
            data = super().receive(size)
        except ConnectionResetError:
            data = b""
        if len(data) < size and (said := self.close()).startswith(UNSUPPORTED):
            raise UnsupportedProgram.that(said.removeprefix(UNSUPPORTED))
        return data


def open_landlock(private: Iterable[Path], was_named: bool) -> WarmSandbox:
    """Opens a sandbox that has proved its refusals. `private` folders cannot be read.

    Unless the user has named it, it takes no kit whose verdicts it might change.
    """
    _require_support()
    # The other sandboxes' scratch folders are private too.
    launch = partial(_launch, (*private, Path(tempfile.gettempdir())), was_named)
    try:
        sandbox = WarmSandbox("landlock", launch)
    except SupervisorFault as error:
        raise SandboxUnavailable(f"Landlock cannot run a program ({error})") from error
    try:
        prove_refusals(sandbox)
    except BaseException:
        sandbox.close()
        raise
    return sandbox


def _require_support() -> None:
    if platform.machine() not in PROCESSORS or sys.maxsize < 1 << 32:
        raise SandboxUnavailable("Landlock needs a 64-bit Python on x86-64 or ARM64")
    try:
        abi = landlock_abi()
    except OSError as error:
        if error.errno == errno.EOPNOTSUPP:
            cause = "Landlock is switched off: add it to the kernel's `lsm=` parameter"
        else:
            cause = "this kernel or container has no Landlock: it needs Linux 6.2 or later"
        raise SandboxUnavailable(cause) from error
    if abi < MIN_ABI:
        raise SandboxUnavailable(
            f"this kernel's Landlock is too old to protect your files (ABI {abi}): "
            f"it needs ABI {MIN_ABI}, of Linux 6.2"
        )


@cache
def _filter() -> str:
    return assemble(policy.rules(), platform.machine()).hex()


def _launch(private: tuple[Path, ...], was_named: bool, kit: Kit) -> WardedChannel:
    if kit.unproved_under_landlock and not was_named:
        raise NotReady(
            f"Landlock is the only sandbox that works here, and it may change verdicts with "
            f"{kit.unproved_under_landlock}: use bubblewrap or Docker (see `redraft doctor`), or "
            "accept that with --sandbox landlock"
        )
    scratch, folders = make_scratch()
    root = Path(folders[0]).parent
    # Nothing can be put at another path, so programs get the host's own file there.
    unbound = [Path(target) for _, target in kit.binds]
    shown = {path.resolve() for path in [*shown_paths(kit), *ALSO_SHOWN, *unbound]}
    hidden = hidden_within(shown, private)
    variables = VARIABLES | dict(kit.environment)
    if not kit.python:
        packages = variables.get("PYTHONPATH", str(numpy_folders()[0].parent))
        variables["PYTHONPATH"] = _import_path(packages, shown, hidden, root / "packages")
    landlock = {
        "root": str(root),
        "shown": [*map(str, shown), str(root / "packages")],
        "hidden": list(map(str, hidden)),
        # Python must list its standard library, although the packages in there are hidden.
        "listed": [str(path) for path in shown if (path / "os.py").is_file()],
        "ruleset": RULESET_DESCRIPTOR,
        "filter": _filter(),
        "calls": call_numbers(platform.machine()),
        "scratch_bytes": kit.scratch_bytes,
    }
    arguments = supervisor_arguments(
        kit, scratch=folders, isolated=False, counts_own_processes=False, landlock=landlock
    )
    with_variables = replace(kit, environment=tuple(variables.items()))
    return WardedChannel([*interpreter(kit), *arguments], with_variables, scratch.cleanup)


def _import_path(wanted: str, shown: set[Path], hidden: set[Path], links: Path) -> str:
    """Returns a PYTHONPATH on which a package that is not shown is absent, and not refused."""
    links.mkdir()
    entries = [links]
    for folder in map(Path, wanted.split(":")):
        nearest = next((one for one in [folder, *folder.parents] if one in shown | hidden), None)
        if nearest in shown:
            entries.append(folder)
            continue
        for package in shown:
            if package.parent == folder and not (links / package.name).exists():
                (links / package.name).symlink_to(package)
    return ":".join(map(str, entries))
