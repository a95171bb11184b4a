"""A whole program, in any language, that reads standard input and is judged by what it prints."""

from collections.abc import Callable
from dataclasses import dataclass, field

from redraft.records import Answer, Failure, Status
from redraft.sandbox.base import MIB, Sandbox
from redraft.suites.cases import Case, Cases, CasesRun
from redraft.suites.failures import exception_failure
from redraft.suites.guest.events import Exited, Returned
from redraft.suites.guest.plans import CasesPlan
from redraft.suites.output_checker import OutputChecker
from redraft.suites.output_rules import Rule, SameWords
from redraft.suites.showing import CALL_CHARS, show
from redraft.suites.tally import Tally
from redraft.suites.text_store import StoredText, TextStore

LONG_OUTPUT = MIB  # characters, from which an output waits for its checker on disk
OnOutput = Callable[[int, str], None]  # takes a case's number, and what a program printed for it


@dataclass(frozen=True, kw_only=True)
class Stdio(Cases):
    """Cases that are standard input and output. A program fails unless it exits with 0."""

    language: str = "python"
    rule: Rule = field(default_factory=SameWords)
    checker: str = ""  # Python whose `check(stdin, expected, actual)` takes the rule's place
    # APPS runs Python inside a function, and swallows `SystemExit`. Its own solutions rely on both.
    as_apps: bool = False

    def run(
        self, answer: Answer, sandbox: Sandbox, partial: bool, on_output: OnOutput | None = None
    ) -> Tally:
        """Returns the result of each case that was run, and shows each output to `on_output`."""
        outputs: dict[int, str | StoredText] = {}

        def note(number: int, output: str) -> None:
            if on_output:
                on_output(number, output)
            if self.checker:
                outputs[number] = output if len(output) < LONG_OUTPUT else TextStore().put(output)

        if self.language == "python":
            run = _ProgramRun(answer.code, self, partial, note)
            tally = run.run(self.equip(sandbox), answer.session).tally
        else:
            tally = self._run_built(answer.code, sandbox, partial, note)
        if self.checker:
            self._apply_checker(tally, outputs, sandbox)
        return tally

    def plan(self, first: int, inputs: list[bytes]) -> CasesPlan:
        return CasesPlan(first, inputs, self.seconds, self.preamble, "", as_apps=self.as_apps)

    def encode_input(self, case: Case) -> bytes:
        text: str = case.given
        return text.encode(errors="replace")

    def show_input(self, case: Case) -> str:
        return show(case.given, CALL_CHARS)

    def judge(self, case: Case, event: Returned | Exited, code: str) -> Failure | None:
        if not isinstance(event, Exited):
            raise ValueError("a program returns no value")
        if event.status:
            error = f"The program exited with status {event.status}."
            return Failure(status=Status.EXCEPTION, error=error)
        failure = self._compare(case, event.output.decode(errors="replace"))
        if failure and event.raised_in_thread:  # that ends no program, but explains the output
            return exception_failure(event.raised_in_thread, code)
        return failure

    def _compare(self, case: Case, output: str) -> Failure | None:
        if self.checker or self.rule.accepts(case, output):
            return None
        shown = self.rule.contrast(case.expected, output)
        return Failure(status=Status.WRONG_ANSWER, **shown._asdict())

    def _run_built(self, code: str, sandbox: Sandbox, partial: bool, note: OnOutput) -> Tally:
        """Runs a program in a language that has a toolchain."""
        from redraft.suites.compiled import alone, explain, runner_of  # Python needs none of it

        runner = runner_of(self.language, sandbox)
        program = alone(self.language, code)
        inputs = list(map(self.encode_input, self.cases))
        min_room = 8 * MIB if self.checker else MIB  # then the expected output may be far shorter
        room = max(min_room, *(8 * len(case.expected) for case in self.cases))
        tally = Tally(len(self.cases), partial)
        while tally.wants_more:  # a job ends at the first run that does not exit with 0
            waiting = inputs[tally.next_test :]
            for outcome in runner.run_on(program, waiting, self.seconds, self.files, room):
                number = tally.next_test
                if outcome.result.exit_code == 0:
                    output = outcome.result.stdout.decode(errors="replace")
                    note(number, output)
                    failure = self._compare(self.cases[number], output)
                else:
                    ended = outcome._replace(finished=False, objection=None)  # it holds no tests
                    failure = explain(ended, program, runner).updated(test=None)
                if outcome.built:
                    tally.add(failure and self.locate(failure, number))
                else:
                    tally.load_failure = failure
                if not tally.wants_more:
                    break
        return tally

    def _apply_checker(
        self, tally: Tally, outputs: dict[int, str | StoredText], sandbox: Sandbox
    ) -> None:
        """Fails each output that the checker rejects. The program has ended, and cannot see it."""
        printed = [(number, text) for number, text in outputs.items() if tally.has_passed(number)]
        checker = OutputChecker(self.checker, self.files, self.seconds)
        for number in checker.rejected(self.cases, printed, sandbox, tally.partial):
            expected = self.cases[number].expected
            failure = Failure(
                status=Status.WRONG_ANSWER,
                expected=show(expected) if expected else None,
                actual=show(str(outputs[number])),
                error="Several outputs may be right, but this one is not.",
            )
            tally.results[number] = self.locate(failure, number)


class _ProgramRun(CasesRun):
    """A run that also passes on what the program printed."""

    def __init__(self, code: str, suite: Stdio, partial: bool, on_output: OnOutput) -> None:
        super().__init__(code, suite, partial)
        self._on_output = on_output

    def judge(self, event: Returned | Exited) -> Failure | None:
        if isinstance(event, Exited) and event.status == 0:
            self._on_output(event.test, event.output.decode(errors="replace"))
        return super().judge(event)
