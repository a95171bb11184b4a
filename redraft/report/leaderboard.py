"""A comparison as text, Markdown or CSV."""

import csv
import io
import re
from typing import Any

from redraft.report.table import HEADINGS, SHOWN_NOTE, describe_feedback, shown_mark
from redraft.report.text import columns, not_a_formula, percent

Comparison = dict[str, Any]
Row = dict[str, Any]


def as_text(comparison: Comparison) -> str:
    return "\n\n".join([columns(_table(comparison)), *map("\n".join, _paragraphs(comparison))])


def as_markdown(comparison: Comparison) -> str:
    heading, *rows = ([_escaped(cell) for cell in row] for row in _table(comparison))
    table = (f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])
    lists = ("\n".join(f"- {_escaped(line)}" for line in p) for p in _paragraphs(comparison))
    return "\n\n".join(["\n".join(table), *lists])


def as_csv(comparison: Comparison) -> str:
    """The leaderboard alone, with rates from 0 to 1."""
    labels = ["model", "tests", "extract", "feedback", "feedback_tests", "hint_model"]
    counts = ["problems", "of", "unfinished"]
    scores = [f"{name}_round_{n}" for n in range(3) for name in ("pass@1", "low", "high")]
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["run", "task", *labels, *counts, *scores, "metric", "score"])
    for row in comparison["leaderboard"]:
        texts = [row["run"], row["task"], *(row["protocol"].get(name, "") for name in labels)]
        rounds = [round for round in row["rounds"] if "pass@1" in round]
        rates = [rate for round in rounds for rate in (round["pass@1"], *round["interval"])]
        rates += [""] * (len(scores) - len(rates))
        rates += [row["metric"], row["rounds"][0][row["metric"]]]
        writer.writerow([*map(not_a_formula, texts), *(row[n] for n in counts), *rates])
    return file.getvalue().removesuffix("\n")


def _table(comparison: Comparison) -> list[list[str]]:
    rows: list[Row] = comparison["leaderboard"]
    rounds = max(len(row["rounds"]) for row in rows)
    table = [["task", "run", "problems", *HEADINGS[:rounds], "protocol"]]
    for row in rows:
        protocol = row["protocol"]
        mark = shown_mark("pass@1", protocol)
        scores = [
            percent(round[row["metric"]], round["interval"]) + (mark if number else "")
            for number, round in enumerate(row["rounds"])
        ]
        described = [protocol.get("model", "samples")]
        if protocol["has_plus_tasks"]:
            described.append(f"{protocol['tests']} tests")
        if row["metric"] != "pass@1":
            described.append(row["metric"])
        if len(scores) > 1:
            described.append(describe_feedback(protocol))
        problems = f"{row['problems']} of {row['of']}"
        if row["unfinished"]:
            problems += ", unfinished"
        scores += [""] * (rounds - len(scores))
        table.append([row["task"], row["run"], problems, *scores, "; ".join(described)])
    return table


def _paragraphs(comparison: Comparison) -> list[list[str]]:
    pairs = [pair for pair in comparison["pairs"] if pair["a"] == comparison["runs"][0]]
    notes = ["Scores are pass@1 unless named, as percentages, with 95% intervals."]
    if any(cell.endswith("]*") for row in _table(comparison) for cell in row):
        notes.append(SHOWN_NOTE)
    if len(pairs) > 1:
        notes.append(f"The p-values are not corrected for making {len(pairs)} comparisons.")
    notes += [f"Warning: {warning}" for warning in comparison["warnings"]]
    return [lines for lines in (list(map(_sentence, pairs)), notes) if lines]


def _sentence(pair: Row) -> str:
    finding = "The difference is within noise."
    if not pair["within_noise"]:
        finding = f"{pair['b' if pair['difference'] > 0 else 'a']} is ahead, beyond noise."
    difference = percent(pair["difference"], (pair["low"], pair["high"]))
    return (
        f"{pair['task']}, {HEADINGS[pair['round']]}: {pair['b']} minus {pair['a']} is "
        f"{difference} points. Of {pair['problems']} problems it is better on {pair['only_b']} and "
        f"worse on {pair['only_a']} (p = {pair['p']:.2g}, {pair['test']} test). {finding}"
    )


def _escaped(text: str) -> str:
    # A bracket makes a link only when a parenthesis follows, so intervals stay as they are.
    return re.sub(r"[\\`*_<>|&~$]|(?<=\])[(\[:]", r"\\\g<0>", " ".join(text.split()))
