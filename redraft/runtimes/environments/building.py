"""Builds an environment in the cache, with uv, and with micromamba where there is one."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from redraft.errors import InputError, NotReady
from redraft.paths import atomic_write
from redraft.runtimes.environments.environment import FINISHED, HOSTS, OUR_PYTHON, Environment

FINISHING = Path(__file__).with_name("finishing.py")
NLTK_RELEASE = "nltk_data=2022.05.27"
OLDEST_PYTHON = 10  # the sandbox's supervisor runs on it
_PROGRESS = re.compile(r"\s*(Resolved|Download(ing|ed)|Buil(ding|t)|Prepared|Installed) ")


def require_known_python(environment: Environment) -> None:
    version = re.fullmatch(r"3\.(\d+)(\.\d+)?", environment.version)
    if not version or int(version[1]) < OLDEST_PYTHON:
        raise InputError(
            f"an environment needs Python 3.{OLDEST_PYTHON} or later, not {environment.version!r}"
        )


def build(environment: Environment, tell: Callable[[str], None]) -> None:
    if not environment.lack():
        return
    require_known_python(environment)
    if sys.platform != "linux":
        raise NotReady("only Linux can share an environment with a sandbox; add --sandbox docker")
    folder = environment.folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if environment.lack():  # else another command has built it meanwhile
                _Build(environment, folder, tell).run()
    except OSError as error:
        raise NotReady(f"cannot build {folder}: {error}") from error


@dataclass
class _Build:
    """Each step is safe to repeat, and the installers keep what they had downloaded."""

    environment: Environment
    folder: Path
    tell: Callable[[str], None]

    def run(self) -> None:
        wanted, folder, venv = self.environment, self.folder, self.folder / "venv"
        self.tell(f"Building a Python {wanted.version} environment in {folder}.")
        (folder / FINISHED).unlink(missing_ok=True)
        folder.chmod(0o755)  # under root, programs run as another user
        base, mounts = self._our_python() if wanted.version == OUR_PYTHON else self._new_python()
        self._uv("venv", "--clear", "--no-project", "--python", base, venv)

        self.tell(f"Installing {len(wanted.requirements)} requirements.")
        (folder / "requirements.txt").write_text("\n".join(wanted.requirements), "utf-8")
        options = ["--link-mode", "hardlink", *["--no-deps"] * wanted.is_locked]
        self._uv("pip", "install", "--python", venv, *options, "-r", "requirements.txt")
        if wanted.nltk_data and shutil.which("micromamba"):
            self._copy_nltk_data(venv / "nltk_data")

        self.tell("Compiling byte code.")
        self._command(venv / "bin/python", "-I", FINISHING, *wanted.nltk_data)
        (folder / HOSTS).write_text("127.0.0.1 localhost sandbox\n")
        (folder / HOSTS).chmod(0o644)
        with atomic_write(folder / FINISHED) as file:
            file.write(json.dumps(list(map(str, mounts))).encode())
        size = sum(path.lstat().st_size for path in folder.rglob("*"))
        self.tell(f"The environment is built, and takes {size / 1e6:,.0f} MB.")

    def _our_python(self) -> tuple[Path, list[Path]]:
        """Its whole prefix is not mounted, since that may be the user's ~/.local."""
        program = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
        prefix, library = Path(sys.base_prefix).resolve(), Path(sysconfig.get_path("stdlib"))
        return program, [program, library.resolve(), prefix / "lib", prefix / "lib64"]

    def _new_python(self) -> tuple[Path, list[Path]]:
        version, prefix = self.environment.version, self.folder / "python"
        self.tell(f"Fetching Python {version}.")
        shutil.rmtree(prefix, ignore_errors=True)
        if shutil.which("micromamba"):
            self._micromamba(prefix, f"python={version}")
            return prefix / "bin/python", []
        try:
            self._uv("python", "install", "--no-bin", "--install-dir", prefix, version)
        except NotReady as error:
            raise NotReady(f"{error}; with micromamba on the PATH, that fetches Python") from error
        return next(prefix.glob("*/bin/python3")).resolve(), []

    def _copy_nltk_data(self, target: Path) -> None:
        self.tell("Fetching NLTK's data: 500 MB, of which little is kept.")
        prefix = self.folder / "nltk"
        shutil.rmtree(prefix, ignore_errors=True)
        self._micromamba(prefix, "--no-deps", NLTK_RELEASE)
        for name in self.environment.nltk_data:
            shutil.copytree(prefix / "lib/nltk_data" / name, target / name)
        shutil.rmtree(prefix)

    def _uv(self, *arguments: str | Path) -> None:
        self._command(find_uv_bin(), *arguments)

    def _micromamba(self, prefix: Path, *packages: str) -> None:
        channel = ["--override-channels", "-c", "conda-forge"]
        self._command("micromamba", "create", "-y", "-q", "-p", prefix, *channel, *packages)

    def _command(self, *command: str | Path) -> None:
        said: deque[str] = deque(maxlen=6)
        with subprocess.Popen(
            command,
            cwd=self.folder,
            env=os.environ | {"NO_COLOR": "1"},
            umask=0o022,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:
            for line in filter(str.strip, process.stdout or ()):
                if _PROGRESS.match(line):
                    self.tell(f"  {line.strip()}")
                else:
                    said.append(line.strip())
        if process.returncode:
            cause = " ".join(said)[-600:] or f"exit status {process.returncode}"
            raise NotReady(f"{Path(command[0]).name} could not build the environment ({cause})")
