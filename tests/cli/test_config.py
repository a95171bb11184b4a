import json
from pathlib import Path

import pytest

from redraft.runs.config import read_config
from redraft.runs.settings import validated
from redraft.templates import Templates
from tests.commands import CONSENT, learner
from tests.conftest import ROOT
from tests.server import ScriptedServer

YAML = "tasks: [starter]\nlimit: 4\nrounds: 1\nmax_new_tokens: 99\n"
SAVED = {
    "plain.yaml": YAML.encode(),
    "windows.yaml": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16.yaml": YAML.encode("utf-16"),
    "like-flags.yml": b'tasks: starter\n--limit: "4"\nrounds: 1\nmax-new-tokens: 99',
    "windows.toml": "tasks = ['starter']\r\nlimit = 4\r\nrounds = 1\r\nmax_new_tokens = 99".encode(
        "utf-8-sig"
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_config_holds_any_option_and_the_command_line_wins(redraft, name):
    Path(name).write_bytes(SAVED[name])
    with ScriptedServer(learner) as server:
        model = ("--model", "m", "--base-url", server.url)
        result = redraft("run", "--config", name, *model, "--limit", 2, CONSENT, "--json")
    assert result.scores == [0.5, 1]
    assert server.requests[0]["max_tokens"] == 99
    assert json.loads(Path("runs/m/run.json").read_text())["settings"]["limit"] == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("temprature: 0.2", "unknown setting 'temprature'; did you mean temperature?"),
        ("rounds: 3", "must be 0, 1 or 2"),
        ("rounds: yes", "--rounds"),
        ("rounds: 1\nrounds: 2", "line 2: rounds is set twice"),
        ("limit: 1\n\trounds: 2", "line 2"),
        ("rounds: 1\n---\nlimit: 2", "several YAML documents"),
        ("extra_body: " + "[" * 600 + "]" * 600, "nested over 200 deep"),
        ("- rounds", "should hold settings"),
        ("#" * (1 << 20) + "\n", "larger than 1 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_config_gets_one_line_that_names_it(redraft, text, words):
    Path("bad.yaml").write_text(text)
    result = redraft("run", "starter", "--config", "bad.yaml", "--dry-run", "--backend", "openai")
    assert "bad.yaml" in result.complaint(2) and words in result.err
    assert result.err.count("\n") == 1


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*")), ids=lambda path: path.name)
def test_every_ready_config_is_valid(path):
    settings = validated(read_config(path))
    assert settings.given()
    Templates(settings.prompts.templates)


@pytest.mark.parametrize(
    ("name", "rounds", "feedback"),
    [
        ("single-turn", 0, "execution"),
        ("execution", 2, "execution"),
        ("human", 2, "human"),
        ("oracle", 2, "oracle"),
    ],
)
def test_the_papers_settings_are_pinned(name, rounds, feedback):
    settings = validated(read_config(ROOT / "configs" / f"paper-{name}.yaml"))
    assert (settings.refinement.rounds, settings.refinement.feedback) == (rounds, (feedback,))
    assert settings.problems.tasks == ("humanevalplus", "mbppplus-v0.1.0")
    assert (settings.checking.extract, settings.prompts.history) == ("evalplus", "single-message")
    assert {"tests", "temperature", "max_new_tokens", "feedback_tests"} <= settings.named


def test_a_name_stays_text_and_other_words_take_yamls_types(tmp_path):
    path = tmp_path / "c.yaml"
    path.write_text("model: 1.10\nids: [010]\nout:\nextra_body: {a: no, b: 1_000, c: '2', 7: .5}")
    assert read_config(path) == {
        "model": "1.10",
        "ids": ["010"],
        "out": None,
        "extra_body": {"a": False, "b": 1000, "c": "2", 7: 0.5},
    }


def test_a_deeply_nested_toml_config_names_the_limit(redraft):
    Path("deep.toml").write_text("sweep = " + "[" * 5000 + "]" * 5000)
    assert "nested over 200 deep" in redraft("run", "--config", "deep.toml").complaint(2)
