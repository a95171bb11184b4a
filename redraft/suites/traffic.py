"""Reads from Python tests what must pass between them and an answer: data, or live objects."""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator
from typing import Literal, get_args

from redraft.suites.guest.remote import LIBRARIES

# Where it is unknown, a reference can show it.
Traffic = Literal["data", "unknown", "live"]

BUILTINS = frozenset(vars(builtins)) | {"exit", "quit"}
_IMPORTABLE = frozenset([*LIBRARIES, "pytest", "unittest", "solution"])
_MODULES = frozenset([*LIBRARIES, "np", "pytest", "unittest"])
# Built-ins, fixtures and attributes by which tests would watch or change the answer's process.
_WATCHING = frozenset(
    """
    __file__ __import__ callable delattr dir eval exec getattr globals hasattr id input locals open
    setattr vars capfd capfdbinary caplog capsys capsysbinary mocker monkeypatch recwarn request
    tmp_path tmp_path_factory tmpdir tmpdir_factory
    """.split()  # noqa: SIM905
)
_WATCHING_ATTRIBUTES = re.compile(
    r"__\w+__|mock|MonkeyPatch|importorskip|warns|deprecated_call|filterwarnings|assert(No)?Logs"
    r"|assertWarns\w*|(get|set|local)context|errstate|seterr|shares_memory|load(txt)?|genfromtxt"
)
# Modules whose functions leave nothing behind. `random` is seeded anew for each check.
_STATELESS = frozenset(
    "bisect collections functools heapq itertools math operator random re string typing".split()  # noqa: SIM905
)
_CHANGING = re.compile("add|append|clear|discard|extend|insert|pop(item)?|remove|setdefault|update")
_EXCEPTION = re.compile(r"\w*(Error|Exception)")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def traffic_of(tree: ast.Module, names: set[str], entry_point: str, modules: set[str]) -> Traffic:
    """`names` are the answer's, and `modules` are the tests' names for its module."""
    flow = _Flow(list(ast.walk(tree)), names - _MODULES, entry_point, modules)
    found = {*map(flow.traffic_at, flow.nodes), *flow.traffic_of_names(tree)}
    return max(found, key=get_args(Traffic).index)


class _Flow:
    """Follows the answer's functions and their results through the tests, by name alone."""

    def __init__(
        self, nodes: list[ast.AST], names: set[str], entry_point: str, modules: set[str]
    ) -> None:
        self.nodes, self.names, self.entry_point, self.modules = nodes, names, entry_point, modules
        self.functions = {name for name in names if not _EXCEPTION.fullmatch(name)}
        self.results: set[str] = set()
        self.own = {node.name: node for node in nodes if isinstance(node, _FUNCTIONS)}
        flows = [flow for node in nodes for flow in self._flows(node)]
        size = -1
        while size != (size := len(self.functions) + len(self.results)):
            for targets, value in flows:
                if self.is_function(value):
                    self.functions.update(targets)
                elif self.is_result(value):
                    self.results.update(targets)

    def _flows(self, node: ast.AST) -> Iterator[tuple[list[str], ast.AST]]:
        match node:
            case ast.Assign(targets, value):
                yield _stored(targets), value
            case ast.For(target, value) | ast.comprehension(target, value):
                yield _stored([target]), value
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value):
                yield _stored([target]), value
            case ast.alias(name, str(alias)):
                yield [alias], ast.Name(name)
            case ast.Call(ast.Name(name), arguments) if name in self.own:
                for parameter, value in zip(self.own[name].args.args, arguments, strict=False):
                    yield [parameter.arg], value
            case ast.FunctionDef(name):  # a helper, or a fixture
                for inner in ast.walk(node):
                    if isinstance(inner, ast.Return | ast.Yield) and inner.value:
                        yield [name], inner.value

    def is_function(self, node: ast.AST) -> bool:
        return _name_of(node) in self.functions and (
            isinstance(node, ast.Name) or _is_attribute_of(node, {*self.modules, "self"})
        )

    def is_result(self, node: ast.AST) -> bool:
        return any(
            self.is_function(inner.func)
            if isinstance(inner, ast.Call)
            else _name_of(inner) in self.results
            for inner in ast.walk(node)
        )

    def traffic_of_names(self, tree: ast.Module) -> Iterator[Traffic]:
        called = {_name_of(node.func) for node in self.nodes if isinstance(node, ast.Call)}
        for name in self.names - {self.entry_point}:
            if name in self.functions and (name not in called or name[0].isupper()):
                yield "unknown"  # a variable, or a class
        # What the tests define and never use is there for the answer.
        names = (node for node in self.nodes if isinstance(node, ast.Name))
        read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
        for node in tree.body:
            if not isinstance(node, ast.Import | ast.ImportFrom) and not _is_test(node):
                unused = set(bound_by(node)) - read - {"METADATA", "candidate", "pytestmark"}
                yield "unknown" if unused else "data"

    def traffic_at(self, node: ast.AST) -> Traffic:
        match node:
            case ast.Global() | ast.Await() | ast.AsyncFunctionDef():
                return "live"
            case ast.Import() | ast.ImportFrom():
                paths = imported_by(node)
                is_known = all(path.partition(".")[0] in _IMPORTABLE for path in paths)
                parts = [part for path in paths for part in path.split(".")[1:]]
                watches = any(map(_WATCHING_ATTRIBUTES.fullmatch, parts))
                is_starred = "*" in parts and paths != ["solution.*"]
                return "data" if is_known and not watches and not is_starred else "live"
            case ast.Name(name) | ast.arg(name) if name in _WATCHING:
                is_variable = any(_is_store(other, name) for other in self.nodes)
                return "data" if is_variable or name in self.names - BUILTINS else "live"
            case ast.Attribute(value, name, context):
                return self._at_attribute(value, name, isinstance(context, ast.Load))
            case ast.Subscript(value, _, ast.Store() | ast.Del()) | ast.AugAssign(value):
                return "live" if self.is_result(value) else "data"
            case ast.Compare(left, operators, others):
                return self._between([left, *others], operators)
            case ast.BinOp(left, _, right):
                return self._between([left, right], [ast.Lt()])
            case ast.Call(function, arguments, keywords):
                return self._at_call(function, [*arguments, *(one.value for one in keywords)])
            case ast.withitem(value) if self.is_result(value):
                return "live"
            case ast.ClassDef() if not _is_test(node):
                return "unknown"
        for decorator in getattr(node, "decorator_list", ()):
            if self.is_function(decorator.func if isinstance(decorator, ast.Call) else decorator):
                return "live"
        return "data"

    def _at_attribute(self, value: ast.AST, name: str, is_read: bool) -> Traffic:
        if _WATCHING_ATTRIBUTES.fullmatch(name) or self.is_function(value):
            return "live"
        if not is_read:
            return "data" if _name_of(value) == "self" else "live"
        if self.is_result(value):  # the answer would not see a change to its result
            return "live" if _CHANGING.fullmatch(name) else "unknown"
        return "unknown" if name == "seed" else "data"

    def _between(self, operands: list[ast.expr], operators: Iterable[ast.AST]) -> Traffic:
        results = sum(map(self.is_result, operands))
        kinds = set(map(type, operators))
        by_identity = bool(kinds & {ast.Is, ast.IsNot})
        if any(map(self.is_function, operands)) or (results > 1 and by_identity):
            return "live"
        if results > 1 or (kinds & {ast.In, ast.NotIn} and self.is_result(operands[-1])):
            return "unknown"
        if results and by_identity:
            return "data" if any(isinstance(one, ast.Constant) for one in operands) else "unknown"
        may_be_class = re.fullmatch("[A-Z][^_]*", self.entry_point)
        return "unknown" if results and may_be_class and kinds - {ast.Eq, ast.NotEq} else "data"

    def _at_call(self, function: ast.AST, arguments: list[ast.expr]) -> Traffic:
        name = _name_of(function) or ""
        if name in self.names - self.functions:  # the tests make one of the answer's exceptions
            return "live"
        if re.fullmatch("isinstance|issubclass|assert(Not)?IsInstance", name):
            return "live" if any(map(self.is_function, arguments)) else "data"
        if name.startswith("assert") and len(arguments) > 1:
            kinds = {"assertIs": ast.Is, "assertIsNot": ast.Is, "assertIn": ast.In}
            if not name.startswith("assertRaises"):
                return self._between(arguments[:2], [kinds.get(name, ast.Eq)()])
        if self.is_function(function):
            return "unknown" if any(map(self._is_code, arguments)) else "data"
        is_returned = not isinstance(function, ast.Attribute) and name not in self.own
        return "unknown" if is_returned and self.is_result(function) else "data"

    def _is_code(self, node: ast.AST) -> bool:
        own = self.own.get(getattr(node, "id", ""))
        return isinstance(node, ast.Lambda | ast.GeneratorExp) or bool(own and not _is_test(own))


def leaves_no_trace(tree: ast.AST) -> bool:
    """Whether other tests can follow this code in its process."""
    for node in ast.walk(tree):
        match node:
            case ast.Import() | ast.ImportFrom():
                paths = imported_by(node)
                if any("._" in path or path.partition(".")[0] not in _STATELESS for path in paths):
                    return False
            case ast.Attribute(_, name, context):
                if name.startswith("_") or not isinstance(context, ast.Load):
                    return False
            case ast.Name(name) if name in _WATCHING or name.startswith("__"):
                return False
    return True


def imported_by(node: ast.Import | ast.ImportFrom) -> list[str]:
    origin = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
    return [origin + alias.name for alias in node.names]


def bound_by(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, ast.Assign):
        return [target.id for target in node.targets if isinstance(target, ast.Name)]
    return [node.name] if isinstance(node, (*_FUNCTIONS, ast.ClassDef)) else []


def _is_test(node: ast.AST) -> bool:
    """Or a fixture: pytest finds these, and nothing else need name them."""
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        return False
    signs = [node.name, *map(ast.unparse, [*node.decorator_list, *getattr(node, "bases", ())])]
    return any(re.search(r"(?i)^test|TestCase$|fixture", sign) for sign in signs)


def _stored(targets: Iterable[ast.AST]) -> list[str]:
    nodes = (node for target in targets for node in ast.walk(target))
    stored = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store))
    return list(filter(None, map(_name_of, stored)))


def _name_of(node: ast.AST) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _is_attribute_of(node: ast.AST, names: set[str]) -> bool:
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in names


def _is_store(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)
