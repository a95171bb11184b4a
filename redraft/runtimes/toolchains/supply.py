"""Where a toolchain comes from, and whether it is here."""

import os
from collections.abc import Callable
from glob import glob
from pathlib import Path
from typing import NamedTuple

from redraft.paths import cache_dir

# The folders that a sandbox shows. A compiler under the user's home is out of its sight.
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/go/bin")


def toolchains_dir() -> Path:
    return (cache_dir() / "toolchains").resolve()


class Supply(NamedTuple):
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
        """The stamp is written last, so an install that was cut short does not count."""
        return (self.prefix / ".installed").exists()

    @property
    def path(self) -> tuple[str, ...]:
        return (str(self.prefix / "bin"), *SYSTEM_PATH) if self.is_from_conda else SYSTEM_PATH

    def parts(self) -> dict[str, Path | None]:
        """Each program and library by its name, and where it is."""
        wanted = {name: [f"{folder}/{name}" for folder in self.path] for name in self.programs}
        found = {name: next(filter(os.path.exists, paths), None) for name, paths in wanted.items()}
        for pattern in () if self.is_from_conda else self.libraries:
            paths = glob(f"/usr/{pattern}") + glob(f"/usr/local/{pattern}")
            found[os.path.basename(pattern).rstrip("-*")] = min(paths, default=None)
        return {name: Path(path) if path else None for name, path in found.items()}

    def missing_parts(self) -> list[str]:
        return [name for name, path in self.parts().items() if path is None]

    def missing_modules(self) -> list[str]:
        names = (package.partition("@")[0] for package in self.npm)
        return [name for name in names if not (self.modules / name / "package.json").exists()]

    def lack(self) -> str | None:
        missing = self.missing_parts() + self.missing_modules()
        return f"needs {', '.join(missing)}" if missing else None

    def install(self, tell: Callable[[str], None]) -> None:
        from redraft.runtimes.toolchains.installing import install

        install(self, tell)
