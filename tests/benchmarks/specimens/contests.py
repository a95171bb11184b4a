import base64
import json
import pickle
import zlib

from tests.benchmarks.specimens.specimen import Specimen
from tests.commands import fenced

PROGRAM = "print(3 * int(input()))"
CLASS = "class Solution:\n    def triple(self, n: int) -> List[int]:\n        return [3 * n]"


def as_text(pairs):
    return json.dumps([{"input": given, "output": wanted} for given, wanted in pairs])


def pickled(value, protocol=4):
    return base64.b64encode(zlib.compress(pickle.dumps(value, protocol))).decode()


def live_row(id="abc1_a", public=(("0\n", "0\n"),), private=(("2\n", "6\n"),), **more):
    return {
        "question_title": "Triple",
        "question_content": "Triple it.",
        "platform": "atcoder",
        "question_id": id,
        "contest_id": "abc1",
        "contest_date": "2024-01-31T21:00:00",
        "starter_code": "",
        "difficulty": "easy",
        "public_test_cases": as_text(public),
        "private_test_cases": pickled(as_text(private)),
        "metadata": "{}",
    } | more


def call_row(id="7", public=(("0", "[0]"),), private=(("2", "[6]"),), **more):
    usual = {"platform": "leetcode", "starter_code": CLASS.partition("return")[0]}
    return live_row(id, public, private, metadata='{"func_name": "triple"}', **usual | more)


def livecodebench(task):
    is_call = len(task.files) % 2
    row, right = (call_row, CLASS) if is_call else (live_row, PROGRAM)
    return Specimen(
        [[row(str(number))] for number in range(len(task.files))],
        fenced(right),
        fenced(right.replace("3", "2")),
        f"{right}\n```\nIt is short.",
        ("Input: triple(2)\nExpected: [6]\n" if is_call else "Input: '2\\n'\nExpected: '6\\n'\n",),
        options=("--limit", 1),
    )


def cruxeval(task):
    row = {"id": "sample_0", "code": "def f(n):\n    return [3 * n]", "input": "2", "output": "[6]"}
    wrong, told = "f(2) == [5]", "The code gave a wrong result.\n\n"
    if "input" in task.variant:
        wrong, told = "f(1) == [6]", "Input: f(1)\nExpected: [6]\nActual: [3]\n"
    return Specimen(
        [[row]],
        "[ANSWER]\nassert f(2) == [6]\n[/ANSWER]",
        f"[ANSWER]\nassert {wrong}\n[/ANSWER]",
        "assert f(2) == [6]\n[/ANSWER]\n\n[PYTHON]",
        (told,),
    )


SPECIMENS = {"livecodebench*": livecodebench, "cruxeval-*": cruxeval}
