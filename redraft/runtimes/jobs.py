"""From a program and its row to a sandbox's job, and from the results to a pass or not."""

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
TEXT = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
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
    return resources.files("redraft.runtimes").joinpath("guest", name).read_text("utf-8")


class _Mark:
    def __init__(self) -> None:
        self.text = secrets.token_hex(8)

    def start(self) -> None:
        self._tail, self.seen = b"", False

    def feed(self, report: bytes) -> bool:
        self._tail = self._tail[-len(self.text) :] + report
        self.seen |= self.text.encode() in self._tail
        return True


def execute(
    row: Toolchain,
    program: Program,
    sandbox: Sandbox,
    warm: str,
    limits: Limits,
    files: Mapping[str, bytes],
    inputs: Sequence[bytes],
) -> list[ProgramResult]:
    """Builds once, and runs on each input. The list ends at a step that does not exit with 0."""
    mark = _Mark()
    fields = {"file": row.file, "mark": mark.text, "warm": warm, "exit": str(TESTS_EXIT)}
    fields["first_test_line"] = str(program.first_test_line)
    if row.adapt:
        adapted = row.adapt(row, program.code + program.tests, program.tests)
        fields |= {name: value.replace("<warm>", warm) for name, value in adapted.items()}

    def fill(text: str) -> str:
        return _FIELD.sub(lambda field: fields.get(field[1], field[0]), text)

    tests = _with_own_exits(row, program.tests)
    for pattern, replacement in row.edits:
        tests = re.sub(pattern, fill(replacement), tests)
    sources = {fields["file"]: f"{program.code}{tests}\n{fill(row.finish)}\n"}
    build, run = (tuple(filter(None, map(fill, argv))) for argv in (row.build, row.run))
    if run:
        sources |= {name: fill(guest(name)) for name in row.guests}
    contents = {name: text.encode(errors="replace") for name, text in sources.items()}
    stdins = {f".redraft-input-{number}": text for number, text in enumerate(inputs)}
    building = [Step(build, limits=BUILDING)] if build else []
    python = None if run else guest(row.guests[0])
    steps = (*building, *(Step(run, python, name, limits) for name in stdins))
    environment = dict(row.environment) | {
        f"REDRAFT_{name.upper()}": fields[name] for name in ("mark", "warm", "first_test_line")
    }
    results = sandbox.run(Job(steps, {**files, **contents, **stdins}, environment), mark)

    tests_may_exit = tests.count(fields["exit"]) > program.tests.count(fields["exit"])

    def outcome(result: StepResult) -> ProgramResult:
        finished, status = mark.seen, (result.exit_code or 0) - TESTS_EXIT
        if tests_may_exit and status >= 0:
            result, finished = StepResult("exited", status, result.stdout, result.stderr), True
        return ProgramResult(fields["file"], True, result, finished, _objection(row, tests, result))

    if runs := results[len(building) :]:
        return list(map(outcome, runs))
    return [
        ProgramResult(
            fields["file"], results[0].ending == "killed_sandbox", results[0], False, None
        )
    ]


def _with_own_exits(row: Toolchain, tests: str) -> str:
    if not row.exits:
        return tests
    return re.sub(
        rf"{TEXT}|(?P<call>{row.exits})\((?P<status>{_ARGUMENTS})\)",
        lambda at: f"{at['call']}({TESTS_EXIT} + ({at['status'] or 0}))" if at["call"] else at[0],
        tests,
    )


def _objection(row: Toolchain, tests: str, result: StepResult) -> str | None:
    stdout, stderr = (stream.decode(errors="replace") for stream in (result.stdout, result.stderr))
    for pattern, text in ((row.bad_stderr, stderr), (row.bad_stdout, stdout)):
        if pattern and re.search(pattern, text, re.M):
            return text
    if row.summary and re.search(row.summary[0], tests) and not re.search(row.summary[1], stdout):
        return stdout
    return None
