"""What a compiler or a test library printed, as a failure."""

import re

from redraft.records import Failure, Frame, Status
from redraft.runtimes.jobs import Outcome, Program
from redraft.runtimes.toolchains import FailurePatterns, Toolchain
from redraft.suites.compiled_output import (
    clipped,
    first_errors,
    gist,
    lines_named,
    nth_case,
    statement_at,
)
from redraft.suites.driver import SHOWN_FRAMES, cut_short
from redraft.suites.showing import CALL_CHARS, VALUE_CHARS, shorten

_OUT_OF_MEMORY = re.compile(
    r"OutOfMemory|MemoryError|bad_alloc|out of memory|memory allocation of|Out_of_memory"
    r"|cannot allocate (?:vector|memory)|not enough memory|Allowed memory size"
)
_RAISED = re.compile(r"\bERROR\b|Error\b|Exception|panic")
_GO_VERB = re.compile(r"%!\w\([^=()]+=((?:[^()]|\([^()]*\))*)\)")  # a number printed by %s
# Where a stack names several lines of the tests, the likeliest to be the assertion comes first.
_TELLING = (r"candidate(?!\W*(?:\.\.\.|=))", r"(?i)assert|expect|check|\bif\b", "")


def blames_source(outcome: Outcome) -> bool:
    result = outcome.result
    said = clipped(result.stderr) + clipped(result.stdout)
    return result.ending == "exited" and bool(lines_named(first_errors(said), outcome.file))


def failure_of(outcome: Outcome, program: Program, row: Toolchain) -> Failure:
    result, patterns = outcome.result, row.failures
    if result.ending != "exited":
        if outcome.built:
            return cut_short(result).updated(during_tests=True)
        error = f"The compiler ran out of {result.ending}."
        return Failure(status=Status.BUILD_ERROR, error=error)
    streams = [clipped(result.stderr), clipped(result.stdout)]
    if not outcome.built:
        return _build_error("\n".join(streams), outcome, program)
    if patterns.ignored:
        streams = [re.sub(patterns.ignored, "", text, flags=re.M) for text in streams]
    if patterns.syntax and not outcome.finished and re.search(patterns.syntax, streams[0], re.M):
        return _build_error(streams[0], outcome, program)
    return _run_failure(streams, outcome, program, patterns).updated(during_tests=True)


def _build_error(said: str, outcome: Outcome, program: Program) -> Failure:
    errors = first_errors(said)
    frames = _frames(lines_named(errors, outcome.file), program)
    unquoted = tuple(frame for frame in frames if frame.source not in errors)
    return Failure(status=Status.BUILD_ERROR, error=errors, traceback=unquoted)


def _run_failure(
    streams: list[str], outcome: Outcome, program: Program, patterns: FailurePatterns
) -> Failure:
    said = "\n".join(filter(str.strip, streams))
    named = lines_named(said, outcome.file)
    frames, test = _frames(named, program), _failing_test(said, named, program, patterns)
    if not outcome.finished and outcome.result.exit_code == 0 and not outcome.objection:
        return cut_short(outcome.result, "its tests had finished")
    if not frames and re.search(patterns.assertion, said, re.M):
        values = re.search(patterns.values, said, re.M) if patterns.values else None
        shown = {name: _value(text) for name, text in values.groupdict().items()} if values else {}
        error = None if test and (shown or "candidate" in test) else gist(streams, outcome.file)
        return Failure(status=Status.WRONG_ANSWER, test=test, error=error, **shown)

    status, error = Status.EXCEPTION, gist(streams, outcome.file)
    if _OUT_OF_MEMORY.search(said):
        status = Status.OUT_OF_MEMORY
    elif outcome.finished and not frames and not _RAISED.search(said):
        status = Status.WRONG_ANSWER
        if outcome.result.exit_code == 0:
            error = f"The tests do not allow this output: {shorten(said.strip(), 300)}"
    elif not outcome.finished and not _RAISED.search(error or ""):
        ending = cut_short(outcome.result, "its tests had finished").error
        error = "\n".join(filter(None, [error, ending]))
    return Failure(status=status, test=test, error=error, traceback=frames)


def _frames(named: list[int], program: Program) -> tuple[Frame, ...]:
    lines = program.code.split("\n")
    own = [line for line in named if 0 < line < program.first_test_line and lines[line - 1].strip()]
    return tuple(
        Frame(line=line, function="<module>", source=shorten(lines[line - 1].strip(), 200))
        for line in own[:SHOWN_FRAMES]
    )


def _failing_test(
    said: str, named: list[int], program: Program, patterns: FailurePatterns
) -> str | None:
    found = None
    if patterns.case and (index := re.search(patterns.case[0], said)):
        found = nth_case(program.tests, patterns.case[1], int(index[1]))
    if not found:
        offsets = [line - program.first_test_line for line in named]
        tests = [statement_at(program.tests, offset) for offset in offsets if offset >= 0]
        likely = (test for sign in _TELLING for test in tests if test and re.search(sign, test))
        found = next(likely, None)
    return found and shorten(found, CALL_CHARS)


def _value(text: str) -> str:
    return shorten(re.sub(r"\s*\n\s*", " ", _GO_VERB.sub(r"\1", text)), VALUE_CHARS)
