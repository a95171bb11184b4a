"""A toolchain in a sandbox, once it has shown that it tells a right program from a wrong one."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from redraft.errors import NotReady, SampleFault
from redraft.runtimes.jobs import BUILDING, Program, ProgramResult, execute
from redraft.runtimes.languages import LANGUAGES
from redraft.runtimes.toolchains import Toolchain, shell
from redraft.runtimes.warming import warm_folder
from redraft.sandbox.base import (
    MIB,
    Job,
    Limits,
    NeedsOtherSandbox,
    Sandbox,
    Step,
    UnsupportedProgram,
    linux_path,
)


class Runner(NamedTuple):
    toolchain: Toolchain
    sandbox: Sandbox
    warm: str  # the folder of its caches, as the sandbox shows it
    version: str

    def run(
        self, program: Program, seconds: float | None = None, files: Mapping[str, bytes] = {}
    ) -> ProgramResult:
        """Builds and runs a program that holds its tests."""
        toolchain = self.toolchain
        seconds = (seconds or toolchain.seconds) + toolchain.testing_seconds
        [outcome] = self.run_on(program, [b""], seconds, files)
        if toolchain.failing_seconds and outcome.result.ending == "time":
            # It may have run out while it reported a failure. More time never earns a pass.
            [again] = self.run_on(program, [b""], seconds + toolchain.failing_seconds, files)
            return outcome if again.passed else again
        return outcome

    def run_on(
        self,
        program: Program,
        inputs: Sequence[bytes],
        seconds: float,
        files: Mapping[str, bytes],
        output_bytes: int = MIB,
    ) -> list[ProgramResult]:
        """Builds once, and runs on each standard input until a run does not exit with 0."""
        limits = self.limits(seconds, output_bytes)
        return execute(self.toolchain, program, self.sandbox, self.warm, limits, files, inputs)

    def limits(self, seconds: float, output_bytes: int) -> Limits:
        """The limits of one run of a program."""
        return Limits(
            seconds + self.toolchain.startup_seconds,
            memory_bytes=self.sandbox.limits.memory_bytes,
            address_space_bytes=None,
            processes=256,
            output_bytes=output_bytes,
        )

    def control(self) -> None:
        """Runs the toolchain's own right program, and raises SampleFault unless it passes."""
        code, tests = self.toolchain.probe
        outcome = self.run(Program(code + "\n", tests))
        if not outcome.passed:
            result = outcome.result
            output = (result.stderr + result.stdout).decode(errors="replace")
            said = " ".join(output.split())
            raise SampleFault(
                f"a right {self.toolchain.name} program failed: {said[:300] or result}"
            )


_runners: WeakKeyDictionary[Sandbox, dict[Toolchain, Runner]] = WeakKeyDictionary()
_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)


def runner_for(toolchain: Toolchain, sandbox: Sandbox, tell: Callable[[str], None]) -> Runner:
    """The toolchain's runner in this sandbox. It is proved once, or NotReady is raised."""
    with _locks[toolchain.name]:
        runners = _runners.setdefault(sandbox, {})
        if toolchain not in runners:
            try:
                runners[toolchain] = _proved(toolchain, sandbox, tell)
            except SampleFault as error:
                raise _not_ready(toolchain, sandbox, error) from error
        return runners[toolchain]


def _not_ready(toolchain: Toolchain, sandbox: Sandbox, error: SampleFault) -> NotReady:
    cause = f"does not work ({error})"
    if isinstance(error, UnsupportedProgram):  # no setup would mend that
        return NeedsOtherSandbox(f"the {toolchain.name} toolchain {cause}")
    command = f"redraft setup {_task_of(toolchain)}"
    if sandbox.name == "docker":
        command += " --sandbox docker"
    elif missing := toolchain.packages.missing():
        cause = missing
    return NotReady(f"the {toolchain.name} toolchain {cause}: run `{command}`")


def _task_of(toolchain: Toolchain) -> str:
    """A task for which `redraft setup` installs this toolchain."""
    if toolchain.name.startswith("pack-"):
        language = toolchain.name.removeprefix("pack-")
        return f"humanevalsynthesize-{'js' if language == 'javascript' else language}"
    return f"multiple-{LANGUAGES[toolchain.name].short_name}"


def _proved(toolchain: Toolchain, sandbox: Sandbox, tell: Callable[[str], None]) -> Runner:
    """A new runner. Raises SampleFault unless a right program passes and a wrong one fails."""
    kit = toolchain.packages.kit(sandbox)
    version = _version(toolchain, sandbox.equipped(kit))
    warm = ""
    if toolchain.warm:
        installed = [] if sandbox.name == "docker" else _installed_files(toolchain)
        identity = repr((version, kit, installed))
        folder = warm_folder(toolchain, sandbox.equipped(kit), identity, tell)
        kit = replace(kit, mounts=(*kit.mounts, folder))
        warm = linux_path(folder)
    runner = Runner(toolchain, sandbox.equipped(kit), warm, version)

    runner.control()
    before, _, after = toolchain.probe.code.rpartition("+")
    wrong = runner.run(Program(f"{before}-{after}\n", toolchain.probe.tests))
    if wrong.passed:
        raise SampleFault("a wrong program passed")
    if not wrong.built:
        raise SampleFault("a wrong program was not built")
    return runner


def _installed_files(toolchain: Toolchain) -> list[tuple[Path, float]]:
    """The toolchain's programs and libraries on this machine, each with when it last changed."""
    paths = [path.resolve() for path in toolchain.packages.locations().values() if path]
    return [(path, path.stat().st_mtime) for path in paths]


def _version(toolchain: Toolchain, sandbox: Sandbox) -> str:
    """The first line that the toolchain's version command prints."""
    step = Step(shell(f"exec 2>&1; {toolchain.version}"), limits=BUILDING)
    (result,) = sandbox.run(Job((step,), environment=dict(toolchain.environment)))
    said = result.stdout.decode(errors="replace").strip().partition("\n")[0]
    if result.exit_code != 0:
        raise SampleFault(said or result.ending)
    return said
