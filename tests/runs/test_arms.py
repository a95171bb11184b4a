"""Ablations, sweeps, borrowed first attempts, and generating on one machine to check on another."""

import json
import shutil
from pathlib import Path

from tests.commands import (
    CONSENT,
    learner,
    number_of,
    read_lines,
    right,
    round_of,
    text_of,
    write_lines,
    wrong,
)
from tests.server import ScriptedServer

FOUR = ("--limit", 4, "--json")


def test_an_ablation_pays_for_its_first_attempts_once(redraft):
    def script(request):
        if request["model"] == "teacher":
            return "Read the statement again."
        return learner(request)

    modes = ["execution", "human", "oracle", "retry", "resample"]
    options = ("--limit", 4, "--feedback", ",".join(modes), "--hint-model", "teacher")
    with ScriptedServer(script) as server:
        printed = redraft.run(server, *options).out
        asked = len(server.requests)
        assert redraft.run(server, *options).out == printed
    assert len(server.requests) == asked
    own = [request for request in server.requests if request["model"] == "m"]
    assert sum(not round_of(request) and not request["temperature"] for request in own) == 4
    for mode in modes:
        expected = [0.25] * 3 if mode == "resample" else [0.25, 0.5, 0.75]
        assert redraft("report", f"out/{mode}", "--json").scores == expected
    assert "minus resample" in printed and printed.count("+50.0") == 4
    assert "model-written hints, by teacher" in printed


def test_resample_starts_afresh_at_its_temperature_with_new_seeds(redraft):
    with ScriptedServer(lambda request: wrong(0)) as server:
        table = redraft.run(server, "--limit", 1, "--feedback", "resample").out
    assert [request["temperature"] for request in server.requests] == [0, 0.8, 0.8]
    assert len({request["seed"] for request in server.requests}) == 3
    assert len({text_of(request) for request in server.requests}) == 1
    assert "at temperature 0.8" in table


def test_retry_says_only_that_the_attempt_failed(redraft):
    with ScriptedServer(lambda request: wrong(0, f"1 / {round_of(request)}")) as server:
        redraft.run(server, "--limit", 1, "--feedback", "retry")
    told = {message["content"] for message in server.requests[2]["messages"][2::2]}
    assert told == {"The code is not correct.\n\nFix the code, and give it again in full."}


def test_a_model_can_repair_anothers_answers(redraft):
    rows = [{"task_id": "Starter/0", "solution": right(0)}, {"task_id": 1, "solution": wrong(1)}]
    options = ("--first-attempts", write_lines("theirs.jsonl", rows), "--json")
    with ScriptedServer(learner) as server:
        result = redraft.run(server, *options)
        write_lines("theirs.jsonl", [rows[0], {"task_id": 1, "solution": "pass"}])
        assert "another answer" in redraft.run(server, *options).complaint(2)
    assert result.scores == [0.5, 1, 1]
    [request] = server.requests
    assert request["messages"][1]["content"] == wrong(1)
    assert "first attempts given, not its own" in redraft("report", "out").out


def test_one_config_sweeps_several_models(redraft):
    def script(request):
        return (right if request["model"] == "org/good" else wrong)(number_of(request))

    with ScriptedServer(script) as server:
        sweep = ["org/good", {"model": "bad", "name": "warm", "temperature": 0.5}]
        config = {"tasks": ["starter"], "base_url": server.url, "sweep": sweep, "rounds": 0}
        Path("sweep.yaml").write_text(json.dumps(config))
        result = redraft("run", "--config", "sweep.yaml", CONSENT, "--out", "out", *FOUR)
    assert list(result.json["arms"]) == ["out/org-good", "out/warm"]
    assert redraft("report", "out/org-good", "--json").scores == [1]
    assert redraft("report", "out/warm", "--json").scores == [0]
    assert {(r["model"], r["temperature"]) for r in server.requests} == {
        ("org/good", 0),
        ("bad", 0.5),
    }
    assert redraft("report", "out", "--json").json == result.json
    assert "its runs are out/org-good, out/warm" in redraft("show", "out", 0).complaint(2)


def generate(redraft, server, monkeypatch, *options):
    """As on a machine with no sandbox, and with no leave to run code."""
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        model = ("--model", "m", "--base-url", server.url)
        return redraft("run", "starter", *model, "--generation-only", "--out", "gpu", *options)


def test_a_folder_can_go_back_and_forth_a_round_at_a_time(redraft, monkeypatch):
    with ScriptedServer(learner) as server:
        for asked in (4, 7, 9):
            assert generate(redraft, server, monkeypatch, *FOUR).status == 0
            assert len(server.requests) == asked
            shutil.move("gpu", "laptop")
            scored = redraft.score("laptop", "--json")
            assert (scored.status, scored.json["complete"]) == (0, asked == 9)
            shutil.move("laptop", "gpu")
        travelled = sorted(map(text_of, server.requests))
        assert scored.json == redraft.run(server, *FOUR).json
    assert sorted(map(text_of, server.requests[9:])) == travelled


def test_a_generated_folder_can_be_refined_by_run(redraft, monkeypatch):
    with ScriptedServer(learner) as server:
        assert "redraft score" in generate(redraft, server, monkeypatch, "--limit", 4).err
        assert read_lines("gpu/attempts.jsonl") == []
        shutil.move("gpu", "out")
        assert redraft.run(server, *FOUR).scores == [0.25, 0.5, 0.75]
    assert len(server.requests) == 9


def test_a_run_is_scored_by_other_rules_only_into_a_new_folder(redraft):
    with ScriptedServer(learner) as server:
        redraft.run(server, *FOUR)
    assert "new --out" in redraft.score("out", "--extract", "none").complaint(2)
    assert redraft.score("out", "--extract", "none", "--out", "raw", "--json").scores == [0]
    assert redraft("report", "out", "--json").scores == [0.25, 0.5, 0.75]


def test_a_mode_added_later_shares_the_first_attempts(redraft):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--limit", 2, "--feedback", "execution,retry")
        redraft.run(server, "--limit", 2, "--feedback", "retry")
        assert len(server.requests) == 4
        redraft.run(server, "--limit", 2, "--feedback", "resample")
        assert [request["temperature"] for request in server.requests[4:]] == [0.8, 0.8]
        other = redraft.run(server, "--limit", 2, "--feedback", "human", "--model", "other")
        assert "--model was 'm'" in other.complaint(2)
        single = redraft.run(server, "--feedback", "retry,human", "--out", "out/retry")
        assert "holds a single run" in single.complaint(2)
    assert len(redraft("compare", "out", "--json").json["runs"]) == 3


def test_an_arm_is_never_added_with_other_first_attempts(redraft):
    def run(modes, *solutions):
        rows = [{"task_id": n, "solution": text} for n, text in enumerate(solutions)]
        given = ("--first-attempts", write_lines("given.jsonl", rows), "--generation-only")
        return redraft.run(server, "--feedback", modes, *given)

    with ScriptedServer(learner) as server:
        assert run("execution,retry", wrong(0)).status == 0
        for modes in ("resample", "resample,human", "resample,retry"):
            assert "another answer as sample 0 of Starter/0" in run(modes, right(0)).complaint(2)
        assert not Path("out/resample/run.json").exists()
        assert run("resample", wrong(0), wrong(1)).status == 0


def test_flags_win_over_a_sweeps_entries(redraft):
    Path("sweep.yaml").write_text("sweep: [{model: 1.10, max-new-tokens: 512}]\nids: [010]")
    with ScriptedServer(learner) as server:
        options = ("--base-url", server.url, "--max-new-tokens", 77, "--generation-only")
        unknown_id = redraft("run", "starter", "--config", "sweep.yaml", *options)
        redraft("run", "starter", "--config", "sweep.yaml", *options, "--ids", 0)
    assert "no problem '010'" in unknown_id.complaint(2)
    assert [(request["model"], request["max_tokens"]) for request in server.requests] == [
        ("1.10", 77)
    ]


def test_run_and_score_can_share_a_config(redraft):
    Path("both.yaml").write_text("tasks: [starter]\nlimit: 2\nrounds: 0\nout: gpu")
    with ScriptedServer(learner) as server:
        model = ("--model", "m", "--base-url", server.url)
        redraft("run", "--config", "both.yaml", *model, "--generation-only")
    scoring = ("score", "--samples", "gpu", CONSENT, "--json")
    assert redraft(*scoring, "--config", "both.yaml").scores == [0.5]
    assert redraft(*scoring, "--out", "again").scores == [0.5]
