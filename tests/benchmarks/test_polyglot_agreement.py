"""The real rows. docs/multilingual-tasks.md has the commands that check all of them."""

import json

import pytest

from redraft.registry import TASKS, select_tasks
from redraft.runs.samples import read_samples
from redraft.runtimes.top_level import parses
from tests.benchmarks.specimens.polyglot import reply
from tests.commands import read_lines
from tests.needs import require

pytestmark = pytest.mark.shared
PACK = ["python", "js", "go", "rust", "java", "cpp"]


def attempts(redraft, name, samples):
    require(*TASKS[name].needs)
    result = redraft.score(samples, "--out", "out", task=name)
    assert result.status == 0, result.err
    return {attempt["task_id"]: attempt for attempt in read_lines("out/attempts.jsonl")}


def status(redraft, language, task_id, completion):
    samples = [{"task_id": task_id, "completion": completion}]
    return attempts(redraft, f"multiple-{language}", samples)[task_id]["status"]


@pytest.mark.toolchain
def test_gos_tests_really_run(redraft):
    assert status(redraft, "go", "HumanEval_53_add", "\treturn x - y\n}") == "wrong_answer"


@pytest.mark.toolchain
def test_java_may_return_an_optional(redraft):
    body = "        return lst.stream().distinct().sorted().skip(1).findFirst();"
    assert status(redraft, "java", "HumanEval_90_next_smallest", body) == "passed"


@pytest.mark.toolchain
def test_r_may_return_an_integer(redraft):
    assert status(redraft, "r", "HumanEval_60_sum_to_n", "\n  sum(seq_len(n))\n}") == "passed"


@pytest.mark.toolchain
def test_csharp_compares_lists_by_identity_as_upstream_does(redraft):
    body = "        return numbers.Select((_, i) => numbers.Take(i + 1).Max()).ToList();"
    assert status(redraft, "cs", "HumanEval_9_rolling_max", body) == "wrong_answer"


@pytest.mark.toolchain
@pytest.mark.parametrize("language", ["cpp", "java", "js", "php", "rkt", "rs", "sh", "ts"])
def test_recorded_answers_get_their_verdicts(redraft, shared, language):
    [path] = [p for p in shared.glob(f"outputs/multiple-{language}/*") if "replies" not in p.name]
    rows = read_lines(path)
    some = [
        row for passed in (True, False) for row in [r for r in rows if r["passed"] == passed][:2]
    ]
    checked = attempts(redraft, f"multiple-{language}", some)
    assert [checked[row["task_id"]]["status"] == "passed" for row in some] == [1, 1, 0, 0]


@pytest.mark.toolchain
@pytest.mark.parametrize("language", PACK)
def test_a_reference_passes_as_a_reply_and_its_buggy_twin_fails(redraft, language):
    """Problem 38's tests call a helper, and 162 needs a library for MD5."""
    name = f"humanevalfixdocs-{language}"
    fix = TASKS[name].load()
    helped, hashed, buggy = (fix.find_id(number) for number in ("38", "162", "53"))
    codes = {id: fix.problems[id].reference for id in (helped, hashed)}
    codes[buggy] = fix.buggy(fix.rows[buggy])
    samples = [{"task_id": id, "solution": reply(fix.task.language, c)} for id, c in codes.items()]
    checked = attempts(redraft, name, samples)
    assert [checked[id]["status"] for id in codes] == ["passed", "passed", "wrong_answer"]


@pytest.mark.parametrize("language", PACK[1:])
def test_fitting_keeps_every_line_of_every_reference(redraft, language):
    benchmark = TASKS[f"humanevalsynthesize-{language}"].load()
    for task_id, problem in benchmark.problems.items():
        text = reply(benchmark.task.language, problem.reference)
        code = problem.read(text, continues_prompt=False, method="answer").code
        lines = benchmark.rows[task_id].canonical_solution.split("\n")
        assert all(line.strip() in code for line in lines if line[:1] not in "/#"), task_id
        was_sound = parses(problem.reference, benchmark.task.language)
        assert parses(code, benchmark.task.language) or not was_sound, task_id


def test_the_tests_of_every_problem_name_its_function(redraft):
    unnamed = [
        (task.name, task_id)
        for task in select_tasks(["multiple-*", "humanevalsynthesize-*"])
        for task_id, problem in task.load().problems.items()
        if problem.entry_point not in problem.suite.tests
    ]
    assert unnamed == []


def test_the_harnesss_java_file_is_matched_to_its_rows(redraft, shared):
    benchmark = TASKS["multiple-java"].load()
    path = shared / "outputs/harness/generations_multiple-java.json"
    replies = read_samples(path, [benchmark], lambda note: None)
    assert len({one.task_id for one in replies}) == len(json.loads(path.read_text())) == 158
    assert all(f" {benchmark.problems[one.task_id].entry_point}(" in one.text for one in replies)
