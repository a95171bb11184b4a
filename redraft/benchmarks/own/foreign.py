"""Problems in other languages than Python."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from redraft.benchmarks.own.stages import Altered, with_files
from redraft.extraction.polyglot.fitting import Stub, whole_answer
from redraft.records import Answer, Failure, Status, Verdict
from redraft.runtimes.jobs import Outcome, Program
from redraft.runtimes.languages import LANGUAGES, TOOLCHAINS
from redraft.runtimes.runner import Runner, runner_for
from redraft.sandbox.base import Job, Sandbox, StepResult
from redraft.suites.cases import Case
from redraft.suites.compiled_failures import blames_source, failure_of
from redraft.suites.outputs import contrast_outputs, same_output
from redraft.suites.showing import CALL_CHARS, show

_GO_IMPORT = re.compile(r'(?:(?!import\b)(?<![\w.])[\w.]+ +)?"[^"\n]+"')
_PACKAGE = re.compile(r"^package [\w.]+;?", re.M)
_GO_MAIN = "/* Has the toolchain call\nfunc main()\n*/"


def idle_answers(language: str, entry_point: str) -> list[str]:
    texts = LANGUAGES[language].idle_answers if entry_point.isidentifier() else ()
    return [text.replace("NAME", entry_point) for text in texts] or [""]


def whole_program(prompt: str, text: str) -> str:
    """A solution or a completion may be a body, for a function that the prompt has opened."""
    opening = prompt.rstrip().rpartition("\n")[2].strip()
    is_body = opening.endswith("{") or text.lstrip("\n").startswith((" ", "\t"))
    name = re.search(r"(\w+)\s*\(", opening)
    restates = opening in text or (name and re.search(rf"^\S.*\b{name[1]}\s*\(.*{{", text, re.M))
    return prompt + text if is_body and not restates else text


def answer(reply: str, prompt: str, language: str, entry_point: str) -> str:
    """Where the prompt opens the function, a reply may leave out the prompt's own code."""
    stub = Stub(prompt, language)
    with suppress(IndexError):  # the prompt holds no function
        if prompt.rstrip().endswith("{") and stub.entry_point == entry_point:
            return stub.fit(reply)
    return whole_answer(reply, language, entry_point)


def joined(language: str, code: str, tests: str) -> Program:
    """Every line keeps its number."""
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


@dataclass(frozen=True)
class Tests:
    language: str
    tests: str
    seconds: float
    files: Mapping[str, bytes]

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        runner = runner_for(TOOLCHAINS[self.language], sandbox, lambda note: None)
        program = joined(self.language, answer.code, self.tests)
        equipped = runner._replace(sandbox=with_files(runner.sandbox, self.files))
        outcome = equipped.run(program, self.seconds)
        return Verdict(failure=None if outcome.passed else _failure(runner, outcome, program))


@dataclass(frozen=True)
class Inputs:
    """The program is built once, and run on each input. No expected output enters the sandbox."""

    language: str
    cases: Sequence[Case]
    seconds: float
    files: Mapping[str, bytes]

    def check(self, answer: Answer, sandbox: Sandbox) -> Verdict:
        runner = runner_for(TOOLCHAINS[self.language], sandbox, lambda note: None)
        program = joined(self.language, answer.code, _GO_MAIN * (self.language == "go"))
        repeating = Altered(with_files(runner.sandbox, self.files), self._for_each_input)
        outcome = runner._replace(sandbox=repeating).run(program, self.seconds)
        results = repeating.results[bool(runner.toolchain.build) :]
        if not results:
            return Verdict(failure=_failure(runner, outcome, program))
        for case, result in zip(self.cases, results, strict=False):
            if result.exit_code != 0:
                ended = outcome._replace(built=True, result=result, finished=False, objection=None)
                failure: Failure | None = failure_of(ended, program, runner.toolchain)
            else:
                failure = self._compare(case.expected, result)
            if failure:
                return Verdict(
                    failure=failure.updated(input=show(case.given, CALL_CHARS), test=None)
                )
        return Verdict()

    def _for_each_input(self, job: Job) -> Job:
        *build, run = job.steps
        inputs = {f".input{n}": c.given.encode(errors="replace") for n, c in enumerate(self.cases)}
        room = max(run.limits.output_bytes, *(8 * len(case.expected) for case in self.cases))
        limits = replace(run.limits, output_bytes=room)
        runs = (replace(run, stdin=name, limits=limits) for name in inputs)
        return replace(job, steps=(*build, *runs), files={**job.files, **inputs})

    def _compare(self, expected: str, result: StepResult) -> Failure | None:
        actual = result.stdout.decode(errors="replace")
        if self.language == "go":  # it runs as a test
            actual = actual.removesuffix("PASS\n")
        if same_output(expected, actual):
            return None
        return Failure(status=Status.WRONG_ANSWER, **contrast_outputs(expected, actual)._asdict())


def _failure(runner: Runner, outcome: Outcome, program: Program) -> Failure:
    if not outcome.built and not blames_source(outcome):
        runner.control()  # a compiler that is starved or broken is no fault of the answer's
    return failure_of(outcome, program, runner.toolchain)
