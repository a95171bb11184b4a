"""Rebuilds the files that a session left, for a check that runs apart from its cells."""

import tarfile
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import PurePosixPath

from redraft.records import Replay
from redraft.sandbox.base import MIB, Sandbox
from redraft.suites.guest.events import Event
from redraft.suites.guest.plans import OWN_PREFIX, LeftFilesPlan
from redraft.suites.guests import EventReader, GuestJob, run_guest

MAX_ARCHIVE_BYTES = 64 * MIB


class _NoEvents(EventReader):
    def read(self, event: Event) -> None:
        """This guest's result is its output."""


def files_left(
    session: Replay | None, sandbox: Sandbox, files: Mapping[str, bytes]
) -> dict[str, bytes]:
    """Runs the cells again among `files`, and returns the files that they made or changed."""
    if session is None:
        return {}
    limits = sandbox.limits._replace(output_bytes=MAX_ARCHIVE_BYTES)
    job = GuestJob("left_files", LeftFilesPlan(), "", limits, files)
    printed = run_guest(job, sandbox, _NoEvents(), session).stdout
    left = {}
    # The cells can write to this archive too, and one that is too large has been cut.
    with suppress(tarfile.TarError), tarfile.open(fileobj=BytesIO(printed), mode="r:") as archive:
        for member in archive:
            is_plain = member.isfile() and not member.issparse() and is_inside(member.name)
            if is_plain and (file := archive.extractfile(member)):
                left[member.name] = file.read()
    return left


def is_inside(name: str) -> bool:
    """Says whether a job could be given a file of this name."""
    path = PurePosixPath(name)
    is_ours = name.startswith(OWN_PREFIX)
    return bool(path.parts) and not (is_ours or path.is_absolute() or ".." in path.parts)
