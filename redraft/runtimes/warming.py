"""Caches that a toolchain builds once, in the sandbox, and that programs can only read."""

import hashlib
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from redraft.errors import SampleFault
from redraft.paths import checksum
from redraft.runtimes.jobs import BUILDING, guest
from redraft.runtimes.toolchains import Toolchain, shell, toolchains_dir
from redraft.sandbox.base import Job, Sandbox, Step
from redraft.sandbox.saving import SavedReport

WARMING = BUILDING._replace(seconds=900)
CHECKSUMS = ".checksums"


def warm_folder(
    toolchain: Toolchain, sandbox: Sandbox, identity: str, tell: Callable[[str], None]
) -> Path:
    """The folder of the toolchain's caches, which is built if it is missing or damaged.

    `identity` changes with the compiler and its libraries, and so does the folder.
    """
    sources = {name: guest(name).encode() for name in toolchain.warm_guests}
    recipe = (toolchain.warm, toolchain.environment, sources, identity, CHECKSUMS)
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()
    folder = toolchains_dir() / "warm" / f"{toolchain.name}-{key[:12]}"
    if _is_whole(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as draft:
        if _is_whole(folder):  # another command has built it meanwhile
            return folder
        cause = "again, since they are damaged" if folder.exists() else "once"
        tell(f"Building the caches of {toolchain.name}, {cause}.")
        built = _build(toolchain, sources, sandbox, Path(draft))
        if folder.exists():
            folder.rename(Path(draft, "damaged"))
        built.rename(folder)
    return folder


def _build(toolchain: Toolchain, sources: dict[str, bytes], sandbox: Sandbox, draft: Path) -> Path:
    """Runs the toolchain's `warm` script, and gives the folder that it made, under `draft`."""
    script = f"{toolchain.warm} && tar --owner=0 --group=0 -cf - warm >&3"
    job = Job((Step(shell(script), limits=WARMING),), sources, dict(toolchain.environment))
    with tempfile.TemporaryFile(dir=draft) as file:
        [result] = sandbox.run(job, SavedReport(file))
        if result.exit_code != 0:
            output = (result.stderr or result.stdout).decode(errors="replace")
            said = " ".join(output.split())
            raise SampleFault(said[:300] or f"its caches were not built ({result.ending})")
        file.seek(0)
        with tarfile.open(fileobj=file) as archive:
            # No answer has had a part in it. Debian 12's Python, 3.11.2, has no filters.
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(draft)
    built = draft / "warm"
    (built / CHECKSUMS).write_bytes(_checksums(built))
    for path in draft.rglob("*"):  # a sandbox may run as another user
        path.chmod(0o755 if path.is_dir() else 0o444)
    return built


def _checksums(folder: Path) -> bytes:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != CHECKSUMS)
    return b"".join(checksum(path, str(path.relative_to(folder))) for path in files)


def _is_whole(folder: Path) -> bool:
    """Whether the folder is there, and each of its files is as it was built."""
    try:
        return (folder / CHECKSUMS).read_bytes() == _checksums(folder)
    except OSError:
        return False
