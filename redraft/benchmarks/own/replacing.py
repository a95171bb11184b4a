"""A problem whose answer replaces a function, a class or a file of a real package."""

import ast
import re
from collections.abc import Callable
from importlib.util import decode_source
from pathlib import PurePosixPath
from typing import NamedTuple

from redraft.benchmarks.own.columns import Entry
from redraft.benchmarks.own.python_code import definitions, hollowed, whole_reference
from redraft.benchmarks.own.slots import Lines, cut_out
from redraft.benchmarks.own.support import inside, package_of
from redraft.extraction.python.syntax import is_text
from redraft.python_source import parse
from redraft.suites.pytests import as_module

MOST_SHOWN_CHARACTERS = 24_000  # of a module; a longer one is shown without its bodies
_CODING = re.compile(r"\A((?:#.*\n)?#.*?coding[:=][ \t]*)[-\w.]+")


class Target(NamedTuple):
    module: str  # its path
    package: str  # the path of the outermost package
    name: str  # "" for the whole file
    owner: str  # the class of a method
    stub: str  # the signature and the docstring
    context: str  # the module, as a model may see it
    reference: str
    original: str  # what no other file may hold
    names: tuple[str, ...]  # that the original defines
    fill: Callable[[str], Lines]

    @property
    def import_from(self) -> str:
        return str(PurePosixPath(self.package).parent)

    @property
    def top_name(self) -> str:
        return PurePosixPath(self.package).name.removesuffix(".py")


def target_of(entry: Entry) -> Target:
    written, _, qualified = entry.replace.replace("::", ":").partition(".py:")
    module = inside(entry, "replace", written + ".py" * bool(qualified))
    path, place = entry.folder / module, entry.at("replace")
    if path.suffix != ".py" or not path.is_file():
        raise place.error(f"there is no Python file {path}; write FILE.py or FILE.py::NAME")
    try:
        source = _CODING.sub(r"\1utf-8", decode_source(path.read_bytes()))
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        raise place.error(f"cannot read {module}: {error}") from error
    if (tree := parse(source)) is None:
        raise place.error(f"{module} is not valid Python")
    package = package_of(entry.folder, module)
    if not qualified:
        names = tuple(node.name for node in definitions(tree))
        outline = "" if entry.prompt else hollowed(tree)
        reference = entry.canonical_solution or source
        return Target(module, package, "", "", "", outline, reference, source, names, as_module)
    try:
        slot, node, original = cut_out(source, qualified.strip().replace(":", "."))
    except ValueError as error:
        raise place.error(f"{module} {error}") from error
    if entry.entry_point not in ("", slot.name):
        raise entry.at("entry_point").error(f"entry_point should be {slot.name}, or be left out")
    node.decorator_list = []
    shown = hollowed(node)
    context = "\n".join(line for _, line in slot.fill(shown.rstrip()))
    if len(context) > MOST_SHOWN_CHARACTERS:
        context = hollowed(tree)
    stub = shown if isinstance(node, ast.ClassDef) else shown.removesuffix("    ...\n")
    solution = entry.canonical_solution
    reference = whole_reference(stub, slot.name, solution) if solution else original
    first = next((one for one in node.body if not is_text(one)), node)
    body = "\n".join(source.split("\n")[first.lineno - 1 : node.end_lineno])
    return Target(
        module,
        package,
        slot.name,
        slot.owner,
        stub,
        context,
        reference,
        body,
        (slot.name,),
        slot.fill,
    )
