"""A flag or a setting is used or refused, and never dropped."""

import json
import re
import shutil
from pathlib import Path

import pytest

from redraft.options import flag
from redraft.runs.settings import OPTIONS
from tests.commands import CONSENT, learner, number_of, right, write_lines, wrong
from tests.conftest import ROOT
from tests.server import ScriptedServer


def flags_shown(redraft, capsys, option):
    with pytest.raises(SystemExit):
        redraft("run", option)
    return set(re.findall(r"(?m)^  (--[\w-]+)", capsys.readouterr().out))


def test_help_shows_the_flags_that_most_runs_need(redraft, capsys):
    shown = flags_shown(redraft, capsys, "--help")
    assert {"--model", "--base-url", CONSENT, "--out", "--rounds", "--help-all"} <= shown
    assert len(shown) <= 25


def test_help_all_shows_every_flag(redraft, capsys):
    every = {flag(name) for name in OPTIONS if name != "tasks"}
    assert every <= flags_shown(redraft, capsys, "--help-all")


@pytest.mark.parametrize(
    "command",
    [
        "run starter --temperature 0 --temperature 1",
        "run starter --serving-check --no-serving-check",
        "run starter --no-allow-code-execution --allow_code_execution",
        'run starter --extra-body {"a":1} --extra-body {"b":2}',
        "score starter --samples s.jsonl --out a --out b",
        "export out --format csv --format evalplus",
        "report out --format csv --format latex",
        "doctor --docker-image a --docker-image b",
        "harness --tasks humaneval --tasks mbpp",
    ],
)
def test_a_flag_that_would_replace_an_earlier_one_is_refused(redraft, command):
    assert "is given twice" in redraft(*command.split()).complaint(2)


def test_a_flag_may_be_repeated_with_the_same_value(redraft):
    with ScriptedServer(learner) as server:
        assert redraft.run(server, "--limit", 1, "--limit", 1, CONSENT).status == 0


def test_a_list_goes_on_where_its_flag_is_given_again(redraft):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--ids", "0,1", "--ids", 4, "--rounds", 0)
    assert sorted(map(number_of, server.requests)) == [0, 1, 4]


def test_several_samples_files_are_scored_as_one(redraft):
    write_lines("a.jsonl", [{"task_id": "Starter/0", "solution": right(0)}])
    write_lines("b.jsonl", [{"task_id": "Starter/1", "solution": wrong(1)}])
    assert redraft.score("a.jsonl", "--samples", "b.jsonl", "--json").scores == [0.5]


def test_a_run_folder_is_scored_alone(redraft):
    shutil.copytree(ROOT / "tests" / "cases" / "format-1", "old")
    write_lines("a.jsonl", [{"task_id": "Starter/0", "solution": right(0)}])
    assert "score it alone" in redraft.score("a.jsonl", "--samples", "old").complaint(2)


@pytest.mark.parametrize(
    "options",
    [
        "--dtype float16",
        "--tensor-parallel 2",
        "--hint-model tutor",
        "--resample-temperature 0.5",
        "--cell-timeout 5",
        "--docker-image mine --sandbox bubblewrap",
        "--workers 3 --generation-only",
        "--edit-format diff",
        "--prompt-style wizardcoder",
        "--instruction-tokens a,b,c",
        "--skip-invalid",
    ],
)
def test_a_setting_that_has_no_effect_is_refused(redraft, options):
    words = options.split()
    with ScriptedServer(learner) as server:
        assert f"{words[0]} has no effect" in redraft.run(server, *words).complaint(2)
    assert server.requests == []


def test_a_hint_models_setting_that_has_no_effect_is_refused(redraft):
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--feedback", "human", "--hint", '{"dtype": "float16"}')
    assert "hint: dtype has no effect" in result.complaint(2)


def test_scoring_refuses_a_setting_that_no_task_reads(redraft):
    samples = [{"task_id": "Starter/0", "solution": right(0)}]
    assert "has no effect" in redraft.score(samples, "--prompt-style", "wizardcoder").complaint(2)


def test_a_setting_that_one_task_reads_is_taken(redraft):
    Path("own.jsonl").write_text(
        '{"task_id": "a", "prompt": "P", "test": "assert f() == 1", "entry_point": "f"}'
    )
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "own.jsonl", "--skip-invalid", "--dry-run")
    assert result.status == 0, result.err


def test_a_setting_that_one_run_of_a_sweep_uses_is_taken(redraft):
    sweep = [{"model": "a"}, {"model": "b", "feedback": "human"}]
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--sweep", json.dumps(sweep), "--hint-model", "t", "--dry-run")
    assert result.status == 0, result.err


def test_a_flag_that_every_entry_of_a_sweep_replaces_is_refused(redraft):
    result = redraft("run", "starter", "--model", "m", "--sweep", '["a", "b"]')
    assert "--model has no effect" in result.complaint(2)


@pytest.mark.parametrize(
    "command",
    [
        "setup starter --docker-image mine",
        "report out --json --format csv",
        "compare a b --json --layout grid",
        "export out --format csv --thoughts",
    ],
)
def test_other_commands_refuse_a_flag_that_has_no_effect(redraft, command):
    assert "has no effect" in redraft(*command.split()).complaint(2)


def test_an_entry_of_a_sweep_cannot_set_what_belongs_to_the_command(redraft):
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--sweep", '[{"model": "a", "fail_under": 0.5}]')
    assert "set fail_under for the whole sweep" in result.complaint(2)


def test_a_stored_run_resumes_with_a_setting_that_had_no_effect_on_it(redraft):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--limit", 1)
        manifest = json.loads(Path("out/run.json").read_text())
        manifest["settings"]["dtype"] = "float16"
        Path("out/run.json").write_text(json.dumps(manifest))
        assert redraft.run(server, "--limit", 1, "--dtype", "float16").status == 0


def test_an_arm_with_a_temperature_for_resampling_joins_arms_that_had_no_use_for_one(redraft):
    with ScriptedServer(learner) as server:
        redraft.run(server, "--limit", 1, "--feedback", "retry,execution")
        added = ("--feedback", "resample", "--resample-temperature", 0.5)
        assert redraft.run(server, "--limit", 1, *added).status == 0


def test_scoring_names_the_settings_of_a_config_that_it_leaves_to_run(redraft):
    Path("study.yaml").write_text("limit: 1\ntemperature: 0.5\n")
    samples = [{"task_id": "Starter/0", "solution": right(0)}]
    result = redraft.score(samples, "--config", "study.yaml")
    assert result.status == 0
    assert "for another command: temperature." in result.err


@pytest.mark.parametrize("name", ["own_instruction", "completion", "hint", "cell_tool"])
def test_a_template_that_the_run_does_not_use_is_refused(redraft, name):
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--templates", json.dumps({name: "Words."}))
    assert f"does not use the template {name}; it uses " in result.complaint(2)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("config", "note"),
    [
        ("dtype: float16", "dtype has no effect on the openai back end"),
        ("hint_model: teacher", "hint_model has no effect with --feedback execution"),
        ("cell_style: fence", "cell_style has no effect without --cells"),
        ("edit_format: diff", "edit_format has no effect on starter"),
        ("templates: {instruction: A, completion: B}", "for another run: completion."),
        ("templates: {execution: A, retry: B}", "for another run: retry."),
        ("{feedback: resample, templates: {execution: A}}", "for another run: execution."),
    ],
)
def test_what_a_config_holds_for_other_runs_is_named_and_not_refused(redraft, config, note):
    Path("study.yaml").write_text(config)
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--config", "study.yaml", "--dry-run")
    assert result.status == 0, result.err
    assert note in result.err


def test_a_flag_that_has_no_effect_is_refused_though_a_config_sets_it_too(redraft):
    Path("study.yaml").write_text("dtype: float16")
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--config", "study.yaml", "--dtype", "float32")
    assert "--dtype has no effect" in result.complaint(2)


@pytest.mark.parametrize("templates", ["{completion: A, execution: B}", "{retry: A}"])
def test_a_configs_template_is_refused_if_our_words_would_take_its_place(redraft, templates):
    Path("study.yaml").write_text(f"templates: {templates}")
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--config", "study.yaml")
    assert "does not use the template" in result.complaint(2)
