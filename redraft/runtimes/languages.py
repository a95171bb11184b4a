"""Every programming language. Each is one row of languages.yaml."""

import re
import shlex
from importlib.resources import files
from typing import Any, NamedTuple

import yaml

from redraft.runtimes import adapting
from redraft.runtimes.compilers import Compiler
from redraft.runtimes.toolchains import FailurePatterns, Packages, Probe, Toolchain

_NEVER = "(?!)"


class Grammar(NamedTuple):
    """How a language's code is split at its top level, and fitted to a prompt.

    A pattern is matched against the start of "<tree-sitter's node type> <the node's text>".
    """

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
    toolchain: Toolchain | None = None  # with MultiPL-E's flags and limits; Python has none
    pack_toolchain: Toolchain | None = None  # with HumanEvalPack's
    compiler: Compiler | None = None  # for whole projects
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
    """A value of the YAML with each `<field>` filled in. Lists become tuples, for hashing."""
    if isinstance(value, dict):
        return {key: _filled(item, fields) for key, item in value.items()}
    if isinstance(value, list):
        return tuple(_filled(item, fields) for item in value)
    if isinstance(value, str) and "<" in value:
        for name in fields.keys() & re.findall(r"<(\w+)>", value):
            value = value.replace(f"<{name}>", _filled(fields[name], fields))
    return value


def _toolchain(name: str, suffix: str, given: dict[str, Any], shared: dict[str, str]) -> Toolchain:
    """A toolchain from its YAML. `shared` are the fields that every language has."""
    includes = "".join(f"#include <{header}>\n" for header in given.get("headers", ()))
    fields = shared | given.get("fields", {}) | {"includes": includes}
    row = _filled(given, fields)
    row.pop("fields", None)

    row["packages"].setdefault("name", name)
    row["packages"] = Packages(**row["packages"])
    row["probe"] = Probe(*row["probe"])
    row["failures"] = FailurePatterns(**row["failures"])
    for command in ("build", "run"):
        if isinstance(row.get(command), str):
            row[command] = tuple(shlex.split(row[command]))
    if "adapt" in row:
        row["adapt"] = getattr(adapting, row["adapt"])
    row.setdefault("file", f"program.{suffix}")
    row.setdefault("version", f"{row['packages'].programs[0]} --version")
    return Toolchain(name, **row)


def _language(row: dict[str, Any], shared: dict[str, str]) -> Language:
    """A language from its YAML. `pack` holds only what HumanEvalPack's toolchain differs in."""
    key = row["tags"][0]
    suffix = row.setdefault("suffix", key)
    grammar = Grammar(**row.pop("grammar"))
    toolchain = row.pop("toolchain", None)
    pack = row.pop("pack", None)
    compiler = row.pop("compiler", None)
    return Language(
        compiler=compiler and Compiler(**_filled(compiler, {})),
        grammar=grammar,
        toolchain=toolchain and _toolchain(key, suffix, toolchain, shared),
        pack_toolchain=pack and _toolchain(f"pack-{key}", suffix, toolchain | pack, shared),
        **_filled(row, {}),
    )


def _read_languages() -> dict[str, Language]:
    text = files("redraft.runtimes").joinpath("languages.yaml").read_bytes()
    shared, rows = yaml.load_all(text, yaml.CSafeLoader)
    return {row["tags"][0]: _language(row, shared["fields"]) for row in rows}


LANGUAGES = _read_languages()
# By name: MultiPL-E's have the language's key, and HumanEvalPack's have `pack-` before it.
TOOLCHAINS = {
    toolchain.name: toolchain
    for language in LANGUAGES.values()
    for toolchain in (language.toolchain, language.pack_toolchain)
    if toolchain
}


def language_key(written: str) -> str | None:
    """The key of the language that a tag names: `js` and `JavaScript` both give `javascript`."""
    tag = written.strip().lower()
    return next((key for key, language in LANGUAGES.items() if tag in language.tags), None)


def compiler_of(key: str) -> Compiler:
    """Returns what builds whole projects in a language that has such a row."""
    compiler = LANGUAGES[key].compiler
    assert compiler, key
    return compiler
