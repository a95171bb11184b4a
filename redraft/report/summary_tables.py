"""One run's summary as the tables that `run`, `score` and `report` print."""

from collections.abc import Iterable, Iterator, Sequence

from redraft.plurals import counted
from redraft.report.protocol import describe_protocol, headings, mark_of, mark_of_rank, score_in
from redraft.report.spending import UNKNOWN, describe_spending, spending_columns, spent_until
from redraft.report.statistics import finding
from redraft.report.summary import (
    FirstDrafts,
    PartialWarning,
    Protocol,
    RoundSummary,
    Summary,
    TaskSummary,
    TotalUsage,
)
from redraft.report.tables import Block, Cell, Row, Score, Table, legend, padded, with_columns

SHOWN_K = (1, 5, 10, 100)
MAX_GROUPS = 12
MAX_TABLES = 4  # more tasks get a line each
BIGCODEBENCH_SPLITS = ("complete", "instruct")

Rounds = Sequence[RoundSummary]


def summary_blocks(summary: Summary) -> list[Block]:
    """The protocol, the tables and the warnings."""
    protocol, warnings = summary.protocol, summary.warnings
    if len(summary.tasks) > MAX_TABLES or summary.left_out:
        tables = [_overview(summary)]
        # The overview has a column that says so.
        warnings = [warning for warning in warnings if not isinstance(warning, PartialWarning)]
    else:
        tables = [_task_table(name, task, protocol) for name, task in summary.tasks.items()]
    tables += _bigcodebench_tables(summary)
    if tables:
        tables[-1] = tables[-1]._replace(notes=[*tables[-1].notes, *legend(tables)])
    opening = describe_protocol(protocol, refined=summary.is_refined)
    return [[opening], *tables, [f"Warning: {warning}" for warning in warnings]]


def _scores(rounds: Rounds, metric: str, protocol: Protocol) -> list[Cell]:
    return [score_in(round, metric, protocol) or "" for round in rounds]


def _overview(summary: Summary) -> Table:
    """A line for each task."""
    width = max(len(task.rounds) for task in summary.tasks.values())
    rows: list[Row] = [["task", "problems", "metric", *headings([summary.protocol])[:width]]]
    spent = []
    remarks: list[Cell] = []
    for name, task in summary.tasks.items():
        metric = task.rounds[0].headline
        scores = padded(_scores(task.rounds, metric, summary.protocol), width)
        rows.append([name, f"{task.problems} of {task.of}", metric, *scores])
        spent.append(spent_until([task], width))
        remarks.append(", ".join(_tags(task)))
    for name, reason in summary.left_out.items():
        rows.append([name, "not run", "", *padded([], width)])
        spent.append(UNKNOWN)
        remarks.append(reason)
    spending = spending_columns(spent)
    return Table(with_columns(rows, spending | {"": remarks}), notes=describe_spending(spending))


def _tags(task: TaskSummary) -> Iterator[str]:
    if task.unfinished:
        yield "unfinished"
    if task.problems < task.of:
        yield "partial"
    if task.incomparable:
        yield "not comparable"
    seals = task.rounds[-1].seals
    if seals and seals.unsealed_passes:
        yield f"{seals.unsealed_passes} not sealed"


def _bigcodebench_tables(summary: Summary) -> Iterator[Table]:
    """Yields tables with BigCodeBench's two splits side by side, if the run has both."""
    for name in ("bigcodebench", "bigcodebench-hard"):
        names = [f"{name}-{split}" for split in BIGCODEBENCH_SPLITS]
        if not all(one in summary.tasks for one in names):
            continue
        tasks = [summary.tasks[one] for one in names]
        rows: list[Row] = [
            [f"{name}, pass@1", *BIGCODEBENCH_SPLITS],
            ["problems", *(str(task.problems) for task in tasks)],
        ]
        columns = [_scores(task.rounds, "pass@1", summary.protocol) for task in tasks]
        rows += zip(headings([summary.protocol]), *columns, strict=False)
        yield Table(rows)


def _task_table(name: str, task: TaskSummary, protocol: Protocol) -> Table:
    """A column for each round. A row that would be empty is left out."""
    rounds = task.rounds
    title = f"{name}: {task.problems} of {counted(task.of, 'problem')}"
    if task.dates:
        title += f" ({task.dates.first} to {task.dates.last})"
    if task.samples != task.problems:
        title += f", {counted(task.samples, 'sample')}"
    round_names = headings([protocol])[: len(rounds)]
    rows = [
        *_score_rows(rounds, protocol),
        *_first_draft_rows(task.first_drafts),
        *_group_rows(rounds, protocol),
        *_gain_rows(rounds, round_names[0], protocol),
        *_status_rows(rounds, task.executed),
        *_conduct_rows(rounds),
        *_spending_rows(rounds),
    ]
    filled = [padded(row, 1 + len(rounds)) for row in rows if any(row[1:])]
    return Table([["", *round_names], *filled], title, list(_remarks(task)))


def _score_rows(rounds: Rounds, protocol: Protocol) -> Iterator[Row]:
    """The headline metric, then pass@k, and then the task's other metrics."""
    metrics, headline = rounds[0].metrics, rounds[0].headline
    # For each set of tests: what begins the names of its metrics, and what ends their labels.
    if "base_pass@1" not in metrics:
        test_sets = {"": ""}
    elif protocol.tests == "base":
        test_sets = {"base_": " base"}
    else:
        test_sets = {"base_": " base", "": " plus"}
    others = [name for name in metrics if not name.startswith(("pass@", "base_pass@"))]
    if headline in others:
        others.remove(headline)
        yield [headline, *_scores(rounds, headline, protocol)]
    largest_k = sum(name.startswith("pass@") for name in metrics)
    for k in sorted({*SHOWN_K, largest_k}):
        for prefix, suffix in test_sets.items():
            if (metric := f"{prefix}pass@{k}") in metrics:
                yield [f"pass@{k}{suffix}", *_scores(rounds, metric, protocol)]
    for metric in others:
        yield [metric, *_scores(rounds, metric, protocol)]
    if sanitized := rounds[0].evalplus_sanitizer_metrics:
        for prefix, suffix in test_sets.items():
            yield [f"pass@1{suffix}, EvalPlus's sanitizer", Score(sanitized[f"{prefix}pass@1"])]


def _first_draft_rows(drafts: FirstDrafts | None) -> Iterator[Row]:
    if not (drafts and drafts.gain):
        return
    metric = "pass@1" if "pass@1" in drafts.metrics else next(iter(drafts.metrics))
    score = Score(drafts.metrics[metric], drafts.intervals.get(metric, ()))
    yield [f"{metric} of the first draft", score]
    yield ["gain over first draft", Score(drafts.gain.rate, drafts.gain.interval, signed=True)]
    verdict = finding(drafts.gain.rate, within_noise=bool(drafts.gain.within_noise))
    yield ["  finding", f"{verdict} (p {drafts.gain.p:.2g})"]


def _group_rows(rounds: Rounds, protocol: Protocol) -> Iterator[Row]:
    """The headline metric of the largest groups. The summary has them all."""
    metric = rounds[0].headline
    groups = rounds[0].groups or {}
    for name, group in list(groups.items())[:MAX_GROUPS]:
        if metric in group.metrics:
            scores = [
                _marked(round.groups[name].metrics[metric], round, protocol)
                for round in rounds
                if round.groups and round.has_run
            ]
            yield [f"  {metric}, {name} ({group.problems})", *scores]


def _marked(rate: float, round: RoundSummary, protocol: Protocol) -> Score:
    """A figure that follows from the round's headline score, and so has the same marks."""
    mark = mark_of(round.round, round.headline, protocol)
    return Score(rate, mark=mark, so_far=round.pending > 0)


def _gain_rows(rounds: Rounds, first_heading: str, protocol: Protocol) -> Iterator[Row]:
    changes = [round.changes for round in rounds]
    gains: list[Cell] = []
    ranks: list[Cell] = []
    for round, one in zip(rounds, changes, strict=True):
        if one is None:
            gains.append("")
            ranks.append("")
            continue
        gains.append(_marked(one.gain.rate, round, protocol)._replace(interval=one.gain.interval))
        mark = mark_of_rank(round.round, round.headline, protocol)
        ranks.append(Score(one.mrr, mark=mark, so_far=round.pending > 0))
    yield [f"gain over {first_heading}", *gains]
    yield ["MRR of the first pass", *ranks]
    yield _numbers_row("fixed", (one.fixed if one else None for one in changes))


def _status_rows(rounds: Rounds, executed: bool) -> Iterator[Row]:
    if executed:
        yield _numbers_row("failing", (round.still_failing for round in rounds))
    for status in dict.fromkeys(status for round in rounds for status in round.statuses):
        if status != "passed":
            label = f"  {status}" if executed else status
            yield _numbers_row(label, (round.statuses.get(status, 0) for round in rounds))


def _conduct_rows(rounds: Rounds) -> Iterator[Row]:
    """The rows that say how the passes and failures came about."""
    seals = [round.seals for round in rounds if round.seals]
    changes = [round.changes for round in rounds]
    hints = [round.hints for round in rounds]
    cells = [round.cells for round in rounds]
    unsealed = [one.unsealed_passes for one in seals]
    well_formed = [round.well_formed for round in rounds]
    resubmitted = [one.resubmitted if one else None for one in changes]
    special_cased = [one.special_cased if one else None for one in changes]
    yield ["passes not sealed", *("unknown" if n is None else str(n) for n in unsealed)]
    yield ["replies well formed", *("" if rate is None else Score(rate) for rate in well_formed)]
    yield _numbers_row("worth a look", (len(one.worth_a_look) or None for one in seals))
    yield _numbers_row("pass visible, fail hidden", (round.fail_hidden_only for round in rounds))
    yield _numbers_row("resubmitted unchanged", resubmitted)
    special_cased_counts = [None if ids is None else len(ids) for ids in special_cased]
    yield _numbers_row("special-cased the input", special_cased_counts)
    yield ["hints that held code", *(f"{h.held_code} of {h.given}" if h else "" for h in hints)]
    yield ["cells a problem", *(f"{one.per_problem:.1f}" if one else "" for one in cells)]
    yield _numbers_row("waiting", (round.pending or None for round in rounds))


def _spending_rows(rounds: Rounds) -> Iterator[Row]:
    yield from _usage_rows("", [round.usage for round in rounds])
    yield from _usage_rows("hint ", [round.hint_usage for round in rounds])
    per_fix = (round.changes.tokens_per_fix if round.changes else None for round in rounds)
    yield _numbers_row("tokens for each fix", per_fix, ",.0f")


def _usage_rows(whose: str, usages: Sequence[TotalUsage | None]) -> Iterator[Row]:
    if len(usages) > 1 or any(usage and usage.tokens for usage in usages):
        yield [f"{whose}tokens in / out", *(_in_and_out(one) if one else "" for one in usages)]
    parts = {
        "reasoning": [usage.reasoning_tokens if usage else None for usage in usages],
        "cached": [usage.cached_tokens if usage else None for usage in usages],
    }
    for part, counts in parts.items():
        if any(counts):
            yield _numbers_row(f"  {part} tokens", counts, ",")
    yield _numbers_row(f"{whose}cost", (usage.cost if usage else None for usage in usages), ".4f")


def _in_and_out(usage: TotalUsage) -> str:
    if usage.tokens is None:
        return "unknown"
    return f"{usage.prompt_tokens:,} / {usage.completion_tokens:,}"


def _numbers_row(label: str, numbers: Iterable[float | None], spec: str = "") -> Row:
    """A row of numbers in that format, with an empty cell for each None."""
    return [label, *("" if number is None else format(number, spec) for number in numbers)]


def _remarks(task: TaskSummary) -> Iterator[str]:
    changes = next((round.changes for round in reversed(task.rounds) if round.changes), None)
    if changes and changes.repairs_by_first_failure:
        repairs = changes.repairs_by_first_failure.items()
        kinds = (f"{status} {count.fixed} of {count.failed}" for status, count in repairs)
        yield f"Repaired, by first failure: {', '.join(kinds)}."
    if task.special_cased:
        yield f"Repairs that newly test for the very input shown: {', '.join(task.special_cased)}."
