"""Turns a project's requirements into an environment that holds what was current at its date."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from redraft.errors import NotReady
from redraft.projects.layers import layer, layer_path
from redraft.projects.toolsets.python.declared import name_of
from redraft.runtimes.dependencies import Dependency, InstallerFailed, Tell, run_installer
from redraft.runtimes.environments import Environment

PINS = "pins.txt"
_NO_DATE = "2200-01-01T00:00:00Z"
_PLAIN = ("--quiet", "--no-header", "--no-annotate")
OLDEST_MINOR = 6  # that uv installs into


@dataclass(frozen=True)
class Resolved(Dependency):
    """Requirements, whose pins are kept. Projects with the same pins share an environment."""

    required: tuple[str, ...]
    python: str
    date: str | None = None  # nothing that was published later is taken
    optional: tuple[str, ...] = ()  # each is left out if it cannot be had beside the others
    preferred: tuple[str, ...] = ()  # the pins of a lock file
    fixed: tuple[str, ...] = ()  # pins that hold whatever the date, or any package, says
    project: str = ""  # it is never installed from an index, even if another package needs it
    name: str = "Python packages"

    @property
    def environment(self) -> Environment:
        try:
            pins = tuple((self._folder / PINS).read_text("utf-8").splitlines())
        except FileNotFoundError as error:
            raise NotReady(f"a project needs its {self.name}: run `redraft setup`") from error
        return Environment(pins, self.python, "project", is_locked=True, least_minor=OLDEST_MINOR)

    @property
    def image(self) -> str:
        return self.environment.image

    def missing(self) -> str | None:
        is_there = self._folder.is_dir() and not self.environment.missing()
        return None if is_there else f"needs its {self.name}"

    def build_image(self, base: str | None, tell: Tell) -> None:
        self._pin(tell)
        self.environment.build_image(base, tell)

    @property
    def _folder(self) -> Path:
        return layer_path("pins", self)

    def _lock_file(self) -> Path:
        return self._folder.with_suffix(".installing")

    def _install(self, tell: Tell) -> None:
        self._pin(tell)
        self.environment.install(tell)

    def _image_steps(self) -> list[str]:
        return self.environment._image_steps()

    def _pin(self, tell: Tell) -> None:
        layer("pins", self, lambda draft: self._write_pins(draft, tell))

    def _write_pins(self, folder: Path, tell: Tell) -> None:
        optional = list(self.optional)
        while conflict := self._conflict([*self.required, *optional], folder):
            culprit = self._culprit(optional, conflict, folder)
            tell(f"Leaving out {culprit}, which cannot be had beside the other packages.")
            optional.remove(culprit)

    def _culprit(self, optional: Sequence[str], conflict: str, folder: Path) -> str:
        """Returns an optional requirement that causes a conflict. Raises NotReady if none does."""
        if cause := self._conflict(self.required, folder) if optional else conflict:
            when = f" as of {self.date[:10]}" if self.date else ""
            raise NotReady(
                f"a project's {self.name} cannot be had for Python {self.python}{when}: "
                f"{cause} Name a python or an environment that suits it."
            )
        words = set(re.findall(r"[\w-]+", conflict))
        named_first = sorted(optional, key=lambda one: name_of(one) not in words)
        for count, requirement in enumerate(named_first[:-1], 1):
            if self._conflict([*self.required, *named_first[:count]], folder):
                return requirement
        return named_first[-1]

    def _conflict(self, requirements: Sequence[str], folder: Path) -> str | None:
        """Writes the pins, or else says why there are none. A fault of the network is raised."""
        from uv import find_uv_bin

        (folder / "wanted.txt").write_text("\n".join(requirements), "utf-8")
        (folder / PINS).write_text("\n".join(self.preferred), "utf-8")  # uv keeps what it can
        options = ["--python", sys.executable, "--python-version", self.python]
        options += ["--python-platform", "linux"] if sys.platform != "linux" else []
        options += ["--exclude-newer", self.date] if self.date else []
        overrides = [one for one in self.fixed if name_of(one) != self.project]
        for name in map(name_of, overrides if self.date else ()):
            options += ["--exclude-newer-package", f"{name}={_NO_DATE}"]
        for name in map(name_of, set(self.optional) & set(self.fixed)):
            options += ["--only-binary", name]
        overrides += [f"{self.project}; sys_platform == 'none'"] if self.project else []
        (folder / "overrides.txt").write_text("\n".join(overrides), "utf-8")
        options += ["--overrides", "overrides.txt"]
        command = [find_uv_bin(), "pip", "compile", "wanted.txt", "-o", PINS, *options]
        try:
            run_installer([*command, *_PLAIN], lambda _: None, folder)
        except InstallerFailed as error:
            said = " ".join(error.output.split())
            is_unreachable = "could not be queried" in said or "network was disabled" in said
            if is_unreachable or "No solution found" not in said:
                raise
            return said[said.index("No solution found") :][:600]
        pins = (folder / PINS).read_text("utf-8").splitlines()
        kept = (line for line in pins if name_of(line) not in ("", self.project))
        (folder / PINS).write_text("\n".join(kept), "utf-8")
        return None
