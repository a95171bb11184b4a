"""Seals a file of plain test functions. It needs nothing of pytest, and is run as a script."""

import ast
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from redraft.python_source import parse
from redraft.records import Answer, Failure
from redraft.sandbox.base import Sandbox, StepResult
from redraft.suites.guest.events import Event, Failed, Returned
from redraft.suites.ownership import Ownership
from redraft.suites.pytests.results import MAX_NAMED, Results, as_one, heading
from redraft.suites.script.sealed import Seal, SealedRun
from redraft.suites.script.setting import Setting


class SealedFile(NamedTuple):
    path: str
    functions: tuple[str, ...]  # the chosen tests, in order
    seal: Seal

    def run(self, answer: Answer, setting: Setting, sandbox: Sandbox, partial: bool) -> Results:
        run = _FunctionsRun(answer.code, self, setting, partial).run(sandbox, answer.session)
        tally = run.tally
        outcomes = {f"{self.path}::{name}": not tally.load_failure for name in self.functions}
        failures = {"": tally.load_failure} if tally.load_failure else {}
        for number, assertion in enumerate(self.seal.assertions):
            test = f"{self.path}::{assertion.step.function}"
            if not tally.has_passed(number):
                outcomes[test] = False
            if number < tally.next_test and (failure := tally.results[number]):
                failures.setdefault(test, failure)
        return Results(as_one(failures), outcomes, sealed=True, is_shadowed=run.is_shadowed)


class _FunctionsRun(SealedRun):
    """Goes on after a failure, as pytest does, but not within the function that has failed."""

    def __init__(self, code: str, file: SealedFile, setting: Setting, partial: bool) -> None:
        super().__init__(code, file.seal, setting, partial=True)
        self._file, self._is_partial = file, partial
        self._failed_functions: set[str] = set()

    def start(self) -> None:
        super().start()
        self._unreported: set[int] = (
            set()
        )  # assertions of failed functions that this job still runs

    def read(self, event: Event) -> None:
        super().read(event)
        if isinstance(event, Returned | Failed):
            self._unreported.discard(event.test)

    def note_early_end(self, result: StepResult) -> None:
        if not self._unreported:  # else it has ended in an assertion that pytest would not run
            super().note_early_end(result)

    def wants_events(self) -> bool:
        has_enough = not self._is_partial and len(self._failed_functions) >= MAX_NAMED
        return not has_enough and super().wants_events()

    def needs_another_job(self) -> bool:
        return self._is_partial and super().needs_another_job()

    def add(self, failure: Failure | None) -> None:
        assertions, first = self.seal.assertions, self.tally.next_test
        super().add(failure)
        if failure:
            function = assertions[first].step.function
            self._failed_functions.add(function)
            while not self.tally.is_complete:
                if assertions[self.tally.next_test].step.function != function:
                    break
                self.crashed.add(self.tally.next_test)
                self._unreported.add(self.tally.next_test)
                self.tally.results.append(self.tally.results[first])

    def locate(self, failure: Failure, test: int) -> Failure:
        failure = super().locate(failure, test)
        name = f"{self._file.path}::{self.seal.assertions[test].step.function}"
        return failure.updated(test=heading(name, failure.test))


@lru_cache(maxsize=128)
def sealed_file(
    path: str,
    text: str,
    tests: tuple[str, ...],
    visible: tuple[str, ...] | None,
    ownership: Ownership,
    entry_point: str,
) -> SealedFile | None:
    """Seals the tests that pytest would choose from a file, if their syntax allows it."""
    tree = parse(text)
    if tree is None:
        return None
    body: list[ast.stmt] = []
    chosen = []
    for statement in tree.body:
        match statement:
            case ast.Import([ast.alias("pytest", None)]):
                pass  # any use of it, but for our own mark, rules a seal out
            case ast.FunctionDef(name) if name.startswith("test"):
                decorators = [ast.unparse(one) for one in statement.decorator_list]
                if set(decorators) - {"pytest.mark.visible"}:
                    return None
                is_visible = visible is None or decorators or _is_named(path, name, visible)
                if is_visible and _is_named(path, name, tests):
                    statement.decorator_list = []
                    body.append(statement)
                    chosen.append(name)
            case _:
                body.append(statement)
    if not {test for test in tests if "::" in test} <= {f"{path}::{name}" for name in chosen}:
        return None
    if any(
        isinstance(node, ast.Name) and node.id == "pytest" for one in body for node in ast.walk(one)
    ):
        return None
    calls = ast.parse("\n".join(f"{name}()" for name in chosen)).body
    seal = Seal.of(ast.Module([*body, *calls], []), ownership, entry_point)
    if seal is None or not all(one.step.function in chosen for one in seal.assertions):
        return None
    return SealedFile(path, tuple(chosen), seal)


def _is_named(path: str, function: str, tests: Collection[str]) -> bool:
    return path in tests or f"{path}::{function}" in tests
