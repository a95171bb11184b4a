"""Turns a project's requirements into an environment that holds what was current at its date."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from redraft.errors import NotReady
from redraft.projects.layers import layer, layer_path
from redraft.projects.toolsets.python.declared import name_of
from redraft.runtimes.dependencies import Dependency, InstallerFailed, Tell, run_installer
from redraft.runtimes.environments import Environment
from redraft.runtimes.pythons import python_of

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
    earlier: tuple[tuple[str, str], ...] = ()  # packages with a date of their own
    project: str = ""  # it is never installed from an index, even if another package needs it
    name: str = "Python packages"
    unusable: tuple[str, ...] = field(default=(), repr=False)  # only for the user to be told

    @property
    def environment(self) -> Environment:
        try:
            pins = tuple((self._folder / PINS).read_text("utf-8").splitlines())
        except FileNotFoundError as error:
            raise NotReady(f"a project needs its {self.name}: run `redraft setup`") from error
        return self._environment_of(pins)

    @property
    def image(self) -> str:
        return self.environment.image

    def missing(self) -> str | None:
        is_there = self._folder.is_dir() and not self.environment.missing()
        return None if is_there else f"needs its {self.name}"

    def build_image(self, base: str | None, tell: Tell) -> None:
        self._pin(self._python_in_image, tell)
        self.environment.build_image(base, tell)

    @property
    def _folder(self) -> Path:
        return layer_path("pins", self)

    def _lock_file(self) -> Path:
        return self._folder.with_suffix(".installing")

    def _install(self, tell: Tell) -> None:
        self._pin(self._python_here, tell)
        self.environment.install(tell)

    def _image_steps(self) -> list[str]:
        return self.environment._image_steps()

    def _environment_of(self, pins: tuple[str, ...]) -> Environment:
        return Environment(pins, self.python, "project", is_locked=True, least_minor=OLDEST_MINOR)

    def _python_here(self, tell: Tell) -> list[str]:
        """Returns uv's options for the very Python that will run the packages.

        A requirement may name its patch version, and old source may build on no other.
        """
        return ["--python", str(python_of(self.python, tell).program)]

    def _python_in_image(self, tell: Tell) -> list[str]:
        latest = ".".join([*self.python.split("."), "99"][:3])  # as an image has the last patch
        options = ["--python", sys.executable, "--python-version", latest]
        return options if sys.platform == "linux" else [*options, "--python-platform", "linux"]

    def _pin(self, python: Callable[[Tell], list[str]], tell: Tell) -> None:
        self._environment_of(()).require_known_python()
        layer("pins", self, lambda draft: _Resolver(self, python(tell), draft).write_pins(tell))


class _Resolver(NamedTuple):
    wanted: Resolved
    python: list[str]  # as uv is told it
    folder: Path

    def write_pins(self, tell: Tell) -> None:
        for requirement in self.wanted.unusable:
            tell(f"Leaving out {requirement!r}: only packages from an index are installed.")
        optional = list(self.wanted.optional)
        while conflict := self._conflict(optional):
            culprit = self._culprit(optional, conflict)
            tell(f"Leaving out {culprit}, which cannot be had beside the other packages.")
            optional.remove(culprit)

    def _culprit(self, optional: Sequence[str], conflict: str) -> str:
        """Returns an optional requirement that causes a conflict. Raises NotReady if none does."""
        wanted = self.wanted
        if cause := self._conflict(()) if optional else conflict:
            when = f" as of {wanted.date[:10]}" if wanted.date else ""
            advice = "" if wanted.fixed else " Name a python or an environment that suits it."
            raise NotReady(
                f"a project's {wanted.name} cannot be had for Python {wanted.python}{when}: "
                f"{cause}{advice}"
            )
        words = set(re.findall(r"[\w-]+", conflict))
        named_first = sorted(optional, key=lambda one: name_of(one) not in words)
        for count, requirement in enumerate(named_first[:-1], 1):
            if self._conflict(named_first[:count]):
                return requirement
        return named_first[-1]

    def _conflict(self, optional: Sequence[str]) -> str | None:
        """Writes the pins, or else says why there are none. A fault of the network is raised."""
        from uv import find_uv_bin

        wanted, folder = self.wanted, self.folder
        (folder / "wanted.txt").write_text("\n".join([*wanted.required, *optional]), "utf-8")
        (folder / PINS).write_text("\n".join(wanted.preferred), "utf-8")  # uv keeps what it can
        overrides = [one for one in wanted.fixed if name_of(one) != wanted.project]
        overrides += [f"{wanted.project}; sys_platform == 'none'"] if wanted.project else []
        (folder / "overrides.txt").write_text("\n".join(overrides), "utf-8")
        options = [*self.python, "--overrides", "overrides.txt"]
        options += ["--exclude-newer", wanted.date] if wanted.date else []
        undated = [(name_of(one), _NO_DATE) for one in wanted.fixed if wanted.date]
        for name, date in (*wanted.earlier, *undated):
            options += ["--exclude-newer-package", f"{name}={date}"]
        for name in map(name_of, set(wanted.optional) & set(wanted.fixed)):
            options += ["--only-binary", name]
        command = [find_uv_bin(), "pip", "compile", "wanted.txt", "-o", PINS, *options]
        try:
            run_installer([*command, *_PLAIN], lambda _: None, folder)
        except InstallerFailed as error:
            said = " ".join(error.output.split())
            is_unreachable = "could not be queried" in said or "network was disabled" in said
            if is_unreachable or "No solution found" not in said:
                raise
            return said[said.index("No solution found") :].partition(" hint: ")[0][:600]
        pins = (folder / PINS).read_text("utf-8").splitlines()
        kept = (line for line in pins if name_of(line) not in ("", wanted.project))
        (folder / PINS).write_text("\n".join(kept), "utf-8")
        return None
