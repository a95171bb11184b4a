"""Caches that a toolchain builds once, in the sandbox, and that programs can only read."""

import hashlib
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO

from filelock import FileLock

from redraft.errors import SampleFault
from redraft.runtimes.jobs import BUILDING, guest
from redraft.runtimes.toolchains import Toolchain, shell, toolchains_dir
from redraft.sandbox.base import Job, Sandbox, Step

WARMING = replace(BUILDING, seconds=900)


class _Archive:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def start(self) -> None:
        self._file.seek(0)
        self._file.truncate()

    def feed(self, report: bytes) -> bool:
        self._file.write(report)
        return True


def warm_folder(
    row: Toolchain, sandbox: Sandbox, identity: str, tell: Callable[[str], None]
) -> Path:
    """`identity` changes with the compiler and its libraries, and so does the folder."""
    sources = {name: guest(name).encode() for name in row.warm_guests}
    key = hashlib.sha256(repr((row.warm, row.environment, sources, identity)).encode()).hexdigest()
    folder = toolchains_dir() / "warm" / f"{row.name}-{key[:12]}"
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as draft:
        if folder.exists():
            return folder
        tell(f"Building the caches of {row.name}, once.")
        step = Step(shell(f"{row.warm} && tar --owner=0 --group=0 -cf - warm >&3"), limits=WARMING)
        with tempfile.TemporaryFile(dir=draft) as file:
            (result,) = sandbox.run(Job((step,), sources, dict(row.environment)), _Archive(file))
            if result.exit_code != 0:
                said = " ".join((result.stderr or result.stdout).decode(errors="replace").split())
                raise SampleFault(said[:300] or f"its caches were not built ({result.ending})")
            file.seek(0)
            with tarfile.open(fileobj=file) as archive:
                # No answer has had a part in it. Debian 12's Python, 3.11.2, has no filters.
                archive.extraction_filter = getattr(tarfile, "data_filter", None)
                archive.extractall(draft)
        for path in Path(draft).rglob("*"):  # a sandbox may run as another user
            path.chmod(0o755 if path.is_dir() else 0o444)
        Path(draft, "warm").rename(folder)
    return folder
