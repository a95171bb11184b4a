"""Reads the Python of a row's tests: how they are to be run, and what they take from the answer."""

import ast
import builtins
import re
from collections.abc import Sequence
from functools import lru_cache

from redraft.python_source import free_names, parse, walk_scope
from redraft.taskfiles.origin import TOO_DEEP_CODE, Origin
from redraft.taskfiles.python_code import definitions, functions

DEFINES_TEST = re.compile(r"\bdef +test")
_RUNS_UNITTEST = re.compile(r"\bunittest\.main\(|\bTextTestRunner\(")


def parsed_tests(tests: str, column: str, origin: Origin) -> ast.Module:
    """Parses a column of tests. Raises InputError, with Python's reason, if it is invalid."""
    if tree := parse(tests):
        return tree
    reason = ""
    try:
        ast.parse(tests)
    except SyntaxError as error:
        reason = f" ({error.msg}, in its line {error.lineno or 1})"
    except ValueError as error:
        reason = f" ({error})"
    except (RecursionError, MemoryError):
        reason = f" ({TOO_DEEP_CODE})"
    raise origin.error(column, f"{column} is not valid Python{reason}")


@lru_cache(maxsize=256)
def defines_unrun_tests(tests: str) -> bool:
    """Says whether the text defines test functions that nothing in it runs."""
    if not DEFINES_TEST.search(tests):
        return False
    tree = parse(tests)
    if tree is None or definitions(tree, "check"):
        return False
    mentioned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return any(
        function.name.startswith("test") and function.name not in mentioned
        for node in definitions(tree)
        if node.name not in mentioned
        for function in functions(node)
    )


def is_for_pytest(tests: str) -> bool:
    """Says whether pytest must run the text. Otherwise it is a script."""
    if "def test" in tests and _RUNS_UNITTEST.search(tests):
        return True
    return bool(DEFINES_TEST.search(tests)) and defines_unrun_tests(tests)


def script_frame(tests: str, tree: ast.Module, entry_point: str) -> tuple[str, str]:
    """Returns the lines that go before and after a script, to hand it the answer."""
    if definitions(tree, "check") and not any(map(_calls_check, tree.body)):
        return "", f"\ncheck({entry_point})"
    if "candidate" in tests:
        return f"candidate = {entry_point}\n", ""
    return "", ""


def _calls_check(statement: ast.stmt) -> bool:
    """Says whether a statement calls `check`, if only in a loop or under a main guard."""
    for node in walk_scope(statement):
        match node:
            case ast.Call(ast.Name("check")):
                return True
    return False


def taken_from_solution(tests: str) -> set[str]:
    """Returns the names that a file of tests takes from the module `solution`."""
    names = set()
    for node in ast.walk(parse(tests) or ast.Pass()):
        match node:
            case ast.ImportFrom("solution", aliases):
                names |= {alias.name for alias in aliases}
            case ast.Attribute(ast.Name("solution"), name):
                names.add(name)
    if "*" in names:
        names.remove("*")
        names |= free_names(tests)
    return names


def called_name(tests: str, reference: str, item_ends: Sequence[int], prompt: str) -> str:
    """Returns the name that the tests call in the answer, or "" if that is unclear.

    `item_ends` has the last line of each item, where the tests were a list.
    """
    in_reference = set(re.findall(r"^(?:def|class) +(\w+)", reference, re.MULTILINE))
    in_tests = {*re.findall(r"\b(?:def|class) +(\w+)", tests), "candidate"}
    parts = [tests]
    if item_ends:  # the first item usually has the call, so it is searched first
        parts.insert(0, "\n".join(tests.split("\n")[: item_ends[0]]))

    calls: list[str] = []
    for part in parts:
        nodes = list(ast.walk(parse(part) or ast.Pass()))
        in_tests |= _variables_and_imports(nodes)
        calls = [name for name in _calls(nodes) if name not in in_tests]
        found = [name for name in calls if name in in_reference]
        found += [name for name in calls if not hasattr(builtins, name)]
        if found:
            return found[0]

    # Each is a built-in's name, and a wrong choice would have the built-in judged.
    in_prompt = {name for name in calls if re.search(rf"\b{name}\b", prompt)}
    candidates = in_prompt or set(calls)
    if item_ends and len(candidates) == 1:
        return candidates.pop()
    return ""


def _variables_and_imports(nodes: list[ast.AST]) -> set[str]:
    """Returns the names that the tests bind in any scope. Those from `solution` are not theirs."""
    names = set()
    for node in nodes:
        match node:
            case ast.ImportFrom(module, aliases) if module != "solution":
                names |= {alias.asname or alias.name for alias in aliases}
            case ast.arg(name) | ast.Name(name, ast.Store()):
                names.add(name)
    return names


def _calls(nodes: list[ast.AST]) -> list[str]:
    """Returns the names that are called, with the outermost call of the first assert first."""
    asserted = [part for node in nodes if isinstance(node, ast.Assert) for part in ast.walk(node)]
    called = (node.func for node in (*asserted, *nodes) if isinstance(node, ast.Call))
    return [function.id for function in called if isinstance(function, ast.Name)]
