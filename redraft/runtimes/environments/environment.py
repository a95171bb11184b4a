"""What an environment holds, where it lives, and how a sandbox gets it. Light to import."""

import hashlib
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from redraft.errors import NotReady
from redraft.paths import cache_dir
from redraft.sandbox.base import ENVIRONMENT, Job, Kit, Sandbox, SandboxUnavailable, Step, last_line

OUR_PYTHON = "{}.{}".format(*sys.version_info)
IN_IMAGE = Path("/opt/environment")
FINISHED = "finished.json"  # written last; lists what a sandbox must mount
HOSTS = "hosts"
VARIABLES = {
    "USER": "sandbox",  # the sandbox's user has no entry in /etc/passwd
    "MPLBACKEND": "Agg",
    "CUDA_VISIBLE_DEVICES": "-1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
}
_INSPECTION = """
import importlib.util, json, sys
with open(sys.prefix + "/inventory.json") as file:
    inventory = json.load(file)
if lost := [name for name in inventory["modules"] if not importlib.util.find_spec(name)]:
    raise ImportError("it has lost " + ", ".join(lost[:5]))
print(json.dumps(inventory["versions"]))
"""


@dataclass(frozen=True)
class Environment:
    requirements: tuple[str, ...]  # the lines of a requirements file
    python: str | None = None  # such as "3.10"; by default the version that runs redraft
    name: str = "requirements"
    is_locked: bool = False  # the requirements name every package, so nothing is resolved
    nltk_data: tuple[str, ...] = ()  # such as "corpora/stopwords"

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

    def lack(self) -> str | None:
        folder = self.folder
        is_built = (folder / FINISHED).exists() and (folder / "venv/bin/python").exists()
        return None if is_built else "its Python environment is not built"

    def install(self, tell: Callable[[str], None]) -> None:
        from redraft.runtimes.environments.building import build

        build(self, tell)

    def build_image(self, base: str | None, tell: Callable[[str], None]) -> None:
        from redraft.runtimes.environments.image import build_image

        build_image(self, base, tell)

    def equip(self, sandbox: Sandbox, preload: tuple[str, ...] = (), task: str = "TASK") -> Sandbox:
        """The same kind of sandbox, on this Python. Its programs start with `preload` imported."""
        if sandbox.name != "docker":
            if lack := self.lack():
                raise NotReady(f"{task}: {lack}; run `redraft setup {task}`")
            return sandbox.equipped(self._kit_on_host(preload))
        try:
            return sandbox.equipped(_kit(IN_IMAGE, preload, image=self.image))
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
        if sandbox.name == "docker":
            return f"remove the image {self.image}, and run `redraft setup {task} --sandbox docker`"
        return f"remove {self.folder}, and run `redraft setup {task}`"

    def _kit_on_host(self, preload: tuple[str, ...]) -> Kit:
        folder = self.folder
        mounts = (folder, *map(Path, json.loads((folder / FINISHED).read_bytes())))
        return _kit(folder / "venv", preload, mounts, ((folder / HOSTS, "/etc/hosts"),))


def _kit(
    prefix: Path,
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
    )


def locked(name: str, python: str, nltk_data: tuple[str, ...] = ()) -> Environment:
    """From a lock that comes with redraft."""
    lines = (Path(__file__).parent / "locks" / f"{name}.txt").read_text("utf-8").splitlines()
    pins = tuple(line for line in lines if line and not line.startswith("#"))
    return Environment(pins, python, name, is_locked=True, nltk_data=nltk_data)
