"""The manual's commands run, its links lead somewhere, and its task list is the registry's."""

import json
import re
import runpy
import shlex
from pathlib import Path

import pytest

from redraft.cli.flags import settings_from
from redraft.cli.main import Parser, add_command
from redraft.data import files as data
from redraft.errors import RunStopped
from redraft.registry import TASKS
from tests.benchmarks.specimens import harness, specimen_of, write_data
from tests.commands import fenced, write_lines
from tests.conftest import ROOT
from tests.server import ScriptedServer

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_DATA = ("humanevalplus", "mbppplus", "humaneval", "mbpp")
# A real model, a service, a toolchain, an environment or an engine. These are only parsed.
NEEDS_MORE = re.compile(
    r"^setup|^serve|checker-url"
    r"|^(run|harness) (?!.*(URL|load_generations|model\.yaml))|docker|codebench|ds1000"
    r"|polyglot|swe-bench"
    r"|multiple-|humaneval(synth|fix|explain)|OUTPUTS|\$"
    r"|sales"  # tests/taskfiles/test_questions.py runs these, on the page's own files
)
RUN_FOLDERS = {"runs/a": "execution", "runs/b": "retry", "runs/ablation": "retry,resample"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    words = (shlex.split(line, comments=True) for line in lines if line.startswith("redraft "))
    return [" ".join(map(shlex.quote, one[1 : (*one, ">").index(">")])) for one in words]


@pytest.fixture
def server(redraft, monkeypatch):
    def offline(self, file):
        raise RunStopped("no network")

    for kind in data.DataFile.__subclasses__():
        monkeypatch.setattr(kind, "download", offline)
    for name in WITH_DATA:
        write_data(TASKS[name], specimen_of(TASKS[name]).files)
    Path("configs").symlink_to(ROOT / "configs")
    with ScriptedServer(lambda request: fenced(harness.RIGHT)) as server:
        Path("model.yaml").write_text(json.dumps({"model": "m", "base_url": server.url}))
        yield server


def provide(redraft, server, words):
    """The reader's own files, that a command names and no earlier one has made."""
    for word in (word for word in words if not Path(word).exists()):
        if "--samples" in words and re.search(r"\.jsonl(\.gz)?$", word):
            write_lines(word, [{"task_id": "HumanEval/0", "solution": harness.RIGHT}])
        elif word.startswith("runs/") and words[words.index(word) - 1] != "--out":
            options = ("--feedback", RUN_FOLDERS.get(word, "execution"), "--out", word)
            assert redraft.run(server, *options, task="humanevalplus").status == 0


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_documented_commands(redraft, server, monkeypatch, page):
    if page.name == "questions.md":  # its commands name the file that it has the reader save
        Path("sales.yaml").write_text(blocks(page, "yaml")[0])
    for command in commands(page):
        name, *words = shlex.split(command.replace("URL", server.url))
        if NEEDS_MORE.search(command):
            add_command(parser := Parser(allow_abbrev=False), name)
            arguments = parser.parse_intermixed_args(words)
            if name in ("run", "score", "check"):
                settings_from(arguments)
            continue
        provide(redraft, server, words)
        for module, own_class in re.findall(r"--feedback (\w+):(\w+)", command):
            [source] = [code for code in blocks(page, "python") if f"class {own_class}(" in code]
            Path(f"{module}.py").write_text(source)
            monkeypatch.syspath_prepend(Path.cwd())
        result = redraft(name, *words)
        assert result.status == (3 if "--fail-under" in words else 0), (command, result.err)


def test_the_documented_python(server, capsys):
    for code in blocks(ROOT / "docs" / "python.md", "python"):
        exec(code.replace('"URL"', f"{server.url!r}, limit=1"), {})
        assert "single turn" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "code", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_task_list_is_current(capsys):
    runpy.run_path(str(ROOT / "scripts" / "list-tasks"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs" / "task-list.md").read_text()
