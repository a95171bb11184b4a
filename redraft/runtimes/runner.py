"""A toolchain in a sandbox, once it has shown that it tells a right program from a wrong one."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from redraft.errors import NotReady, SampleFault
from redraft.runtimes.jobs import BUILDING, Program, ProgramResult, execute
from redraft.runtimes.languages import LANGUAGES
from redraft.runtimes.toolchains import Toolchain, shell
from redraft.runtimes.warming import warm_folder
from redraft.sandbox.base import MIB, Job, Limits, Sandbox, Step, linux_path


class Runner(NamedTuple):
    toolchain: Toolchain
    sandbox: Sandbox
    warm: str
    version: str

    def run(
        self, program: Program, seconds: float | None = None, files: Mapping[str, bytes] = {}
    ) -> ProgramResult:
        """A program that holds its tests."""
        row = self.toolchain
        seconds = (seconds or row.seconds) + row.testing_seconds
        [outcome] = self.run_on(program, [b""], seconds, files)
        if row.failing_seconds and outcome.result.ending == "time":
            # It may have run out while it reported a failure. More time never earns a pass.
            [again] = self.run_on(program, [b""], seconds + row.failing_seconds, files)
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
        seconds += self.toolchain.startup_seconds
        limits = Limits(seconds, address_space_bytes=None, processes=256, output_bytes=output_bytes)
        return execute(self.toolchain, program, self.sandbox, self.warm, limits, files, inputs)

    def control(self) -> None:
        """Raises SampleFault unless the right program passes now."""
        code, tests = self.toolchain.probe
        outcome = self.run(Program(code + "\n", tests))
        if not outcome.passed:
            result = outcome.result
            said = " ".join((result.stderr + result.stdout).decode(errors="replace").split())
            raise SampleFault(
                f"a right {self.toolchain.name} program failed: {said[:300] or result}"
            )


_runners: WeakKeyDictionary[Sandbox, dict[Toolchain, Runner]] = WeakKeyDictionary()
_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)


def runner_for(row: Toolchain, sandbox: Sandbox, tell: Callable[[str], None]) -> Runner:
    with _locks[row.name]:
        known = _runners.setdefault(sandbox, {})
        if row not in known:
            try:
                known[row] = _proved(row, sandbox, tell)
            except SampleFault as error:
                cause, command = f"does not work ({error})", f"redraft setup {_task_of(row)}"
                if sandbox.name == "docker":
                    command += " --sandbox docker"
                else:
                    cause = row.packages.missing() or cause
                raise NotReady(f"the {row.name} toolchain {cause}: run `{command}`") from error
        return known[row]


def _task_of(row: Toolchain) -> str:
    """One for which `redraft setup` brings this toolchain."""
    key = row.name.removeprefix("pack-")
    if key == row.name:
        return f"multiple-{LANGUAGES[key].short_name}"
    return f"humanevalsynthesize-{key.replace('javascript', 'js')}"


def _proved(row: Toolchain, sandbox: Sandbox, tell: Callable[[str], None]) -> Runner:
    in_docker = sandbox.name == "docker"
    kit = row.packages.kit(sandbox)
    version, warm = _version(row, sandbox.equipped(kit)), ""
    if row.warm:
        parts = (
            [] if in_docker else [part.resolve() for part in row.packages.parts().values() if part]
        )
        identity = repr((version, kit, [(part, part.stat().st_mtime) for part in parts]))
        folder = warm_folder(row, sandbox.equipped(kit), identity, tell)
        kit, warm = replace(kit, mounts=(*kit.mounts, folder)), linux_path(folder)
    runner = Runner(row, sandbox.equipped(kit), warm, version)
    runner.control()
    wrong = runner.run(Program("-".join(row.probe.code.rsplit("+", 1)) + "\n", row.probe.tests))
    if wrong.passed or not wrong.built:
        raise SampleFault("a wrong program " + ("passed" if wrong.passed else "was not built"))
    return runner


def _version(row: Toolchain, sandbox: Sandbox) -> str:
    if not row.version:
        return sandbox.runtime
    step = Step(shell(f"exec 2>&1; {row.version}"), limits=BUILDING)
    (result,) = sandbox.run(Job((step,), environment=dict(row.environment)))
    said = result.stdout.decode(errors="replace").strip().partition("\n")[0]
    if result.exit_code != 0:
        raise SampleFault(said or result.ending)
    return said
