"""A run's protocol in words, and the headings and marks that follow from it."""

from collections.abc import Iterable

from redraft.plurals import counted
from redraft.records import RULES_VERSION
from redraft.report.summary import Generation, Protocol, RoundSummary
from redraft.report.tables import SHOWN_MARK, Score

# The feedback modes that show the model no test and no input of its problem.
BLIND_MODES = ("retry", "resample", "unrelated", "self-test")


def headings(protocols: Iterable[Protocol]) -> list[str]:
    """The heading of each round. A first attempt that could run cells is no single turn."""
    has_cells = any(protocol.generation and protocol.generation.cells for protocol in protocols)
    return ["first attempt" if has_cells else "single turn", "after 1 round", "after 2 rounds"]


def score_in(round: RoundSummary, metric: str, protocol: Protocol) -> Score | None:
    """A round's score with its interval and marks, or None if it has no such score."""
    if metric not in round.metrics or not round.has_run:
        return None
    return Score(
        round.metrics[metric],
        round.intervals.get(metric, ()),
        mark=mark_of(round.round, metric, protocol),
        so_far=round.pending > 0,
    )


def mark_of(round: int, metric: str, protocol: Protocol) -> str:
    """The star, if the tests behind a score also decided which samples were tried again.

    That makes it the best of several attempts, even in a mode that shows the model nothing.
    """
    if round == 0 or protocol.chosen_by == "none":
        return ""
    is_of_base_tests = protocol.tests == "base" or metric.startswith("base_")
    return SHOWN_MARK if is_of_base_tests or protocol.chosen_by == "all" else ""


def mark_of_rank(round: int, metric: str, protocol: Protocol) -> str:
    """The star of an MRR. Where a sample can go on after a pass, the tests pick that pass out."""
    return SHOWN_MARK if protocol.stops_by_itself else mark_of(round, metric, protocol)


def describe_protocol(protocol: Protocol, *, refined: bool) -> str:
    """The sentence that opens a run's table."""
    clauses = [describe_first_attempts(protocol)]
    if refined and protocol.generation:
        clauses.append(describe_feedback(protocol))
    return "; ".join(clauses) + "."


def describe_first_attempts(protocol: Protocol, *, name_the_model: bool = True) -> str:
    """How the first attempts were made and judged."""
    generation = protocol.generation
    judging = _describe_judging(protocol)
    if not generation:
        return f"{'Reference solutions' if protocol.command == 'check' else 'Samples'}: {judging}"
    model = f"{generation.model}: " if name_the_model else ""
    clauses = [f"{model}{generation.mode} mode, {_describe_decoding(generation)}, {judging}"]
    if generation.first_attempts_given:
        clauses.append("first attempts given, not its own")
    if generation.cells:
        cells = counted(generation.cells, "cell")
        clauses.append(f"up to {cells} before each attempt (--cell-style {generation.cell_style})")
    return "; ".join(clauses)


def _describe_decoding(generation: Generation) -> str:
    if not generation.temperature_honoured:
        return "the service's own temperature"
    return "greedy" if generation.greedy else f"temperature {generation.temperature:g}"


def _describe_judging(protocol: Protocol) -> str:
    parts = [f"{protocol.tests} tests"] if protocol.has_plus_tasks else []
    parts.append(f"--extract {protocol.extract}")
    if protocol.as_harness:
        parts.append("--as-harness")
    if any(version != RULES_VERSION for version in protocol.rules_versions):
        parts.append(describe_rules(protocol.rules_versions))
    if protocol.sandboxes:
        parts.append(f"--sandbox {' and '.join(protocol.sandboxes)}")
    return ", ".join(parts)


def describe_rules(versions: list[int]) -> str:
    numbers = " and ".join(map(str, versions))
    return f"{'versions' if len(versions) > 1 else 'version'} {numbers} of the judging rules"


def describe_feedback(protocol: Protocol) -> str:
    generation = protocol.generation
    assert generation
    if generation.resample_temperature is not None:
        return (
            f"resample (no feedback) at temperature {generation.resample_temperature:g} "
            f"until {generation.feedback_tests} tests pass"
        )
    hints = f" (model-written hints, by {generation.hint_model})" if generation.hint_model else ""
    if protocol.chosen_by == "none":
        return f"{generation.feedback} feedback{hints}, in which the task's tests have no say"
    if generation.feedback == "unrelated":
        return (
            f"another problem's feedback (unrelated) until {generation.feedback_tests} tests pass"
        )
    return f"{generation.feedback} feedback{hints} from {generation.feedback_tests} tests"
