"""The packages that build a whole project, which must be of a version that suits it."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from glob import glob
from pathlib import Path
from typing import NamedTuple, Self

from redraft.runtimes.toolchains import SYSTEM_PATH, Packages
from redraft.sandbox.base import ENVIRONMENT, Kit

Version = tuple[int, ...]
NO_END: Version = (10**6,)


def version_of(text: str) -> Version:
    """Returns the three parts of a version such as 1.21, 1.21.5 or 1.22rc1."""
    found = re.match(r"(\d+)(?:\.(\d+))?(?:\.(\d+))?", text)
    return tuple(map(int, found.groups("0"))) if found else (0, 0, 0)


def written(version: Version) -> str:
    return re.sub(r"(\.0)+$", "", ".".join(map(str, version)))


class Span(NamedTuple):
    """The versions from `least` up to `end`, which is not among them."""

    least: Version
    end: Version = NO_END

    def holds(self, version: Version) -> bool:
        return self.least <= version < self.end

    def __str__(self) -> str:
        return f">={written(self.least)}" + (f",<{written(self.end)}" if self.end < NO_END else "")


class Copy(NamedTuple):
    """A compiler on this machine."""

    home: Path  # holds its `bin`
    version: Version


@dataclass(frozen=True)
class Compiler(Packages):
    """Packages of which the user's copy serves if its version does, and else conda-forge's.

    The first of `programs`, and the first of `conda`, is the one whose version counts.
    """

    least: str = "0"  # an older one lacks what models write today
    version_argument: str = "--version"
    version_pattern: str = r"(\d+\.\d+[.\d]*)"
    homes: tuple[str, ...] = ()  # patterns of the folders where version managers keep it
    spans: tuple[Span, ...] = ()  # of the versions that serve; by default, all from `least`
    advice: str = ""  # how to get one that conda-forge lacks

    def within(self, asked: Sequence[Span]) -> Self:
        """Returns the compiler for a project. It is older than `least` only if that is asked."""
        raised = [Span(max(one.least, version_of(self.least)), one.end) for one in asked]
        spans = tuple(sorted([one for one in raised if one.least < one.end] or asked))
        if not (spans and self.conda):
            return replace(self, spans=spans)
        package, _, pin = self.conda[0].partition("=")
        latest = (*version_of(pin)[: pin.count(".") + 1], *NO_END)  # a pin gives its last release
        if any(one.holds(latest) for one in spans):
            return replace(self, name=f"{self.name}-{pin}", spans=spans)
        name = re.sub(r"[>=,<]+", "-", f"{self.name}{spans[-1]}")
        wanted = f"{package}{spans[-1]}"
        return replace(self, name=name, spans=spans, conda=(wanted, *self.conda[1:]))

    @property
    def copy(self) -> Copy | None:
        """Our own install if there is one, else the system's, else the user's newest."""
        ours = [self.prefix] if self.is_from_conda else []
        first = shutil.which(self.programs[0], path=ENVIRONMENT["PATH"])
        is_shown = first and Path(first).resolve().parts[1] in ("usr", "opt", "nix")
        system = [Path(first).parents[1]] if first and is_shown else []
        patterns = (os.path.expanduser(os.path.expandvars(one)) for one in self.homes)
        users = [Path(home).resolve() for pattern in patterns for home in sorted(glob(pattern))]
        for homes in (*([home] for home in (*ours, *system)), users):
            if copies := list(filter(None, map(self._copy_in, homes))):
                return max(copies, key=lambda one: one.version)
        return None

    @property
    def path(self) -> tuple[str, ...]:
        copy = self.copy
        return (str(copy.home / "bin"), *SYSTEM_PATH) if copy else SYSTEM_PATH

    def locations(self) -> dict[str, Path | None]:
        found = super().locations()
        if not self.copy:
            del found[self.programs[0]]
            found = {f"{self.programs[0]} {' or '.join(map(str, self._spans))}": None, **found}
        return found

    def missing(self) -> str | None:
        missing = super().missing()
        return f"{missing} ({self.advice})" if missing and self.advice else missing

    @property
    def _spans(self) -> tuple[Span, ...]:
        return self.spans or (Span(version_of(self.least)),)

    def _copy_in(self, home: Path) -> Copy | None:
        program = home / "bin" / self.programs[0]
        # rustup's stand-in would look for a toolchain in the user's home, or download one.
        if not program.exists() or program.resolve().name == "rustup":
            return None
        said = _output(program, self.version_argument, program.stat().st_mtime_ns)
        found = re.search(self.version_pattern, said)
        if found and any(span.holds(version_of(found[1])) for span in self._spans):
            return Copy(home, version_of(found[1]))
        return None

    def _kit_on_host(self) -> Kit:
        kit, copy = super()._kit_on_host(), self.copy
        if not copy or copy.home == self.prefix or str(copy.home / "bin") in SYSTEM_PATH:
            return kit
        # Its `etc` may hold the user's settings, and so a token.
        parts = sorted(part for part in copy.home.iterdir() if part.name != "etc")
        return replace(kit, mounts=(*kit.mounts, *parts))


@cache
def _output(program: Path, argument: str, modified: int) -> str:
    """Returns what a program prints, away from any project's or user's settings."""
    try:
        done = subprocess.run(
            [program, argument], cwd="/", env={"GOTOOLCHAIN": "local"}, capture_output=True
        )
    except OSError:
        return ""
    return (done.stdout + done.stderr).decode(errors="replace") if done.returncode == 0 else ""
