"""The test command of a Python project: pytest or unittest, as its settings for tox have it."""

import re
import shlex
from collections.abc import Sequence

from redraft.history.commands.base import Commands, tests_of
from redraft.history.fixes import Fix
from redraft.projects.patterns import Patterns
from redraft.projects.toolsets.python.tox import tox_of

PYTEST = ("python", "-m", "pytest", "--continue-on-collection-errors")
UNITTEST = ("python", "-m", "unittest")
# These choose the tests, or say how they are loaded. The rest only shape the output.
_KEPT = re.compile(r"-[cmkpW]|--(?:ignore(?:-glob)?|deselect|import-mode|ds|asyncio-mode|rootdir)")
_DROPPED_WITH_VALUE = re.compile(r"-[nro]|--(?:cov.*|basetemp|junit-?xml|tb|durations|maxfail)")
_OWN_RUNNER = re.compile(r"(?:\S*/)?run_?tests\.py|manage\.py")
_STOPS_EARLY = re.compile(r"addopts.*(?:[\s\"']-x\b|--exitfirst|--maxfail)")
_SETTINGS = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


def commands(fix: Fix) -> Commands:
    def written(*words: str) -> str:
        return "".join(variables) + shlex.join(words)

    tox = tox_of(fix.files)
    variables = [
        f"{name}={shlex.quote(value)} "
        for name, value in tox.variables.items()
        if name.isidentifier() and "{" not in value and not name.startswith(("COV", "PIP", "UV"))
    ]
    near, own = tests_of(fix, (".py",))
    # A doctest that comes with the fix would be demanded of an answer too.
    adds_doctest = any(line.lstrip().startswith(">>> ") for line in fix.added)
    arguments: list[str] = []
    for words in tox.commands:
        if found := [at for at, word in enumerate(words) if re.fullmatch(r"py\.?test", word)]:
            arguments = words[found[0] + 1 :]
            break
        if "unittest" in words and not adds_doctest:
            rest = words[words.index("unittest") + 1 :]
            narrow = (written(*UNITTEST, *names) if names else "" for names in (near, own))
            return Commands(written(*UNITTEST, *rest), *narrow)
        if found := [at for at, word in enumerate(words) if _OWN_RUNNER.fullmatch(word)]:
            return Commands(written("python", *words[found[0] :]))

    options, paths = _pytest_arguments(arguments, fix)
    if any(_STOPS_EARLY.search(fix.files.text(name)) for name in _SETTINGS):
        options.append("--maxfail=0")
    if adds_doctest or not all(re.search(r"(?:^|/)test_[^/]*$|_test\.py$", one) for one in own):
        paths = _folders_and_odd_files(fix)
    narrow = (written(*PYTEST, *options, *names) if names else "" for names in (near, own))
    return Commands(written(*PYTEST, *options, *paths), *narrow)


def _folders_and_odd_files(fix: Fix) -> list[str]:
    """Returns paths that hold all the tests, even a tests.py, and none of the source."""
    tests = [name for name in fix.files if name.endswith(".py") and fix.roles.of(name) == "test"]
    usual = re.compile(r"(tests?)/(?:.*/)?test_[^/]*")
    return sorted({found[1] if (found := usual.fullmatch(name)) else name for name in tests})


def _pytest_arguments(words: Sequence[str], fix: Fix) -> tuple[list[str], list[str]]:
    """Returns the options that matter, and the paths."""
    options, paths = [], []
    for before, word in zip(["", *words], words, strict=False):
        if _KEPT.fullmatch(before):
            options += [before, word]
        elif "=" in word and _KEPT.fullmatch(word.partition("=")[0]):
            options.append(word)
        elif word.startswith("-") or _DROPPED_WITH_VALUE.fullmatch(before):
            continue
        elif any(map(Patterns([word]).__contains__, fix.files)):
            paths.append(word)
    return options, paths
