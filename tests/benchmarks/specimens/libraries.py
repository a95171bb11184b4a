"""Problems of our own in BigCodeBench's and DS-1000's formats, in an environment of no packages."""

import io
import pickle
import zipfile
from functools import partial

from redraft.benchmarks.catalog import LIBRARY_TASKS
from redraft.registry import TASKS
from redraft.runtimes.environments import Environment
from tests.benchmarks.specimens.specimen import Specimen
from tests.commands import fenced

BARE = Environment((), name="bare")
GIVEN = "import math\nUNIT = 10\ndef task_func(x):\n"
BODY = "    return math.ceil(x / UNIT)"
UNIT_TESTS = """\
import unittest
class TestCases(unittest.TestCase):
    def test_a_small(self):
        self.assertEqual(task_func(3), 1)
    def test_b_large(self):
        self.assertEqual(task_func(95), 10)
"""
CONTEXT = '''\
import io, tokenize

def generate_test_case(test_case_id):
    a = [[3, 1, 2], [9, 7]][test_case_id - 1]
    return a, sorted(a)

def exec_test(result, ans):
    return int(result == ans)

exec_context = r"""
a = test_input
%s
"""

def test_execution(solution: str):
    code = exec_context.replace("[insert]", solution)
    for i in range(2):
        test_input, expected_result = generate_test_case(i + 1)
        test_env = {"test_input": test_input}
        exec(code, test_env)
        assert exec_test(test_env["result"], expected_result)

def test_string(solution: str):
    tokens = [t.string for t in tokenize.tokenize(io.BytesIO(solution.encode()).readline)]
    assert "for" not in tokens
'''
QUESTION = "Problem:\nSort a, with no loop.\n\nA:\n<code>\na = [3, 1, 2]\n</code>\n"
OLD_PROGRAM = """\
import argparse, pickle
parser = argparse.ArgumentParser()
parser.add_argument("--test_case", type=int, default=1)
case = parser.parse_args().test_case
a = pickle.load(open(f"input/input{case}.pkl", "rb"))
[insert]
with open(f"result/result_{case}.pkl", "wb") as file:
    pickle.dump(result, file)
"""
OLD_TESTS = """\
def test(result, ans):
    return int(result == ans)

def stringTest(code):
    return "for" not in code.split()
"""


def use_environment(request, environment=BARE):
    """Gives every library task that environment in place of its own."""
    environment.install(lambda said: None)
    for record in environment.folder.glob("references-*"):
        record.unlink()
    monkeypatch = request.getfixturevalue("monkeypatch")
    for task in LIBRARY_TASKS:
        monkeypatch.setitem(TASKS, task.name, task._replace(needs=(environment,)))


def bigcode_row(number=0, given=GIVEN, body=BODY, **changes):
    return {
        "task_id": f"BigCodeBench/{number}",
        "complete_prompt": given + '    """How many units hold x."""\n',
        "instruct_prompt": f"Say how many units hold x. Start with:\n```\n{given}```",
        "code_prompt": given,
        "canonical_solution": body,
        "test": UNIT_TESTS,
        "entry_point": "task_func",
        "libs": "['math']",
    } | changes


def ds1000_row(number=0, library="Numpy", gap="[insert]", **changes):
    return {
        "prompt": QUESTION + "BEGIN SOLUTION\n<code>\n",
        "reference_code": "result = sorted(a)\n",
        "metadata": {"problem_id": number, "library": library, "perturbation_origin_id": number},
        "code_context": CONTEXT % gap,
    } | changes


def old_archive(library="Numpy", without=None):
    files = {
        ".cfg": f"[meta]\nlib = {library}\ntest_type = 3\ntest_case_cnt = 2\n",
        "prompt.txt": QUESTION + "<code>\n[insert]\n</code>\nprint(result)\n",
        "reference_code.txt": "result = sorted(a)\n",
        "code_context.txt": OLD_PROGRAM,
        "test_code.py": OLD_TESTS,
    }
    for case, a in enumerate([[3, 1, 2], [9, 7]], 1):
        files[f"input/input{case}.pkl"] = pickle.dumps(a)
        files[f"ans/ans{case}.pkl"] = pickle.dumps(sorted(a))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in sorted(files.keys() - {without}):
            archive.writestr(f"ds1000_data/{library}/Insertion/q0/{name}", files[name])
    return packed.getvalue()


def bigcodebench(task):
    row = bigcode_row()
    return Specimen(
        [[row]],
        right=fenced(GIVEN + BODY),
        wrong=fenced("def task_func(x):\n    return 7"),
        right_completion=BODY + "\n\nprint(1)" if "complete" in task.name else None,
        feedback=("test_a_small, test_b_large", "7 != 1", "7 != 10"),
        raw_prompt=row["complete_prompt"],
        set_up=use_environment,
    )


def ds1000(task):
    specimen = partial(
        Specimen,
        right=fenced("result = sorted(a)"),
        wrong=fenced("result = a"),
        right_completion="result = sorted(a)\n</code>\nEND SOLUTION",
        feedback=("Expected: [1, 2, 3]", "Actual: [3, 1, 2]"),
        set_up=use_environment,
    )
    if task.data.is_packed:
        row = ds1000_row(library=task.variant[0])
        return specimen([[row]], raw_prompt=row["prompt"])
    return specimen(
        [old_archive(task.variant[0])],
        raw_prompt=f"<fim_prefix>{QUESTION}<code>\n<fim_suffix>\n</code>\nprint(result)\n<fim_middle>",
        options=("--model", "bigcode/starcoder"),
    )


SPECIMENS = {"bigcodebench-*": bigcodebench, "ds1000-*": ds1000}
