"""Runs a build in the sandbox, once, and keeps the files that it leaves as a layer."""

import shlex
import tarfile
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from redraft.errors import InputError
from redraft.projects.layers import layer
from redraft.sandbox.base import PROJECT_LIMITS, Job, Sandbox, Step
from redraft.sandbox.connection import JOB_FOLDER
from redraft.sandbox.saving import SavedReport

BUILDING = PROJECT_LIMITS._replace(seconds=3600)
CAUSE_CHARACTERS = 1500
# The pause lets the file system's coarse clock move on.
_START = "touch /tmp/.started && sleep 0.02"
_SEND_CHANGES = (
    "find . -mindepth 1 -cnewer /tmp/.started \\( -type f -o -type d -o -type l \\) -print0"
    " | tar --null --no-recursion --format=pax --hard-dereference -T - -cf - >&3"
)


class BuildFailed(InputError):
    """A project cannot be built as it stands, before any answer."""


def built_layer(
    identity: object, sandbox: Sandbox, script: str, files: Mapping[str, bytes] = {}
) -> Path:
    """Returns the layer of all that a bash script adds to its working folder, or changes there.

    `identity` must say all that the result depends on, besides the script and its files.
    """
    identity = (identity, script, sorted(files.items()))
    return layer("builds", identity, partial(_build, sandbox, script, files))


def trial_run(command: str, seconds: int, kept: str) -> str:
    """Returns a script that runs a command for its caches, and removes all else that it writes.

    `kept` is a pattern for the paths of those caches.
    """
    return (
        "touch /tmp/.before; sleep 0.02\n"
        f"timeout -k 1 {seconds} bash -c {shlex.quote(command)} </dev/null &>/dev/null || true\n"
        f"find {JOB_FOLDER} -mindepth 1 -depth -cnewer /tmp/.before ! -path {shlex.quote(kept)}"
        " \\( ! -type d -o -empty \\) -delete || true"
    )


def _build(sandbox: Sandbox, script: str, files: Mapping[str, bytes], draft: Path) -> None:
    # With descriptor 3 closed, so that the archive is ours alone.
    commands = (_START, f"exec 2>&1 3>&-; set -e\n{script}", _SEND_CHANGES)
    steps = tuple(Step(("bash", "-c", command), limits=BUILDING) for command in commands)
    with tempfile.TemporaryFile(dir=draft.parent) as file:
        last = sandbox.run(Job(steps, files, {"PYTHONDONTWRITEBYTECODE": ""}), SavedReport(file))[
            -1
        ]
        if last.exit_code != 0:
            said = (last.stdout + last.stderr).decode(errors="replace").strip()
            ending = "" if last.ending == "exited" else f" (its limit on {last.ending})"
            raise BuildFailed(f"the project's build failed{ending}: {said[-CAUSE_CHARACTERS:]}")
        file.seek(0)
        with tarfile.open(fileobj=file) as archive:
            _unpack(archive, draft)


def _unpack(archive: tarfile.TarFile, folder: Path) -> None:
    """Makes the links last, so that nothing is written through one."""
    members = [one for one in archive if one.isfile() or one.isdir() or one.issym()]
    for member in sorted(members, key=tarfile.TarInfo.issym):
        path = folder / member.name
        if ".." in path.parts or not path.parent.resolve().is_relative_to(folder):
            raise BuildFailed(f"the project's build left a file outside it: {member.name!r}")
        member.mode = 0o755 if member.mode & 0o100 or member.isdir() else 0o644
        archive.extraction_filter = lambda one, _: one
        archive.extract(member, folder, numeric_owner=True)
