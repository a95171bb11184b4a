"""A toolchain: the packages that it comes from, and how it builds and runs a program.

Commands, guest files and `finish` may hold `<name>` fields, which `jobs` fills in: `file`, `mark`,
`first_test_line`, `warm` (the folder that the `warm` script made), and those that `adapt` gives.
"""

import hashlib
import os
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path
from typing import NamedTuple

from redraft.errors import NotReady
from redraft.paths import cache_dir
from redraft.runtimes.dependencies import CONDA, Dependency, Tell, run_installer
from redraft.sandbox.base import Kit, Sandbox, SandboxUnavailable

# The folders that a sandbox shows. A compiler under the user's home is out of its sight.
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/go/bin")
APT = ("apt-get", "install", "-y", "--no-install-recommends")
NPM = ("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix")
IMAGE_PREFIX = "/opt/toolchain"
IMAGE_NPM = "/opt/npm"
# Those whose tests pass there. Another may lean on /proc/self, as for the size of its stack.
PROVED_UNDER_LANDLOCK = ("bash", "cpp", "java", "node", "perl")


def toolchains_dir() -> Path:
    return (cache_dir() / "toolchains").resolve()


@dataclass(frozen=True)
class Packages(Dependency):
    """A toolchain's packages. They come from conda-forge, which needs no root, or else from apt."""

    name: str  # of its folder and its image
    programs: tuple[str, ...] = ()
    apt: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()  # empty unless conda-forge has all of it, libraries included
    libraries: tuple[str, ...] = ()  # patterns under /usr or /usr/local
    settings: tuple[str, ...] = ()  # patterns of folders outside /usr that the system's copy reads
    npm: tuple[str, ...] = ()  # each with its version
    activated: tuple[tuple[str, str], ...] = ()  # variables that conda would set, under its prefix

    @property
    def prefix(self) -> Path:
        return toolchains_dir() / self.name

    @property
    def modules(self) -> Path:
        return toolchains_dir() / "npm" / "node_modules"

    @property
    def is_from_conda(self) -> bool:
        """Whether conda's install is complete. Its stamp is written last."""
        return (self.prefix / ".installed").exists()

    @property
    def path(self) -> tuple[str, ...]:
        return (str(self.prefix / "bin"), *SYSTEM_PATH) if self.is_from_conda else SYSTEM_PATH

    @property
    def image(self) -> str:
        # As a toolchain on the host does, an image stays in use when only a pin has changed.
        unpinned = replace(self, conda=tuple(name.partition("=")[0] for name in self.conda))
        digest = hashlib.sha256(unpinned.dockerfile().encode()).hexdigest()
        return f"redraft-{self.name}:{digest[:12]}"

    def locations(self) -> dict[str, Path | None]:
        """Where each program and library is, by its name. None is for one that is missing."""
        found = {}
        for name in self.programs:
            paths = (f"{folder}/{name}" for folder in self.path)
            found[name] = next(filter(os.path.exists, paths), None)
        if not self.is_from_conda:
            for pattern in self.libraries:
                name = os.path.basename(pattern).rstrip("-*")
                matches = glob(f"/usr/{pattern}") + glob(f"/usr/local/{pattern}")
                found[name] = min(matches, default=None)
        return {name: Path(path) if path else None for name, path in found.items()}

    def missing(self) -> str | None:
        names = [name for name, path in self.locations().items() if not path]
        names += self._missing_modules()
        return f"needs {', '.join(names)}" if names else None

    def kit(self, sandbox: Sandbox) -> Kit:
        """What this sandbox must be given, so that its programs can use the packages."""
        if sandbox.name != "docker":
            return self._kit_on_host()
        path = ":".join((f"{IMAGE_PREFIX}/bin", *SYSTEM_PATH))
        kit = Kit(environment=(("PATH", path), ("NODE_PATH", f"{IMAGE_NPM}/node_modules")))
        with_image = replace(kit, image=self.image)
        try:
            sandbox.equipped(with_image)
        except SandboxUnavailable:  # it was not built, but the image in use may hold the packages
            return kit
        return with_image

    def _kit_on_host(self) -> Kit:
        environment = {"PATH": ":".join(self.path)}
        if self.is_from_conda:
            mounts = [self.prefix]
            places = (("CONDA_PREFIX", ""), ("CPATH", "include"), *self.activated)
            environment |= {name: str(self.prefix / place) for name, place in places}
        else:
            mounts = [Path(path) for pattern in self.settings for path in sorted(glob(pattern))]
            # A maker's own build is often unpacked under /opt, and linked from /usr/local/bin.
            real_paths = [path.resolve() for path in self.locations().values() if path]
            in_opt = [path for path in real_paths if path.is_relative_to("/opt")]
            mounts += sorted({Path(*path.parts[:3]) for path in in_opt})
        if self.npm:
            mounts.append(self.modules)
            environment["NODE_PATH"] = str(self.modules)
        unproved = "" if self.name in PROVED_UNDER_LANDLOCK else f"the {self.name} toolchain"
        return Kit(
            tuple(mounts), environment=tuple(environment.items()), unproved_under_landlock=unproved
        )

    def _missing_modules(self) -> list[str]:
        names = (package.partition("@")[0] for package in self.npm)
        return [name for name in names if not (self.modules / name / "package.json").exists()]

    def _lock_file(self) -> Path:
        return toolchains_dir() / ".installing"  # one for all, since they share apt and npm

    def _install(self, tell: Tell) -> None:
        if not all(self.locations().values()):
            self._install_programs(tell)
        if self._missing_modules():
            tell(f"Installing {' '.join(self.npm)} with npm.")
            run_installer([*NPM, self.modules.parent, *self.npm], tell, also_in=self.path[0])

    def _install_programs(self, tell: Tell) -> None:
        apt = " ".join([*APT, *self.apt])
        if self.conda and shutil.which(CONDA[0]):
            tell(f"Installing {' '.join(self.conda)} from conda-forge into {self.prefix}.")
            shutil.rmtree(self.prefix, ignore_errors=True)  # what an interrupted install left
            run_installer([*CONDA, self.prefix, *self.conda], tell)
            (self.prefix / ".installed").touch()
        elif self.apt and os.geteuid() == 0 and shutil.which(APT[0]):
            tell(f"Running {apt}")
            run_installer([APT[0], "update"], tell)
            run_installer([*APT, *self.apt], tell)
        else:
            ways = [f"run `sudo {apt}`"] if self.apt else []
            if self.conda:
                ways.append("install micromamba and try again, which needs no root")
            raise NotReady(": ".join(filter(None, [self.missing(), ", or ".join(ways)])))

    def _image_steps(self) -> list[str]:
        steps = []
        if self.apt:
            packages = " ".join([*self.apt, "npm"] if self.npm else self.apt)
            steps.append(
                f"RUN dpkg -s {packages} >/dev/null 2>&1 || (apt-get update"
                f" && {' '.join(APT)} {packages} && rm -rf /var/lib/apt/lists/*)"
            )
        elif self.conda:
            create = shlex.join([*CONDA, IMAGE_PREFIX, *self.conda])
            steps.append("COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/")
            steps.append(f"RUN {create} && micromamba clean -ay")
        if self.npm:
            steps.append(f"RUN {' '.join([*NPM, IMAGE_NPM, *self.npm])}")
        return steps


class Probe(NamedTuple):
    """A small right program. With `-` for its last `+` it is a wrong one."""

    code: str
    tests: str


class FailurePatterns(NamedTuple):
    """Regular expressions that tell a failed run's output apart. They never decide a pass."""

    assertion: str = "[Aa]ssert"
    values: str | None = None  # has the groups `expected` and `actual`
    syntax: str | None = None  # for a language that has no build step
    ignored: str | None = None  # warnings, which may name a line that is not at fault
    case: tuple[str, str] | None = None  # a failed case's index, and where the tests' list opens


class Toolchain(NamedTuple):
    """How the programs of one language are built, run and known to have passed."""

    name: str
    packages: Packages
    file: str
    run: tuple[str, ...]
    version: str  # a shell command
    probe: Probe
    failures: FailurePatterns
    seconds: float = 15  # to run, as the benchmark has it
    build: tuple[str, ...] = ()
    startup_seconds: float = 0  # what the runtime's own threads may spend besides
    testing_seconds: float = 0  # what loading its test library may take besides
    failing_seconds: float = 0  # what reporting a failure may take besides
    environment: tuple[tuple[str, str], ...] = ()
    # A program passes if it exits with 0, has written the mark, and breaks none of these.
    bad_stdout: str | None = None
    bad_stderr: str | None = None
    summary: tuple[str, str] | None = None  # tests that match the first must print the second
    # The mark says that the tests ran to their end. `finish` or a guest file writes it.
    finish: str = ""  # follows the tests
    guests: tuple[str, ...] = ()
    exits: str | None = None  # a call by which the tests themselves may end the program
    edits: tuple[tuple[str, str], ...] = ()  # of the tests; none changes what they check
    guards: tuple[tuple[str, str], ...] = ()  # edits that give the tests their own assertions
    warm: str | None = None  # a shell script that fills the folder `warm`, once
    warm_guests: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()  # that `warm` precompiles, and `<includes>` includes
    adapt: Callable[..., dict[str, str]] | None = None  # a function of `adapting`


def shell(command: str) -> tuple[str, ...]:
    return ("sh", "-c", command)
