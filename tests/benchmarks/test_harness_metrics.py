"""The metrics that are not pass@k, against values worked out elsewhere or by hand."""

import json

import pytest

from redraft.extraction.kinds import Line
from redraft.records import Answer
from redraft.registry import TASKS
from redraft.suites.text import CorpusBleu, SentenceBleu, corpus_bleu
from tests.benchmarks.specimens import harness, specimen_of, write_data
from tests.commands import fenced, read_lines
from tests.server import ScriptedServer

PAIRS = [
    ("x = sorted(items, key=len)", "result = sorted(items, key=lambda item: len(item))"),
    ("Returns the user's e-mail address.", "Return the e-mail address of a user, or None."),
    ("open file_name", "Opens file_name for reading 1.5 times &amp; more"),
    ("a b", "c d e"),
    ("", "Nothing was said."),
]
RECODE = "perturbed-humaneval-format-num_seeds_"


def metrics(redraft, task, samples):
    rows = [{"task_id": task_id, "solution": text} for task_id, text in samples]
    result = redraft.score(rows, "--json", task=task)
    assert result.status == 0, result.err
    return result.rounds[0]["metrics"]


def test_corpus_bleu_is_that_of_the_script_which_the_harness_uses():
    """TensorFlow NMT's, as texar-pytorch 0.1.4 has it, with smoothing, on 13a tokens."""
    counts = [
        CorpusBleu(reference).check(Answer(code=text), None).measures for text, reference in PAIRS
    ]
    assert corpus_bleu(counts).score == pytest.approx(19.292844948680386)
    assert corpus_bleu(counts[:1]).score == pytest.approx(39.381915785261825)


def test_sentence_bleu_is_that_of_codexglues_evaluator():
    """As lm-eval 0.4.13 has it. That gives the empty answer 0.018, which is a bug."""
    scores = [
        SentenceBleu(wanted).check(Answer(code=text), None).measures.score for text, wanted in PAIRS
    ]
    expected = [0.4148531840605104, 0.29754334886890055, 0.08905562465163554, 0, 0]
    assert scores == pytest.approx(expected)


@pytest.mark.parametrize(
    ("reply", "line"),
    [
        ("<think>a</think>Here is the code:\n\n`f(x)`\n\nIt calls f.", "f(x)"),
        ("Sure! ```python\nf(x)```\nDone.", "f(x)"),
        ("Instruction: call f\nSolution: f(x)<|im_end|>", "f(x)"),
        ("```f(x)```", "f(x)"),
        ("Choose one of these:", "Choose one of these:"),
    ],
)
def test_one_line_is_taken_from_a_reply(reply, line):
    assert Line(("Solution",)).from_reply(reply) == line


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("import os\nfrom a import b\n# Now:\nos.kill(b)\nprint(b)", "os.kill(b)"),
        ("import os; os.kill(1)\nprint(1)", "import os; os.kill(1)"),
        ("import os", "import os"),
        ("int f ( ) {\n    return x ;\n}\nint y ;", "int f ( ) { return x ; }"),
        ("s.split('(')\nprint(')')", "s.split('(')"),
    ],
)
def test_a_line_of_code_is_not_its_import_nor_its_first_half(code, line):
    assert Line(is_code=True).from_reply(fenced(code)) == line


def test_a_text_task_needs_no_consent_or_sandbox_and_has_one_round(redraft):
    task = TASKS["conala"]
    write_data(task, specimen_of(task).files)
    with ScriptedServer(lambda request: "total") as server:
        arguments = ("--base-url", server.url, "--mode", "base", "--sandbox", "docker", "--json")
        result = redraft("run", "conala", "--model", "m", *arguments)
    [round] = result.rounds
    assert (list(round["metrics"]), round["statuses"]) == (["bleu"], {"not_executed": 1})
    assert "one_line_completion" in result.json["tasks"]["conala"]["incomparable"]
    shots = "".join(f"Instruction:\ni{n}_\nSolution:\ns{n}_\n" for n in (1, 2))
    layout = f"{shots}Instruction:\nmean?_\nSolution:\n".replace("_", harness.STRAY)
    assert server.requests[0]["prompt"].partition("\n\n")[2] == layout


def test_a_replaced_template_is_used_and_ends_the_warning(redraft):
    with ScriptedServer(lambda request: "") as server:
        own = json.dumps({"repair_completion": "Mend {{ entry_point }}"})
        options = ("--mode", "base", "--rounds", 0, "--templates", own, "--json")
        result = redraft.run(server, *options, task="parity")
    assert (server.requests[0]["prompt"], result.json["warnings"]) == ("Mend parity", [])


def test_voting_is_by_value_and_passes_over_crashes(redraft):
    task = TASKS["pal-gsm8k-majority_voting"]
    write_data(task, specimen_of(task).files)
    answers = ["1 / 0", "7", "1999", "7", "1999.0", "1999.00000001", "'many'"]
    samples = [("0", f"def solution():\n    return {answer}") for answer in answers]
    assert metrics(redraft, task.name, samples)["accuracy"] == 1
    assert metrics(redraft, "pal-gsm8k-greedy", samples)["accuracy"] == 0
    assert metrics(redraft, "pal-gsm8k-greedy", samples[::2])["accuracy"] == 1


def test_a_wrong_number_gets_no_second_guess(redraft):
    task = TASKS["pal-gsm8k-greedy"]
    write_data(task, specimen_of(task).files)
    with ScriptedServer(lambda request: "def solution():\n    return 5") as server:
        result = redraft.run(server, "--json", task=task.name)
    assert (result.scores, len(server.requests)) == ([0, 0, 0], 1)


def write_recode():
    ids = [harness.TRIPLE | {"task_id": f"HumanEval/{n}"} for n in range(2)]
    forms = [("lines", 0), ("lines", 1), ("lines", 2), ("tabs", 0)]
    rows = [row | {"perturbation_name": name, "seed": seed} for name, seed in forms for row in ids]
    write_data(TASKS[f"{RECODE}2"], [rows, ids])


def test_a_problem_is_robust_only_if_it_passes_under_every_seed(redraft):
    write_recode()
    forms = ["nominal", "lines:0", "lines:1", "tabs:0"]
    ids = [f"HumanEval/{n}:{form}" for n in range(2) for form in forms]
    samples = [(id, harness.WRONG if id == "HumanEval/0:lines:1" else harness.RIGHT) for id in ids]
    assert metrics(redraft, f"{RECODE}2", samples) == pytest.approx(
        {"robust_pass@1": 0.75, "pass@1": 5 / 6, "unperturbed_pass@1": 1, "robust_drop": 0.25}
    )


def test_names_that_share_rows_share_attempts_and_a_limit_keeps_every_seed(redraft):
    write_recode()
    with ScriptedServer(lambda request: fenced(harness.WRONG)) as server:
        both = redraft.run(server, "--limit", 1, "--json", task=f"{RECODE}[12]")
        assert [task["problems"] for task in both.json["tasks"].values()] == [3, 4]
        assert len(server.requests) == 4 * 3
        assert redraft.run(server, "--limit", 1, task=f"{RECODE}3").status == 0
        assert len(server.requests) == 5 * 3
    assert len(read_lines("out/attempts.jsonl")) == (3 + 4 + 5) * 3


def test_a_students_repeated_prompt_counts_once(redraft):
    task = TASKS["studenteval"]
    [[row, _]] = specimen_of(task).files
    write_data(task, [[row, row, row | {"prompt": "def triple(n):\n    'Thrice.'"}]])
    samples = [("0", harness.RIGHT), ("1", harness.RIGHT), ("2", harness.WRONG)]
    assert metrics(redraft, task.name, samples) == {"pass@1": 0.5}


def test_beyond_places_an_answer_among_the_stored_solutions(redraft):
    task = TASKS["mercury"]
    [[row]] = specimen_of(task).files
    fast = row["solutions"][0]["solution"]

    def slowed(steps):
        return fast.replace("return", f"sum(range({steps}))\n        return")

    stored = [{"solution": code} for code in (slowed(10**4), slowed(10**6), "broken(")]
    write_data(task, [[row | {"solutions": stored}]])
    programs = [fast, slowed(10**5), slowed(5 * 10**6), fast.replace("3", "2")]
    beyond = [
        a["measures"].get("beyond", 0) for a in redraft.attempts("1", programs, task="mercury")
    ]
    assert beyond[0] == 1 > beyond[1] > beyond[2] == beyond[3] == 0


def test_runs_of_text_tasks_can_be_compared(redraft):
    for name in ("conala", "python_bugs"):
        write_data(TASKS[name], specimen_of(TASKS[name]).files)
    for out, text in (("a", harness.WRONG), ("b", harness.RIGHT)):
        with ScriptedServer(lambda request, text=text: fenced(text)) as server:
            assert redraft.run(server, "--out", out, task="conala").status == 0
            assert redraft.run(server, "--out", out, task="python_bugs").status == 0
    comparison = redraft("compare", "a", "b", "--json").json
    assert [(pair["task"], pair["difference"]) for pair in comparison["pairs"]] == [
        ("python_bugs", 1)
    ]
    assert {row["metric"] for row in comparison["leaderboard"]} == {"bleu", "exact_match"}
    assert "exact_match" in redraft("compare", "a", "b", "--format", "csv").out


@pytest.mark.parametrize(
    "reply",
    [
        '"Triples n."',
        '```python\ndef triple(n):\n    """\n    Triples n.\n\n    Args:\n    """\n```',
        "```python\n# Triples n.\ndef triple(n):\n    pass\n```",
        "```python\ndef triple(n):\n    return 3 * n\n```\nTriples n.",
    ],
)
def test_a_summary_is_taken_from_among_code_and_quotes(redraft, reply):
    task = TASKS["codexglue_code_to_text-python"]
    write_data(task, specimen_of(task).files)
    benchmark = task.load()
    assert benchmark.problems["0"].kind.from_reply(reply) == "Triples n."
