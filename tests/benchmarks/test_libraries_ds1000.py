import json
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import pytest

from redraft.benchmarks.catalog import DS1000
from redraft.data.files import WebFile
from redraft.extraction.python.snippets import cleaned, snippet_of
from redraft.registry import TASKS
from redraft.suites.libraries import Libraries
from tests.benchmarks.specimens.libraries import (
    QUESTION,
    ds1000_row,
    old_archive,
    use_environment,
)
from tests.commands import CONSENT, fenced, write_lines
from tests.server import ScriptedServer

TASK, INSERTION = "ds1000-all-completion", "ds1000-numpy-insertion"
IN_A_FUNCTION = "def f(a):\n[insert]\nresult = f(a)"
ANSWERS = {
    "result = sorted(a)": None,
    "a.reverse()\nresult = a": {"status": "wrong_answer", "actual": "[2, 1, 3]", "hidden": False},
    "result = [1, 2, 3]": {"status": "wrong_answer", "expected": "[7, 9]", "hidden": True},
    "result = [x for x in sorted(a)]": {"status": "wrong_answer", "actual": None, "hidden": True},
    "b = 1\nresult = a.nothing": {
        "status": "exception",
        "traceback": [{"line": 2, "function": "<module>", "source": "result = a.nothing"}],
    },
    "import os; os._exit(0)": {"status": "exception"},
    "raise SystemExit": {"status": "exception"},
}


@pytest.fixture
def bare(redraft, request):
    use_environment(request)


def require_known_verdicts(redraft, task_id, task):
    attempts = redraft.attempts(task_id, ANSWERS, task=task)
    for attempt, wanted in zip(attempts, ANSWERS.values(), strict=True):
        failure = attempt["failure"]
        assert (failure and {name: failure[name] for name in wanted or ()}) == wanted, attempt
    return attempts


@pytest.mark.environment
def test_verdicts_in_the_2024_format(redraft, bare):
    write_lines("data/ds1000/test.jsonl.gz", [ds1000_row()])
    assert require_known_verdicts(redraft, "0", TASK)[1]["failure"]["input"] == "[3, 1, 2]"
    unset = redraft.score([{"task_id": 0, "completion": "b = 1"}], "--out", "o", task=TASK)
    assert unset.status == 0 and "does not set `result`" in Path("o/attempts.jsonl").read_text()


@pytest.mark.environment
def test_the_old_archive_is_downloaded_and_judged(redraft, bare, monkeypatch):
    Path("served.zip").write_bytes(old_archive())
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=".")) as server:
        Thread(target=server.handle_request).start()
        url = f"http://127.0.0.1:{server.server_port}/served.zip"
        task = TASKS[INSERTION]
        monkeypatch.setitem(TASKS, INSERTION, task._replace(data=WebFile(task.data.name, url)))
        require_known_verdicts(redraft, "291", INSERTION)
    with ScriptedServer(lambda asked: "") as server:
        refused = redraft.run(server, "--mode", "base", task=INSERTION)
    assert "ds1000_insertion_completion" in refused.complaint(2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(old_archive()[:-30], "remove it"), (old_archive(without="ans/ans2.pkl"), "q0: not a")],
    ids=["cut off", "no answer"],
)
def test_a_damaged_archive_is_named(redraft, content, cause):
    Path("data/ds1000").mkdir(parents=True)
    Path("data/ds1000/ds1000_data.zip").write_bytes(content)
    assert cause in redraft("check", INSERTION, CONSENT).complaint(2)


@pytest.mark.environment
def test_scores_by_library_and_under_the_harnesss_key(redraft, bare):
    # The harness finds a problem by its reference, so it would judge the second by the first.
    other = ds1000_row(1, "Pandas", gap="[insert]\nresult = list(result)")
    write_lines("data/ds1000/test.jsonl.gz", [ds1000_row(), other])
    answer = "result = tuple(sorted(a))"
    samples = [{"task_id": number, "completion": answer} for number in (0, 1)]
    [round] = redraft.score(samples, "--json", task=TASK).rounds
    rates = {name: group["metrics"]["pass@1"] for name, group in round["groups"].items()}
    assert rates == {"Numpy": 0, "Pandas": 1}
    Path("g.json").write_text(json.dumps([[answer], [answer]]))
    flags = ["--tasks", TASK, "--load_generations_path", "g.json", "--allow_code_execution"]
    assert redraft("harness", *flags).status == 0
    results = json.loads(Path("evaluation_results.json").read_text())
    assert results[TASK] == {"mean pass@1 accuracy (1 samples)": 0.5}


def test_a_completion_keeps_its_indentation():
    assert cleaned("<code>\n    return a\n</code>\nmore") == "\n    return a\n"
    assert cleaned("```python\nb = 1\n```\nThis sets b.") == "\nb = 1\n"


@pytest.mark.parametrize(
    ("reply", "gap", "code"),
    [
        (fenced("import os\na = [3, 1, 2]\nresult = a"), "[insert]", "import os\nresult = a"),
        (fenced("b = a\na = [3, 1, 2]"), "[insert]", "b = a\na = [3, 1, 2]"),
        (f"{fenced('result = a')}\nIt gives:\n```\n[1, 2]\n```", "[insert]", "result = a"),
        ("Like so:\n<code>\nresult = a\n</code>\nEND SOLUTION", "[insert]", "result = a"),
        ("I do not know how.", "[insert]", ""),
        (f"{fenced('result = a')}\nSo:\n{fenced('print(result)')}", "[insert]", "result = a"),
        (fenced("def g(): ...\na = [3, 1, 2]\ng()"), "[insert]", "def g(): ...\ng()"),
        (fenced("result = a"), "def g(x):\n    return x\n[insert]", "result = a"),
        (fenced("# Body\n    return a"), IN_A_FUNCTION, "# Body\n    return a"),
        (
            fenced("def f(a):\n    return g(a)\ndef g(x):\n    return x"),
            IN_A_FUNCTION,
            "    def g(x):\n        return x\n    return g(a)",
        ),
        (fenced("b = a\nreturn b"), IN_A_FUNCTION, "    b = a\n    return b"),
        (fenced("    b = a\n    return b"), IN_A_FUNCTION, "    b = a\n    return b"),
        (
            fenced("import os\ndef f(a=example):\n  return a\nprint(f())"),
            IN_A_FUNCTION,
            "    import os\n    return a",
        ),
    ],
)
def test_a_chat_reply_is_fitted_to_the_gap(reply, gap, code):
    assert snippet_of(reply, QUESTION, gap) == code


def test_a_set_up_with_a_semicolon_in_a_string_is_left_out():
    assert snippet_of(fenced("a = '&lt;'\nb = a"), "<code>\na = '&lt;'\n</code>", "") == "b = a"


def test_a_figure_that_the_prompt_wipes_is_drawn_again():
    code = "plt.plot(x)\nplt.grid()"
    assert snippet_of(fenced(code), "plt.plot(x)\nplt.clf()\n# SOLUTION START", "") == code


@pytest.mark.parametrize(
    ("given", "code", "is_warm"),
    [
        ("import scipy.stats", "x = scipy.stats.norm", True),
        ("import scipy", "from scipy import stats\nx = scipy.stats.norm", True),
        ("import scipy", "x = scipy.stats.norm", False),
        ("import numpy", "import os, sklearn as sk\nx = sk.cluster.KMeans", False),
        ("import scipy", "    return scipy.stats.norm", False),
        ("import numpy", '"""Returns a matplotlib.axes.Axes."""', True),
        ("import math", "import numpy", False),
    ],
)
def test_a_warm_interpreter_makes_up_for_no_missing_import(given, code, is_warm):
    assert bool(Libraries(DS1000, given).preload(code)) == is_warm
