"""A summary as the table that `run`, `score` and `report` print."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from redraft.records import RULES_VERSION
from redraft.report.formats import Block, Cell, Score, Table, formatted

Round = dict[str, Any]
HEADINGS = ["single turn", "after 1 round", "after 2 rounds"]
SHOWN_K = (1, 5, 10, 100)
SHOWN_GROUPS = 12
SPLITS = ("complete", "instruct")
MAX_TABLES = 4  # more tasks get a line each
SHOWN_NOTE = "* Feedback could show every test behind this score."
MARKS = {"*": SHOWN_NOTE, "†": "† Partial: on only some of the problems, or unfinished."}


def headings(protocols: Iterable[dict[str, Any]]) -> list[str]:
    """Of the rounds. A first attempt that could run cells is no single turn."""
    has_cells = any("cells" in protocol for protocol in protocols)
    return ["first attempt", *HEADINGS[1:]] if has_cells else HEADINGS


def render(summary: dict[str, Any]) -> str:
    return formatted(summary_blocks(summary))


def summary_blocks(summary: dict[str, Any]) -> list[Block]:
    protocol = summary["protocol"]
    tasks, warnings = summary["tasks"], summary["warnings"]
    if len(tasks) > MAX_TABLES or summary["left_out"]:
        tables = [_overview(summary)]
        # The table has a column for it.
        warnings = [warning for warning in warnings if " is partial: " not in warning]
    else:
        tables = [_task_table(name, task, protocol) for name, task in tasks.items()]
    tables += _splits_side_by_side(tasks, protocol)
    tables[-1:] = [last._replace(notes=[*last.notes, *legend(tables)]) for last in tables[-1:]]
    opening = describe_protocol(protocol, refined=is_refined(summary))
    return [[opening], *tables, [f"Warning: {warning}" for warning in warnings]]


def legend(tables: Sequence[Table], scores_are: str = "percentages") -> list[str]:
    """What the figures are, and what each of their marks means."""
    scores = [c for table in tables for row in table.rows for c in row if isinstance(c, Score)]
    intervals = ", with 95% intervals" if any(score.interval for score in scores) else ""
    marks = [note for sign, note in MARKS.items() if any(sign in score.mark for score in scores)]
    return [f"Scores are {scores_are}{intervals}.", *marks]


def describe_protocol(protocol: dict[str, Any], *, refined: bool) -> str:
    rules = f"--extract {protocol['extract']}"
    if protocol["has_plus_tasks"]:
        rules = f"{protocol['tests']} tests, {rules}"
    if protocol["as_harness"]:
        rules += ", --as-harness"
    if set(protocol["rules_versions"]) - {RULES_VERSION}:
        rules += ", " + describe_rules(protocol["rules_versions"])
    if protocol["command"] != "run":
        return f"{'Reference solutions' if protocol['command'] == 'check' else 'Samples'}: {rules}."
    decoding = "greedy" if protocol["greedy"] else f"temperature {protocol['temperature']:g}"
    if not protocol["temperature_honoured"]:
        decoding = "the service's own temperature"
    parts = [f"{protocol['model']}: {protocol['mode']} mode, {decoding}, {rules}"]
    if protocol["first_attempts_given"]:
        parts.append("first attempts given, not its own")
    if "cells" in protocol:
        parts.append(describe_cells(protocol))
    if refined:
        parts.append(describe_feedback(protocol))
    return "; ".join(parts) + "."


def describe_rules(versions: list[int]) -> str:
    numbers = " and ".join(map(str, versions))
    return f"{'versions' if versions[1:] else 'version'} {numbers} of the judging rules"


def describe_cells(protocol: dict[str, Any]) -> str:
    cells = f"{protocol['cells']} cell{'s' * (protocol['cells'] != 1)}"
    return f"up to {cells} before each attempt (--cell-style {protocol['cell_style']})"


def describe_feedback(protocol: dict[str, Any]) -> str:
    if "resample_temperature" in protocol:
        return (
            f"resample (no feedback) at temperature {protocol['resample_temperature']:g} "
            f"until {protocol['feedback_tests']} tests pass"
        )
    detail = ""
    if "hint_model" in protocol:
        detail = f" (model-written hints, by {protocol['hint_model']})"
    return f"{protocol['feedback']} feedback{detail} from {protocol['feedback_tests']} tests"


def shown_mark(metric: str, protocol: dict[str, Any]) -> str:
    """A star, where feedback could show every test behind the metric."""
    if protocol.get("feedback") in ("resample", "retry"):  # they show no test
        return ""
    is_base = protocol["tests"] == "base" or metric.startswith("base_")
    return "*" if is_base or protocol.get("feedback_tests") == "all" else ""


def is_refined(summary: dict[str, Any]) -> bool:
    return any(len(task["rounds"]) > 1 for task in summary["tasks"].values())


def _overview(summary: dict[str, Any]) -> Table:
    count = max(len(task["rounds"]) for task in summary["tasks"].values())
    rounds_named = headings([summary["protocol"]])[:count]
    rows: list[Sequence[Cell]] = [["task", "problems", "metric", *rounds_named, ""]]
    for name, task in summary["tasks"].items():
        rounds, metric = task["rounds"], next(iter(task["rounds"][0]["metrics"]), "")
        mark = shown_mark(metric, summary["protocol"])
        scores = [score_cell(round, metric, mark) for round in rounds]
        unsealed = rounds[-1].get("unsealed_passes")
        notes = {
            "unfinished": task["unfinished"],
            "partial": task["problems"] < task["of"],
            "not comparable": task["incomparable"],
            f"{unsealed} not sealed": unsealed,
        }
        cells = [*scores, *[""] * (count - len(scores)), ", ".join(filter(notes.get, notes))]
        rows.append([name, f"{task['problems']} of {task['of']}", metric, *cells])
    for name, reason in summary["left_out"].items():
        rows.append([name, "not run", "", *[""] * count, reason])
    return Table(rows)


def _splits_side_by_side(tasks: dict[str, Any], protocol: dict[str, Any]) -> Iterator[Table]:
    """BigCodeBench asks each problem in two ways."""
    mark = shown_mark("pass@1", protocol)
    for name in ("bigcodebench", "bigcodebench-hard"):
        if all(splits := [tasks.get(f"{name}-{split}", {}) for split in SPLITS]):
            rows: list[Sequence[Cell]] = [[f"{name}, pass@1", *SPLITS]]
            rows.append(["problems", *(str(split["problems"]) for split in splits)])
            columns = (split["rounds"] for split in splits)
            for heading, *rounds in zip(headings([protocol]), *columns, strict=False):
                rows.append([heading, *(score_cell(round, "pass@1", mark) for round in rounds)])
            yield Table(rows)


def _task_table(name: str, task: dict[str, Any], protocol: dict[str, Any]) -> Table:
    rounds: list[Round] = task["rounds"]
    title = f"{name}: {task['problems']} of {task['of']} problems"
    if "dates" in task:
        title += " ({first} to {last})".format(**task["dates"])
    if task["samples"] != task["problems"]:
        title += f", {task['samples']} samples"
    named = headings([protocol])
    rows: list[Sequence[Cell]] = [["", *named[: len(rounds)]]]
    rows += [*_score_rows(rounds, protocol), *_first_draft_rows(task), *_group_rows(rounds)]
    rows += _detail_rows(rounds, task["executed"], named[0])
    return Table(rows, title, list(_remarks(rounds)))


def _first_draft_rows(task: dict[str, Any]) -> Iterator[list[Cell]]:
    if gain := task.get("gain_over_first_draft"):
        metric, later = next(iter(task["first_draft"])), [""] * (len(task["rounds"]) - 1)
        metric = "pass@1" if "pass@1" in task["first_draft"] else metric
        draft = Score(task["first_draft"][metric], task["first_draft_intervals"].get(metric, ()))
        yield [f"{metric} of the first draft", draft, *later]
        yield [
            "gain over first draft",
            Score(gain["pass@1"], gain["interval"], signed=True),
            *later,
        ]


def _score_rows(rounds: list[Round], protocol: dict[str, Any]) -> Iterator[list[Cell]]:
    metrics = rounds[0]["metrics"]
    split = "base_pass@1" in metrics
    largest = sum(name.startswith("pass@") for name in metrics)
    suites = {"base_": " base", "": " plus"} if split else {"": ""}
    if split and protocol["tests"] == "base":
        del suites[""]
    others = [name for name in metrics if not name.startswith(("pass@", "base_pass@"))]
    headline = [name for name in others[:1] if name == next(iter(metrics))]

    def row(metric: str, label: str) -> list[Cell]:
        mark = shown_mark(metric, protocol)
        return [label, *(score_cell(round, metric, mark) for round in rounds)]

    yield from map(row, headline, headline)
    for k in sorted({*SHOWN_K, largest}):
        for prefix, suite in suites.items():
            if (metric := f"{prefix}pass@{k}") in metrics:
                yield row(metric, f"pass@{k}{suite}")
    yield from (row(metric, metric) for metric in others[len(headline) :])
    if sanitized := rounds[0].get("evalplus_sanitizer_metrics"):
        for prefix, suite in suites.items():
            score = Score(sanitized[f"{prefix}pass@1"])
            yield [f"pass@1{suite}, EvalPlus's sanitizer", score, *[""] * (len(rounds) - 1)]


def _group_rows(rounds: list[Round]) -> Iterator[list[Cell]]:
    """The headline metric of the largest groups. The summary has them all."""
    metric = next(iter(rounds[0]["metrics"]), "")
    for name, group in list(rounds[0].get("groups", {}).items())[:SHOWN_GROUPS]:
        rates = [round["groups"][name]["metrics"].get(metric) for round in rounds]
        if None not in rates:
            yield [f"  {metric}, {name} ({group['problems']})", *map(Score, rates)]


def score_cell(round: Round, metric: str, mark: str) -> Score | str:
    if metric not in round["metrics"]:
        return ""
    interval = round["intervals"].get(metric, ())
    return Score(
        round["metrics"][metric], interval, mark if round["round"] else "", bool(round["pending"])
    )


def _detail_rows(rounds: list[Round], executed: bool, first: str) -> Iterator[list[Cell]]:
    def row(label: str, key: str, text: Callable[[Any], Cell] = str) -> Iterator[list[Cell]]:
        cells = ["" if round.get(key) is None else text(round[key]) for round in rounds]
        if any(cells):
            yield [label, *cells]

    yield from row(f"gain over {first}", "gain", lambda g: Score(g["pass@1"], g["interval"]))
    yield from row("fixed", "fixed")
    if executed:
        yield from row("failing", "still_failing")
    for status in dict.fromkeys(s for round in rounds for s in round["statuses"] if s != "passed"):
        yield [
            f"  {status}" if executed else status,
            *(str(round["statuses"].get(status, 0)) for round in rounds),
        ]
    if executed:
        counts = [round.get("unsealed_passes") for round in rounds]
        yield ["passes not sealed", *("unknown" if n is None else str(n) for n in counts)]
    yield from row("replies well formed", "well_formed", Score)
    yield from row("worth a look", "worth_a_look", lambda found: str(len(found) or ""))
    yield from row("pass visible, fail hidden", "fail_hidden_only")
    yield from row("resubmitted unchanged", "resubmitted")
    yield from row("special-cased the input", "special_cased", lambda found: str(len(found)))
    yield from row("hints that held code", "hints", lambda h: f"{h['held_code']} of {h['given']}")
    yield from row("cells a problem", "cells", lambda cells: f"{cells['per_problem']:.1f}")
    yield from row("waiting", "pending", lambda count: str(count or ""))
    for label, key in (("", "usage"), ("hint ", "hint_usage")):
        if any(round.get(key, {}).get("tokens") for round in rounds) or len(rounds) > 1:
            yield from row(f"{label}tokens in / out", key, _tokens)
        for part, name in (("reasoning", "reasoning_tokens"), ("cached", "cached_tokens")):
            if any(counts := [round.get(key, {}).get(name) for round in rounds]):
                yield [f"  {part} tokens", *("" if n is None else f"{n:,}" for n in counts)]
        yield from row(
            f"{label}cost", key, lambda u: "" if u["cost"] is None else f"{u['cost']:.4f}"
        )
    yield from row("tokens for each fix", "tokens_per_fix", "{:,.0f}".format)


def _tokens(usage: dict[str, Any]) -> str:
    if usage["tokens"] is None:
        return "unknown"
    return f"{usage['prompt_tokens']:,} / {usage['completion_tokens']:,}"


def _remarks(rounds: list[Round]) -> Iterator[str]:
    if repairs := rounds[-1].get("repairs_by_first_failure"):
        kinds = (f"{status} {n['fixed']} of {n['failed']}" for status, n in repairs.items())
        yield f"Repaired, by first failure: {', '.join(kinds)}."
    suspects = [one["task_id"] for round in rounds for one in round.get("special_cased", ())]
    if suspects:
        yield f"Repairs that newly test for the very input shown: {', '.join(suspects)}."
