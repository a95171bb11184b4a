"""Builds and runs one program of `/run_code`, in a worker. Its caller judges the output."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from redraft.errors import InputError
from redraft.runtimes.jobs import BUILDING, Program, job_of
from redraft.sandbox.base import MIB, Job, Limits, Sandbox, Step, StepResult, last_line
from redraft.sandbox.limited import MemoryLimited
from redraft.suites.compiled import alone, runner_of
from redraft.suites.guest.plans import OWN_PREFIX, PLAN_FILE
from redraft.suites.guests import guest_source, packed
from redraft.suites.pytests.kit import pytest_kit

if TYPE_CHECKING:
    from redraft.judge.worker import Context

OUTPUT_BYTES = 16 * MIB  # of each stream
FETCHED_BYTES = 64 * MIB  # in base64
# By SandboxFusion's names, ours.
LANGUAGES = {
    "python": "python",
    "pytest": "python",
    "bash": "bash",
    "cpp": "cpp",
    "csharp": "csharp",
    "D_ut": "d",
    "go": "go",
    "go_test": "go",
    "java": "java",
    "js": "javascript",
    "julia": "julia",
    "lua": "lua",
    "nodejs": "javascript",
    "perl": "perl",
    "php": "php",
    "R": "r",
    "racket": "racket",
    "ruby": "ruby",
    "rust": "rust",
    "scala": "scala",
    "swift": "swift",
    "ts": "typescript",
    "typescript": "typescript",
}
_SCRIPT = "redraft_program.py"
_INPUT = f"{OWN_PREFIX}input"
_PRINT_FILES = """
import base64, json, os
def content(name):
    with open(name, "rb") as file:
        return base64.b64encode(file.read()).decode()
print(json.dumps({{name: content(name) for name in {names!a} if os.path.isfile(name)}}))
"""


class ProgramRun(NamedTuple):
    built: StepResult | None  # None where the language has no build
    ran: StepResult | None  # None after a build that failed
    files: dict[str, str]  # in base64


class ProgramCall(NamedTuple):
    language: str  # a key of LANGUAGES
    code: str
    stdin: bytes
    files: Mapping[str, bytes]
    fetch_files: tuple[str, ...]
    build_seconds: float
    seconds: float
    memory_bytes: int

    def __call__(self, context: "Context") -> ProgramRun:
        is_python = LANGUAGES[self.language] == "python"
        sandbox, job = (self._python_job if is_python else self._built_job)(context.sandbox)
        if taken := sorted(job.files.keys() & self.files.keys()):
            raise InputError(f"the service needs the name {taken[0]} for a file of its own")
        has_build = len(job.steps) > 1
        steps = (*job.steps, self._fetching()) if self.fetch_files else job.steps
        results = sandbox.run(replace(job, steps=steps, files={**self.files, **job.files}))
        if results[0].ending == "killed_sandbox":
            return ProgramRun(None, results[0], {})
        fetched = _fetched(results.pop()) if self.fetch_files else {}
        built = results.pop(0) if has_build else None
        return ProgramRun(built, results[0] if results else None, fetched)

    def _python_job(self, sandbox: Sandbox) -> tuple[Sandbox, Job]:
        is_for_pytest = self.language == "pytest"
        if is_for_pytest:
            sandbox = sandbox.equipped(pytest_kit())
        limits = MemoryLimited(sandbox, self.memory_bytes).limits
        limits = limits._replace(seconds=self.seconds, output_bytes=OUTPUT_BYTES)
        # The guest opens its input itself, so that its process can be forked ahead of the job.
        files = {
            PLAN_FILE: packed((_SCRIPT, _INPUT, is_for_pytest)),
            _SCRIPT: self.code.encode(errors="replace"),
            _INPUT: self.stdin,
        }
        step = Step(python="main()", definitions=guest_source("program"), limits=limits)
        return sandbox, Job((step,), files)

    def _built_job(self, sandbox: Sandbox) -> tuple[Sandbox, Job]:
        language = LANGUAGES[self.language]
        runner = runner_of(language, sandbox)
        toolchain = runner.toolchain
        program = alone(language, self.code)
        if self.language == "go_test":
            program = Program(f"{self.code}\n", "")
        if language == "typescript":  # SandboxFusion checks no types, and allows imports
            program = program._replace(code=f"// @ts-nocheck\n{program.code}")
            flags = ("--module", "commonjs", "--esModuleInterop")
            toolchain = toolchain._replace(build=(*toolchain.build, *flags))
        limits = runner.limits(self.seconds, OUTPUT_BYTES)._replace(memory_bytes=self.memory_bytes)
        job = job_of(toolchain, program, runner.warm, limits, {}, [self.stdin]).job
        *builds, run = job.steps
        building = BUILDING._replace(seconds=self.build_seconds + toolchain.startup_seconds)
        steps = (*(replace(build, limits=building) for build in builds), run)
        return runner.sandbox, replace(job, steps=steps)

    def _fetching(self) -> Step:
        source = _PRINT_FILES.format(names=self.fetch_files)
        return Step(python=source, limits=Limits(output_bytes=FETCHED_BYTES), always=True)


def _fetched(result: StepResult) -> dict[str, str]:
    if len(result.stdout) >= FETCHED_BYTES:
        raise InputError(f"fetch_files come to over {FETCHED_BYTES // MIB} MiB in base64")
    if result.exit_code != 0:
        raise InputError(f"fetch_files cannot be read: {last_line(result.stderr) or result.ending}")
    files: dict[str, str] = json.loads(result.stdout)
    return files
