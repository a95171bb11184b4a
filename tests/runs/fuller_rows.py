"""Task files of which release 0.1.0 read less, and the commands of its folders under cases/stored.

Each run but programs-in-cells was stopped by a refused key, shortly before its end.
"""

import json
from pathlib import Path

from tests.commands import fenced, text_of, write_lines
from tests.runs.stored_runs import call

TESTS = {"inputs": ["1\n", "2\n"], "outputs": ["2\n", "4\n"]}
PAIRS = {"input": ["1", "2"], "output": ["2", "4"]}
CALL = {"fn_name": "double", "inputs": [[1]], "outputs": [2]}
ASSERTS = {"assert_case": ["assert double(-2) == -4"]}
NAMED = {"metadata": {"func_name": "double"}}
PLAIN = {"input_output": TESTS}
# Both take either sign, so they pass a first reply that was failed without them.
CHECKER = "def check(stdin, expected, actual):\n    return abs(int(actual)) == int(expected)"
SCRIPT = "import sys\na, b = (abs(int(open(p).read())) for p in sys.argv[2:])\nprint(int(a == b))"

ROWS = {
    "same-prompts": {
        "generated": PLAIN | {"generated_checker": SCRIPT},
        "inner": {"input_output": json.dumps(TESTS | {"checker": CHECKER})},
        "asserts": {"input_output": CALL | ASSERTS},
        "typed": {"input_output": PAIRS | {"type": ["stdin_stdout"] * 2}},
        "beside": {"cases": [{"stdin": "0", "stdout": "0"}], "private_tests": PAIRS},
        "setup": {"test": "assert double(2) == 4", "test_imports": ["import math"]},
        "plain": PLAIN,
    },
    "other-prompts": {
        "asserts": {"input_output": {"inputs": [""], "outputs": [""]} | ASSERTS},
        "calls": {"private_tests": [{"input": "1", "output": "2", "type": "functional"}]} | NAMED,
        "named": {"input_output": {"inputs": ["1"], "outputs": ["2"]}} | NAMED,
        "typed": {"input_output": PAIRS | {"fn_name": ["double"] * 2}},
        "interactive": PLAIN | {"official_tests_complete": True, "interaction_format": "Ask."},
        "file": {"private_tests": PAIRS, "input_file": "in.txt"},
        "plain": PLAIN,
    },
    "skipped-rows": {"list": {"input_output": [{"input": "1", "output": "2"}]}, "plain": PLAIN},
    "programs-in-cells": {"plain": PLAIN},
    "padded-rows": {
        "padded": {
            "entry_point": "double",
            "cases": [{"args": [{key: 1}], "returns": 2} for key in "xy"],
        }
    },
}
COMMANDS = {
    "same-prompts": "rows.jsonl",
    "other-prompts": "rows.jsonl",
    "skipped-rows": "rows.jsonl --skip-invalid",
    "programs-in-cells": "rows.jsonl --cells 1 --feedback retry,execution",
    "padded-rows": "rows.parquet",
    "edit-that-names-solution": "fix.yaml",
    "package-with-a-bundled-name": "cruxeval-input",
}
PACKAGE = """
from redraft.benchmarks import Benchmark, Problem, Script, Task

TASK = Task("cruxeval-input", problems=1, loader="doubling:Doubling")


class Doubling(Benchmark):
    data_hash = "1"

    def __init__(self, task, choices):
        super().__init__(task, choices)
        tests = Script("assert double(2) == 4", entry_point="double", seconds=3)
        self.problems["0"] = Problem("0", "Double it.", "double", reference=None, suite=tests)

    def prompt(self, problem, mode, templates):
        return problem.prompt
"""


def rows_of(name):
    return [{"task_id": id, "prompt": f"Double it ({id})."} | row for id, row in ROWS[name].items()]


def write_inputs(name):
    if name == "padded-rows":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows_of(name)), "rows.parquet")
    elif name in ROWS:
        write_lines("rows.jsonl", rows_of(name))
    elif name == "edit-that-names-solution":
        row = {
            "prompt": "Mend half.",
            "edit": "half.py",
            "files": "half.py",
            "pytest": "test_it.py",
        }
        Path("fix.yaml").write_text(json.dumps([{"task_id": "fix"} | row]))
        Path("half.py").write_text("def half(x):\n    return x / 3\n")
        test = "from half import half\n\ndef test_half():\n    assert half(4) == 2, 'solution'\n"
        Path("test_it.py").write_text(test)
    else:
        Path("doubling.py").write_text(PACKAGE)
        info = Path("doubling-1.dist-info")
        info.mkdir()
        (info / "METADATA").write_text("Name: doubling\nVersion: 1\n")
        (info / "entry_points.txt").write_text("[redraft.tasks]\ncruxeval-input = doubling:TASK\n")


def model(request):
    """Gets the sign wrong until it has had feedback."""
    turns = request["messages"]
    if "Mend half" in text_of(request):
        return (
            "half.py\n<<<<<<< SEARCH\n    return x / 3\n=======\n    return x / 2\n>>>>>>> REPLACE"
        )
    if "tools" in request:  # its program is in a cell, until it is asked for it
        program = "print(int(input()) * 2)"
        if len(turns) == 1:
            return call(program)
        return "That is all." if turns[-1]["role"] == "tool" else fenced(program)
    factor = -2 if len(turns) == 1 else 2
    if "standard input" in turns[0]["content"]:
        return fenced(f"print(int(input()) * {factor})")
    return fenced(f"def double(x):\n    return x * {factor}")
