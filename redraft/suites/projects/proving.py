"""Learns which of a project's tests an answer must pass, by running them before and after a fix."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

from redraft.errors import InputError
from redraft.paths import read_cached, write_cached
from redraft.projects.layers import layer_path
from redraft.records import RULES_VERSION, Answer, Record
from redraft.sandbox.base import Sandbox
from redraft.suites.projects.runs import Observed, Runner

RUNS = 3
PROVING_SECONDS = 600.0
LAST_WORDS_CHARS = 600
_FAILS_EITHER_WAY = "fails either way"
_INLINE_TEST = re.compile(r"#\[[\w:]*test\b[^{;]{0,400}?\bfn\s+(\w+)")  # as Rust has them


class Unsound(InputError):
    """A problem's tests cannot tell a right answer from a wrong one. The message says why."""


class TooSlow(Unsound):
    """The tests do not end in time."""


class BreaksTest(Unsound):
    """The reference makes a test fail that passed before it."""


class Proof(Record):
    """What the runs have shown."""

    to_fix: tuple[str, ...] = ()  # they must turn green
    to_keep: tuple[str, ...] = ()  # they must stay so
    left_out: dict[str, str] = {}  # each of the other tests, and why it does not count
    must_exit_cleanly: bool = True
    must_complete: bool = True
    knows_failures: bool = True  # the same tests failed each time, so any other that fails counts
    seconds: float | None = None  # the longest that the reference took, if there is one


def prove(
    runner: Runner,
    reference: Answer | None,
    sandbox: Sandbox,
    *,
    seconds: float = PROVING_SECONDS,
    runs: int = RUNS,
    must_fail_before: bool = True,
    must_pass_wholly: bool = False,
) -> Proof:
    """Returns what an answer must do, or raises Unsound. A proof is kept in the cache folder."""
    files = sorted(reference.files.items()) if reference else None

    def make() -> Proof:
        for _ in range(RUNS):
            proof = _prove(runner, reference, sandbox, seconds, runs, must_fail_before)
            failing = [name for name, why in proof.left_out.items() if why == _FAILS_EITHER_WAY]
            if not (must_pass_wholly and failing):
                return proof
        raise Unsound(f"its reference fails the test {failing[0]}")

    setting = (files, runs, must_fail_before, must_pass_wholly)
    return remembered(runner, sandbox, setting, make, seconds)


def remembered(
    runner: Runner,
    sandbox: Sandbox,
    setting: object,
    make: Callable[[], Proof],
    seconds: float = math.inf,
) -> Proof:
    """Returns the proof in the cache folder, unless its reference took longer. Else makes it."""
    path = layer_path("proofs", (runner.identity(sandbox), setting, RULES_VERSION))
    if kept := read_cached(path):
        proof = Proof.model_validate_json(kept)
        if (proof.seconds or 0) <= seconds:
            return proof
    proof = make()
    write_cached(path, proof.model_dump_json().encode())
    return proof


def _prove(
    runner: Runner,
    reference: Answer | None,
    sandbox: Sandbox,
    seconds: float,
    runs: int,
    must_fail_before: bool,
) -> Proof:
    before: list[Observed] = []
    after: list[Observed] = []
    for _ in range(runs):  # one pair mostly shows that a problem is unsound
        if reference:
            after.append(_require_end(runner.run(reference, sandbox, seconds), seconds))
        # The fault itself may be that the tests hang.
        patience = min(seconds, time_limit(after[0].seconds)) if after else seconds
        if not (before and before[0].stopped):
            before.append(runner.run(Answer(), sandbox, patience))
        proof = _with_reference(before, after, reference) if reference else _alone(before)
        if must_fail_before and all(map(is_green, before)):
            raise Unsound("its tests cannot fail: they pass before any edit")
        if must_fail_before and after and not proof.to_fix:
            raise Unsound(_nothing_turns_green(after[-1], proof))
    if broken := [name for name in _always_passed(before) if _always_fails(name, after)]:
        raise BreaksTest(f"its reference breaks a test ({after[0].failed[broken[0]].in_brief()})")
    return proof


def time_limit(reference_seconds: float) -> float:
    """Returns the seconds that an answer gets, where a row states none."""
    return 30 + 5 * reference_seconds


def is_green(run: Observed) -> bool:
    """Says whether a run has passed as a whole."""
    has_failed = run.failed or run.stopped or run.load_failure or run.exit_code
    return bool(run.passed and run.is_complete and not has_failed)


def last_words(run: Observed) -> str:
    """Returns the end of what a run has printed."""
    text = run.output.strip()
    return text if len(text) <= LAST_WORDS_CHARS else "..." + text[-LAST_WORDS_CHARS:]


def _require_end(run: Observed, seconds: float) -> Observed:
    """Returns a run of the reference, unless it has shown no test passing."""
    if run.stopped and run.stopped.status == "timeout":
        raise TooSlow(f"its tests take over {seconds:g} seconds with the reference")
    failure = run.stopped or run.load_failure or next(iter(run.failed.values()), None)
    if failure and (run.stopped or not run.passed):
        raise Unsound(f"its reference fails its tests ({failure.in_brief()})")
    if not run.passed:
        raise Unsound(_no_test_seen(run))
    return run


def _no_test_seen(run: Observed) -> str:
    said = " ".join(last_words(run).split()) or "nothing"
    if run.skipped:
        return "every one of its tests is skipped"
    if run.exit_code:
        return f"its command exits with status {run.exit_code}, and runs no test. It said: {said}"
    return (
        "its command names no test that passes, and an exit status of 0 is not enough. Have it "
        f"write JUnit XML, and name that file under test_report. It said: {said}"
    )


def _nothing_turns_green(run: Observed, proof: Proof) -> str:
    failure = run.load_failure or next(iter(run.failed.values()), None)
    if "flips" in proof.left_out.values():
        return "no test fails in every run before its reference and passes in every run after it"
    cause = f", and some fail with it ({failure.in_brief()})" if failure else ""
    return f"its reference turns no test green{cause}"


def _with_reference(
    before: Sequence[Observed], after: Sequence[Observed], reference: Answer
) -> Proof:
    flipping = _flipping(before) | _flipping(after)
    passed_before = set(before[0].passed)
    new = set(after[0].passed).difference(passed_before, before[0].failed, before[0].skipped)
    own = _written_in(reference, new)
    required = [name for name in after[0].passed if name not in flipping and name not in own]
    left_out = dict.fromkeys(_names(run.failed for run in after), _FAILS_EITHER_WAY)
    gone = (name for name in before[0].passed if name not in after[0].failed)
    left_out |= dict.fromkeys(gone, "does not run with the reference")
    left_out |= dict.fromkeys(sorted(flipping), "flips")
    for name in required:
        left_out.pop(name, None)
    has_failures = flipping or any(run.exit_code for run in after)
    left_out |= dict.fromkeys(sorted(own), "is part of the reference")
    return Proof(
        to_fix=tuple(name for name in required if name not in passed_before),
        to_keep=tuple(name for name in required if name in passed_before),
        left_out=left_out,
        must_exit_cleanly=not has_failures,
        knows_failures=all(run.failed.keys() == after[0].failed.keys() for run in after),
        must_complete=all(run.is_complete for run in after),
        seconds=max(run.seconds for run in after),
    )


def _written_in(reference: Answer, tests: Iterable[str]) -> set[str]:
    """Returns the tests that stand in the reference's own files, which no answer could guess."""
    inline = {
        name for text in reference.files.values() for name in _INLINE_TEST.findall(text or "")
    }
    paths = re.compile(
        "|".join(rf"(?<![\w/.-]){re.escape(one)}(?:::| - )" for one in reference.files)
    )
    return {one for one in tests if paths.search(one) or one.rpartition(":")[2].strip() in inline}


def _alone(before: Sequence[Observed]) -> Proof:
    """With nothing to compare, each test that fails now is taken to be the fault's."""
    first = before[0]
    if not (first.passed or first.failed or first.stopped or first.load_failure):
        raise Unsound(_no_test_seen(first))
    flipping = _flipping(before)
    return Proof(
        to_fix=tuple(name for name in first.failed if name not in flipping),
        to_keep=tuple(_always_passed(before)),
        left_out=dict.fromkeys(sorted(flipping), "flips"),
        must_exit_cleanly=not flipping,
    )


def _names(groups: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group))


def _flipping(runs: Sequence[Observed]) -> set[str]:
    return set(_names(run.passed for run in runs)).difference(_always_passed(runs))


def _always_passed(runs: Sequence[Observed]) -> list[str]:
    everywhere = set.intersection(*(set(run.passed) for run in runs))
    return [name for name in runs[0].passed if name in everywhere]


def _always_fails(name: str, runs: Sequence[Observed]) -> bool:
    return bool(runs) and all(name in run.failed for run in runs)
