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

from redraft import registry
from redraft.benchmarks import catalog
from redraft.data import download
from redraft.data.files import digest
from redraft.data.hub import HubFile
from redraft.errors import InputError, RunStopped
from redraft.registry import TASKS, select_tasks
from tests.benchmarks.specimens import specimen_of
from tests.commands import read_lines
from tests.server import ScriptedServer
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
    """Serves `server.files` as every data set's files."""

    def do_GET(self):
        server, path = self.server, unquote(urlsplit(self.path).path)
        server.paths.append(path)
        commit, _, name = path.partition("/resolve/")[2].partition("/")
        if name and server.refusal:
            status, code = server.refusal
            self.reply(status, b"", {"X-Error-Code": code})
        elif name in server.files:
            content = server.files[name]
            headers = {"ETag": hashlib.sha1(content).hexdigest(), "X-Repo-Commit": commit}
            self.reply(200, content, headers | {"X-Linked-Size": self.size_of(name)})
        elif name:
            self.reply(404, b"", {})
        else:
            self.reply(200, json.dumps(self.api_answer(path)).encode(), {})

    def api_answer(self, path):
        if "/commits/" in path:
            usual = {"authors": [], "title": "", "message": ""}
            return [usual | {"id": id, "date": f"{day}T12:00:00.000Z"} for id, day in COMMITS]
        if "/tree/" in path:
            usual = {"type": "file", "oid": "0"}
            return [usual | {"path": n, "size": self.size_of(n)} for n in self.server.files]
        return {"id": "some/one", "sha": THEN if "/revision/v1" in path else SINCE}

    def size_of(self, name):
        return self.server.stated_size or len(self.server.files[name])

    def reply(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.server.bytes_sent += len(body)
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(redraft, monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.files = {"README.md": b"Not rows."}
        server.paths = []
        server.bytes_sent = 0
        server.refusal = None  # the status and the code with which each file is refused
        server.stated_size = None  # of each file, in place of its real size
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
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


def test_setup_downloads_the_tables_that_dabench_names(redraft, hub, monkeypatch):
    task = TASKS["dabench"]._replace(needs=())
    monkeypatch.setitem(TASKS, "dabench", task)
    for file, rows in zip(task.files, specimen_of(task).files, strict=True):
        file.path.parent.mkdir(parents=True, exist_ok=True)
        file.path.write_bytes(as_file("", rows))
    monkeypatch.setattr(catalog, "GITHUB", f"http://127.0.0.1:{hub.server_port}/resolve/all")
    table = catalog.dabench_file("da-dev-tables/pears.csv")
    assert "pears.csv" in redraft("setup", "dabench").complaint(1)
    hub.files[table.url.partition("/all/")[2]] = b"name\nBosc\n"
    assert redraft("setup", "dabench").out == "dabench  ready\n"
    assert table.path.read_text() == "name\nBosc\n"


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
    ("content", "words"), [(None, "has 1 row in"), (b"<html>", "cannot download")]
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
    assert "has 1 row in" in caplog.text and read_lines(task.data.path) == [row]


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


def load_ids(address):
    [task] = select_tasks([address])
    return list(task.load().problems)


@pytest.fixture
def cached_train_split(hub):
    hub.files["train.jsonl"] = as_file("", [ADD | {"task_id": "train"}])
    hub.files["test.jsonl"] = as_file("", [ADD | {"task_id": "test"}])
    load_ids("hf://datasets/some/one:train")


def test_a_cached_data_set_is_read_offline(hub, cached_train_split, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.paths.clear()
    assert load_ids("hf://datasets/some/one:train") == ["train"]
    assert hub.paths == []


def test_a_cached_data_set_is_read_when_the_hub_is_down(hub, cached_train_split, caplog):
    hub.shutdown()
    hub.server_close()
    assert load_ids("hf://datasets/some/one:train") == ["train"]
    assert "the copy in the cache is used" in caplog.text


def test_offline_one_split_never_stands_in_for_another(cached_train_split, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(RunStopped, match="cannot download some/one"):
        load_ids("hf://datasets/some/one")


# A task of each kind that is downloaded from the Hub, and a file that it needs.
ON_THE_HUB = {
    "hf://datasets/some/one": "test.jsonl",
    "humaneval": LAYOUTS["humaneval"],
    "livecodebench-release_v1": "test.jsonl",
}


@pytest.mark.parametrize(("task", "file"), ON_THE_HUB.items())
@pytest.mark.parametrize("refusal", [(401, "GatedRepo"), (403, "GatedRepo"), (401, ""), (403, "")])
def test_a_gated_data_set_says_what_to_do(hub, task, file, refusal):
    hub.files[file] = b"{}"
    hub.refusal = refusal
    with pytest.raises(InputError, match=r"gated.*`hf auth login` or set HF_TOKEN"):
        load_ids(task)


@pytest.mark.parametrize(("task", "file"), ON_THE_HUB.items())
def test_a_dry_run_starts_no_large_download(redraft, hub, task, file):
    hub.files[file] = b" " * 100_000
    hub.stated_size = 1_250_000_000
    model = ("--model", "m", "--base-url", f"http://127.0.0.1:{hub.server_port}")
    complaint = redraft("run", task, *model, "--dry-run").complaint(1)
    assert "takes 1,250 MB" in complaint and "redraft setup" in complaint
    assert hub.bytes_sent < 100_000


def test_a_dry_run_downloads_a_small_data_set(redraft, hub):
    hub.files["test.jsonl"] = as_file("", [ADD])
    with ScriptedServer(lambda request: "") as server:
        result = redraft.run(server, "--dry-run", "--json", task="hf://datasets/some/one")
    assert "def add" in str(result.json["first_prompt"])


def test_a_dry_run_of_every_task_names_the_large_ones_and_counts_the_rest(
    redraft, hub, monkeypatch
):
    large = ("apps-introductory", "apps-interview", "apps-competition")
    humaneval = resized(monkeypatch, "humaneval", 1)
    tasks = {name: TASKS[name] for name in large} | {"humaneval": humaneval}
    monkeypatch.setattr(registry, "TASKS", tasks)
    monkeypatch.setattr(download, "SMALL_DOWNLOAD_BYTES", 100_000)
    hub.files["test.jsonl"] = b" " * 200_000
    rows = specimen_of(humaneval).files[0][:1]
    hub.files[LAYOUTS["humaneval"]] = as_file(".parquet", rows)
    with ScriptedServer(lambda request: "") as server:
        estimate = redraft.run(server, "--dry-run", "--json", task="harness-all").json
    assert tuple(estimate["left_out"]) == large
    assert estimate["most"]["requests"] == 1
