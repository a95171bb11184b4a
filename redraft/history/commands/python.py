"""The test command of a Python project: pytest or unittest, as its settings for tox have it."""

import configparser
import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from redraft.history.commands.base import Commands, tests_of
from redraft.history.fixes import Fix
from redraft.projects.patterns import Patterns

PYTEST = ("python", "-m", "pytest", "--continue-on-collection-errors")
UNITTEST = ("python", "-m", "unittest")
# These choose the tests, or say how they are loaded. The rest only shape the output.
_KEPT = re.compile(r"-[cmkpW]|--(?:ignore(?:-glob)?|deselect|import-mode|ds|asyncio-mode|rootdir)")
_DROPPED_WITH_VALUE = re.compile(r"-[nro]|--(?:cov.*|basetemp|junit-?xml|tb|durations|maxfail)")
_FACTOR = re.compile(r"([\w!,{}.-]+):\s+(.*)")
_OWN_RUNNER = re.compile(r"(?:\S*/)?run_?tests\.py|manage\.py")
_STOPS_EARLY = re.compile(r"addopts.*(?:[\s\"']-x\b|--exitfirst|--maxfail)")
_SETTINGS = ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


class _Tox(NamedTuple):
    commands: list[list[str]]
    variables: dict[str, str]


def commands(fix: Fix) -> Commands:
    def written(*words: str) -> str:
        return "".join(variables) + shlex.join(words)

    tox = _tox_of(fix)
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
    if any(_STOPS_EARLY.search(fix.text(name)) for name in _SETTINGS):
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
        elif not (word.startswith("-") or _DROPPED_WITH_VALUE.fullmatch(before)):
            if any(map(Patterns([word]).__contains__, fix.files)):
                paths.append(word)
    return options, paths


def _tox_of(fix: Fix) -> _Tox:
    """Returns what tox does in its usual environment. Settings that cannot be read say nothing."""
    with suppress(configparser.Error, ValueError):
        for name in ("tox.ini", "setup.cfg"):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(fix.text(name))
            if parser.has_section("testenv"):
                section = parser["testenv"]
                settings = _lines(section.get("setenv") or section.get("set_env") or "")
                pairs = (line.partition("=") for line in settings)
                return _Tox(
                    list(map(shlex.split, _lines(section.get("commands", "")))),
                    {name.strip(): value.strip() for name, _, value in pairs},
                )
        of_project = tomllib.loads(fix.text("pyproject.toml")).get("tool", {}).get("tox", {})
        table = (tomllib.loads(fix.text("tox.toml")) or of_project).get("env_run_base", {})
        return _Tox(
            [list(_words(command)) for command in table.get("commands", [])],
            {name: one for name, one in table.get("set_env", {}).items() if isinstance(one, str)},
        )
    return _Tox([], {})


def _lines(text: str) -> Iterator[str]:
    """Yields the lines of a setting, but for those that hold only in some special environment."""
    for line in filter(None, map(str.strip, text.replace("\\\n", " ").splitlines())):
        conditional = _FACTOR.fullmatch(line)
        if not conditional:
            yield _substituted(line)
        elif re.fullmatch(r"tests?|!\w+", conditional[1]):
            yield _substituted(conditional[2])


def _words(command: Any) -> Iterator[str]:
    for word in command:
        if isinstance(word, dict):
            yield from _words(word.get("default", []))
        else:
            yield _substituted(str(word))


def _substituted(text: str) -> str:
    text = re.sub(r"\{(?:toxinidir|tox_root)\}", ".", text)
    return re.sub(r"\{(?:posargs|env:\w+(?=:))(?::([^{}]*))?\}|\[\]", r"\1", text)
