"""Reads what tox does in a project's usual environment."""

import configparser
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from redraft.projects.toolsets.finding import read_toml
from redraft.projects.trees import Tree

_FACTOR = re.compile(r"([\w!,{}.-]+):\s+(.*)")


class Tox(NamedTuple):
    commands: list[list[str]] = []
    variables: dict[str, str] = {}
    deps: list[str] = []  # as the lines of a requirements file
    extras: list[str] = []
    groups: list[str] = []


def read_ini(tree: Tree, name: str) -> configparser.ConfigParser:
    """Returns a file's sections, as far as they can be read."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        parser.read_string(tree.text(name))
    return parser


def tox_of(tree: Tree) -> Tox:
    for name in ("tox.ini", "setup.cfg"):
        parser = read_ini(tree, name)
        if parser.has_section("testenv"):
            return _from_ini(parser["testenv"])
    of_project = read_toml(tree, "pyproject.toml").get("tool", {}).get("tox", {})
    table = (read_toml(tree, "tox.toml") or of_project).get("env_run_base", {})
    return Tox(
        [list(_words(command)) for command in table.get("commands", [])],
        {name: one for name, one in table.get("set_env", {}).items() if isinstance(one, str)},
        *(list(_words(table.get(key, []))) for key in ("deps", "extras", "dependency_groups")),
    )


def _from_ini(section: configparser.SectionProxy) -> Tox:
    def lines(*keys: str) -> list[str]:
        return [line for key in keys for line in _lines(section.get(key, ""))]

    def names(key: str) -> list[str]:
        return re.findall(r"[\w.-]+", " ".join(lines(key)))

    commands = []
    for line in lines("commands"):
        with suppress(ValueError):  # a quote is left open
            commands.append(shlex.split(line))
    pairs = (line.partition("=") for line in lines("setenv", "set_env"))
    variables = {name.strip(): value.strip() for name, _, value in pairs}
    return Tox(commands, variables, lines("deps"), names("extras"), names("dependency_groups"))


def _lines(text: str) -> Iterator[str]:
    """Yields the lines of a setting, but for those that hold only in some special environment."""
    for line in filter(None, map(str.strip, text.replace("\\\n", " ").splitlines())):
        conditional = _FACTOR.fullmatch(line)
        if not conditional:
            yield _substituted(line)
        elif re.fullmatch(r"tests?|!\w+", conditional[1]):
            yield _substituted(conditional[2])


def _words(command: Any) -> Iterator[str]:
    for word in command if isinstance(command, list) else ():
        if isinstance(word, dict):
            yield from _words(word.get("default", []))
        else:
            yield _substituted(str(word))


def _substituted(text: str) -> str:
    text = re.sub(r"\{(?:toxinidir|tox_root)\}", ".", text)
    return re.sub(r"\{(?:posargs|env:\w+(?=:))(?::([^{}]*))?\}|\[\]", r"\1", text)
