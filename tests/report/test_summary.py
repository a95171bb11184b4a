"""summary.json has null for a figure that is unknown, and no key for one that does not apply."""

import json
from pathlib import Path

from tests.commands import learner, read_lines, right, write_lines, wrong
from tests.server import Answer, ScriptedServer

EVERY_ROUND = [
    "round",
    "metrics",
    "statuses",
    "intervals",
    "rules_versions",
    "pending",
    "still_failing",
    "usage",
    "unsealed_passes",
    "worth_a_look",
]
LATER_ROUNDS = [
    "fixed",
    "mrr",
    "resubmitted",
    "gain",
    "repairs_by_first_failure",
    "tokens_per_fix",
    "special_cased",
]


def test_only_later_rounds_say_what_changed(redraft):
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--ids", 1, "--rounds", 1, "--json")
    assert list(map(list, result.rounds)) == [EVERY_ROUND, EVERY_ROUND + LATER_ROUNDS]
    assert result.json == json.loads(Path("out/summary.json").read_text())


def test_unknown_figures_are_null(redraft):
    with ScriptedServer(lambda _: Answer(wrong(1), fields={"usage": None})) as server:
        last = redraft.run(server, "--ids", 1, "--rounds", 1, "--json").rounds[-1]
    assert last["tokens_per_fix"] is None
    assert last["usage"] == {
        "replies": 1,
        "without_usage": 1,
        "reasoning_tokens": None,
        "prompt_tokens": None,
        "completion_tokens": None,
        "tokens": None,
        "cached_tokens": None,
        "cost": None,
    }


def test_scored_samples_say_nothing_of_a_model(redraft):
    protocol = redraft.score([{"task_id": 0, "solution": right(0)}], "--json").json["protocol"]
    expected = [
        "command",
        "tests",
        "extract",
        "as_harness",
        "has_plus_tasks",
        "chosen_by",
        "rules_versions",
        "sandboxes",
    ]
    assert list(protocol) == expected


def test_a_run_with_dates_is_plotted_beside_one_without(redraft):
    for out in ("dated", "undated"):
        redraft.score([{"task_id": 0, "solution": right(0)}], "--out", out)
    [attempt] = read_lines("dated/attempts.jsonl")
    attempt["labels"]["date"] = "2024-08-31"
    write_lines("dated/attempts.jsonl", [attempt])
    assert redraft("compare", "dated", "undated").status == 0
    assert "pass@1 by month of publication" in Path("comparison.html").read_text()
