"""The tokens and the cost behind an attempt, and behind a score."""

from collections.abc import Iterable, Sequence
from math import fsum
from typing import NamedTuple

from redraft.manifest import Run
from redraft.records import SampleKey
from redraft.report.summary import TaskSummary
from redraft.report.tables import Amount, Cell


class Spent(NamedTuple):
    """Tokens, in and out, and their cost. Each is None if any part of it is unknown."""

    tokens: float | None
    cost: float | None


NOTHING = Spent(0, 0.0)
UNKNOWN = Spent(None, None)


def spent_on_attempts(run: Run) -> dict[tuple[SampleKey, int], Spent]:
    """What each sample spent in each round: on its answer, and on every call that led to it."""
    spent: dict[tuple[SampleKey, int], Spent] = {}
    for (key, round, _), reply in run.replies.items():
        tokens, cost = spent.get((key, round), NOTHING)
        if reply.billed:
            usage = reply.usage
            used = usage.prompt_tokens + usage.completion_tokens if usage else None
            tokens = None if tokens is None or used is None else tokens + used
            cost = None if cost is None or reply.cost is None else cost + reply.cost
        spent[key, round] = Spent(tokens, cost)
    return spent


def spent_until(tasks: Iterable[TaskSummary], round: int, repeats: int = 1) -> Spent:
    """The tokens of a mean sample of those tasks up to that round, and the cost of all samples.

    Where the tasks come from several repeats of a run, the cost is that of a mean repeat.
    """
    checked = [task for task in tasks if task.samples]
    if not checked:
        return UNKNOWN
    rounds = [one for task in checked for one in task.rounds[: round + 1]]
    samples = sum(task.samples for task in checked)
    tokens = _shared([one.tokens for one in rounds], samples)
    return Spent(tokens, _shared([one.cost for one in rounds], repeats))


def _shared(amounts: Sequence[float | None], among: int) -> float | None:
    return None if None in amounts else fsum(filter(None, amounts)) / among


def spending_columns(rows: Sequence[Spent]) -> dict[str, list[Cell]]:
    """A table's columns of tokens and cost, by their headings. One with no figure is left out."""
    columns: dict[str, list[Cell]] = {}
    if any(row.tokens for row in rows):
        columns["tokens"] = [_amount(row.tokens, ",.0f") for row in rows]
    if any(row.cost for row in rows):
        columns["cost"] = [_amount(row.cost, ",.4f") for row in rows]
    return columns


def _amount(value: float | None, spec: str) -> Cell:
    return "" if value is None else Amount(value, spec)


def describe_spending(headings: Iterable[str]) -> list[str]:
    """The note that explains whichever of those columns a table has."""
    parts = {
        "tokens": "Tokens are those of a mean sample, in and out, with all its rounds and hints.",
        "cost": "The cost is that of all the row's samples, for one seed.",
    }
    note = " ".join(parts[heading] for heading in headings if heading in parts)
    return [note] if note else []
