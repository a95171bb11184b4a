import gzip
import json
from pathlib import Path

import pytest

from redraft.errors import InputError
from redraft.records import MAX_REPLY_CHARACTERS
from redraft.registry import TASKS
from redraft.runs.samples import read_samples
from tests.commands import read_lines, right, starter, write_lines, write_task, wrong

ROWS = [
    {"task_id": "Starter/0", "solution": right(0)},
    {"task_id": "Starter/0", "solution": wrong(0, "'année\u2028'")},
    {"task_id": "Starter/1", "solution": right(1)},
    {"task_id": "Starter/2", "solution": wrong(2)},
]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
CLEAN = "\n".join(LINES) + "\n"
BY_ID = {"Starter/0": ROWS[:2], "Starter/1": ROWS[2:3], "Starter/2": ROWS[3:]}


def texts(rows):
    return [row["solution"] for row in rows]


VARIANTS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "joined files": b"".join((line + "\n").encode("utf-8-sig") for line in LINES),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "crlf in the code": CLEAN.replace("\\n", "\\r\\n").encode(),
    "blank lines": ("\n \n" + CLEAN.replace("\n", "\n\n")).encode(),
    "no last newline": CLEAN.strip().encode(),
    "gzip": gzip.compress(CLEAN.encode("utf-8-sig")),
    "shuffled": "\n".join(LINES[n] for n in (3, 0, 2, 1)).encode(),
    "bare numbers": CLEAN.replace('"Starter/0"', "0").replace("Starter/1", "1").encode(),
    "other keys": CLEAN.replace("{", '{"passed": true, "completion": null, ').encode(),
    "json array": json.dumps(ROWS, indent=2).encode(),
    "EvalPlus's results": json.dumps({"date": "2024", "hash": "0", "eval": BY_ID}).encode(),
    "LiveCodeBench's results": json.dumps(
        [
            {"question_id": id, "output_list": texts(rows), "code_list": [""] * len(rows)}
            for id, rows in BY_ID.items()
        ]
    ).encode(),
    "LiveCodeBench's answers": json.dumps(
        [{"question_id": id, "code_list": texts(rows)} for id, rows in BY_ID.items()]
    ).encode(),
    "lm-evaluation-harness's log, with two filters": "\n".join(
        json.dumps({"doc_id": 0, "doc": {"task_id": id}, "resps": [texts(rows)], "filter": name})
        for name in ("strict", "loose")
        for id, rows in BY_ID.items()
    ).encode(),
    "list of lists": json.dumps([[right(0), wrong(0)], [right(1)], [wrong(2)]]).encode(),
}


def assert_scored_as_clean(result):
    assert result.scores == [0.5]
    task = result.json["tasks"]["starter"]
    assert (task["problems"], task["of"], task["samples"]) == (3, 20, 4)
    assert "starter is partial: 3 of its 20 problems." in result.json["warnings"]
    assert set(result.rounds[0]["metrics"]) == {"pass@1", "base_pass@1"}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_have_it_gives_the_same_result(redraft, variant):
    Path("samples.jsonl").write_bytes(VARIANTS[variant])
    assert_scored_as_clean(redraft.score("samples.jsonl", "--json"))


def test_evalplus_folders_are_read(redraft):
    for number, row in enumerate(ROWS):
        folder = Path("samples", row["task_id"].replace("/", "_"))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.py").write_text(row["solution"], "utf-8")
    assert_scored_as_clean(redraft.score("samples", "--json"))


@pytest.mark.parametrize("method", ["answer", "evalplus", "none"])
def test_a_completion_may_repeat_the_prompt(redraft, method):
    problem = starter()[0]
    completions = [problem.reference.removeprefix(problem.prompt), problem.reference]
    rows = [{"task_id": problem.task_id, "completion": text} for text in completions]
    assert redraft.score(rows, "--extract", method, "--json").scores == [1]


@pytest.mark.parametrize("method", ["answer", "none"])
def test_lm_evaluation_harness_logs_completions_and_replies(redraft, method):
    def logged(number, sent, reply):
        problem = starter()[number]
        return {
            "doc": {"task_id": problem.task_id, "prompt": problem.prompt},
            "arguments": {"gen_args_0": {"arg_0": sent.replace("PROMPT", problem.prompt)}},
            "resps": [[reply.replace("BODY", problem.reference.removeprefix(problem.prompt))]],
            "filtered_resps": [[problem.reference]],
        }

    rows = [
        logged(0, "PROMPT", "BODY"),
        logged(1, "Here it is:\n```python\nPROMPT\n", "BODY\n```\nIt's short."),
        logged(2, "<user>PROMPT<assistant>", f"Sure.\n{right(2)}"),
    ]
    assert redraft.score(rows, "--extract", method, "--json").scores == [1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"task_id": "Other/7", "solution": ""}', "no problem 'Other/7'"),
        (b'{"task_id": "Starter/1", "solution": "def', "not JSON"),
        (b"{'task_id': 'Starter/1'}", "not JSON"),
        (b'{"solution": "pass"}', "task_id"),
        (b'{"question_id": "Starter/1"}', "`code_list`"),
        (b'{"doc": {}, "resps": [["a"], ["b"]]}', "one request"),
        (b'{"task_id": "Starter/1", "code": "pass"}', "`solution` or `completion`"),
        (b'{"task_id": "Starter/1", "solution": ["pass"]}', "should be text"),
        (b'{"task_id": "Starter/1", "solution": "ann\xe9e"}', "not UTF-8"),
        (b'{"task_id": 1, "solution": "%s"}' % (b"x" * (MAX_REPLY_CHARACTERS + 1)), "1,000,000"),
        (b'{"task_id": 1, "solution": "a", "solution": "b"}', "solution is set twice"),
        (b'{"task_id": 1, "a": %s}' % (b"[" * 600 + b"]" * 600), "nested over 200 deep"),
        (b'{"a": ' * 100_000, "nested over 200 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_names_the_file_the_line_and_the_cause(redraft, line, cause):
    Path("samples.jsonl").write_bytes(LINES[0].encode() + b"\n\n" + line)
    complaint = redraft.score("samples.jsonl", "--out", "out").complaint(2)
    assert "samples.jsonl, line 3" in complaint and cause in complaint
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n", "no samples"),
        (gzip.compress(CLEAN.encode())[:-20], "cut-off gzip"),
        (CLEAN.encode("utf-16")[:-1], "not UTF-8"),
        (None, "No such file"),
        (json.dumps(ROWS, indent=2).removesuffix("]").encode(), "never closed"),
    ],
    ids=["empty", "cut off", "cut-off utf-16", "missing", "unclosed array"],
)
def test_a_file_that_cannot_be_read_is_named(redraft, content, cause):
    if content:
        Path("samples.jsonl").write_bytes(content)
    complaint = redraft.score("samples.jsonl").complaint(2)
    assert "samples.jsonl" in complaint and cause in complaint


def test_other_samples_are_never_scored_as_the_stored_ones(redraft):
    redraft.score(ROWS, "--out", "out")
    assert "another answer" in redraft.score(ROWS[1:], "--out", "out").complaint(2)


def test_ids_of_the_other_mbpp_release_are_named_and_left_out(redraft):
    problem = {"task_id": "Mbpp/3", "canonical_solution": "    return x\n", "base_input": [[1]]}
    write_task(problem, task="mbppplus")
    rows = [{"task_id": id, "solution": "def f(x):\n    return x"} for id in (3, "Mbpp/83")]
    result = redraft.score(rows, "--json", task="mbpp+")
    assert result.scores == [1]
    assert "Mbpp/83" in result.err and "mbppplus-v0.1.0" in result.err


@pytest.mark.shared
def test_the_real_mbpp_releases_are_told_apart(redraft, shared):
    def samples(version):
        rows = read_lines(shared / "data" / "mbppplus" / f"{version}.jsonl.gz")
        answers = [{"task_id": r["task_id"], "solution": r["canonical_solution"]} for r in rows]
        return write_lines("samples.jsonl", answers)

    old = redraft.score(samples("v0.1.0"), "--limit", 2, "--json", task="mbppplus")
    assert "21 ids" in old.err and old.json["tasks"]["mbppplus"]["of"] == 378
    new = redraft.score(samples("v0.2.0"), "--limit", 2, "--json", task="mbppplus-v0.1.0")
    assert "v0.2.0" in new.err and new.json["tasks"]["mbppplus-v0.1.0"]["of"] == 399
    assert old.scores == new.scores == [1]


def test_a_list_of_lists_for_another_benchmark_is_refused(redraft):
    write_task(*[{"canonical_solution": "pass", "base_input": [[1]]}] * 399, task="mbppplus-v0.1.0")
    Path("generations.json").write_text(json.dumps([["pass"]] * 378))
    complaint = redraft.score("generations.json", task="mbppplus-v0.1.0").complaint(2)
    assert complaint.endswith("it was made for mbppplus")


def test_a_file_for_several_tasks_needs_whole_ids(redraft):
    write_task({"canonical_solution": "    return x\n", "base_input": [[1]]})
    rows = [ROWS[0], {"task_id": "HumanEval/0", "solution": "f = lambda x: 0"}]
    tasks = redraft.score(rows, "humanevalplus", "--json").json["tasks"].values()
    assert [task["rounds"][0]["metrics"]["pass@1"] for task in tasks] == [1, 0]
    bare = [{"task_id": 0, "solution": right(0)}]
    assert "name one task" in redraft.score(bare, "humanevalplus").complaint(2)


def test_several_files_are_read_as_one(redraft):
    starter_task = [TASKS["starter"].load()]
    whole = Path(write_lines("whole.jsonl", ROWS))
    parts = [Path(write_lines("a.jsonl", ROWS[:1])), Path(write_lines("b.jsonl", ROWS[1:]))]
    assert read_samples(parts, starter_task, print) == read_samples(whole, starter_task, print)


@pytest.mark.parametrize(
    ("second", "cause"), [("a.jsonl", "is given twice"), ("empty.jsonl", "holds no samples")]
)
def test_a_second_file_that_adds_nothing_is_refused(redraft, second, cause):
    write_lines("a.jsonl", ROWS)
    Path("empty.jsonl").touch()
    with pytest.raises(InputError, match=f"{second} {cause}"):
        read_samples([Path("a.jsonl"), Path(second)], [TASKS["starter"].load()], print)
