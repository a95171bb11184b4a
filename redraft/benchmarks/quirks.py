"""What a task says of its quirks in the BigCode harness: how it reads, and what it writes."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from redraft.benchmarks.metrics import Samples, pass_rates
from redraft.benchmarks.problem import Problem
from redraft.extraction.kinds import Kind, Method, Stops
from redraft.models.thoughts import cut_at_stop
from redraft.records import Answer, Judged
from redraft.suites.protection import unprotected
from redraft.suites.script import Script

# Gives the code that the harness would run for a completion. It must pickle.
Postprocess = Callable[[Problem, str], str]


def before_stop(problem: Problem, completion: str) -> str:
    """The completion up to the first of the problem's stops."""
    return cut_at_stop(completion, problem.stops)[0]


def cut_at_stops(problem: Problem, completion: str) -> str:
    """What the harness does for most tasks that run code."""
    return problem.opening + before_stop(problem, completion)


def read_as_usual(problem: Problem, completion: str) -> str:
    """Reads a completion in redraft's usual way, which for texts and patches is the harness's."""
    return problem.read(completion, continues_prompt=True, method="answer").code


@dataclass(frozen=True)
class Postprocessed(Kind):
    """An answer that is read with the harness's post-processing alone."""

    problem: Problem  # with its usual kind
    postprocess: Postprocess

    @property
    def judged(self) -> Judged:
        return self.problem.kind.judged

    def read(self, reply: str, continues_prompt: bool, method: Method, stops: Stops = ()) -> Answer:
        if method == "evalplus":
            return self.problem.read(reply, continues_prompt=continues_prompt, method=method)
        if not continues_prompt:  # the harness's files hold answers that are post-processed already
            return Answer(code=reply)
        if method == "none":
            return Answer(code=self.problem.opening + reply)
        return Answer(code=self.postprocess(self.problem, reply))


def as_harness(problem: Problem, postprocess: Postprocess) -> Problem:
    """The problem as `--as-harness` has it: read as the harness reads, with its tests unguarded."""
    return replace(
        problem,
        kind=Postprocessed(problem, postprocess),
        suite=unprotected(problem.suite),
        published_with_sanitizer=False,
    )


def usual_rates(problems: Samples) -> dict[str, float]:
    """pass@k for the three values of k that the harness reports."""
    rates = pass_rates(problems)
    return {name: rates[name] for name in ("pass@1", "pass@10", "pass@100") if name in rates}


def _tests_or_reference(problem: Problem) -> str | None:
    return problem.suite.tests if isinstance(problem.suite, Script) else problem.reference


def _no_problems(generation: str) -> Collection[str]:
    return ()


@dataclass(frozen=True)
class HarnessFormat:
    """How a task appears in the harness's files."""

    metrics: Callable[[Samples], object] = usual_rates  # its entry in the file of results
    reference: Callable[[Problem], object] = _tests_or_reference  # in the file of references
    # A file of generations has no ids. An entry that begins with a problem's opening is taken to
    # answer it, and `recognise` is asked about the others.
    matches_openings: bool = True
    recognise: Callable[[str], Collection[str]] = _no_problems
