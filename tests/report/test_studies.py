"""Stars, baselines, seeds, spending and the paper's table."""

import csv
import json
from pathlib import Path
from statistics import fmean, stdev

import pytest

import redraft as api
from redraft.runs import reading
from tests.commands import (
    learner,
    number_of,
    read_lines,
    right,
    round_of,
    write_lines,
    write_task,
    wrong,
)
from tests.server import Answer, ScriptedServer, error

PRICES = ("--input-price", 1000, "--output-price", 1000)


def hundred_tokens(text):
    return Answer(text, fields={"usage": {"prompt_tokens": 60, "completion_tokens": 40}})


def study(redraft, *options, script=learner):
    with ScriptedServer(lambda request: hundred_tokens(script(request))) as server:
        result = redraft.run(server, "--limit", 4, *options)
    assert result.status == 0, result.err
    return result


def rows_of(result):
    assert result.status == 0, result.err
    return list(csv.DictReader(result.out.splitlines()))


@pytest.mark.parametrize("mode", ["resample", "retry"])
def test_the_best_of_three_has_a_star(redraft, mode):
    study(redraft, "--feedback", mode)
    lines = redraft("report", "out").out.splitlines()
    for start in ("pass@1", "gain over", "MRR"):
        assert next(line for line in lines if line.startswith(start)).count("*") == 2
    assert "$^{*}$" in redraft("report", "out", "--format", "latex").out
    assert rows_of(redraft("report", "out", "--format", "csv"))[0]["starred"] == "True"


def test_a_mode_that_sees_no_verdict_has_no_star(redraft):
    study(redraft, "--feedback", "self-test", "--rounds", 1)
    assert rows_of(redraft("report", "out", "--format", "csv"))[0]["starred"] == "False"


def test_the_table_and_the_json_agree_on_the_baseline(redraft):
    study(redraft, "--feedback", "execution,resample")
    for arguments, baseline, difference in [
        (["out"], "out/resample", 0.5),
        (["out/execution", "out/resample"], "out/execution", -0.5),
        (["out", "--baseline", "out/execution"], "out/execution", -0.5),
    ]:
        [pair] = redraft("compare", *arguments, "--json").json["pairs"]
        assert (pair["a"], pair["difference"]) == (baseline, difference)
        assert f" {100 * difference:+.1f} [" in redraft("compare", *arguments).out
    assert "none of the runs" in redraft("compare", "out", "--baseline", "human").complaint(2)


def test_in_a_sweep_each_mode_meets_its_own_models_control(redraft):
    study(redraft, "--sweep", '["m", "n"]', "--feedback", "execution,retry", "--rounds", 1)
    rows = rows_of(redraft("compare", "out", "--format", "csv"))
    assert {row["run"]: row["baseline"] for row in rows if row["baseline"]} == {
        "out/m/execution": "out/m/retry",
        "out/n/execution": "out/n/retry",
    }
    pairs = api.compare("out", baseline="execution").pairs
    assert [(pair["a"], pair["b"]) for pair in pairs] == [
        ("out/m/execution", "out/m/retry"),
        ("out/n/execution", "out/n/retry"),
    ]
    assert {path.stem for path in api.load("out").figures("f")} == {
        "starter-rounds",
        "starter-tokens",
    }


def test_a_round_that_never_ran_has_no_score_and_no_gain(redraft):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--limit", 4, "--rounds", 0)
    with ScriptedServer(lambda request: error(401, "No key")) as server:
        redraft.run(server, "--limit", 4).complaint(1)
    assert not any("gain" in round for round in redraft("report", "out", "--json").rounds)
    table = redraft("report", "out").out
    assert "gain" not in table
    assert "so far" not in table
    assert rows_of(redraft("report", "out", "--format", "csv"))[0]["score"] == ""


def lucky(request):
    return (right if request["seed"] % 2 else wrong)(number_of(request))


def test_seeds_are_pooled_into_a_mean_a_spread_and_one_test(redraft):
    options = ("--temperature", 1, "--feedback", "execution,resample", "--rounds", 1)
    study(redraft, "--seed", "1,2", *options, script=lucky)
    table = study(redraft, "--seed", "1,2,3", *options, script=lucky).out
    rates = [redraft("report", f"out/seed-{n}/execution", "--json").scores[0] for n in (1, 2, 3)]
    assert stdev(rates) > 0
    assert table.count(f"{100 * fmean(rates):.1f} ± {100 * stdev(rates):.1f}") >= 2
    document = redraft("compare", "out", "--json").json
    assert document["runs"] == ["out/resample", "out/execution"]
    assert [pair["problems"] for pair in document["pairs"]] == [4]
    assert json.loads(Path("out/seed-3/resample/run.json").read_text())["settings"]["seed"] == 3
    assert [one["independent_samples"] for one in document["equal_tokens"]] == [False, False, True]


def test_runs_that_differ_in_more_than_their_seed_are_not_pooled(redraft):
    for seed, temperature in ((1, 1), (2, 1), (3, 0.5)):
        options = ("--seed", seed, "--temperature", temperature, "--rounds", 0)
        study(redraft, *options, "--out", f"runs/{seed}")
    assert redraft("compare", "runs", "--json").json["runs"] == ["runs/1+2", "runs/3"]
    assert len(redraft("compare", "runs/1", "runs/2", "--json").json["pairs"]) == 1


def test_a_problem_that_one_seed_has_not_finished_is_left_out_of_a_difference(redraft):
    options = ("--temperature", 1, "--seed", "1,2", "--rounds", 1, "--feedback", "execution,retry")
    study(redraft, *options)
    path = "out/seed-2/execution/attempts.jsonl"
    kept = [one for one in read_lines(path) if (one["task_id"], one["round"]) != ("Starter/1", 1)]
    write_lines(path, kept)
    [pair] = redraft("compare", "out", "--json").json["pairs"]
    assert (pair["problems"], pair["partial"]) == (3, True)


def test_tokens_cost_and_rank_stand_beside_the_score(redraft):
    study(redraft, "--feedback", "execution,resample", *PRICES)
    row = rows_of(redraft("compare", "out", "--format", "csv"))[0]
    figures = [float(row[name]) for name in ("tokens", "cost", "tokens_round_0", "mrr")]
    assert figures == pytest.approx([225, 0.9, 100, (1 + 1 / 2 + 1 / 3) / 4])
    for layout in ("rows", "grid", "paper"):
        for format in ("text", "markdown", "latex"):
            table = api.load("out").table(format, layout)
            assert "225" in table and "0.9000" in table


def test_a_score_at_equal_tokens_counts_only_the_attempts_that_fit(redraft):
    study(redraft)
    [row] = rows_of(redraft("report", "out", "--layout", "tokens", "--format", "csv"))
    rates = [float(row[budget]) for budget in ("50", "100", "150", "200", "300")]
    assert rates == [0, 0.25, 0.25, 0.5, 0.75]


def test_every_row_of_a_csv_says_whose_it_is(redraft):
    def model(request):
        text = right(0) if request.round else wrong(0)
        return api.Reply(text=text, usage=api.Usage(prompt_tokens=960, completion_tokens=40))

    problem = {"prompt": "Double n.", "entry_point": "double", "test": "assert double(2) == 4"}
    write_lines("own.jsonl", [problem])
    result = api.run(["starter", "own.jsonl"], model=model, limit=1, allow_code_execution=True)
    rows = csv.DictReader(result.table("csv", "tokens").splitlines())
    assert [(row["task"], row["2000"]) for row in rows] == [("starter", "1.0"), ("own", "1.0")]
    first, refined = csv.DictReader(result.table("csv", "paper").splitlines())
    assert first["model"] == refined["model"]
    assert [(row["mode"], row["round"], row["own"]) for row in (first, refined)] == [
        ("", "0", "0.0"),
        ("execution", "2", "1.0"),
    ]


def test_a_run_with_unknown_tokens_is_named_as_left_out(redraft):
    study(redraft, "--rounds", 0)
    redraft.score([{"task_id": "Starter/0", "solution": right(0)}], "--out", "given")
    assert "known tokens: given." in redraft("compare", "out", "given", "--layout", "tokens").out


def test_independent_samples_are_taken_until_one_passes(redraft):
    def model(request):
        text = right(0) if request.sample == 0 else wrong(0)
        return api.Reply(text=text, usage=api.Usage(prompt_tokens=60, completion_tokens=40))

    options = {"n_samples": 3, "temperature": 1, "rounds": 0, "limit": 1}
    result = api.run("starter", model=model, allow_code_execution=True, **options)
    _, independent = csv.DictReader(result.table("csv", "tokens").splitlines())
    rates = [float(independent[budget]) for budget in ("100", "200", "300")]
    assert rates == pytest.approx([1 / 3, 2 / 3, 1])


def test_the_attempts_of_an_ablation_have_tokens_and_cost(redraft):
    study(redraft, "--feedback", "execution,retry", *PRICES)
    rows = rows_of(redraft("export", "out", "--format", "csv"))
    assert [row["run"] for row in rows] == ["execution"] * 9 + ["retry"] * 9
    assert {(row["tokens"], row["cost"], row["groups"]) for row in rows} == {("100", "0.1", "")}
    attempts = api.load("out").attempts()
    assert attempts.groupby("run")["tokens"].sum().to_dict() == {"execution": 900, "retry": 900}


def test_the_papers_table_takes_each_base_score_from_its_own_loop(redraft):
    write_task({"canonical_solution": "    return x\n", "base_input": [[1]], "plus_input": [[2]]})

    def script(request):
        body = ["0", "1", "x"][round_of(request)]
        return f"```python\ndef f(x):\n    return {body}\n```"

    entries = json.dumps([{"model": "m", "tests": tests} for tests in ("base", "plus")])
    with ScriptedServer(script) as server:
        options = ("--sweep", entries, "--feedback", "execution,resample")
        assert redraft.run(server, *options, task="humanevalplus").status == 0
    lines = redraft("compare", "out", "--layout", "paper").out.replace("†", "").splitlines()
    assert [line.split()[:-1] for line in lines[1:4]] == [
        ["m", "0.0", "(0.0)"],
        ["+", "execution", "100.0*", "(100.0*)"],
        ["+", "resample", "0.0*", "(0.0*)"],
    ]
    assert "100.0*† (0.0*†)" in redraft("compare", "out", "--layout", "paper", "--round", 1).out


def test_adding_an_entry_to_a_sweep_asks_only_for_that_entry(redraft):
    def sweep(*temperatures):
        entries = json.dumps([{"model": "m", "temperature": one} for one in temperatures])
        with ScriptedServer(learner) as server:
            assert redraft.run(server, "--sweep", entries, "--limit", 1).status == 0
        return [request["temperature"] for request in server.requests]

    assert sweep(0.5) == [0.5]
    Path("out/m").rename("out/1")  # a folder is found by its settings, whatever its name
    assert sweep(0.2, 0.5, 0.8) == [0.2, 0.8]
    assert sweep(0.8) == []
    assert len(read_lines("out/m-temperature-0.2/replies.jsonl")) == 1


def test_a_large_comparison_gives_the_same_figures_without_its_records(redraft, monkeypatch):
    study(redraft, "--feedback", "execution,resample")
    whole = redraft("compare", "out", "--json").json
    summary = api.load("out")[0].summary
    monkeypatch.setattr(reading, "MAX_ATTEMPTS_IN_MEMORY", 5)
    large = redraft("compare", "out", "--json")
    assert large.json == whole
    assert "No page was written" in large.err
    assert api.load("out")[0].summary == summary
    assert redraft("compare", "out", "--out", "page.html").status == 0
    assert Path("page.html").exists()


def test_runs_with_other_first_prompts_each_get_their_own_rows(redraft):
    def script(request):
        return (right if "Think" in request["messages"][0]["content"] else wrong)(0)

    entries = [{"model": "m", "templates": {"instruction": f"{one}."}} for one in ("Think", "Go")]
    options = ("--limit", 1, "--temperature", 1, "--n-samples", 2, "--rounds", 0)
    with ScriptedServer(lambda request: hundred_tokens(script(request))) as server:
        assert redraft.run(server, "--sweep", json.dumps(entries), *options).status == 0
    curves = redraft("compare", "out", "--json").json["equal_tokens"]
    assert [one["pass@1"][-1] for one in curves if one["independent_samples"]] == [1, 0]
    rows = rows_of(redraft("compare", "out", "--layout", "paper", "--format", "csv"))
    assert [row["starter"] for row in rows] == ["1.0", "0.0"]


@pytest.mark.parametrize(("mode", "told"), [("execution", "f(1)"), ("unrelated", "not correct")])
def test_the_rlef_config_stops_at_the_base_tests_and_scores_the_plus_tests(redraft, mode, told):
    write_task({"canonical_solution": "    return x\n", "base_input": [[1]], "plus_input": [[27]]})
    with ScriptedServer(lambda request: f"def f(x):\n    return {round_of(request)}") as server:
        options = ("--config", "rlef", "--feedback", mode, "--json")
        result = redraft.run(server, *options, task="humanevalplus")
    assert [round["metrics"]["base_pass@1"] for round in result.rounds] == [0, 1, 1]
    assert result.scores == [0, 0, 0]
    assert [(one["temperature"], one["top_p"]) for one in server.requests] == [(0.2, 0.95)] * 2
    assert told in server.requests[1]["messages"][-1]["content"]
