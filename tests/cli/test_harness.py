"""In place of the BigCode harness: its flags and files, and all of its tasks in one run."""

import json
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest

from redraft.data import hub
from redraft.errors import RunStopped, SampleFault
from redraft.registry import TASKS
from redraft.runs import scheduler
from redraft.runs.folder import read_manifest
from redraft.runs.writer import RunFolder
from redraft.suites.text import ExactMatch
from tests.benchmarks.specimens import harness, specimen_of, write_data
from tests.commands import CONSENT, RUN_PY, read_lines
from tests.server import ScriptedServer

ALLOW = "--allow_code_execution"
BODY = "\n    return 3 * n"
OPENINGS = [f"# {n}\n{harness.PROMPT.strip()}" for n in range(3)]


def read(path):
    return json.loads(Path(path).read_text())


@pytest.fixture
def run(redraft):
    """Three problems, of which the model fails the first."""
    rows = [
        harness.TRIPLE | {"task_id": f"HumanEval/{n}", "prompt": f"{opening}\n"}
        for n, opening in enumerate(OPENINGS)
    ]
    write_data(TASKS["humaneval"], [rows])

    def script(request):
        return ("\n    pass" if "# 0" in request["prompt"] else BODY) + "\nprint(unknown)"

    with ScriptedServer(script) as server:

        def run(*flags):
            return redraft("harness", "--tasks", "humaneval", "--base-url", server.url, *flags)

        run.requests = server.requests
        yield run


def test_its_defaults_and_its_three_files(run):
    result = run(ALLOW, "--n_samples", 10, "--save_generations", "--save_references")
    assert result.json == read("evaluation_results.json")
    assert result.json["humaneval"] == pytest.approx({"pass@1": 2 / 3, "pass@10": 2 / 3})
    assert result.json["config"]["max_length_generation"] == 512
    asked = [run.requests[0][name] for name in ("model", "temperature", "top_p", "max_tokens")]
    assert (asked, len(run.requests)) == (["codeparrot/codeparrot-small", 0.2, 0.95, 512], 30)
    assert read("generations_humaneval.json")[1] == [OPENINGS[1] + BODY] * 10
    assert read("references_humaneval.json")[0] == f"\n{harness.TRIPLE['test']}\ncheck(triple)"


def test_a_slice_is_generated_in_one_place_and_scored_in_another(run):
    part = ("--limit_start", 1, "--limit", 2)
    run("--generation_only", "--do_sample=False", "--save_generations_path", "a/g.json", *part)
    assert [request["temperature"] for request in run.requests] == [0, 0]
    assert not Path("evaluation_results.json").exists()
    loading = ("--load_generations_path", "a/g_humaneval.json")
    assert "--allow-code-execution" in run(*loading, *part).complaint(2)
    assert run(*loading, *part, ALLOW).json["humaneval"] == {"pass@1": 1}


def test_entries_that_are_out_of_order_are_matched_by_their_prompts(run):
    Path("g.json").write_text(json.dumps([[OPENINGS[2] + BODY], [OPENINGS[0] + BODY]]))
    result = run("--load_generations_path", "g.json", ALLOW, "--out", "out")
    assert "matched by their prompts" in result.err
    assert {one["task_id"] for one in read_lines("out/attempts.jsonl")} == {
        "HumanEval/0",
        "HumanEval/2",
    }


def test_a_loaded_answer_is_not_post_processed_and_extra_samples_are_named(run):
    helped = f"{OPENINGS[0]}\n    return help(n)\ndef help(n):{BODY}"
    Path("g.json").write_text(json.dumps([[helped, ""]]))
    result = run("--load_generations_path", "g.json", ALLOW)
    assert result.json["humaneval"] == {"pass@1": 1} and "--n_samples keeps 1" in result.err


def test_intermediate_files_are_written_and_continued(run):
    run("--generation_only", "--save_every_k_tasks", 2, "--concurrency", 1)
    rows = read("generations_humaneval_intermediate.json")
    assert list(map(len, rows)) == [1, 1, 0]
    Path("mine.json").write_text(json.dumps([[OPENINGS[0] + BODY], [], []]))
    run.requests.clear()
    result = run(ALLOW, "--load_generations_intermediate_paths", "mine.json")
    assert (result.json["humaneval"], len(run.requests)) == ({"pass@1": 1}, 2)


def test_the_same_command_pays_once_and_another_model_is_never_given_its_replies(run):
    for model, requests in (("a", 3), ("a", 3), ("b", 6)):
        assert (run(ALLOW, "--model", model).status, len(run.requests)) == (0, requests)


def test_a_folder_is_found_by_what_it_holds_and_not_by_its_name(run):
    run("--generation_only", "--model", "a", "--limit", 2)
    [folder] = Path("runs/harness").iterdir()
    folder.rename("runs/harness/a-000000000000")
    assert run("--generation_only", "--model", "a").status == 0
    assert len(run.requests) == 3


def test_another_wording_gets_a_folder_of_its_own(redraft):
    reworded = ("--templates", json.dumps({"repair_completion": "Words."}))
    with ScriptedServer(lambda request: BODY) as server:
        command = ("harness", "--tasks", "parity", "--generation_only", "--base-url", server.url)
        for options, requests in (((), 5), (reworded, 10), (reworded, 10), ((), 10)):
            assert redraft(*command, *options).status == 0
            assert len(server.requests) == requests


def test_slices_can_be_generated_side_by_side(run):
    run("--generation_only", "--limit", 1)
    [first] = Path("runs/harness").iterdir()
    with closing(RunFolder(first, read_manifest(first))):  # as if it were still running
        assert run("--generation_only", "--limit", 1).status != 0
        assert run("--generation_only", "--limit", 1, "--limit_start", 1).status == 0


def test_the_prefix_is_sent_and_is_no_part_of_the_answer(run):
    run("--generation_only", "--prefix", "<s> ", "--top_k", 5, "--limit", 1)
    assert (run.requests[0]["prompt"], run.requests[0]["top_k"]) == (f"<s> {OPENINGS[0]}", 5)
    assert read("generations_humaneval.json")[0][0].startswith(OPENINGS[0])


@pytest.mark.parametrize(
    ("task", "flags", "metrics"),
    [
        ("humanevalplus", (), {"pass@1": 1}),
        ("instruct-humaneval-nocontext", ("--instruction_tokens", "<u>,<e>,<a>"), {"pass@1": 1}),
        ("instruct_wizard_humaneval", (), {"pass@1": 1}),
        ("apps-interview", (), {"avg_accuracy": 1, "strict_accuracy": 1, "pass_at_k": None}),
        ("pal-gsm8k-greedy", (), {"accuracy": 1, "num_failed_execution": 0}),
        ("studenteval", (), [{"group": "Last Failure", "pass1": 1}]),
        (
            "perturbed-humaneval-format-num_seeds_2",
            (),
            {"spaces": {"robust-pass-at-1": 1, "alt-robust-pass-at-1": 1}},
        ),
        ("quixbugs", (), {"triple": {"pass@1": 1}, "all": {"pass@1": 1}, "num_correct": 1}),
        (
            "parity",
            ("--prompt", "prompt_carper"),
            {f"{n} bugs": {"pass@1": 1} for n in range(1, 6)},
        ),
        ("python_bugs", (), {"mean exact match": 1}),
        ("codexglue_code_to_text-go", (), {"blue": pytest.approx(100)}),
        ("starcoder_fim", (), {"py Exact Match": 1, "js Exact Match": 0, "java Exact Match": 0}),
        (
            "conala",
            (),
            [
                "bleu",
                "precisions",
                "brevity_penalty",
                "length_ratio",
                "translation_length",
                "reference_length",
            ],
        ),
        (
            "mercury",
            (),
            ["Easy_pass@1", "Easy_beyond@1", "Average_pass@1", "Average_beyond@1", "Easy"],
        ),
    ],
)
def test_each_family_has_its_own_keys_and_reads_back_its_own_file(redraft, task, flags, metrics):
    specimen = specimen_of(TASKS[task])
    write_data(TASKS[task], specimen.files)
    command = ("harness", "--tasks", task, ALLOW, *flags)
    with ScriptedServer(lambda request: specimen.right_completion) as server:
        made = redraft(
            *command, "--base-url", server.url, "--save_generations", "--save_references"
        )
    loaded = redraft(*command, "--load_generations_path", f"generations_{task}.json")
    assert all(metrics in (one.json[task], list(one.json[task])) for one in (made, loaded))
    if "--instruction_tokens" in flags:
        assert server.requests[0]["prompt"] == "<u>Write triple(n).<e><a>"
    if task == "humanevalplus":
        assert server.requests[0]["prompt"] == harness.PROMPT.strip()


def test_a_diff_is_applied(redraft):
    patch = "@@ -3,1 +3,1 @@\n-    total = sum([c1, b2, b3, b4])\n+    total = b1 + b2 + b3 + b4\n"
    with ScriptedServer(lambda request: patch) as server:
        flags = ("--tasks", "parity", "--prompt", "diff", "--base-url", server.url, ALLOW)
        rates = redraft("harness", *flags).json["parity"]
    assert [rate["pass@1"] for rate in rates.values()] == [1, 0, 0, 0, 0]


@pytest.mark.model
def test_it_runs_once_under_accelerate_launch(redraft):
    from tests.models import tiny

    tiny.save(model := Path("model").resolve())
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--num_machines", "1"]
    launch += ["--multi_gpu", "--num_processes", "2", "--main_process_port", "0"]
    flags = ["--model", model, "--tasks", "parity", "--n_samples", "3", "--save_generations", ALLOW]
    done = subprocess.run([*launch, RUN_PY, "harness", *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert list(map(len, read("generations_parity.json"))) == [3] * 5
    [folder] = Path("runs/harness").iterdir()
    assert len(read_lines(folder / "replies.jsonl")) == 15
    assert read(folder / "run.json")["invocations"][0]["changeable"]["data_parallel"] == 2


@pytest.fixture
def few_tasks(redraft, monkeypatch, request):
    """Of these, mbpp has no data, and no network to get it from."""

    def offline(self, file):
        raise RunStopped("no network")

    names = ("starter", "humaneval", "mbpp", "parity", "conala", "python_bugs")
    # The table itself is changed, since a module that is imported meanwhile would keep another.
    few = patch.dict(TASKS, {name: TASKS[name] for name in names}, clear=True)
    few.start()
    request.addfinalizer(few.stop)
    monkeypatch.setattr(hub.HubFile, "download", offline)
    for name in ("humaneval", "conala", "python_bugs"):
        write_data(TASKS[name], specimen_of(TASKS[name]).files)
    with ScriptedServer(lambda request: specimen_of(TASKS["humaneval"]).right) as server:
        yield server


def test_harness_all_runs_what_it_can_in_one_turn_and_lists_the_rest(redraft, few_tasks):
    result = redraft.run(few_tasks, task="harness-all")
    lines = {line.split()[0]: " ".join(line.split()) for line in result.out.splitlines() if line}
    assert (result.status, len(few_tasks.requests)) == (0, 8) and "starter" not in lines
    score, tokens, remarks = re.split(r"(?<=\]) (\d+) ", lines["humaneval"])
    assert score == "humaneval 1 of 164 pass@1 100.0 [20.7, 100.0]"
    assert int(tokens) > 0 and remarks == "partial, not comparable"
    assert lines["mbpp"] == "mbpp not run its data is missing: `redraft setup mbpp`"
    refined = redraft.run(few_tasks, "--rounds", 1, "--json", task="harness-all").json["tasks"]
    assert [len(task["rounds"]) for task in refined.values()] == [2, 2, 1, 1]
    assert "no network" in redraft.run(few_tasks, task="mbpp").complaint(1)


def test_a_task_that_comes_or_goes_does_not_make_the_others_pay_again(redraft, few_tasks):
    command = ("harness", "--base-url", few_tasks.url, ALLOW, "--save_generations")
    assert "mbpp" not in redraft(*command).json and len(few_tasks.requests) == 8
    write_data(TASKS["mbpp"], specimen_of(TASKS["mbpp"]).files)
    TASKS["conala"].data.path.unlink()
    again = redraft(*command)
    assert "mbpp" in again.json and len(few_tasks.requests) == 9
    assert "conala" not in again.json and "conala was not run" in again.err


def test_with_no_sandbox_the_text_tasks_still_run(redraft, few_tasks, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = redraft.run(few_tasks, "--sandbox", "bubblewrap", "--json", task="harness-all")
    assert list(result.json["tasks"]) == ["conala", "python_bugs"]
    assert "no working sandbox" in result.json["left_out"]["parity"]


def test_one_tasks_failure_does_not_lose_the_others(redraft, few_tasks, monkeypatch):
    def broken(*arguments):
        raise SampleFault("it broke")

    monkeypatch.setattr(scheduler, "MAX_FAULTS_IN_A_ROW", 1)
    monkeypatch.setattr(ExactMatch, "check", broken)
    result = redraft.run(few_tasks, "--json", "--concurrency", 1, task="harness-all")
    assert "python_bugs: it broke" in result.complaint(1)
    assert [n for n, task in result.json["tasks"].items() if task["unfinished"]] == ["python_bugs"]


@pytest.mark.shared
@pytest.mark.parametrize(("task", "score"), [("humaneval", 40 / 164), ("mbpp", 0.316)])
def test_the_harnesss_own_files_get_its_own_scores(redraft, shared, task, score):
    path = shared / "outputs" / "harness" / f"generations_{task}.json"
    result = redraft("harness", "--tasks", task, "--load_generations_path", path, ALLOW)
    assert result.json[task] == {"pass@1": pytest.approx(score)}


@pytest.mark.shared
def test_recorded_pal_verdicts(redraft, shared):
    path = shared / "outputs" / "gsm8k" / "chatgpt.replies.jsonl.gz"
    assert redraft.score(path, "--out", "out", task="pal-gsm8k-greedy").status == 0
    ours = {int(a["task_id"]) for a in read_lines("out/attempts.jsonl") if a["status"] == "passed"}
    theirs = {row["task_id"] for row in read_lines(path) if row["passed"]}
    # In these two, equations in fenced blocks come before a right program.
    assert (len(theirs), ours - theirs, theirs - ours) == (1024, {88, 499}, set())


@pytest.mark.shared
def test_the_references_pass(redraft):
    tasks = ("humaneval", "mbpp", "quixbugs", "parity", "mercury", "conala", "santacoder_fim")
    result = redraft("check", *tasks, CONSENT, "--out", "out")
    failed = [a for a in read_lines("out/attempts.jsonl") if a["failure"]]
    # That one needs about as long as the limit.
    assert {(a["task"], a["task_id"]) for a in failed} <= {("mbpp", "123")}
    assert "conala: 500 of 500" in result.out and "quixbugs: 40 of 40" in result.out
