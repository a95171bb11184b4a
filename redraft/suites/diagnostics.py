"""What a compiler or a test library printed, as a failure: the few lines that matter."""

import re

from redraft.records import Failure, Frame, Status
from redraft.runtimes.jobs import TEXT, Program, ProgramResult
from redraft.runtimes.toolchains import FailurePatterns, Toolchain, toolchains_dir
from redraft.suites.failures import SHOWN_FRAMES, cut_short
from redraft.suites.showing import CALL_CHARS, VALUE_CHARS, shorten

_OUT_OF_MEMORY = re.compile(
    r"OutOfMemory|MemoryError|bad_alloc|out of memory|memory allocation of|Out_of_memory"
    r"|cannot allocate (?:vector|memory)|not enough memory|Allowed memory size"
)
_RAISED = re.compile(r"\bERROR\b|Error\b|Exception|panic")
_GO_VERB = re.compile(r"%!\w\([^=()]+=((?:[^()]|\([^()]*\))*)\)")  # a number printed by %s
# Where a stack names several lines of the tests, the likeliest to be the assertion comes first.
_TELLING = (r"candidate(?!\W*(?:\.\.\.|=))", r"(?i)assert|expect|check|\bif\b", "")
SHOWN_ERRORS, LINES_OF_AN_ERROR, LINES_OF_A_GIST = 3, 12, 5
KEPT_BYTES, LINE_CHARS = 16_000, 2000
_COLOUR = re.compile(r"\x1b\[[0-9;]*[a-zA-Z]")
_FOLDER = re.compile(
    r"(?<![\w./])(?:file://)?(?:\./|/(?:tmp|usr|opt|etc|var|lib|rustc|build)/(?:[\w.+@-]+/)*)(?=\w)"
)
_ERROR = re.compile(r"(?i)^(?!\s*\d* *\|)(?:\S.*?)?(?:\berror\b|undefined reference)|^ *error - ")
_OTHER_MESSAGE = re.compile(
    r"(?i)^(?:\S+ )?(?:warning|note)\b|^\S+: (?:In|At) |^In file included|^ +from \S+:\d+"
    r"|^ *(?:info|warning) - |^\d+ (?:errors?|issues?)|^\w+ errors? found|^Compilation failed"
    r"|^For more information|^Some errors have|^error: aborting|^collect2: "
)
_TROUBLE = re.compile(
    r"(?i)error|exception|panic|fatal|fail|terminate|overflow|violation|\*\* \(|: line \d+"
    r"|^<interactive>: "
)
# Stack frames, rules, counts and timings: they differ from run to run, or tell nothing.
_NOISE = re.compile(
    r"^\s*(?:at |from |#\d+ |\[\d+\] |@ |\.\.\. \d+ more|File \"|\[C\]|\?\?:|thrown in|\[signal )"
    r"|^\W*$|(?i:^\s*(?:stack ?trace|stack traceback|traceback|context\.\.\.))|^goroutine "
    r"|^Node\.js v|^note: run with|^Execution halted|^(?:--- )?FAIL\b|^Finished in|^Ran \d+ test"
    r"|^Randomized with|^test result|^failures:|^test \S+ \.\.\. |^It was never run|^Failed to load"
    r"|^\d+ tests?, |0x[0-9a-f]{6}|^\d+% passed|tests/s| \+0x[0-9a-f]+$|^testing\.tRunner"
)


def blames_source(outcome: ProgramResult) -> bool:
    result = outcome.result
    said = _clipped(result.stderr) + _clipped(result.stdout)
    return result.ending == "exited" and bool(_lines_named(_first_errors(said), outcome.file))


def failure_of(outcome: ProgramResult, program: Program, row: Toolchain) -> Failure:
    result, patterns = outcome.result, row.failures
    if result.ending != "exited":
        if outcome.built:
            return cut_short(result).updated(during_tests=True)
        error = f"The compiler ran out of {result.ending}."
        return Failure(status=Status.BUILD_ERROR, error=error)
    streams = [_clipped(result.stderr), _clipped(result.stdout)]
    if not outcome.built:
        return _build_error("\n".join(streams), outcome, program)
    if patterns.ignored:
        streams = [re.sub(patterns.ignored, "", text, flags=re.M) for text in streams]
    if patterns.syntax and not outcome.finished and re.search(patterns.syntax, streams[0], re.M):
        return _build_error(streams[0], outcome, program)
    return _run_failure(streams, outcome, program, patterns).updated(during_tests=True)


def _build_error(said: str, outcome: ProgramResult, program: Program) -> Failure:
    errors = _first_errors(said)
    frames = _frames(_lines_named(errors, outcome.file), program)
    unquoted = tuple(frame for frame in frames if frame.source not in errors)
    return Failure(status=Status.BUILD_ERROR, error=errors, traceback=unquoted)


def _run_failure(
    streams: list[str], outcome: ProgramResult, program: Program, patterns: FailurePatterns
) -> Failure:
    said = "\n".join(filter(str.strip, streams))
    named = _lines_named(said, outcome.file)
    frames = _frames(named, program)
    test = _failing_test(said, named, program, patterns)
    if not outcome.finished and outcome.result.exit_code == 0 and not outcome.objection:
        return cut_short(outcome.result, "its tests had finished")
    if not frames and re.search(patterns.assertion, said, re.M):
        values = re.search(patterns.values, said, re.M) if patterns.values else None
        shown = {name: _value(text) for name, text in values.groupdict().items()} if values else {}
        error = None if test and (shown or "candidate" in test) else _gist(streams, outcome.file)
        return Failure(status=Status.WRONG_ANSWER, test=test, error=error, **shown)

    status = Status.EXCEPTION
    error = _gist(streams, outcome.file)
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
        found = _nth_case(program.tests, patterns.case[1], int(index[1]))
    if not found:
        offsets = [line - program.first_test_line for line in named]
        tests = [_statement_at(program.tests, offset) for offset in offsets if offset >= 0]
        likely = (test for sign in _TELLING for test in tests if test and re.search(sign, test))
        found = next(likely, None)
    return found and shorten(found, CALL_CHARS)


def _value(text: str) -> str:
    return shorten(re.sub(r"\s*\n\s*", " ", _GO_VERB.sub(r"\1", text)), VALUE_CHARS)


def _clipped(stream: bytes) -> str:
    """Decodes a stream, and keeps both ends: a report may follow all that a program printed."""
    if len(stream) > 2 * KEPT_BYTES:
        stream = stream[:KEPT_BYTES] + b"\n" + stream[-KEPT_BYTES:]
    text = _COLOUR.sub("", stream.decode(errors="replace"))
    return "\n".join(line[:LINE_CHARS] for line in text.split("\n"))


def _without_folders(text: str) -> str:
    text = text.replace(str(toolchains_dir()), "/opt")
    return _FOLDER.sub("", re.sub(r"/bin/\.\./(?:\S*\.\./)?", "/", text))


def _lines_named(text: str, file: str) -> list[int]:
    """The numbers of the file's lines that the output names, in that order and each once."""
    place = rf'\b{re.escape(file)}"?(?::? line | on line |, lines? |[:(]|, |:\()(\d{{1,9}})'
    return list(dict.fromkeys(map(int, re.findall(place, text))))


def _first_errors(said: str) -> str:
    lines = [line.rstrip() for line in _without_folders(said).split("\n") if line.strip()]
    starts = [at for at, line in enumerate(lines) if _is_error(line)]
    # An interpreter's one error often has its place above it; Go never says "error".
    if len(starts) <= 1 and not any(map(_OTHER_MESSAGE.search, lines[: max(starts, default=0)])):
        starts = [0]
    shown: list[str] = []
    for start, end in list(zip(starts, [*starts[1:], len(lines)], strict=True))[:SHOWN_ERRORS]:
        for line in lines[start:end][:LINES_OF_AN_ERROR]:
            if _OTHER_MESSAGE.search(line):
                break
            if not re.search(r"^\s+at |^Node\.js v|^It was never|^Execution halted|^# comm", line):
                shown.append(shorten(line, 300))
    return shorten("\n".join(shown or lines[:LINES_OF_AN_ERROR]), 2000)


def _is_error(line: str) -> bool:
    return bool(_ERROR.search(line)) and not _OTHER_MESSAGE.search(line)


def _gist(streams: list[str], file: str) -> str | None:
    """A few lines of output: those where trouble is first reported, or else the last."""
    kept = [
        [line.strip() for line in _without_folders(text).split("\n") if not _NOISE.search(line)]
        for text in streams
    ]
    reports = (
        lines[at : at + LINES_OF_A_GIST]
        for lines in kept
        for at, line in enumerate(lines)
        if _TROUBLE.search(line) or file in line
    )
    lines = next(reports, None) or (kept[0] or kept[1])[-LINES_OF_A_GIST:]
    return shorten("\n".join(shorten(line, 300) for line in dict.fromkeys(lines)), 600) or None


def _statement_at(tests: str, offset: int) -> str:
    """That line, and those that it takes to close its parentheses. For a bare exit, its `if`."""
    lines = tests.split("\n")
    taken = []
    depth = 0
    if offset < len(lines) and re.match(r"\s*exit\b", lines[offset]):
        above = (at for at in reversed(range(offset)) if re.match(r"\s*if\b", lines[at]))
        offset = next(above, offset)
    for line in lines[offset : offset + 20]:
        taken.append(line.strip())
        bare = re.sub(TEXT, "", line)
        depth += bare.count("(") - bare.count(")")
        if depth <= 0:
            return " ".join(taken)
    return taken[0] if taken else ""


def _nth_case(tests: str, opening: str, index: int) -> str | None:
    """An item of the list that `opening` opens."""
    if not (found := re.search(opening, tests)):
        return None
    start = found.end()
    depth = 0
    for token in re.compile(rf"{TEXT}|<[\w, ]+>|[(){{}}\[\],]").finditer(tests, start):
        if token[0] in "({[":
            depth += 1
        elif token[0] in ")}]":
            depth -= 1
        if depth < 0 or (depth == 0 and token[0] == ","):
            if index == 0:
                return re.sub(r"\s*\n\s*", " ", tests[start : token.start()].strip())
            if depth < 0:
                break
            start = token.end()
            index -= 1
    return None
