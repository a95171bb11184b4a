"""Where the page is written, and what it says without a browser."""

import errno
import html
import json
import re
from pathlib import Path

import pytest

from redraft.report.page.keywords import syntax_of
from redraft.runtimes.languages import LANGUAGES
from tests.commands import learner
from tests.server import ScriptedServer


def words_of(path):
    page = re.sub(r"<(script|style)\b.*?</\1>", "", Path(path).read_text(), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def run(redraft, *options):
    with ScriptedServer(learner) as server:
        result = redraft.run(server, "--limit", 4, *options)
    assert result.status == 0, result.err
    return result


def test_report_prints_the_same_table_and_writes_the_page(redraft):
    table = run(redraft).out
    result = redraft("report", "out")
    assert (result.out, result.err) == (table, "The page is out/report.html.\n")
    words = words_of("out/report.html")
    assert table.splitlines()[0] in words
    assert "single turn 25.0 [4.6, 69.9] after 1 round 50.0* [15.0, 85.0] 1 fixed" in words
    assert "Before you quote this starter is partial: 4 of its 20 problems." in words
    assert "pass@1 plus against tokens" in words
    assert "wrong_answer 3 3 samples: wrong_answer 1 fixed in round 1 1 sample" in words


def test_an_ablation_is_reported_as_it_was_run(redraft):
    table = run(redraft, "--feedback", "execution,resample").out
    assert redraft("report", "out", "--out", "new/page.html").out == table
    assert "until all tests pass; execution feedback from all" in words_of("new/page.html")
    assert not Path("out/report.html").exists()
    compared = redraft("compare", "out", "--json")
    assert compared.err == "The page is out/comparison.html.\n"
    assert compared.json["pairs"][0]["difference"] == 0.5
    assert "minus resample" in words_of("out/comparison.html")
    assert "+50.0" in words_of("out/comparison.html")


@pytest.fixture
def scored(redraft):
    assert redraft.score([{"task_id": 0, "solution": "No idea."}], "--out", "out").status == 0


@pytest.mark.usefixtures("scored")
def test_a_folder_that_cannot_be_written_still_gives_its_table(redraft, monkeypatch):
    def refuse(*_):  # permissions would not bind root
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "replace", refuse)
    result = redraft("report", "out", "--json")
    assert result.scores == [0]
    assert "No page was written" in result.err and "--out FILE" in result.err
    assert "Read-only" in redraft("report", "out", "--out", "page.html").complaint(2)


@pytest.mark.usefixtures("scored")
def test_the_page_replaces_neither_a_record_nor_a_folder(redraft):
    for command in (["report", "out"], ["compare", "out", "out"]):
        assert "own record" in redraft(*command, "--out", "out/replies.jsonl").complaint(2)
        assert "not a file" in redraft(*command, "--out", ".").complaint(2)


@pytest.mark.usefixtures("scored")
def test_a_broken_reference_and_a_task_left_out_are_told(redraft):
    attempts, manifest = Path("out/attempts.jsonl"), Path("out/run.json")
    attempts.write_text(attempts.read_text().replace('"unpassable": false', '"unpassable": true'))
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"left_out": {"t": "no d"}}))
    assert redraft("report", "out").status == 0
    words = words_of("out/report.html")
    assert "t was not run: no d" in words
    doubts = words[words.index("Before you quote this") : words.index("Every figure")]
    assert "the references of 1 of 1 problem fail here" in doubts
    assert doubts.count("reference") == 1


def test_a_run_that_is_named_after_its_model_is_named_once(redraft):
    run(redraft, "--out", "m")
    run(redraft, "--model", "other")
    assert redraft("compare", "m", "out").status == 0
    words = words_of("comparison.html")
    assert "Light / dark m: chat mode" in words and "tests. out: other: chat mode" in words


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_has_its_keywords(language):
    words = dict(syntax_of(language, ["if let return zebra"])["words"])
    assert words and "zebra" not in words
