"""Python environments that are built once, and shown read-only to the programs in a sandbox."""

import hashlib
import json
import re
import shutil
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path, PurePath, PurePosixPath

from redraft.errors import InputError, NotReady
from redraft.paths import atomic_write, cache_dir
from redraft.plurals import counted
from redraft.runtimes.bytecode import sharing_bytecode
from redraft.runtimes.dependencies import CONDA, Dependency, Tell, run_installer
from redraft.runtimes.pythons import OUR_PYTHON, python_of
from redraft.sandbox.base import ENVIRONMENT, Job, Kit, Sandbox, SandboxUnavailable, Step, last_line

MIN_PYTHON_MINOR = 10  # the sandbox's supervisor runs on it
NLTK_RELEASE = "nltk_data=2022.05.27"
FINISHING = Path(__file__).parent / "guest" / "finish_environment.py"
IN_IMAGE = PurePosixPath("/opt/environment")
FINISHED = "finished.json"  # written last; lists what a sandbox must mount
HOSTS = "hosts"
VARIABLES = {
    "USER": "sandbox",  # the sandbox's user has no entry in /etc/passwd
    "MPLBACKEND": "Agg",
    # Else importing pandas starts a thread of pyarrow's, and no warm interpreter could hold it.
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    "CUDA_VISIBLE_DEVICES": "-1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
}
# Prints the version of each package, or fails if a module that was installed is gone.
_INSPECTION = """
import importlib.util, json, sys
with open(sys.prefix + "/inventory.json") as file:
    inventory = json.load(file)
if lost := [name for name in inventory["modules"] if not importlib.util.find_spec(name)]:
    raise ImportError("it has lost " + ", ".join(lost[:5]))
print(json.dumps(inventory["versions"]))
"""


@dataclass(frozen=True)
class Environment(Dependency):
    """A Python with its packages, in the cache folder or in a Docker image."""

    requirements: tuple[str, ...]  # the lines of a requirements file
    python: str | None = None  # such as "3.10"; by default the version that runs redraft
    name: str = "requirements"
    is_locked: bool = False  # the requirements name every package, so nothing is resolved
    nltk_data: tuple[str, ...] = ()  # such as "corpora/stopwords"
    least_minor: int = field(default=MIN_PYTHON_MINOR, repr=False)  # of Python 3

    @property
    def version(self) -> str:
        return self.python or OUR_PYTHON

    @cached_property
    def digest(self) -> str:
        contents = (sorted(self.requirements), self.version, self.is_locked, self.nltk_data)
        return hashlib.sha256(repr(contents).encode()).hexdigest()[:12]

    @property
    def folder(self) -> Path:
        return (cache_dir() / "environments" / f"{self.name}-{self.digest}").resolve()

    @property
    def image(self) -> str:
        return f"redraft-{self.name}:{self.digest}"

    def missing(self) -> str | None:
        with suppress(OSError, ValueError, TypeError):
            if self.mounts() and (self.folder / "venv/bin/python").exists():
                return None
        return "its Python environment is not built"

    def build_image(self, base: str | None, tell: Tell) -> None:
        from redraft.sandbox.docker import build_on

        # A lock names wheels that exist only for x86-64, which Apple Silicon emulates.
        platform = "linux/amd64" if self.is_locked and not base else None
        # Not the slim image: that has no Tk, and no compiler for a package without a wheel.
        base = base or f"python:{self.version}-bookworm"
        build_on(base, self.dockerfile(), self.image, tell, platform)

    def has_package(self, name: str) -> bool:
        """Says whether a requirement is the bare name of a package that is pinned here."""
        return any(line.startswith(f"{name.lower()}==") for line in self.requirements)

    def equip(
        self,
        sandbox: Sandbox,
        preload: tuple[str, ...] = (),
        task: str = "TASK",
        files: tuple[tuple[str, Path], ...] = (),
    ) -> Sandbox:
        """The same kind of sandbox, on this Python. Its programs start with `preload` imported."""
        if sandbox.name != "docker":
            if missing := self.missing():
                raise NotReady(f"{task}: {missing}; run `redraft setup {task}`")
            return sandbox.equipped(replace(self._kit_on_host(preload), files=files))
        try:
            return sandbox.equipped(replace(_kit(IN_IMAGE, preload, image=self.image), files=files))
        except SandboxUnavailable as error:
            raise NotReady(
                f"{task} needs the image {self.image}, which `redraft setup {task} --sandbox "
                f"docker` builds ({error})"
            ) from error

    def require(self, sandbox: Sandbox, task: str) -> dict[str, str]:
        """Raises NotReady unless it is built and whole. Gives the version of each package."""
        [result] = self.equip(sandbox, task=task).run(Job(steps=(Step(python=_INSPECTION),)))
        if result.exit_code != 0:
            raise NotReady(
                f"the environment of {task} is damaged ({last_line(result.stderr)}); "
                + self.remedy(sandbox, task)
            )
        versions: dict[str, str] = json.loads(result.stdout)
        return versions

    def remedy(self, sandbox: Sandbox, task: str) -> str:
        """Tells a user how to build it afresh."""
        if sandbox.name == "docker":
            return f"remove the image {self.image}, and run `redraft setup {task} --sandbox docker`"
        return f"remove {self.folder}, and run `redraft setup {task}`"

    def mounts(self) -> tuple[Path, ...]:
        """The folders and files that a sandbox must show. Raises OSError unless it is built."""
        listed = json.loads((self.folder / FINISHED).read_bytes())
        return (self.folder, *map(Path, listed))

    def _kit_on_host(self, preload: tuple[str, ...]) -> Kit:
        hosts = (self.folder / HOSTS, "/etc/hosts")
        return _kit(self.folder / "venv", preload, self.mounts(), binds=(hosts,))

    def require_known_python(self) -> None:
        version = re.fullmatch(r"3\.(\d+)(\.\d+)?", self.version)
        if not version or int(version[1]) < self.least_minor:
            raise InputError(
                f"an environment needs Python 3.{self.least_minor} or later, not {self.version!r}"
            )

    def _lock_file(self) -> Path:
        return self.folder / "lock"

    def _install(self, tell: Tell) -> None:
        """Builds it with uv, and micromamba if that is there. Both keep their downloads."""
        self.require_known_python()
        folder = self.folder
        venv = self.folder / "venv"
        tell(f"Building a Python {self.version} environment in {folder}.")
        (folder / FINISHED).unlink(missing_ok=True)
        folder.chmod(0o755)  # under root, programs run as another user
        base, mounts = python_of(self.version, tell)
        self._uv(tell, "venv", "--clear", "--no-project", "--python", base, venv)

        tell(f"Installing {counted(len(self.requirements), 'requirement')}.")
        (folder / "requirements.txt").write_text("\n".join(self.requirements), "utf-8")
        self._uv(
            tell, "pip", "install", "--python", venv, "--link-mode=hardlink", *self._pip_options()
        )
        if self.nltk_data and shutil.which(CONDA[0]):
            self._copy_nltk_data(tell)

        tell("Compiling byte code.")
        with sharing_bytecode(venv, self.version, folder.with_name("bytecode")):
            run_installer([venv / "bin/python", "-I", FINISHING, *self.nltk_data], tell, folder)
        (folder / HOSTS).write_text("127.0.0.1 localhost sandbox\n")
        (folder / HOSTS).chmod(0o644)
        with atomic_write(folder / FINISHED) as file:
            file.write(json.dumps(list(map(str, mounts))).encode())
        size = sum(path.lstat().st_size for path in folder.rglob("*"))
        tell(f"The environment is built, and takes {size / 1e6:,.0f} MB.")

    def _copy_nltk_data(self, tell: Tell) -> None:
        tell("Fetching NLTK's data: 500 MB, of which little is kept.")
        prefix = self.folder / "nltk"
        shutil.rmtree(prefix, ignore_errors=True)
        run_installer([*CONDA, prefix, "--no-deps", NLTK_RELEASE], tell, self.folder)
        for name in self.nltk_data:
            shutil.copytree(prefix / "lib/nltk_data" / name, self.folder / "venv/nltk_data" / name)
        shutil.rmtree(prefix)

    def _uv(self, tell: Tell, *arguments: str | Path) -> None:
        from uv import find_uv_bin

        run_installer([find_uv_bin(), *arguments], tell, self.folder)

    def _pip_options(self) -> list[str]:
        options = ["-r", "requirements.txt"]
        return ["--no-deps", *options] if self.is_locked else options

    def _image_steps(self) -> list[str]:
        """The commands that build this environment in an image.

        The base image must have this version of Python, and pip if there are requirements.
        """
        self.require_known_python()
        major, minor = self.version.split(".")[:2]
        base = f"python{major}.{minor}"
        python = IN_IMAGE / "bin/python"
        steps = [f"{base} -m venv --without-pip {IN_IMAGE}"]
        if self.requirements:
            steps.append(
                _writing("\n".join(self.requirements).encode(), "/opt/requirements.txt")
                + f" && cd /opt && {base} -m pip --python {python} install --no-cache-dir"
                f" --no-compile {' '.join(self._pip_options())}"
            )
        steps.append(
            _writing(FINISHING.read_bytes(), "/opt/finishing.py")
            + f" && {python} -I /opt/finishing.py {' '.join(self.nltk_data)}"
        )
        return [f"RUN {step}" for step in steps]


def _writing(content: bytes, path: str) -> str:
    """A command that writes a file. It is encoded, so that nothing in it is read as a command."""
    return f"echo {b64encode(content).decode()} | base64 -d > {path}"


def _kit(
    prefix: PurePath,
    preload: tuple[str, ...],
    mounts: tuple[Path, ...] = (),
    binds: tuple[tuple[Path, str], ...] = (),
    image: str | None = None,
) -> Kit:
    variables = VARIABLES | {
        "PATH": f"{prefix}/bin:{ENVIRONMENT['PATH']}",
        "REDRAFT_HOME_SKELETON": f"{prefix}/home",
    }
    return Kit(
        mounts=mounts,
        binds=binds,
        python=prefix / "bin/python",
        preload=preload,
        environment=tuple(variables.items()),
        image=image,
        unproved_under_landlock="a task's own libraries",
    )


def locked(name: str, python: str, nltk_data: tuple[str, ...] = ()) -> Environment:
    """The environment whose every package is pinned in locks/NAME.txt."""
    lines = (Path(__file__).parent / "locks" / f"{name}.txt").read_text("utf-8").splitlines()
    pins = tuple(line for line in lines if line and not line.startswith("#"))
    return Environment(pins, python, name, is_locked=True, nltk_data=nltk_data)


@cache
def data_science() -> Environment:
    """The environment in which a model's cells analyse a question's data."""
    return locked("data-science", OUR_PYTHON)
