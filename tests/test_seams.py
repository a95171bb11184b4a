"""Replies whose verdict must not depend on which benchmark reads them, or on how tests are run.

They are model-written and model-labelled.
"""

from pathlib import Path

import pytest

from redraft.runtimes.languages import TOOLCHAINS
from tests.commands import fenced, read_lines, write_lines
from tests.needs import require
from tests.taskfiles.tasks import checked, statuses

CASES = Path(__file__).parent / "cases"
TASK_FILES = ("programs.yaml", "plain-tasks.jsonl")


def marks(case):
    if case["task"].endswith("js") or case["task_id"].endswith("js"):
        yield pytest.mark.toolchain
    if case["task"] not in TASK_FILES:
        yield pytest.mark.shared


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=case["case"], marks=list(marks(case)))
        for name in ("seams.jsonl", "shortcuts.jsonl", "plain.jsonl")
        for case in read_lines(CASES / name)
    ],
)
def test_verdict(redraft, case):
    if pytest.mark.toolchain in marks(case):
        require(TOOLCHAINS["javascript"].packages)
    task = CASES / case["task"] if case["task"] in TASK_FILES else case["task"]
    earlier = [case | {"solution": case["after"]}] if "after" in case else []
    result = redraft.score([*earlier, case], "--out", "out", *case.get("flags", ()), task=task)
    assert result.status == 0, result.err
    attempt = max(read_lines("out/attempts.jsonl"), key=lambda attempt: attempt["sample"])
    assert (attempt["status"] == "passed") == (case["expect"] == "pass"), attempt["failure"]


@pytest.mark.toolchain
def test_a_prompt_that_opens_a_class_gets_its_verdict(redraft):
    require(TOOLCHAINS["javascript"].packages)
    problem = {
        "task_id": "counter",
        "language": "javascript",
        "prompt": "// next() gives 1 at first.\nclass Counter {",
        "entry_point": "Counter",
        "test": 'require("node:assert").equal(new Counter().next(), 1);',
    }
    replies = [f"class Counter {{\n  next() {{ return {n}; }}\n}}" for n in (1, 2)]
    answers = [("counter", fenced(reply).replace("python", "js")) for reply in replies]
    attempts = checked(redraft, write_lines("tasks.jsonl", [problem]), *answers)
    assert statuses(attempts) == ["passed", "wrong_answer"]
