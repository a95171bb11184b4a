"""What a task needs besides its data, and how that is installed or built into a Docker image.

Listing the tasks imports this module, so what is slow to import waits until it is used.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from redraft.errors import NotReady

Tell = Callable[[str], None]
CONDA = ("micromamba", "create", "-y", "-q", "--override-channels", "-c", "conda-forge", "-p")
_PROGRESS = re.compile(r"\s*(Resolved|Download(ing|ed)|Buil(ding|t)|Prepared|Installed) ")


class InstallerFailed(NotReady):
    """A package manager has failed."""

    output = ""  # the end of what it said


class Dependency(ABC):
    """A toolchain's packages, or a Python environment. Several tasks may share one."""

    name: str

    @abstractmethod
    def missing(self) -> str | None:
        """What is missing, in a few words. Runs nothing, and imports nothing heavy."""

    @property
    @abstractmethod
    def image(self) -> str:
        """The tag of its Docker image, which changes with what the image holds."""

    @abstractmethod
    def _lock_file(self) -> Path:
        """The file that keeps two commands from installing it at once."""

    @abstractmethod
    def _install(self, tell: Tell) -> None:
        """Installs it on this machine. Safe to repeat after it was cut short."""

    @abstractmethod
    def _image_steps(self) -> list[str]:
        """The lines of a Dockerfile that install it."""

    def install(self, tell: Tell) -> None:
        """Installs it unless it is there. Raises NotReady if that fails."""
        from filelock import FileLock

        if not self.missing():
            return
        if sys.platform != "linux":
            raise NotReady(f"only Linux can show {self.name} to a sandbox: add --sandbox docker")
        lock = self._lock_file()
        try:
            lock.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(lock):
                if self.missing():  # else another command has installed it meanwhile
                    self._install(tell)
        except OSError as error:
            raise NotReady(f"cannot install into {lock.parent}: {error}") from error
        if missing := self.missing():
            raise NotReady(f"{self.name} was installed, but still {missing}")

    def dockerfile(self) -> str:
        return "\n".join(["ARG BASE", "FROM ${BASE}", "USER root", *self._image_steps(), ""])

    def build_image(self, base: str | None, tell: Tell) -> None:
        """Builds the image for `--sandbox docker`. `base` is the user's `--docker-image`."""
        from redraft.sandbox.docker import build_on

        build_on(base, self.dockerfile(), self.image, tell)


def run_installer(
    command: Sequence[str | Path], tell: Tell, cwd: Path | None = None, also_in: str | None = None
) -> None:
    """Runs a command and passes its progress on. `also_in` is added to the end of its PATH."""
    path = os.pathsep.join(filter(None, [os.environ.get("PATH"), also_in]))
    written = shlex.join(map(str, command))
    if not shutil.which(command[0], path=path):
        raise NotReady(f"needs {command[0]}, to run `{written}`")
    last_lines: deque[str] = deque(maxlen=200)
    with subprocess.Popen(
        command,
        cwd=cwd,
        env=os.environ | {"PATH": path, "NO_COLOR": "1", "DEBIAN_FRONTEND": "noninteractive"},
        umask=0o022,  # a sandbox may run as another user
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in filter(str.strip, process.stdout or ()):
            if _PROGRESS.match(line):
                tell(f"  {line.strip()}")
            else:
                last_lines.append(line.strip())
    if process.returncode:
        cause = " ".join(list(last_lines)[-6:])[-600:] or f"exit status {process.returncode}"
        error = InstallerFailed(f"`{textwrap.shorten(written, 200)}` failed: {cause}")
        error.output = "\n".join(last_lines)
        raise error
