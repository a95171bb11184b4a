"""The unit of work, which runs in a worker: a problem and a raw reply in, a judgement out."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from redraft.benchmarks.problem import Problem
from redraft.extraction.kinds import Method, RawReply
from redraft.feedback.base import Feedback, Situation
from redraft.judge.shortcuts import added_source, reaches_for_tests, usual_words
from redraft.python_source import same_program
from redraft.records import (
    Answer,
    Failure,
    Finish,
    FirstDraft,
    SanitizerVerdict,
    Status,
    Submission,
    Verdict,
)
from redraft.runtimes.languages import LANGUAGES
from redraft.sandbox.base import NoSandbox
from redraft.templates import Templates

if TYPE_CHECKING:
    from redraft.judge.worker import Context

# A reply that ends so holds no answer, and its sample gets no further round.
ENDS_SAMPLE = {"refused": Status.REFUSED, "context_overflow": Status.CONTEXT_OVERFLOW}


@dataclass(frozen=True)
class Outcome:
    """What `Checker.check` says of one reply."""

    passed: bool | None = None  # this and the next two are None where there is a fault
    status: str | None = None
    score: float | None = None
    code: str = ""
    feedback: str | None = None  # what a model would be told of its failure
    sealed: bool = False
    fault: str | None = None  # why the reply could not be judged
    worth_a_look: bool = False  # a score that was not sealed, by code that reaches for its tests
    provoked: bool = False  # the fault is one that another reply would not have met

    @property
    def reward(self) -> float | None:
        """The score, but 0 for what a model must not learn: a suspect pass, or a provoked fault."""
        return 0.0 if self.worth_a_look or self.provoked else self.score


class AttemptCall(NamedTuple):
    """Judges a reply of a run. It holds only what bears on that, so equal calls can share."""

    text: str
    continues_prompt: bool
    finish: Finish
    builds_on: str
    submission: Submission | None
    method: Method
    compares: bool  # it is also judged as EvalPlus would read it, and by its first draft
    partial: bool = False  # every test runs, and the attempt gets its `credit`

    def __call__(self, context: "Context") -> dict[str, Any]:
        """Gives those fields of an `Attempt` that follow from the reply."""
        answer = answer_in(context.problem, self, self.method)
        verdict = _verdict(context, answer, self.finish, self.partial)
        fields: dict[str, Any] = {
            "code": answer.text,
            "status": _status(verdict, self.finish),
            "base_passed": verdict.base_passed,
            "measures": verdict.measures,
        }
        if self.compares and self.submission and not context.problem.labels.question:
            fields["first_draft"] = self._first_draft(context) or FirstDraft(**fields)
        if self.compares and context.problem.published_with_sanitizer and self.method != "evalplus":
            fields["sanitizer"] = self._as_sanitized(context, answer, verdict)
        if self.partial:
            fields["credit"] = verdict.score
        return fields | {"sealed": verdict.sealed, "failure": verdict.failure}

    def _as_sanitized(self, context: "Context", own: Answer, verdict: Verdict) -> SanitizerVerdict:
        sanitized = answer_in(context.problem, self, "evalplus")
        if not same_program(own.code, sanitized.code):
            verdict = _verdict(context, sanitized, self.finish)
        return SanitizerVerdict(passed=verdict.passed, base_passed=verdict.base_passed)

    def _first_draft(self, context: "Context") -> FirstDraft | None:
        """Judges the first answer that a cell held. Returns None if no cell held one."""
        problem = context.problem
        draft = problem.kind.first_draft(self, self.method, problem.stops, problem.entry_point)
        if draft is None:
            return None
        verdict = _verdict(context, draft, "stop")
        return FirstDraft(
            code=draft.text,
            status=_status(verdict, "stop"),
            base_passed=verdict.base_passed,
            measures=verdict.measures,
        )


class OutcomeCall(NamedTuple):
    """Judges a reply that was given to `Checker.check`."""

    text: str
    method: Method
    partial: bool
    templates: tuple[tuple[str, str], ...]  # the wordings that replace built-in ones, by name
    quotes: Literal["all", "visible", "none"] = "all"  # the tests that feedback may show

    def __call__(self, context: "Context") -> Outcome:
        problem = context.problem
        answer = problem.read(self.text, continues_prompt=False, method=self.method)
        verdict = _verdict(context, answer, "stop", self.partial)
        has_earned = verdict.failure is None or bool(self.partial and verdict.score)
        written = added_source(answer.text) if problem.labels.edits else answer.text
        is_unproved = has_earned and not verdict.sealed
        worth_a_look = is_unproved and reaches_for_tests(written, usual_words(problem))
        if verdict.failure is None:
            return Outcome(
                passed=True,
                status=Status.PASSED.value,
                score=1.0,
                code=answer.text,
                sealed=verdict.sealed,
                worth_a_look=worth_a_look,
            )
        return Outcome(
            passed=False,
            status=verdict.failure.status.value,
            score=verdict.score if self.partial else 0.0,
            code=answer.text,
            feedback=self._feedback(problem, answer, verdict.failure),
            sealed=verdict.sealed,
            worth_a_look=worth_a_look,
        )

    def _feedback(self, problem: Problem, answer: Answer, failure: Failure) -> str | None:
        is_secret = self.quotes == "none" or (self.quotes == "visible" and failure.hidden)
        if failure.withheld or (is_secret and failure.status is not Status.NO_CODE):
            return None
        if self.quotes == "visible":
            failure = failure.visible_part or failure
        situation = Situation(
            prompt=problem.prompt,
            entry_point=problem.entry_point,
            code=answer.text,
            failure=failure,
            cut_off=False,
            language=LANGUAGES[problem.language].tags[0],
            edits=problem.labels.edits,
            question=problem.labels.question,
        )
        return _execution_feedback(self.templates).report(situation)


def answer_in(problem: Problem, reply: RawReply, method: Method) -> Answer:
    return problem.kind.read_reply(reply, method, problem.stops, problem.entry_point)


def _verdict(context: "Context", answer: Answer, finish: Finish, partial: bool = False) -> Verdict:
    problem = context.problem
    ending = Failure(status=ENDS_SAMPLE[finish]) if finish in ENDS_SAMPLE else None
    if not problem.executes:  # even an empty text counts, as a short one
        if ending:
            return problem.suite.check(Answer(), NoSandbox()).updated(failure=ending)
        return problem.suite.check(answer, NoSandbox())
    failure = ending or answer.failure
    if failure is None and answer.is_empty:
        failure = Failure(status=Status.NO_CODE)
    if failure:
        base_passed = False if problem.has_base_tests else None
        return Verdict(failure=failure, base_passed=base_passed, sealed=True)
    return context.check(answer, partial)


def _status(verdict: Verdict, finish: Finish) -> Status:
    if finish == "length" and not (verdict.passed or verdict.measures.exact):
        return Status.TRUNCATED
    if verdict.failure:
        return verdict.failure.status
    return Status.PASSED if verdict.executed else Status.NOT_EXECUTED


@lru_cache(maxsize=1)
def _execution_feedback(templates: tuple[tuple[str, str], ...]) -> Feedback:
    from redraft.feedback.modes import ExecutionFeedback  # a run's worker never needs it

    return ExecutionFeedback(Templates(dict(templates)))
