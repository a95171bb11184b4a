"""`--prompts published`, on files of our own that have the shape of the authors'."""

import json
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from redraft.benchmarks.published.files import FILES
from redraft.data.files import digest
from redraft.registry import TASKS
from tests.benchmarks.specimens import specimen_of, write_data
from tests.commands import fenced, write_task
from tests.server import ScriptedServer

SOURCES = {
    "livecodebench": r'''
open("ran", "w")
class Constants:
    SYSTEM_MESSAGE_GENERIC = f"Be exact."
    FORMATTING_MESSAGE_WITH_STARTER_CODE = "Fill {{ 1 + 1 }} {% raw %} é\\n."
    FORMATTING_WITHOUT_STARTER_CODE = "Read it."
def get_generic_question_template_answer(one):
    """Not a part of the prompt."""
    text = f"Task: {one.text}\n"
    if one.starter:
        text += f"How: {Constants.FORMATTING_MESSAGE_WITH_STARTER_CODE}\n"
        text += f"<{one.starter}>\n"
    else:
        text += f"How: {Constants.FORMATTING_WITHOUT_STARTER_CODE}\n"
        text += "<>\n"
    return text + "Go.\n\n"
''',
    "cruxeval": r"""
def make_direct_input_prompt(s):
    return f"Find it.\n{code}\nassert f(??) == {output}\n[/PYTHON]\n[ANSWER]\n"
def make_direct_output_prompt(s):
    return f"Run it.\n{code}\nassert f({input}) == ??\n[/PYTHON]\n[ANSWER]\n"
""",
    "cruxeval-chat": 'def ask():\n    system_prompt = "Be quick."',
    "interpreter": r"""
def build_humaneval_instruction(language, question):
    return "Finish ({}):\n{}\nin {}, {}.\n".strip().format()
build_mbpp_instruction = "Do:\n{}in {}, {}.\n"
def generate_multi_round():
    prompt += "\n{}\nUser: It gave: {}\n".format()
""",
    "interpreter-human": r"""
def build_gpt_prompt():
    return "Advise on {} | {} | {}".format()
def generate_multi_round():
    prompt += "\n{}\nUser: {}\n".format()
    prompt += "Model: {}\nUser: {}\n".format()
""",
    "interpreter-oracle": 'def build_gpt_prompt():\n    return "Knowing {} | {} | {} | {}"',
    "interpreter-failures": """
def unsafe_execute():
    return ["", "", "", "", "", "", "", f"{a} should be {b}, not {c}", "", "", "", "", "Slow."]
""",
    "conala": 'def get_prompt():\n    entry = "One line, please:\\n"',
    "concode": 'def get_prompt():\n    entry = "In Java:"',
}
PUBLISHED = ("--prompts", "published")


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def authors(redraft, monkeypatch):
    """Serves our files in place of the authors'. No other file can be downloaded."""
    folder = Path("served").resolve()
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=folder)) as server:
        for name, file in FILES.items():
            content = SOURCES.get(name, "").encode()
            (folder / name).write_bytes(content)
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            monkeypatch.setitem(FILES, name, replace(file, url=url, md5=digest(content)))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield folder
        server.shutdown()


def run(redraft, task, *options, reply="No.", rounds=0):
    """Gives the result of a run of one problem, and its requests."""
    if task in TASKS and not all(file.path.exists() for file in TASKS[task].files):
        write_data(TASKS[task], specimen_of(TASKS[task]).files)
    asked = []
    with ScriptedServer(lambda request: asked.append(request) or reply) as server:
        result = redraft.run(server, "--limit", 1, "--rounds", rounds, *options, task=task)
    return result, asked


def contents(request):
    return [message["content"] for message in request["messages"]]


def test_livecodebench_gets_its_authors_words_as_text_and_no_warning(redraft):
    result, [request] = run(redraft, "livecodebench-release_v1", *PUBLISHED)
    row = next(iter(TASKS["livecodebench-release_v1"].load().rows.values()))
    how = "How: Fill {{ 1 + 1 }} {% raw %} é\\n."
    question = f"Task: {row.question_content}\n{how}\n<{row.starter_code}>\nGo.\n\n"
    assert contents(request) == ["Be exact.", question]
    assert result.status == 0 and "not comparable" not in result.out
    assert not Path("ran").exists()


@pytest.mark.parametrize(("wanted", "order"), [("input", "Find it."), ("output", "Run it.")])
@pytest.mark.parametrize("mode", ["chat", "base"])
def test_cruxeval_ends_in_one_tag_in_either_mode(redraft, wanted, order, mode):
    _, [request] = run(redraft, f"cruxeval-{wanted}", *PUBLISHED, "--mode", mode)
    problem = next(iter(TASKS[f"cruxeval-{wanted}"].load().problems.values()))
    prompt = f"{order}\n{problem.prompt}\n[/PYTHON]\n[ANSWER]\n"
    if mode == "chat":
        assert contents(request) == ["Be quick.", prompt]
    else:
        assert request["prompt"] == prompt


def test_the_papers_config_has_its_words_in_every_round(redraft):
    write_task({"canonical_solution": "    return x\n", "base_input": [[1]]})
    reply = fenced("def f(x):\n    return 0")
    _, asked = run(redraft, "humanevalplus", "--config", "paper-execution", reply=reply, rounds=2)
    first = 'Finish (python):\ndef f(x):\n    """A test."""\nin python, python.'
    turn = f"{reply}\nUser: It gave: f(1) should be 1, not 0\n"
    assert contents(asked[-1]) == [f"{first}\n{turn}Model: {turn}"]
    assert "Model: " in redraft("show", "out", 0).out


def test_a_raw_prompt_of_the_harness(redraft):
    result, [request] = run(redraft, "conala", *PUBLISHED, "--mode", "base")
    assert request["prompt"].startswith("One line, please:\n\nInstruction:\n")
    assert "not comparable" not in result.out


def test_the_users_own_words_come_first(redraft):
    Path("own.yaml").write_text(json.dumps({"templates": {"cruxeval_instruction": "Mine."}}))
    options = ("--config", "own.yaml", "--system-prompt", "")
    _, [request] = run(redraft, "cruxeval-input", *PUBLISHED, *options)
    assert contents(request) == ["Mine."]


def test_a_run_resumes_with_the_same_words_only(redraft):
    assert run(redraft, "cruxeval-input", *PUBLISHED)[0].status == 0
    result, asked = run(redraft, "cruxeval-input", *PUBLISHED)
    assert (result.status, asked) == (0, [])
    assert "--prompts was 'published'" in run(redraft, "cruxeval-input")[0].complaint(2)


def test_a_download_with_another_hash_is_not_used(redraft, authors):
    (authors / "cruxeval").write_text("changed = 1")
    result, asked = run(redraft, "cruxeval-input", *PUBLISHED)
    assert "it was not kept" in result.err and not asked


def test_a_saved_file_with_another_hash_is_not_used(redraft):
    FILES["cruxeval"].path.parent.mkdir(parents=True)
    FILES["cruxeval"].path.write_text("changed = 1")
    result, _ = run(redraft, "cruxeval-input", *PUBLISHED)
    assert "is not the published file" in result.complaint(2)


@pytest.mark.parametrize(
    ("task", "mode", "complaint"),
    [
        ("starter", "chat", "starter has no published prompt"),
        ("humaneval", "chat", "is raw text; use --mode base"),
        ("livecodebench-release_v1", "base", "for chat models"),
    ],
)
def test_a_task_without_published_words_is_refused(redraft, task, mode, complaint):
    result, asked = run(redraft, task, *PUBLISHED, "--mode", mode)
    assert complaint in result.complaint(2) and not asked


def test_tasks_with_different_system_prompts_need_a_run_each(redraft):
    write_data(TASKS["cruxeval-input"], specimen_of(TASKS["cruxeval-input"]).files)
    result, _ = run(redraft, "livecodebench-release_v1", "cruxeval-input", *PUBLISHED)
    assert "a run of its own" in result.complaint(2)


def test_an_entry_of_a_sweep_finds_its_folder_though_that_holds_the_published_words(redraft):
    def sweep(*entries):
        listed = json.dumps([{"model": "m"} | entry for entry in entries])
        result, asked = run(redraft, "cruxeval-input", *PUBLISHED, "--sweep", listed)
        assert result.status == 0, result.err
        return [contents(request)[0] for request in asked]

    own = {"system_prompt": "Mine."}
    assert sweep({}) == ["Be quick."]
    assert sweep(own, {}) == ["Mine."]
    assert sweep({}, {"temperature": 0.5}, own) == ["Be quick."]


def test_a_models_runs_with_each_tasks_own_words_share_a_row_of_the_papers_table(redraft):
    for task in ("livecodebench-release_v1", "cruxeval-input"):
        run(redraft, task, *PUBLISHED, "--out", f"runs/{task}")
    _, row = redraft("compare", "runs", "--layout", "paper", "--format", "csv").out.splitlines()
    assert row.startswith("m,,0,0.0,0.0,0.0,")
