"""Builds and runs a program with its toolchain, as one job, and says whether it passed."""

import re
import secrets
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import resources
from typing import NamedTuple

from redraft.runtimes.toolchains import Toolchain
from redraft.sandbox.base import MIB, Job, Limits, Sandbox, Step, StepResult

# No limit on address space: most of these runtimes reserve far more than they use.
BUILDING = Limits(seconds=90, address_space_bytes=None, processes=256, file_bytes=256 * MIB)
# Added to the status with which the tests themselves exit, to tell that from an answer's exit.
TESTS_EXIT = 93
_FIELD = re.compile(r"<(\w+)>")
# A string literal, in either kind of quotes.
TEXT = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
# What stands between the brackets of a call, with brackets of its own up to three deep.
_ARGUMENTS = r"(?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*"


class Program(NamedTuple):
    code: str  # all that comes before the tests
    tests: str

    @property
    def first_test_line(self) -> int:
        return self.code.count("\n") + 1


class ProgramResult(NamedTuple):
    file: str
    built: bool
    result: StepResult  # of the last step that ran
    finished: bool  # the tests ran to their end
    objection: str | None  # output that fails a program whose exit status is 0

    @property
    def passed(self) -> bool:
        return self.finished and self.result.exit_code == 0 and self.objection is None


@cache
def guest(name: str) -> str:
    """The text of a file in guest/, which runs beside a program in the sandbox."""
    return resources.files("redraft.runtimes").joinpath("guest", name).read_text("utf-8")


class _Mark:
    """A random text that a program writes once its tests have ended, and the watch for it."""

    def __init__(self) -> None:
        self.text = secrets.token_hex(8)

    def start(self) -> None:
        self._tail = b""
        self.seen = False

    def feed(self, report: bytes) -> bool:
        self._tail = self._tail[-len(self.text) :] + report
        self.seen |= self.text.encode() in self._tail
        return True


class ProgramJob(NamedTuple):
    job: Job  # the build, where the toolchain has one, and then a run for each input
    file: str
    tests: str  # as they were edited


def job_of(
    toolchain: Toolchain,
    program: Program,
    warm: str,
    limits: Limits,
    files: Mapping[str, bytes],
    inputs: Sequence[bytes],
    mark: str = "mark",
) -> ProgramJob:
    """The job that builds a program once, and runs it on each input."""
    fields = _fields(toolchain, program, mark, warm)
    file = fields["file"]
    tests = _edited_tests(toolchain, program.tests, fields)

    sources = {file: f"{program.code}{tests}\n{_fill(toolchain.finish, fields)}\n"}
    sources |= {name: _fill(guest(name), fields) for name in toolchain.guests}
    encoded = {name: text.encode(errors="replace") for name, text in sources.items()}
    stdins = {f".redraft-input-{number}": text for number, text in enumerate(inputs)}

    build = _command(toolchain.build, fields)
    run = _command(toolchain.run, fields)
    build_steps = [Step(build, limits=BUILDING)] if build else []
    run_steps = [Step(run, None, stdin, limits) for stdin in stdins]
    environment = dict(toolchain.environment)
    for name in ("mark", "warm", "first_test_line"):
        environment[f"REDRAFT_{name.upper()}"] = fields[name]
    job = Job((*build_steps, *run_steps), {**files, **encoded, **stdins}, environment)
    return ProgramJob(job, file, tests)


def execute(
    toolchain: Toolchain,
    program: Program,
    sandbox: Sandbox,
    warm: str,
    limits: Limits,
    files: Mapping[str, bytes],
    inputs: Sequence[bytes],
) -> list[ProgramResult]:
    """Builds once, and runs on each input. The list ends at a step that does not exit with 0."""
    mark = _Mark()
    job, file, tests = job_of(toolchain, program, warm, limits, files, inputs, mark.text)
    results = sandbox.run(job, mark)

    runs = results[len(job.steps) - len(inputs) :]
    if not runs:
        built = results[0].ending == "killed_sandbox"  # which no compiler does
        return [ProgramResult(file, built, results[0], finished=False, objection=None)]

    tests_may_exit = tests.count(str(TESTS_EXIT)) > program.tests.count(str(TESTS_EXIT))
    outcomes = []
    for result in runs:
        finished = mark.seen
        status_of_tests = (result.exit_code or 0) - TESTS_EXIT
        if tests_may_exit and status_of_tests >= 0:
            result = StepResult("exited", status_of_tests, result.stdout, result.stderr)
            finished = True
        objection = _objection(toolchain, tests, result)
        outcomes.append(ProgramResult(file, True, result, finished, objection))
    return outcomes


def _fields(toolchain: Toolchain, program: Program, mark: str, warm: str) -> dict[str, str]:
    """What each `<name>` in the toolchain's commands and files stands for."""
    fields = {
        "file": toolchain.file,
        "mark": mark,
        "warm": warm,
        "exit": str(TESTS_EXIT),
        "first_test_line": str(program.first_test_line),
    }
    if toolchain.adapt:
        adapted = toolchain.adapt(toolchain, program.code + program.tests, program.tests)
        fields |= {name: value.replace("<warm>", warm) for name, value in adapted.items()}
    return fields


def _fill(text: str, fields: Mapping[str, str]) -> str:
    return _FIELD.sub(lambda field: fields.get(field[1], field[0]), text)


def _command(words: tuple[str, ...], fields: Mapping[str, str]) -> tuple[str, ...]:
    """The command with its fields filled in. A word that is left empty is dropped."""
    filled = (_fill(word, fields) for word in words)
    return tuple(word for word in filled if word)


def _edited_tests(toolchain: Toolchain, tests: str, fields: Mapping[str, str]) -> str:
    """The tests with the toolchain's edits, and with TESTS_EXIT added to each status of theirs."""

    def shifted(found: re.Match[str]) -> str:
        if not found["call"]:  # it is a string literal
            return found[0]
        return f"{found['call']}({TESTS_EXIT} + ({found['status'] or 0}))"

    if toolchain.exits:
        exit_call = rf"(?P<call>{toolchain.exits})\((?P<status>{_ARGUMENTS})\)"
        tests = re.sub(f"{TEXT}|{exit_call}", shifted, tests)
    for pattern, replacement in toolchain.edits:
        tests = re.sub(pattern, _fill(replacement, fields), tests)
    return tests


def _objection(toolchain: Toolchain, tests: str, result: StepResult) -> str | None:
    """The output that fails a program whatever its exit status, if there is any."""
    stdout = result.stdout.decode(errors="replace")
    stderr = result.stderr.decode(errors="replace")
    if toolchain.bad_stderr and re.search(toolchain.bad_stderr, stderr, re.M):
        return stderr
    if toolchain.bad_stdout and re.search(toolchain.bad_stdout, stdout, re.M):
        return stdout
    if toolchain.summary:
        in_tests, in_output = toolchain.summary
        if re.search(in_tests, tests) and not re.search(in_output, stdout):
            return stdout
    return None
