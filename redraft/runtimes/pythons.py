"""The Pythons on which environments stand: the one that runs redraft, and those that it fetches."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from redraft.errors import NotReady
from redraft.paths import atomic_write, cache_dir
from redraft.runtimes.dependencies import CONDA, Tell, run_installer
from redraft.sandbox.view import our_python_paths

OUR_PYTHON = "{}.{}".format(*sys.version_info)


class Interpreter(NamedTuple):
    program: Path
    mounts: list[Path]  # that show it to a sandbox


def python_of(version: str, tell: Tell) -> Interpreter:
    """Returns this version of Python, which all environments share. It is fetched if need be."""
    from filelock import FileLock

    if version == OUR_PYTHON:
        mounts = our_python_paths()
        return Interpreter(mounts[0], mounts)
    prefix = (cache_dir() / "environments").resolve() / f"python-{version}"
    noted = prefix / "program.txt"  # written last
    with FileLock(f"{prefix}.lock"):
        if not noted.exists():
            program = _fetch(version, prefix, tell)
            with atomic_write(noted) as file:
                file.write(bytes(program))
    return Interpreter(Path(os.fsdecode(noted.read_bytes())), [prefix])


def _fetch(version: str, prefix: Path, tell: Tell) -> Path:
    from uv import find_uv_bin

    tell(f"Fetching Python {version}.")
    shutil.rmtree(prefix, ignore_errors=True)
    if shutil.which(CONDA[0]):
        run_installer([*CONDA, prefix, f"python={version}"], tell, prefix.parent)
        return prefix / "bin/python"
    installing = ("python", "install", "--no-bin", "--install-dir", prefix, version)
    try:
        run_installer([find_uv_bin(), *installing], tell, prefix.parent)
    except NotReady as error:
        raise NotReady(f"{error}; with micromamba on the PATH, that fetches Python") from error
    return next(prefix.glob("*/bin/python3")).resolve()
