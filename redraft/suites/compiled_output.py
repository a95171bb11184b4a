"""Finds the few lines that matter in a tool's output, and in the tests that it points to."""

import re

from redraft.runtimes.jobs import TEXT
from redraft.runtimes.toolchains import toolchains_dir
from redraft.suites.showing import shorten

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


def clipped(stream: bytes) -> str:
    """Both ends, since a report may follow all that a program has printed."""
    if len(stream) > 2 * KEPT_BYTES:
        stream = stream[:KEPT_BYTES] + b"\n" + stream[-KEPT_BYTES:]
    text = _COLOUR.sub("", stream.decode(errors="replace"))
    return "\n".join(line[:LINE_CHARS] for line in text.split("\n"))


def without_folders(text: str) -> str:
    text = text.replace(str(toolchains_dir()), "/opt")
    return _FOLDER.sub("", re.sub(r"/bin/\.\./(?:\S*\.\./)?", "/", text))


def lines_named(text: str, file: str) -> list[int]:
    """In the order in which the output names them, each once."""
    place = rf'\b{re.escape(file)}"?(?::? line | on line |, lines? |[:(]|, |:\()(\d{{1,9}})'
    return list(dict.fromkeys(map(int, re.findall(place, text))))


def first_errors(said: str) -> str:
    lines = [line.rstrip() for line in without_folders(said).split("\n") if line.strip()]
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


def gist(streams: list[str], file: str) -> str | None:
    """From where trouble is first reported, or else the last that was printed."""
    kept = [
        [line.strip() for line in without_folders(text).split("\n") if not _NOISE.search(line)]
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


def statement_at(tests: str, offset: int) -> str:
    """That line, and those that it takes to close its parentheses. For a bare exit, its `if`."""
    lines, taken, depth = tests.split("\n"), [], 0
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


def nth_case(tests: str, opening: str, index: int) -> str | None:
    """An item of the list that `opening` opens."""
    if not (found := re.search(opening, tests)):
        return None
    start, depth = found.end(), 0
    for token in re.compile(rf"{TEXT}|<[\w, ]+>|[(){{}}\[\],]").finditer(tests, start):
        depth += (token[0] in "({[") - (token[0] in ")}]")
        if depth < 0 or (depth == 0 and token[0] == ","):
            if index == 0:
                return re.sub(r"\s*\n\s*", " ", tests[start : token.start()].strip())
            if depth < 0:
                break
            start, index = token.end(), index - 1
    return None
