"""A project's dependencies, which its package manager fetches from the manifests alone."""

import base64
import gzip
import hashlib
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from redraft.errors import NotReady
from redraft.projects.layers import layer, layer_path
from redraft.projects.toolsets.base import Tools
from redraft.projects.toolsets.kits import copied_from_image
from redraft.runtimes.compilers import Compiler, written
from redraft.runtimes.dependencies import Dependency, Tell, run_installer
from redraft.runtimes.toolchains import IMAGE_PREFIX
from redraft.sandbox.base import ENVIRONMENT, Sandbox

Files = tuple[tuple[str, bytes], ...]
IMAGE_FOLDER = "/opt/dependencies"
_DOCKERFILE_LINE = 60_000


@dataclass(frozen=True, repr=False)
class Fetched(Dependency):
    """The layer that a script of ours leaves, in a folder that holds only these files."""

    name: str
    compiler: Compiler = field(compare=False)
    files: Files
    script: str
    depends_on: object = None  # besides the files and the script

    def __repr__(self) -> str:
        return f"Fetched({self._folder.name})"

    def missing(self) -> str | None:
        return None if self._folder.is_dir() else f"needs its {self.name}"

    @property
    def image(self) -> str:
        return f"redraft-project:{hashlib.sha256(self.dockerfile().encode()).hexdigest()[:12]}"

    def layer(self, sandbox: Sandbox) -> Path:
        if sandbox.name != "docker":
            return self._folder
        return copied_from_image(self, IMAGE_FOLDER, sandbox)

    @property
    def _identity(self) -> object:
        return (self.files, self.script, self.depends_on)

    @property
    def _folder(self) -> Path:
        return layer_path("fetched", self._identity)

    def _lock_file(self) -> Path:
        return self._folder.with_suffix(".installing")

    def _install(self, tell: Tell) -> None:
        tell(f"Fetching a project's {self.name}.")
        layer("fetched", self._identity, lambda draft: self._fetch(draft, tell))

    def _fetch(self, folder: Path, tell: Tell) -> None:
        if missing := self.compiler.missing():
            raise NotReady(missing)
        for name, content in self.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        script = folder / f"fetch-{self.name.replace(' ', '-')}.sh"
        script.write_text(self._script(self.compiler.path[0]))
        run_installer(["bash", script.name], tell, cwd=folder)
        script.unlink()

    def _script(self, programs: str) -> str:
        names = shlex.join(name for name, _ in self.files)
        path = f'export PATH={shlex.quote(programs)}:"$PATH" top="$PWD"'
        return f'set -e\n{path}\n{self.script}\ncd "$top"\nrm -f -- {names}\n'

    def _image_steps(self) -> list[str]:
        # A build is given no files but its recipe.
        steps = [*self.compiler._image_steps()]
        script = ("/tmp/fetch.sh", self._script(f"{IMAGE_PREFIX}/bin").encode())
        for name, content in (*self.files, script):
            path = Path(IMAGE_FOLDER, name)
            text = base64.b64encode(gzip.compress(content, mtime=0)).decode()
            *early, last = re.findall(f".{{1,{_DOCKERFILE_LINE}}}", text)
            steps += [f"RUN echo {piece} >>/tmp/pieces" for piece in early]
            steps.append(
                f"RUN echo {last} >>/tmp/pieces && mkdir -p {shlex.quote(str(path.parent))}"
                f" && base64 -d /tmp/pieces | gunzip >{shlex.quote(str(path))}"
                " && rm /tmp/pieces"
            )
        return [*steps, f"RUN cd {IMAGE_FOLDER} && bash {script[0]} && chmod -R a+rX ."]


def compiler_tools(compiler: Compiler, fetched: Fetched | None, sandbox: Sandbox) -> Tools:
    """Returns the tools that are a compiler, and the dependencies that it has fetched."""
    kit = compiler.kit(sandbox)
    programs = dict(kit.environment)["PATH"].partition(":")[0]
    copy = None if sandbox.name == "docker" else compiler.copy
    return Tools(
        versions={compiler.programs[0]: written(copy.version) if copy else compiler.image},
        mounts=kit.mounts,
        layers=(fetched.layer(sandbox),) if fetched else (),
        # The system's own folders come last in any case, behind other languages' compilers.
        path=() if programs in ENVIRONMENT["PATH"].split(":") else (programs,),
        image=kit.image,
    )
