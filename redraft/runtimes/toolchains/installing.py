"""Brings a toolchain: from conda-forge, which needs no root, or else from apt."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence

from filelock import FileLock

from redraft.errors import NotReady
from redraft.runtimes.toolchains.supply import Supply, toolchains_dir

APT = ("apt-get", "install", "-y", "--no-install-recommends")
CONDA = ("micromamba", "create", "-y", "-q", "--override-channels", "-c", "conda-forge", "-p")
NPM = ("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix")


def install(supply: Supply, tell: Callable[[str], None]) -> None:
    if not supply.lack():
        return
    if sys.platform != "linux":
        raise NotReady(f"{supply.name} runs only in Docker here: add --sandbox docker")
    toolchains_dir().mkdir(parents=True, exist_ok=True)
    with FileLock(toolchains_dir() / ".installing"):
        if supply.missing_parts():
            _install_parts(supply, tell)
        if supply.missing_modules():
            tell(f"Installing {' '.join(supply.npm)} with npm.")
            _run([*NPM, str(supply.modules.parent), *supply.npm], supply.path[0])
    if lack := supply.lack():
        raise NotReady(f"{supply.name} was installed, but still {lack}")


def _install_parts(supply: Supply, tell: Callable[[str], None]) -> None:
    if supply.conda and shutil.which(CONDA[0]):
        tell(f"Installing {' '.join(supply.conda)} from conda-forge into {supply.prefix}.")
        shutil.rmtree(supply.prefix, ignore_errors=True)  # what an interrupted install left
        _run([*CONDA, str(supply.prefix), *supply.conda])
        (supply.prefix / ".installed").touch()
    elif supply.apt and os.geteuid() == 0 and shutil.which(APT[0]):
        tell(f"Running {' '.join([*APT, *supply.apt])}")
        _run([APT[0], "update"])
        _run([*APT, *supply.apt])
    else:
        ways = [f"run `sudo {' '.join([*APT, *supply.apt])}`"] * bool(supply.apt)
        ways += ["install micromamba and try again, which needs no root"] * bool(supply.conda)
        raise NotReady(f"{supply.lack()}: {', or '.join(ways)}")


def _run(command: Sequence[str], also_in: str | None = None) -> None:
    path = os.pathsep.join(filter(None, [os.environ.get("PATH"), also_in]))
    if not shutil.which(command[0], path=path):
        raise NotReady(f"needs {command[0]}, to run `{' '.join(command)}`")
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | {"PATH": path, "DEBIAN_FRONTEND": "noninteractive"},
        umask=0o022,  # a sandbox may run as another user
    )
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).split())[-300:]
        raise NotReady(f"`{' '.join(command)}` failed: {said}")
