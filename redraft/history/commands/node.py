"""The test command of a Node project: its script, less the linters and coverage in it."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from redraft.history.commands.base import Commands, tests_of
from redraft.history.fixes import Fix
from redraft.projects.patterns import Patterns

_SUFFIXES = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\S)+""")
_AND = re.compile(r"""\s*(?:&&|;)\s*(?=(?:[^"']|"[^"]*"|'[^']*')*$)""")
_OTHER_SCRIPT = re.compile(
    r"(?:npm|yarn|pnpm)(?: +(?:run(?:-script)?|-s|--silent))* +(\S+)(?: +--)?(.*)"
)
_SEVERAL_SCRIPTS = re.compile(r"(?:npm-run-all|run-[sp]) +(.*)")
_NO_TESTS = re.compile(
    r"(?:npx +)?(?:xo|(?:semi|ts-)?standard|\w*lint|js(?:hint|cs)|prettier|biome|tsd|flow|attw"
    r"|size-limit|codecov|coveralls|aud|(?:npm|npx npm\S*) audit|tsc\b.*--noEmit|echo|exit"
    r"|(?:nyc|c8|istanbul) +(?:report|check-coverage))(?: .*)?"
)
_RUNNER = r"(?:_?mocha|jest|vitest|ava|tape?|jasmine|uvu|node|npm|yarn|pnpm)"
_COVERED = re.compile(rf"\b(?:nyc|c8|istanbul +cover)\b.*? +(?:\S*/)?({_RUNNER})(?: +--)?(?= |$)")
# A suite that stops at a failure would hide the other tests.
_IN_THE_WAY = re.compile(
    r" +--(?:coverage|bail|fail-fast|experimental-test-coverage)(?:=\S+)?(?!\S)"
)
_TAKES_FILES = re.compile(r"(?:^|[ /])(?:mocha|jest|vitest|ava|tape?|jasmine|node .*--test)(?: |$)")
_LOADS_FILE = re.compile(r"-[rc]|--(?:require|import|config|opts|file|loader)")


def commands(fix: Fix) -> Commands | None:
    try:
        scripts = {
            name: str(one)
            for name, one in json.loads(fix.files.text("package.json"))["scripts"].items()
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    steps = list(_steps("test", scripts, ()))
    if not steps:
        return None
    is_as_written = (
        " && ".join(steps) == scripts.get("test") and not {"pretest", "posttest"} & scripts.keys()
    )
    narrow = (_only(names, steps, fix) for names in tests_of(fix, _SUFFIXES))
    return Commands("npm test" if is_as_written else _called(steps), *narrow)


def _steps(name: str, scripts: Mapping[str, str], callers: Sequence[str]) -> Iterator[str]:
    """Yields the commands that a script comes down to."""
    if name in callers or re.search(r"lint|format|prettier", name):
        return
    callers = [*callers, name]
    for script in filter(None, (scripts.get(f"pre{name}"), scripts.get(name))):
        for written in filter(None, _AND.split(script.strip())):
            step = _COVERED.sub(lambda found: found[1].lstrip("_"), _IN_THE_WAY.sub("", written))
            if (other := _OTHER_SCRIPT.fullmatch(step)) and other[1] in scripts:
                inner = list(_steps(other[1], scripts, callers))
                yield from (*inner[:-1], *(last + other[2] for last in inner[-1:]))
            elif several := _SEVERAL_SCRIPTS.fullmatch(step):
                for pattern in several[1].split():
                    for one in filter(Patterns([pattern.strip("\"'")]).__contains__, scripts):
                        yield from _steps(one, scripts, callers)
            elif not _NO_TESTS.fullmatch(step):
                yield step


def _only(names: Sequence[str], steps: Sequence[str], fix: Fix) -> str:
    """Returns the command with these files in place of those that its runner is given."""
    runs = [at for at, step in enumerate(steps) if _TAKES_FILES.search(step)]
    if not (names and runs) or "|" in steps[runs[0]]:
        return ""
    tests = [name for name in fix.files if fix.roles.of(name) == "test"]
    words = _WORD.findall(steps[runs[0]])
    kept = (
        word
        for before, word in zip(["", *words], words, strict=False)
        if _LOADS_FILE.fullmatch(before)
        or not any(map(Patterns([word.strip("\"'")]).__contains__, tests))
    )
    return _called([*steps[: runs[0]], " ".join([*kept, *map(shlex.quote, names)])])


def _called(steps: Sequence[str]) -> str:
    return f"npm exec --call {shlex.quote(' && '.join(steps))}"
