"""What one row of the table says about a language.

Commands, guest files and `finish` may hold `<name>` fields, which `jobs` fills in: `file`, `mark`,
`first_test_line`, `warm` (the folder that the `warm` script made), and those that `adapt` gives.
"""

from collections.abc import Callable
from typing import NamedTuple

from redraft.runtimes.toolchains.supply import Supply


class Probe(NamedTuple):
    """A small right program. With `-` for its last `+` it is a wrong one."""

    code: str
    tests: str


class Reading(NamedTuple):
    """Regular expressions that tell a failed run's output apart. They never decide a pass."""

    assertion: str = "[Aa]ssert"
    values: str | None = None  # has the groups `expected` and `actual`
    syntax: str | None = None  # for a language that has no build step
    ignored: str | None = None  # warnings, which may name a line that is not at fault
    case: tuple[str, str] | None = None  # a failed case's index, and where the tests' list opens


class Toolchain(NamedTuple):
    name: str
    supply: Supply
    file: str
    run: tuple[str, ...]  # empty for the sandbox's own Python, which runs the first guest file
    seconds: float  # to run, as the benchmark has it
    version: str  # a shell command
    probe: Probe
    reading: Reading = Reading()
    build: tuple[str, ...] = ()
    startup_seconds: float = 0  # what the runtime's own threads may spend besides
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
    warm: str | None = None  # a shell script that fills the folder `warm`, once
    warm_guests: tuple[str, ...] = ()
    adapt: Callable[[str, str], dict[str, str]] | None = None  # from the program and its tests

    def lack(self) -> str | None:
        return self.supply.lack()

    def install(self, tell: Callable[[str], None]) -> None:
        self.supply.install(tell)

    def build_image(self, base: str | None, tell: Callable[[str], None]) -> None:
        from redraft.runtimes.toolchains.images import build_image

        build_image(self.supply, base, tell)


def words(command: str) -> tuple[str, ...]:
    return tuple(command.split())


def shell(command: str) -> tuple[str, ...]:
    return ("sh", "-c", command)
