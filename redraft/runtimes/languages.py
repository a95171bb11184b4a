"""Every programming language. Each is one row of languages.yaml."""

import re
import shlex
from importlib.resources import files
from typing import Any, NamedTuple

import yaml

from redraft.runtimes import adapting
from redraft.runtimes.toolchains import FailurePatterns, Packages, Probe, Toolchain

_NEVER = "(?!)"


class Grammar(NamedTuple):
    """A pattern is matched against the start of "<tree-sitter's node type> <the node's text>"."""

    signature: str = r"(?!.*;).*?(\w+) ?\("  # finds the name in a line that opens a function
    ending: str = "}"  # closes a function
    filler: str = ""  # opens something harmless, for tests that begin with a closing brace
    header: str = _NEVER  # a file has one, so the prompt's is used
    directives: str = _NEVER  # must come before all else
    imports: str = _NEVER
    wrappers: str = _NEVER  # the class or module that holds the functions
    wrapper_ending: str = "}"
    functions: str = _NEVER
    variables: str = _NEVER
    definitions: str = _NEVER
    statements: str = _NEVER
    tests: str = _NEVER
    leads: str = _NEVER  # belongs to the node after it, as a comment does
    name: str | None = None  # finds a definition's name, where the tree does not mark it
    exported: str = _NEVER  # words that only a file of its own may have
    documentation: str = _NEVER  # of a prompt, where its unescaped quotes may not compile
    epilogue: str = ""  # keeps the answer's settings from the tests
    starts_at_main: bool = False  # else a program runs from its first line
    preface: str = ""  # without which the text would not be read as code


class Language(NamedTuple):
    name: str
    tags: tuple[str, ...]  # that a Markdown fence may carry; the first is its key, and we write it
    suffix: str  # of a source file, without the dot; by default the key
    grammar: Grammar
    toolchain: Toolchain  # with MultiPL-E's flags and limits
    pack_toolchain: Toolchain | None = None  # with HumanEvalPack's
    comment: tuple[str, str] = ("//", "")
    task_ending: str | None = None  # of MultiPL-E's task names, where that is not the suffix
    # Functions called NAME that do nothing of use, for finding tests that cannot fail. Needed
    # where a test that only calls the function would pass with these.
    idle_answers: tuple[str, ...] = ()
    leading_imports: str | None = None  # finds a file's imports, where they must come first

    @property
    def short_name(self) -> str:
        return self.task_ending or self.suffix


def _filled(value: Any, fields: dict[str, str]) -> Any:
    """With tuples for lists, since a row is a key of caches."""
    if isinstance(value, dict):
        return {key: _filled(item, fields) for key, item in value.items()}
    if isinstance(value, list):
        return tuple(_filled(item, fields) for item in value)
    if not (isinstance(value, str) and "<" in value):
        return value
    for name in fields.keys() & re.findall(r"<(\w+)>", value):
        value = value.replace(f"<{name}>", _filled(fields[name], fields))
    return value


def _toolchain(name: str, suffix: str, given: dict[str, Any], shared: dict[str, str]) -> Toolchain:
    includes = "".join(f"#include <{header}>\n" for header in given.get("headers", ()))
    row = _filled(given, shared | given.get("fields", {}) | {"includes": includes})
    row.pop("fields", None)
    row["packages"] = packages = Packages(**{"name": name} | row["packages"])
    commands = (key for key in ("build", "run") if isinstance(row.get(key), str))
    row |= {key: tuple(shlex.split(row[key])) for key in commands}
    row |= {"probe": Probe(*row["probe"]), "failures": FailurePatterns(**row["failures"])}
    row["adapt"] = getattr(adapting, row["adapt"]) if "adapt" in row else None
    version = f"{''.join(packages.programs[:1])} --version"
    return Toolchain(name, **{"file": f"program.{suffix}", "version": version} | row)


def _language(row: dict[str, Any], fields: dict[str, str]) -> Language:
    key, own, pack = row["tags"][0], row.pop("toolchain"), row.pop("pack", None)
    suffix = row.setdefault("suffix", key)
    return Language(
        grammar=Grammar(**row.pop("grammar")),
        toolchain=_toolchain(key, suffix, own, fields),
        pack_toolchain=_toolchain(f"pack-{key}", suffix, own | pack, fields) if pack else None,
        **_filled(row, {}),
    )


_TEXT = files("redraft.runtimes").joinpath("languages.yaml").read_bytes()
_SHARED, _ROWS = yaml.load_all(_TEXT, yaml.CSafeLoader)
LANGUAGES = {row["tags"][0]: _language(row, _SHARED["fields"]) for row in _ROWS}
# MultiPL-E's have the language's key, and HumanEvalPack's have `pack-` before it.
TOOLCHAINS = {key: row.toolchain for key, row in LANGUAGES.items()}
TOOLCHAINS |= {one.name: one for row in LANGUAGES.values() if (one := row.pack_toolchain)}


def language_key(written: str) -> str | None:
    """`js` and `JavaScript` both mean `javascript`."""
    tag = written.strip().lower()
    return next((key for key, language in LANGUAGES.items() if tag in language.tags), None)
