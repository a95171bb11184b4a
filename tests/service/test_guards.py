"""What the service refuses, and what it does when a client or a signal ends something."""

import asyncio
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import redraft as api
from redraft.errors import RunStopped
from redraft.taskfiles.kinds import KINDS
from redraft.taskfiles.sending import SELF_CONTAINED
from tests.commands import CONSENT, fenced, write_lines
from tests.sandbox.programs import Tag, eventually
from tests.service.services import Served
from tests.taskfiles.tasks import ADD

PRINT = {"code": "print(1)", "language": "python"}
RIGHT = fenced("def add(a, b):\n    return a + b")
TOKEN = "a-token-of-the-tests"
PATHS = {"files": "mine.py", "root": ".", "pytest": "test_mine.py", "requirements": "six"}
PATHS |= {"visible_pytest": "test_mine.py", "replace": "mine.py::add", "edit": "mine.py"}


def fault_of(served, problem, **options):
    response = served.post("/check", {"problems": [problem], "replies": [RIGHT], **options})
    [outcome] = response.json()["outcomes"]
    assert outcome["passed"] is None
    return outcome["fault"]


def test_the_ping_and_the_manual(served):
    assert served.client.get("/v1/ping").json() == "pong"
    page = served.client.get("/docs").text
    assert "swagger" in page and "https://" not in page
    paths = served.client.get("/openapi.json").json()["paths"]
    assert paths.keys() == {"/check", "/run_code", "/v1/ping", "/info"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://page.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "rebound.test:8080"}, 403),
        ({"Host": "localhost.rebound.test"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Host": "localhost:1", "Content-Type": "application/json; charset=utf-8"}, 200),
    ],
)
def test_no_web_page_can_drive_it(served, headers, status):
    response = served.post("/run_code", PRINT, **headers)
    assert response.status_code == status and "access-control-allow-origin" not in response.headers


def test_a_row_has_no_command_of_its_own(served):
    row = {"task_id": "a", "prompt": "Mend it.", "edit": "a.sh", "test_command": "true"}
    row |= {"commit": "HEAD", "environment": ".", "docker_image": "mine"}
    typed = {"$python": ["row", {"kind": "CommandRow", "fields": row}]}
    for given in (row, typed):
        assert "test_command cannot be judged by a service" in fault_of(served, given)


@pytest.mark.parametrize("column", PATHS)
def test_a_row_names_nothing_of_the_host(served, column):
    (served.folder / "mine.py").write_text("def add(a, b):\n    return a + b\n")
    (served.folder / "test_mine.py").write_text("def test_it(): assert 0\n")
    value = PATHS[column]
    renamed = {"options": {"columns": {column: "deep.down"}}}
    fields = {"task_id": "a", "prompt": "Add.", "test": "assert add(1, 2) == 3", column: value}
    kind = {"replace": "ReplacementRow", "edit": "ProjectRow"}.get(column, "FunctionRow")
    del fields["task_id"]
    typed = {"$python": ["row", {"kind": kind, "fields": fields | {"task_id": "a"}}]}
    for fault in (
        fault_of(served, fields),
        fault_of(served, {name.upper(): one for name, one in fields.items()}),
        fault_of(served, fields | {column: None, "deep": {"down": value}}, **renamed),
        fault_of(served, typed),
    ):
        assert f"a row with {column} cannot be judged by a service" in fault


def test_every_field_of_a_row_has_been_thought_about():
    fields = {name for kind in KINDS for name in kind.model_fields}
    of_projects = {"show", "commit", "test_command", "visible_test_command", "test_files"}
    of_projects |= {"test_report", "python", "environment", "docker_image"}
    assert fields - SELF_CONTAINED == {*PATHS, "context", "canonical_patch", *of_projects}


def test_a_task_is_a_bundled_one(served):
    path = write_lines(served.folder / "mine.jsonl", [ADD | {"task_id": "0"}])
    for name in (str(path), path.name, "start*", "hf://datasets/nobody/nothing", "harness-all"):
        assert "a row or a bundled task" in fault_of(served, [name, "0"])


@pytest.mark.parametrize(
    "fields",
    [
        *({"options": {name: "x"}} for name in ("descriptions", "sandbox", "checker_url")),
        {"options": {"templates": {"execution": "{{ 1 }}"}}},
        {"options": {"memory": 100_000}},
        {"options": {"timeout": -1}},
        {"problems": [0]},
        {"problems": [{"$python": ["pickle", ""]}]},
        {"replies": []},
        {"partal": True},
    ],
)
def test_a_bad_request_is_refused(served, fields):
    response = served.post("/check", {"problems": [ADD], "replies": [RIGHT]} | fields)
    assert response.status_code == 422 and len(response.json()["detail"]) < 200


def test_bodies_are_bounded(served):
    large = json.dumps(PRINT | {"stdin": "x" * 2**20}).encode()
    headers = {"Content-Type": "application/json"}
    for content, status in ((large, 413), (iter([large]), 413), (b"{", 422), (b"[" * 9999, 400)):
        response = served.client.post("/run_code", content=content, headers=headers)
        assert response.status_code == status and response.json()["detail"]
    many = served.post("/check", {"problems": [ADD] * 65, "replies": [RIGHT] * 65})
    assert many.status_code == 413


@pytest.mark.parametrize("stream", [False, True])
def test_a_full_queue_refuses_until_its_client_leaves(served, stream):
    tag = Tag()
    endless = fenced(f"def add(a, b):\n    {tag.statement}\n    while True: pass")
    body = {"problems": [ADD | {"timeout": 600}] * 64, "replies": [endless] * 64, "stream": stream}
    with served.begin("/check", body):
        eventually(tag.processes)
        assert served.post("/run_code", PRINT).status_code == 504
        refusal = served.post("/check", {"problems": [ADD], "replies": [RIGHT]})
        assert refusal.status_code == 503 and "64" in refusal.json()["detail"]
    eventually(lambda: not tag.processes())
    assert served.run("print(1)")["status"] == "Success"


def test_a_slow_answer_gives_signs_of_life_and_is_still_json(monkeypatch):
    attending = pytest.importorskip("redraft.service.attending")
    monkeypatch.setattr(attending, "SECONDS_BETWEEN_SIGNS", 0.001)
    sent = []

    async def send(message):
        sent.append(message)

    async def slow(scope, receive, send):
        while len(sent) < 3:
            await asyncio.sleep(0.001)
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": (await receive())["body"]})

    asyncio.run(attending.attend(slow, {}, b"[1]", asyncio.Future, send))
    start, *pieces = sent
    assert start["status"] == 200 and pieces[0]["body"] == b"\n"
    assert json.loads(b"".join(piece["body"] for piece in pieces)) == [1]


def test_a_token_and_then_sigterm(served, tmp_path, monkeypatch):
    with ExitStack() as stack:
        own = stack.enter_context(Served(tmp_path, "--workers", 1, token=TOKEN))
        for wrong in ({}, {"Authorization": "Bearer other"}, {"Authorization": "Basic !"}):
            assert own.post("/run_code", PRINT, **wrong).status_code == 401
        assert own.client.post("/run_code", json=PRINT, auth=("any", TOKEN)).status_code == 200
        assert own.client.get("/v1/ping").status_code == 200
        checker = api.Checker(allow_code_execution=True, checker_url=own.url)
        with pytest.raises(RunStopped, match="REDRAFT_TOKEN"):
            checker.__enter__()

        monkeypatch.setenv("REDRAFT_TOKEN", TOKEN)
        tag = Tag()
        slow = f"def add(a, b):\n    {tag.statement}\n    __import__('time').sleep(0.3)\n"
        threads = stack.enter_context(ThreadPoolExecutor())
        row = {"prompt": "Write add.", "test": "assert add(1, 2) == 3"}
        replies = [fenced(f"{slow}    return {result}") for result in ("a + b", "0")]
        checked = threads.submit(stack.enter_context(checker).check, [row] * 2, replies)
        eventually(tag.processes)
        own.process.send_signal(signal.SIGTERM)
        assert [outcome.passed for outcome in checked.result()] == [True, False]
        assert own.process.wait(60) == 0


def test_what_it_will_not_start_with(redraft, served, monkeypatch):
    assert CONSENT in redraft("serve").complaint(2)
    assert "unsafe-local" in redraft("serve", CONSENT, "--sandbox", "unsafe-local").complaint(2)
    assert "in use" in redraft("serve", CONSENT, "--port", served.port).complaint(1)
    for token in ("", "short"):  # it is refused before any socket is made
        monkeypatch.setenv("REDRAFT_TOKEN", token)
        assert "REDRAFT_TOKEN" in redraft("serve", CONSENT, "--host", "0.0.0.0").complaint(2)
