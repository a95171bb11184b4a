"""Downloads by URL, from servers on loopback."""

import gzip
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from redraft.data import download
from redraft.data.files import WebFile, digest
from redraft.data.hub import LargeHubFile
from redraft.errors import InputError, RunStopped

TEXT = b'{"task_id": "Own/0"}\n'
LARGE = b"".join(b"%d\n" % number for number in range(50_000))


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A file on a server of our own, and the data file that points to it."""
    monkeypatch.setenv("REDRAFT_DATA", str(tmp_path / "data"))
    (original := tmp_path / "rows.gz").write_bytes(gzip.compress(TEXT))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/rows.gz"
        yield original, WebFile("own/v1.jsonl.gz", url, digest(TEXT))
        server.shutdown()


def test_missing_data_is_downloaded_once_with_a_progress_bar(published, capsys):
    original, data = published
    assert data.read() == TEXT
    assert "100%" in capsys.readouterr().err
    original.unlink()
    assert data.read() == TEXT


@pytest.mark.parametrize(
    ("served", "words"),
    [(gzip.compress(b"other"), "has the hash"), (b"<html>", "cannot download"), (None, "save")],
    ids=["other rows", "not gzip", "not found"],
)
def test_a_bad_download_is_not_kept(published, served, words):
    original, data = published
    if served:
        original.write_bytes(served)
    else:
        original.unlink()
    with pytest.raises(RunStopped, match=words):
        data.read()
    assert not data.path.exists()


def test_what_is_in_the_data_folder_is_used_as_it_is(published):
    _, data = published
    data.path.parent.mkdir(parents=True)
    data.path.write_bytes(gzip.compress(b"mine"))
    assert data.read() == b"mine"


def test_a_damaged_file_in_the_data_folder_says_what_to_do(published):
    _, data = published
    data.path.parent.mkdir(parents=True)
    data.path.write_bytes(gzip.compress(TEXT)[:-9])
    with pytest.raises(InputError, match="remove it"):
        data.read()
    with pytest.raises(InputError, match="remove the file"):
        list(data.read_rows())


def test_a_large_file_is_downloaded_only_outside_a_dry_run(published, monkeypatch):
    _, data = published
    monkeypatch.setattr(download, "SMALL_DOWNLOAD_BYTES", 10)
    with download.only_small_downloads(), pytest.raises(download.DownloadTooLarge):
        data.fetch()
    assert data.read() == TEXT


class Breaking(BaseHTTPRequestHandler):
    """Sends as many bytes as it is next told to, and hangs up."""

    def do_GET(self):
        asked = self.headers.get("Range") if self.server.takes_ranges else None
        start = int(asked.removeprefix("bytes=").removesuffix("-")) if asked else 0
        self.server.asked.append((self.path, start))
        self.send_response(206 if asked else 200)
        self.send_header("Content-Length", str(len(LARGE) - start))
        self.end_headers()
        self.wfile.write(LARGE[start:][: self.server.amounts.pop(0)])

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("Content-Length", str(len(LARGE)))
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_broken_download_goes_on_where_it_stopped(tmp_path, monkeypatch, capsys, takes_ranges):
    data = LargeHubFile("own/rows.jsonl", "some/one", "a" * 40)
    with ThreadingHTTPServer(("127.0.0.1", 0), Breaking) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.asked, server.takes_ranges = [], takes_ranges
        server.amounts = [1 << 17, 1, len(LARGE)]
        monkeypatch.setenv("REDRAFT_DATA", str(tmp_path))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        with pytest.raises(RunStopped, match="try again"):
            data.fetch()
        assert not data.path.exists()
        assert data.read() == LARGE
        server.shutdown()
    path, start = server.asked[-1]
    assert path == f"/datasets/some/one/resolve/{'a' * 40}/rows.jsonl"
    went_on = start > 1 << 16
    assert went_on == takes_ranges
    assert "100%" in capsys.readouterr().err
