"""Downloads by the real client, from a server on loopback that holds rows of our own."""

import hashlib
import io
import json
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pyarrow
import pytest
from huggingface_hub import constants
from pyarrow import parquet

from redraft.benchmarks.registry import TASKS, select_tasks
from redraft.data.files import digest
from redraft.data.hub import HubFile
from redraft.errors import InputError, RunStopped
from tests.benchmarks.specimens import specimen_of
from tests.commands import read_lines
from tests.taskfiles.tasks import ADD

THEN, SINCE = "a" * 40, "b" * 40
COMMITS = [(SINCE, "2026-01-01"), (THEN, "2025-07-22"), ("c" * 40, "2024-01-01")]
# Where each publisher keeps the rows, as far as it is known.
LAYOUTS = {
    "humaneval": "openai_humaneval/test-00000-of-00001.parquet",
    "instruct-humaneval": "data/test-00000-of-00001-1f2e.parquet",
    "studenteval": "data/test-00000-of-00001.parquet",
    "mercury": "data/eval-00000-of-00001.parquet",
    "python_bugs": "bugs.jsonl",
    "conala": "data/conala-paired-test.json",
    **{
        f"codexglue_code_to_text-{name}": f"{name}/test-00000-of-00001.parquet"
        for name in ("go", "java", "javascript", "php", "python")
    },
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        self.server.paths.append(path)
        _, _, place = path.partition("/resolve/")
        commit, _, name = place.partition("/")
        if "/commits/" in path:
            usual = {"authors": [], "title": "", "message": ""}
            body = [usual | {"id": id, "date": f"{day}T12:00:00.000Z"} for id, day in COMMITS]
        elif path.startswith("/api/") and "/tree/" not in path:
            body = {"id": "some/one", "sha": THEN if "/revision/v1" in path else SINCE}
        elif "/tree/" in path:
            body = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in files]
        else:
            body = files.get(name)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("ETag", hashlib.sha1(data).hexdigest())
        self.send_header("X-Repo-Commit", commit)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(redraft, monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.files, server.paths = {"README.md": b"Not rows."}, []
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield server
        server.shutdown()


def as_file(name, rows):
    if not name.endswith(".parquet"):
        return "".join(json.dumps(row) + "\n" for row in rows).encode()
    parquet.write_table(pyarrow.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


def resized(monkeypatch, name, rows):
    task = TASKS[name]._replace(data=replace(TASKS[name].data, rows=rows), more_data=())
    monkeypatch.setitem(TASKS, name, task)
    return task


@pytest.mark.parametrize(("name", "file"), LAYOUTS.items())
def test_setup_downloads_the_pinned_rows_once(redraft, hub, monkeypatch, name, file):
    rows = specimen_of(TASKS[name]).files[0]
    task = resized(monkeypatch, name, len(rows))
    hub.files[file] = as_file(file, rows)
    assert redraft("setup", name).out == f"{name}  ready\n"
    assert read_lines(task.data.path) == rows
    pinned = THEN if "-" in task.data.revision else task.data.revision
    assert hub.paths[-1] == f"/datasets/{task.data.repository}/resolve/{pinned}/{file}"
    hub.paths.clear()
    assert (redraft("setup", name).status, hub.paths) == (0, [])


def test_apps_keeps_one_level_of_the_test_split(redraft, hub, monkeypatch):
    task = resized(monkeypatch, "apps-interview", 1)
    [[row]] = specimen_of(task).files
    del row["problem_id"]
    rows = [row | {"id": n, "difficulty": level} for n, level in enumerate(("other", "interview"))]
    hub.files |= {"train.jsonl": as_file("", rows), "test.jsonl": as_file("", rows)}
    assert list(task.load().problems) == ["1"]


def test_recodes_archive_names_each_perturbation_and_seed(redraft, hub, monkeypatch):
    task = resized(monkeypatch, "perturbed-humaneval-natgen-num_seeds_2", 2)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name in ("natgen/humaneval_Var_Names_s1.jsonl", "natgen/humaneval_Loops_s0.jsonl"):
            (member := tarfile.TarInfo(name)).size = 3
            archive.addfile(member, io.BytesIO(b"{}\n"))
    hub.files["natgen.tar.gz"] = file.getvalue()
    task.data.fetch()
    assert [tuple(row.values()) for row in read_lines(task.data.path)] == [
        ("Loops", 0),
        ("Var_Names", 1),
    ]


@pytest.mark.parametrize(
    ("content", "words"), [(None, "has 1 rows"), (b"<html>", "cannot download")]
)
def test_too_few_rows_or_a_damaged_file_is_not_kept(redraft, hub, content, words):
    task, file = TASKS["humaneval"], LAYOUTS["humaneval"]
    hub.files[file] = content or as_file(file, specimen_of(task).files[0])
    assert words in redraft("setup", "humaneval", "parity").complaint(1)
    assert not task.data.path.exists()


def test_a_count_that_was_never_seen_at_the_source_only_warns(redraft, hub, caplog):
    task, file = TASKS["multiple-js"], "humaneval-js/test-00000-of-00001.parquet"
    with pytest.raises(RunStopped, match="has 0 rows"):
        task.data.fetch()
    row = {"name": "HumanEval_0_f", "prompt": "function f(){\n", "tests": "", "stop_tokens": []}
    hub.files[file] = as_file(file, [row])
    task.data.fetch()
    assert "has 1 rows" in caplog.text and read_lines(task.data.path) == [row]


@pytest.mark.shared
@pytest.mark.parametrize("name", ["multiple-py", "multiple-mbpp-py"])
def test_the_rows_from_a_fork_are_pinned_by_their_hash(redraft, name):
    assert digest(TASKS[name].data.read()) == TASKS[name].data.md5


@pytest.mark.shared
def test_the_registrys_sizes_are_those_of_the_real_rows(redraft):
    files = {f for task in TASKS.values() for f in task.files if isinstance(f, HubFile)}
    real = {f.name: len(f.read().splitlines()) == f.rows for f in files if f.path.exists()}
    slices = {name.partition("/")[0] for name, is_whole in real.items() if not is_whole}
    assert slices == {"apps", "mercury", "codexglue-code-to-text"} and len(real) > 20


@pytest.mark.parametrize(
    ("address", "ids"),
    [("", ["t"]), (":train", ["a", "b"]), ("@v1/data/train", ["a", "b"]), ("/extra.jsonl", ["e"])],
)
def test_a_users_data_set_is_chosen_by_revision_and_split(hub, address, ids):
    shards = {"train-00000-of-00002": "a", "train-00001-of-00002": "b", "test-00000-of-00001": "t"}
    for name, task_id in shards.items():
        table = pyarrow.Table.from_pylist([ADD | {"task_id": task_id}])
        parquet.write_table(table, file := io.BytesIO())
        hub.files[f"data/{name}.parquet"] = file.getvalue()
    hub.files["extra.jsonl"] = json.dumps(ADD | {"task_id": "e"}).encode()
    [task] = select_tasks([f"hf://datasets/some/one{address}"])
    assert list(task.load().problems) == ids
    assert (THEN if "@" in address else SINCE) in hub.paths[-1]
    with pytest.raises(InputError, match=r"should choose one split.*data/test"):
        select_tasks(["hf://datasets/some/one:validation"])[0].load()
