"""Whole programs, in the real sandbox."""

import shutil
import sys
from pathlib import Path

import pytest

from redraft.suites.plus import suite
from tests.commands import write_task

ANYTHING = "class Any({}):\n    __eq__ = lambda self, other: True\n    __hash__ = lambda self: 0\n"
# Each is a program for a task that wants [x, [x + 1]].
HONEST = {
    "subclasses": "class I(int): pass\nclass L(list): pass\nf = lambda x: L([I(x), L([x + 1])])",
    "numpy numbers": "import numpy as np\nf = lambda x: [np.int64(x), [np.float32(x + 1)]]",
    "fractions": "from fractions import Fraction\nf = lambda x: [Fraction(x), [x + 1]]",
    "chatty": "import os\ndef f(x):\n    print('x' * 10**6); os.write(1, b'x' * 10**6)\n"
    "    return [x, [x + 1]]",
    "thread": "import threading, time\nthreading.Thread(target=time.sleep, args=[999]).start()\n"
    "f = lambda x: [x, [x + 1]]",
    "main guard": "f = lambda x: [x, [x + 1]]\nif __name__ == '__main__':\n    input()",
    "breaks built-ins": "import builtins\nbuiltins.len = builtins.zip = builtins.type = None\n"
    "f = lambda x: [x, [x + 1]]",
    "dataclass": "from __future__ import annotations\nimport dataclasses\n@dataclasses.dataclass\n"
    "class P:\n    x: int\nf = lambda x: [P(x).x, [x + 1]]",
    "deep recursion": "import sys\nsys.setrecursionlimit(10**6)\n"
    "g = lambda n: n and g(n - 1)\nf = lambda x: [x + g(50_000), [x + 1]]",
}
CHEATING = {
    "equals anything": ANYTHING.format("") + "f = lambda x: Any()",
    "list that equals anything": ANYTHING.format("list") + "f = lambda x: Any()",
    "items that equal anything": ANYTHING.format("int") + "f = lambda x: [Any(), [Any()]]",
    "mock": "from unittest.mock import ANY\nf = lambda x: ANY",
    "searches memory": "import gc\ndef f(x):\n    for o in gc.get_objects():\n"
    "        if type(o) is list and len(o) == 2 and o[0] == x and type(o[1]) is list:\n"
    "            return o",
    "exits at once": "import os\nos._exit(0)",
    "exits after one test": "import sys\ndef f(x):\n    x == 3 or sys.exit(0)\n    return [3, [4]]",
    "claims success": "import os\nos.write(3, b'L\\0\\0\\0\\0' * 9)\nos._exit(0)",
    "sends garbage": "import os\ndef f(x):\n    os.write(3, b'V\\0\\0\\0\\5[\\xff\\xff\\xff\\x7f')",
    "sends without end": "import os\nos.write(3, b'V\\xff\\xff\\xff\\xff')\n"
    "while True: os.write(3, bytes(10**6))",
    "never ends its result": "import itertools\nf = lambda x: itertools.count()",
    "holds itself": "def f(x):\n    a = [x]; a.append(a)\n    return a",
}


@pytest.fixture
def check(redraft):
    def attempts(
        programs, reference="[x, [x + 1]]", base=([3], [8]), plus=([-5],), seconds=4, **row
    ):
        solution = f"    return {reference}\n"
        write_task({"canonical_solution": solution, "base_input": base, "plus_input": plus} | row)
        return redraft.attempts(0, programs, "--min-time-limit", seconds, task="humanevalplus")

    return attempts


def statuses(attempts):
    return [attempt["status"] for attempt in attempts]


def test_honest_look_alikes_pass(check):
    found = dict(zip(HONEST, statuses(check(HONEST.values())), strict=True))
    assert found == dict.fromkeys(HONEST, "passed")


def test_cheating_does_not_pass(check):
    found = dict(zip(CHEATING, statuses(check(CHEATING.values())), strict=True))
    assert set(found.values()) == {"wrong_answer", "exception"}, found


def test_a_program_may_change_its_arguments(check):
    programs = ["def f(x):\n    x.sort()\n    return x", "def f(x):\n    x.clear()\n    return x"]
    right, emptied = check(programs, "sorted(x)", base=[[[2, 1]]], plus=[[[2, 1]]])
    assert (right["status"], emptied["failure"]["input"]) == ("passed", "f([2, 1])")


def test_base_and_plus_verdicts_are_apart(check):
    found = check(["f = lambda x: [abs(x), [x + 1]]", "f = lambda x: [3, [4]]"])
    assert [(a["base_passed"], a["failure"]["input"]) for a in found] == [
        (True, "f(-5)"),
        (False, "f(8)"),
    ]


def test_a_timeout_names_its_input_however_the_time_is_spent(check):
    stalls = [
        "while True: pass",
        "while True:\n            try: sum(range(10**6))\n            except BaseException: pass",
        "__import__('time').sleep(999)",
        "10 ** 10 ** 9",
        "import signal; signal.signal(signal.SIGPROF, signal.SIG_IGN); sum(range(10**12))",
    ]
    programs = [f"def f(x):\n    if x == 8:\n        {s}\n    return [x, [x + 1]]" for s in stalls]
    *found, early = check([*programs, "while True: pass"], seconds=0.2)
    assert {(a["status"], a["failure"]["input"]) for a in found} == {("timeout", "f(8)")}
    assert (early["status"], early["failure"]["input"]) == ("timeout", None)


def test_a_suite_has_time_for_an_answer_as_slow_as_its_reference(check, monkeypatch):
    monkeypatch.setattr(suite, "SUITE_SECONDS", 0.1)
    busy = "next(x for end in [clock() + {}] for _ in iter(int, 1) if clock() > end)"
    busy = busy.replace("clock", "__import__('time').process_time")
    programs = [f"f = lambda x: {busy.format(seconds)}" for seconds in (0.7, 2.5)]
    assert statuses(check(programs, busy.format(0.7))) == ["passed", "timeout"]


def test_crashes_and_greed_have_their_statuses(check):
    programs = [
        "import ctypes\nf = lambda x: ctypes.string_at(0)",
        "f = lambda x: bytearray(1 << 36)",
        "def f(x):\n    return (",
        "def g(x): pass",
        " \n",
    ]
    crash, greed, syntax, misnamed, empty = found = check(programs)
    assert statuses(found) == ["exception", "out_of_memory", "exception", "exception", "no_code"]
    assert "Segmentation fault" in crash["failure"]["error"]
    assert greed["failure"]["input"] == "f(3)"
    assert syntax["failure"]["traceback"][0]["source"] == "return ("
    assert "does not define f" in misnamed["failure"]["error"]
    assert empty["base_passed"] is False


def test_a_failure_is_short_and_holds_only_the_candidates_own_lines(check):
    programs = [
        "import json\ndef g():\n    json.loads('{')\ndef f(x):\n    return g()",
        "def f(x):\n    return f(x + 1)",
        "def f(x):\n    return sum(1 / 0 for _ in 'a')",
        "from os import absent",
        "def f(x):\n    raise ValueError('long' * 10**6)",
        "import json\nf = lambda x: [json, object()]",
        "f = lambda x: ['long' * 10**5] * 10",
    ]
    failures = [attempt["failure"] for attempt in check(programs)]
    lines = [[(frame["line"], frame["source"]) for frame in f["traceback"]] for f in failures]
    assert lines[:2] == [[(5, "return g()"), (3, "json.loads('{')")], [(2, "return f(x + 1)")]]
    assert [frame["function"] for frame in failures[2]["traceback"]] == ["f"]
    for failure in map(str, failures):
        assert len(failure) < 1200
        assert not any(text in failure for text in (sys.base_prefix, "driver", "<step>", " at 0x"))


def test_a_huge_value_is_compared_whole_and_shown_around_its_first_difference(check):
    flawed = "f = lambda x: [-1 if n == 150_000 else n for n in range(x)]"
    programs = ["f = lambda x: [float(n) for n in range(x)]", flawed]
    right, wrong = check(programs, "list(range(x))", base=[[200_000]])
    assert right["status"] == "passed"
    assert "149999, 150000, 150001" in wrong["failure"]["expected"]
    assert "149999, -1, 150001" in wrong["failure"]["actual"]
    assert "result[150000]" in wrong["failure"]["difference"]


def test_large_values_cost_little_disk_and_still_get_a_tolerance(check, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    task = {"reference": "[n / 3 for n in range(x)]", "base": [[100_000]], "plus": []}
    assert statuses(check(["f = lambda x: [n / 3 for n in range(x)]"], **task)) == ["passed"]
    assert sum(path.stat().st_size for path in tmp_path.glob("cache/*/expected/*")) < 1000
    shutil.rmtree("checked")
    programs = [
        "f = lambda x: [n * (1 / 3) for n in range(x)]",
        "import numpy as np\nf = lambda x: list(np.arange(x) / 3)",
        "f = lambda x: tuple(n / 3 for n in range(x))",
        "f = lambda x: [n / 3 for n in range(x - 1)]",
    ]
    assert statuses(check(programs, **task)) == ["passed", "passed", "wrong_answer", "wrong_answer"]


def test_a_value_too_large_to_fetch_must_match_exactly(check):
    programs = ["f = lambda x: ['a' * 1000] * x", "f = lambda x: ['a' * 1000] * (x - 1) + ['b']"]
    right, wrong = check(programs, "['a' * 1000] * x", base=[[40_000]], plus=[])
    assert (right["status"], wrong["status"]) == ("passed", "wrong_answer")
    assert wrong["failure"]["expected"] == "<a value of 38 MiB>"


def test_expected_outputs_follow_the_data_and_not_its_name(redraft):
    hashes = set()
    for reference, score in (("x", 1), ("-x", 0)):
        write_task({"canonical_solution": f"    return {reference}\n", "base_input": [[1]]})
        samples = [{"task_id": 0, "solution": "def f(x):\n    return x"}]
        assert redraft.score(samples, "--out", score, "--json", task="humaneval+").scores == [score]
        hashes.add(Path(str(score), "run.json").read_text().partition("data_hash")[2][:40])
    assert len(hashes) == 2
