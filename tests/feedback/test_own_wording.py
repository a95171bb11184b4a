import json
import sys
from pathlib import Path

import pytest

from tests.commands import fenced, learner
from tests.server import ScriptedServer

OWN_CLASS = """
from redraft.feedback import Feedback, Told

class InputOnly(Feedback):
    async def respond(self, situation):
        assert situation.reference is None
        return Told(f"Think about {situation.failure.input}.")
"""


def test_a_config_replaces_a_wording_and_its_hash_is_recorded(redraft):
    own = {"instruction": "Write {{ entry_point }}: {{ prompt }}", "execution": "No! {{ report }}"}
    Path("own.yaml").write_text(json.dumps({"templates": own}))
    with ScriptedServer(learner) as server:
        redraft.run(server, "--ids", 1, "--config", "own.yaml")
        redraft.run(server, "--ids", 1, "--out", "usual")
    opening, _, told = (message["content"] for message in server.requests[1]["messages"])
    assert opening.startswith("Write shout: def shout(") and told.startswith("No! The code gave")
    ours, usual = (
        json.loads(Path(f, "run.json").read_text())["templates"] for f in ("out", "usual")
    )
    assert {name for name in ours if ours[name] != usual[name]} == set(own)


@pytest.mark.parametrize(
    ("templates", "words"),
    [
        ({"greeting": "Hi"}, "unknown template 'greeting'"),
        ({"execution": "{{ reference }}"}, "uses reference, but has report"),
        ({"execution": "{{ report"}, "template execution, line 1"),
        ({"failure": "{{ failure.inputs }}"}, "no attribute 'inputs'"),
        ({"execution": "See {report}"}, "{{ report }}"),
    ],
)
def test_a_faulty_template_is_refused_before_any_request(redraft, templates, words):
    with ScriptedServer(learner) as server:
        assert words in redraft.run(server, "--templates", json.dumps(templates)).complaint(2)
    assert server.requests == []


def test_what_a_model_wrote_is_never_read_as_a_template(redraft):
    with ScriptedServer(
        lambda request: fenced("def double(n):\n    return '{{ 6 * 7 }}'")
    ) as server:
        redraft.run(server, "--limit", 1)
    assert "Actual: '{{ 6 * 7 }}'" in server.requests[1]["messages"][-1]["content"]


def test_a_users_own_class_is_named_by_its_import_path(redraft, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("own_feedback.py").write_text(OWN_CLASS)
    with ScriptedServer(learner) as server:
        absent = redraft.run(server, "--feedback", "own_feedback:Absent")
        result = redraft.run(server, "--ids", 1, "--feedback", "own_feedback:InputOnly", "--json")
    assert "cannot import" in absent.complaint(2)
    assert result.scores == [0, 1, 1]
    assert server.requests[1]["messages"][-1]["content"] == "Think about shout('hi')."
