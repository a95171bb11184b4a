"""Reads and reshapes the Python in a task."""

import ast
import builtins
import copy
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from textwrap import indent
from typing import Any

from redraft.extraction.python.definitions import split_prompt
from redraft.python_source import is_text, parse

_MARK = "mark.visible"
Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


def definitions(parent: ast.Module | ast.ClassDef | None, name: str = "") -> list[Definition]:
    body = parent.body if parent else []
    return [node for node in body if isinstance(node, Definition) and name in ("", node.name)]


def functions(node: ast.AST) -> Iterator[Function]:
    """Without those that lie inside another."""
    if isinstance(node, Function):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from functions(child)


def hollowed(node: ast.AST, statement: str = "...") -> str:
    """With each function's body, but for its docstring, replaced."""
    node = copy.deepcopy(node)
    for function in functions(node):
        filler = "pass" if function.name == "__init__" and statement != "..." else statement
        function.body = [*filter(is_text, function.body[:1]), *ast.parse(filler).body]
    return ast.unparse(node) + "\n"


def shifted(source: str, tree: ast.AST, remove: int, add: str) -> list[str]:
    """The lines with another margin. Those that lie inside a string are part of its value."""
    lines = source.split("\n")
    inside = {
        number
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant | ast.JoinedStr)
        for number in range(node.lineno + 1, (node.end_lineno or 0) + 1)
    }
    return [
        line
        if number in inside or not line.strip()
        else add + line[:remove].lstrip() + line[remove:]
        for number, line in enumerate(lines, 1)
    ]


def is_code(prompt: str, entry_point: str) -> bool:
    """Whether a prompt is the start of a program, as HumanEval's are, and not words about one."""
    header = re.search(rf"^(?:async def|def|class) {re.escape(entry_point)}\b", prompt, re.M)
    if not (entry_point and header):
        return False
    before = re.sub(r"(?:^@.*\n)+\Z", "", prompt[: header.start()], flags=re.M)
    return parse(prompt) is not None or parse(before) is not None


def whole_reference(prompt: str, entry_point: str, solution: str) -> str:
    """`solution` may continue the prompt, or stand alone."""
    if not is_code(prompt, entry_point):
        return solution
    if definitions(parse(solution), entry_point):
        given = split_prompt(prompt, entry_point)[0]
        return solution if "from __future__" in solution else given + solution
    # YAML takes the margin off a body.
    mended = prompt.rstrip("\n") + "\n" + solution
    indented = prompt.rstrip("\n") + "\n" + indent(solution, _margin(prompt))
    has_margin = solution.lstrip("\n")[:1].isspace()
    readings = [prompt + solution, mended] if has_margin else [indented, prompt + solution]
    return next((program for program in readings if parse(program)), readings[0])


def _margin(prompt: str) -> str:
    header = prompt[max(prompt.rfind("\ndef "), 0) :]
    found = re.search(r":[ \t]*\n+([ \t]+)", header)
    return found[1] if found else "    "


def idle_answer(program: str, entry_point: str, statement: str) -> str:
    """The program, or its prompt, with functions that do no work."""
    tree = parse(program) or parse(program.rstrip() + "\n    pass") or ast.Module([], [])
    if not entry_point:
        return hollowed(tree, statement) if any(functions(tree)) else "pass"
    found = [node for node in definitions(tree, entry_point) if any(functions(node))]
    plain = f"def {entry_point}(*arguments, **named):\n    {statement}\n"
    others = ast.Module([node for node in tree.body if node not in found], [])
    return f"{ast.unparse(others)}\n{hollowed(found[-1], statement) if found else plain}"


@lru_cache(maxsize=256)
def is_for_pytest(tests: str) -> bool:
    """Whether it defines tests that nothing in it runs."""
    if not (re.search(r"\bdef +test", tests) and (tree := parse(tests))):
        return False
    mentioned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return not definitions(tree, "check") and any(
        function.name.startswith("test") and function.name not in mentioned
        for node in definitions(tree)
        if node.name not in mentioned
        for function in functions(node)
    )


def called_name(tests: str, reference: str, ends: Sequence[int] = (), prompt: str = "") -> str:
    """What the tests call in the answer, or "". With `ends`, their first item mostly shows it."""
    defined = set(re.findall(r"^(?:def|class) +(\w+)", reference, re.MULTILINE))
    own = {*re.findall(r"\b(?:def|class) +(\w+)", tests), "candidate"}
    calls: list[str] = []
    for end in (*ends[:1], None):
        nodes = list(ast.walk(parse("\n".join(tests.split("\n")[:end])) or ast.Pass()))
        for node in nodes:
            match node:
                case ast.ImportFrom(module=origin, names=aliases) if origin != "solution":
                    own |= {alias.asname or alias.name for alias in aliases}
                case ast.arg(name) | ast.Name(name, ast.Store()):
                    own.add(name)
        # The outermost call of the first assert comes first.
        within = (n for one in nodes if isinstance(one, ast.Assert) for n in ast.walk(one))
        called = (node.func for node in (*within, *nodes) if isinstance(node, ast.Call))
        calls = [one.id for one in called if isinstance(one, ast.Name) and one.id not in own]
        free = [name for name in calls if not hasattr(builtins, name)]
        if found := [name for name in calls if name in defined] or free:
            return found[0]
    # Each is a built-in's name, and a wrong guess would have the built-in judged.
    named = {name for name in calls if re.search(rf"\b{name}\b", prompt)} or set(calls)
    return named.pop() if len(named) == 1 and ends else ""


def without_hidden_tests(source: bytes, named: Sequence[str]) -> bytes:
    """Keeps those that are marked, or `named` as in `Class::test`, and what they use.

    A test of which only some parameters are visible goes as a whole.
    """

    def is_marked(nodes: Sequence[ast.AST]) -> bool:
        return any(re.fullmatch(r"[\w.]*mark\.visible(\(\))?", ast.unparse(n)) for n in nodes)

    def kept(body: list[ast.stmt], within: str) -> Iterator[ast.stmt]:
        for node in body:
            name = within + getattr(node, "name", "")
            if name in named or is_marked(getattr(node, "decorator_list", [])):
                yield node
            elif isinstance(node, ast.ClassDef):
                node.body = list(kept(node.body, f"{name}::")) or [ast.Pass()]
                yield node
            elif not getattr(node, "name", "").startswith("test"):
                yield node

    tree = parse(source.decode("utf-8-sig", "replace")) or ast.Module([], [])
    if any(re.match(r"pytestmark = .*mark\.visible", ast.unparse(node)) for node in tree.body):
        return source
    tree.body = list(kept(tree.body, ""))
    names = Counter(re.findall(r"\w+", ast.unparse(tree)))
    tree.body = [  # a table of expected values may stand apart from its test
        node
        for node in tree.body
        if not (isinstance(node, ast.Assign) and names[ast.unparse(node.targets[0])] == 1)
    ]
    return f"{ast.unparse(tree)}\n".encode()


def is_marked_visible(source: bytes, test: str) -> bool:
    """Whether a mark lies in, or applies to, what a test id such as `Class::test[1]` chooses."""
    node: Any = parse(source.decode("utf-8-sig", "replace")) if _MARK.encode() in source else None
    around: list[ast.AST] = []
    for name in filter(None, test.partition("[")[0].split("::")):
        if not (found := definitions(node, name)):
            break  # it is inherited, or absent
        around += [one for one in node.body if isinstance(one, ast.Assign)]  # pytestmark
        around += getattr(node, "decorator_list", [])
        node = found[-1]
    return any(_MARK in ast.unparse(one) for one in [*around, node] if one)


def names_from(module: str, source: str) -> set[str]:
    """What a file of tests takes from a module."""
    names = set()
    for node in ast.walk(parse(source) or ast.Pass()):
        match node:
            case ast.ImportFrom(module=origin, names=aliases) if origin == module:
                names |= {alias.name for alias in aliases}
            case ast.Attribute(ast.Name(origin), name) if origin == module:
                names.add(name)
    return names
