"""Tests in any language, which are built and run as one program with the answer."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from redraft.records import Answer, Failure, Verdict
from redraft.runtimes.jobs import Program, ProgramResult
from redraft.runtimes.languages import LANGUAGES, TOOLCHAINS
from redraft.runtimes.runner import Runner, runner_for
from redraft.sandbox.base import Sandbox
from redraft.suites.diagnostics import blames_source, failure_of
from redraft.suites.protection import Protection

_GO_IMPORT = re.compile(r'(?:(?!import\b)(?<![\w.])[\w.]+ +)?"[^"\n]+"')
_PACKAGE = re.compile(r"^package [\w.]+;?", re.M)
# Go's toolchain builds a program of tests. This one runs `main` in their place, and prints nothing.
_GO_MAIN = 'import redraftTesting "testing"\nfunc TestMain(*redraftTesting.M) { main() }'


@dataclass(frozen=True)
class Compiled:
    toolchain: str
    tests: str
    joint: str = "\n"
    seconds: float | None = None  # to run, in place of the toolchain's own limit
    files: Mapping[str, bytes] = field(default_factory=dict)
    whole_files: bool = False  # the answer and the tests may each have a package and imports
    protection: Protection = "sealed"  # the toolchain's guards apply, unless this is "none"

    def check(self, answer: Answer, sandbox: Sandbox, partial: bool = False) -> Verdict:
        runner = runner_of(self.toolchain, sandbox)
        program = Program(answer.code + self.joint, self.tests)
        if self.whole_files:
            program = merged(self.toolchain, answer.code, self.tests)
        tests = program.tests
        for pattern, replacement in runner.toolchain.guards if self.protection != "none" else ():
            line = str(program.first_test_line)
            tests = re.sub(pattern, replacement.replace("<first_test_line>", line), tests)
        outcome = runner.run(program._replace(tests=tests), self.seconds, self.files)
        return Verdict(failure=None if outcome.passed else explain(outcome, program, runner))


def runner_of(name: str, sandbox: Sandbox) -> Runner:
    return runner_for(TOOLCHAINS[name], sandbox, lambda note: None)


def explain(outcome: ProgramResult, program: Program, runner: Runner) -> Failure:
    if not outcome.built and not blames_source(outcome):
        runner.control()  # a compiler that is starved or broken is no fault of the answer's
    return failure_of(outcome, program, runner.toolchain)


def merged(language: str, code: str, tests: str) -> Program:
    """Two files as one. Every line keeps its number."""
    if imports := LANGUAGES[language].leading_imports:  # the tests follow the answer in one file
        pattern = re.compile(imports, re.M)
        wanted = pattern.findall(tests)
        tests = _PACKAGE.sub("", pattern.sub(lambda found: "\n" * found[0].count("\n"), tests))
        if language == "go":
            own = _GO_IMPORT.findall("\n".join(pattern.findall(code)))
            names = _GO_IMPORT.findall("\n".join(wanted))
            wanted = ["package main;", *(f"import {name};" for name in names if name not in own)]
        code = " ".join([*wanted, _PACKAGE.sub("", code)])
    if language == "java":  # a public class must have a file to itself
        code = re.sub(r"^((?:import [^;]*; *)* ?)public +", r"\1", code, flags=re.M)
    if language == "php":
        tests = tests.replace("<?php", "", 1)
        code = re.sub(r"\?>\s*\Z", "", code if "<?php" in code else f"<?php {code}")
    return Program(code + "\n", tests)


def alone(language: str, code: str) -> Program:
    """A whole program, which has no tests."""
    return merged(language, code, _GO_MAIN if language == "go" else "")


def prepare_toolchain(name: str, sandbox: Sandbox, tell: Callable[[str], None]) -> dict[str, str]:
    """Raises NotReady unless a right program passes and a wrong one fails. Returns versions."""
    return {name: runner_for(TOOLCHAINS[name], sandbox, tell).version}
