"""Splits assertions into what the answer's process observes, and what the host expects of it.

Tests can be sealed when each of their steps is an import, an assignment of a literal, or an
assertion that splits. This is read from their syntax alone.
"""

import ast
import sys
from collections import defaultdict
from typing import NamedTuple

from redraft.python_source import free_names, parse
from redraft.suites.ownership import Ownership
from redraft.suites.script import comparisons
from redraft.suites.script.comparisons import Comparison
from redraft.suites.script.steps import Outline, ScriptStep

# An observation may pass a result through these. None of them can hold an expected value.
WRAPPERS = frozenset(
    """abs all any bool dict float frozenset int len list max min next repr reversed round set
    sorted str sum tuple""".split()  # noqa: SIM905
)
# An expectation may use these, and `math`. They give the same wherever they are called.
PURE_BUILTINS = WRAPPERS | {
    "bytes",
    "chr",
    "complex",
    "divmod",
    "map",
    "ord",
    "pow",
    "range",
    "zip",
}
IMPORTABLE = sys.stdlib_module_names | {"numpy", "solution"}
ANSWER = "the answer"  # the origin of a name that is, or stands for, one of the answer's
OTHER = "something else"


class Assertion(NamedTuple):
    """An assertion in two parts."""

    step: ScriptStep
    test: ast.expr  # as it was written
    observation: ast.expr  # it uses the answer, and holds nothing of what is expected
    call: ast.Call  # of the answer, in the observation
    comparison: Comparison
    expectation: ast.expr  # it uses nothing of the answer
    preparations: tuple[ScriptStep, ...] = ()  # the imports and aliases since the last assertion


def split(outline: Outline, ownership: Ownership, entry_point: str) -> list[Assertion] | None:
    """Returns a script's assertions, or None if it cannot be sealed."""
    splitter = _Splitter(outline, ownership, entry_point)
    if not all(splitter.passes_only_the_answer(*call) for call in outline.calls):
        return None
    assertions = []
    preparations: list[ScriptStep] = []
    for step in outline.steps:
        if isinstance(step.statement, ast.Assert):
            assertion = splitter.split(step, step.statement.test)
            if assertion is None:
                return None
            if any(one.function not in ("", step.function) for one in preparations):
                return None  # the failure of one test function would count against another
            assertions.append(assertion._replace(preparations=tuple(preparations)))
            preparations = []
        elif not splitter.is_harmless(step.statement):
            return None
        elif _may_fail(step.statement):
            preparations.append(step)
    if preparations:  # nothing that is observed would show that these have failed
        return None
    return assertions or None


def _may_fail(statement: ast.stmt) -> bool:
    return not (isinstance(statement, ast.Assign) and is_literal(statement.value))


def is_literal(node: ast.expr) -> bool:
    try:
        ast.literal_eval(node)
    except (ValueError, TypeError):
        return False
    return True


class _Splitter:
    """Knows what each name of a script stands for, and splits its assertions by that."""

    def __init__(self, outline: Outline, ownership: Ownership, entry_point: str) -> None:
        self._ownership = ownership
        self._entry_point = entry_point
        # All that each name may stand for, in any scope: a dotted name, ANSWER or OTHER.
        self._origins: defaultdict[str, set[str]] = defaultdict(set)
        for name in ownership.answers:
            self._origins[name].add(ANSWER)
        given = parse(ownership.given) if ownership.given else None
        for statement in given.body if given else ():
            self._note_origins(statement)
        self._given = ownership.held & self._origins.keys()
        for name in ownership.held - self._given:
            self._origins[name].add(f"builtins.{name}")
        for step in outline.steps:
            self._note_origins(step.statement)
        for _, function in outline.calls:
            self._origins[function.name].add(OTHER)
            for parameter in function.args.args:
                self._origins[parameter.arg].add(ANSWER)

    def _note_origins(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Import(aliases):
                for alias in aliases:
                    origin = ANSWER if alias.name == "solution" else alias.name
                    self._origins[alias.asname or alias.name.partition(".")[0]].add(origin)
            case ast.ImportFrom(module, aliases):
                for alias in aliases:
                    origin = ANSWER if module == "solution" else f"{module}.{alias.name}"
                    self._origins[alias.asname or alias.name].add(origin)
            case ast.Assign([ast.Name(name)], value):
                self._origins[name].add(ANSWER if self._names_answer(value) else OTHER)
            case ast.FunctionDef(name):
                self._origins[name].add(OTHER)

    def _origin(self, node: ast.expr) -> str:
        """Returns what a name or a dotted name stands for, if that is certain."""
        match node:
            case ast.Name(name) if len(self._origins.get(name, ())) == 1:
                return next(iter(self._origins[name]))
            case ast.Attribute(ast.Name() as module, attribute):
                return f"{self._origin(module)}.{attribute}"
        return OTHER

    def _names_answer(self, node: ast.expr) -> bool:
        """Says whether this names a function of the answer: `f`, `solution.f`, `Solution().f`."""
        match node:
            case ast.Attribute(ast.Name("solution") | ast.Call(ast.Name("Solution"), [], [])):
                owner = node.value.func if isinstance(node.value, ast.Call) else node.value
                return self._origin(owner) == ANSWER
        return self._origin(node) == ANSWER

    def passes_only_the_answer(self, call: ast.Call, function: ast.FunctionDef) -> bool:
        """Says whether a call is like `check(f)`: any other argument might be an expected value."""
        signature = function.args
        if signature.posonlyargs or signature.kwonlyargs or signature.vararg or signature.kwarg:
            return False
        if signature.defaults or call.keywords or len(call.args) != len(signature.args):
            return False
        return all(map(self._names_answer, call.args))

    def is_harmless(self, statement: ast.stmt) -> bool:
        """Says whether a statement tests nothing, and so may run in the answer's process."""
        match statement:
            case ast.Import(aliases):
                return all(alias.name.partition(".")[0] in IMPORTABLE for alias in aliases)
            case ast.ImportFrom(str(module), aliases):
                hides_names = aliases[0].name == "*" and module != "solution"
                return module.partition(".")[0] in IMPORTABLE and not hides_names
            case ast.Assign([ast.Name(name)], value) if not name.startswith(("__", "pytest")):
                return self._names_answer(value) or is_literal(value)
        return False

    def split(self, step: ScriptStep, test: ast.expr) -> Assertion | None:
        for observation, comparison, expectation in self._readings(test):
            call = self._observed_call(observation)
            is_only_a_call = call is observation
            if comparison is comparisons.has_truth and not is_only_a_call:
                continue
            if call and self._is_expectation(expectation):
                return Assertion(step, test, observation, call, comparison, expectation)
        return None

    def _readings(self, test: ast.expr) -> list[tuple[ast.expr, Comparison, ast.expr]]:
        """Returns each way in which a test may be an observation and an expectation."""
        match test:
            case ast.Compare(left, [ast.Eq()], [right]):
                return [(left, comparisons.equals, right), (right, comparisons.equals, left)]
            case ast.Compare(left, [ast.Is()], [ast.Constant(None | True | False) as right]):
                return [(left, comparisons.is_constant, right)]
            case ast.Compare(
                ast.Call(function, [ast.BinOp(left, ast.Sub(), right)], []),
                [ast.Lt() | ast.LtE() as operator],
                [bound],
            ) if self._origin(function) == "builtins.abs":
                comparison: Comparison = comparisons.is_no_further_than
                if isinstance(operator, ast.Lt):
                    comparison = comparisons.is_nearer_than
                return _either_way(left, right, comparison, bound)
            case ast.Call(function, [left, right], keywords) if (
                self._origin(function) == "math.isclose"
            ):
                names = [ast.Constant(one.arg) if one.arg else None for one in keywords]
                tolerances = ast.Dict([*names], [one.value for one in keywords])
                return _either_way(left, right, comparisons.is_close, tolerances)
            case ast.UnaryOp(ast.Not(), operand):
                return [(operand, comparisons.has_truth, ast.Constant(False))]
        return [(test, comparisons.has_truth, ast.Constant(True))]

    def _observed_call(self, node: ast.expr) -> ast.Call | None:
        """Returns the call of the answer whose result this is, as it is or merely reshaped."""
        match node:
            case ast.Call(function) if self._names_answer(function):
                return node if self._has_only_inputs(node) else None
            case ast.Call(ast.Name("round") as function, [result, ast.Constant()], []):
                is_builtin = self._origin(function) == "builtins.round"
                return self._observed_call(result) if is_builtin else None
            case ast.Call(ast.Name(name) as function, [result], []) if name in WRAPPERS:
                is_builtin = self._origin(function) == f"builtins.{name}"
                return self._observed_call(result) if is_builtin else None
            case ast.Call(ast.Attribute(result), [], []) | ast.Attribute(result):
                return self._observed_call(result)
            case ast.Subscript(result, index) if is_literal(index):
                return self._observed_call(result)
        return None

    def _has_only_inputs(self, call: ast.Call) -> bool:
        """Says whether a call's arguments are mere inputs, which the answer may see."""
        is_entry_point = bool(self._entry_point) and self._is_entry_point(call.func)
        for argument in [*call.args, *call.keywords]:
            for node in ast.walk(argument):
                if isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom):
                    return False
                if isinstance(node, ast.Name):
                    # `close(f(4), 2)` is a comparison, though it is the answer that must define it.
                    is_compared = self._origin(node) == ANSWER and not is_entry_point
                    is_variable = OTHER in self._origins.get(node.id, ())
                    if is_compared or is_variable or node.id in self._given:
                        return False
        return True

    def _is_entry_point(self, function: ast.expr) -> bool:
        name = function.id if isinstance(function, ast.Name) else getattr(function, "attr", "")
        return name in (self._entry_point, "candidate")

    def _is_expectation(self, node: ast.expr) -> bool:
        """Says whether an expression needs only literals, pure built-ins and `math`."""
        if is_literal(node):
            return True
        for name in free_names(ast.unparse(node)):
            origin = self._origin(ast.Name(name, ast.Load()))
            is_pure = name in PURE_BUILTINS and origin == f"builtins.{name}"
            if not (is_pure or name == origin == "math"):
                return False
        return not any(isinstance(one, ast.NamedExpr) for one in ast.walk(node))


def _either_way(
    left: ast.expr, right: ast.expr, comparison: Comparison, detail: ast.expr
) -> list[tuple[ast.expr, Comparison, ast.expr]]:
    """Returns the two readings of a comparison in which either operand may be the observation."""
    return [
        (left, comparison, ast.Tuple([right, detail], ast.Load())),
        (right, comparison, ast.Tuple([left, detail], ast.Load())),
    ]
