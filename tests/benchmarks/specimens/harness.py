"""The harness's Python and text tasks, and EvalPlus's."""

import json

from tests.benchmarks.specimens.specimen import Specimen
from tests.commands import fenced, right, starter, wrong

PROMPT = 'import math\n\n\ndef triple(n):\n    """Three times n."""\n'
TRIPLE = {
    "task_id": "HumanEval/0",
    "prompt": PROMPT,
    "entry_point": "triple",
    "canonical_solution": "    return 3 * n\n",
    "test": "def check(candidate):\n    assert candidate(0) == 0\n    assert candidate(2) == 6\n",
}
RIGHT, WRONG = "def triple(n):\n    return 3 * n", "def triple(n):\n    return 2 * n"
BODY = "\n    return 3 * n\nprint(triple(undefined))"
FAILED = ("Failing test: assert triple(2) == 6\nExpected: 6\nActual: 4\n",)
STRAY = " " * 19


def function(files, raw_prompt=None, completion=BODY, feedback=FAILED):
    return Specimen(files, fenced(RIGHT), fenced(WRONG), completion, feedback, raw_prompt)


def humaneval(task):
    return function([[TRIPLE]], PROMPT if "unstripped" in task.name else PROMPT.strip())


def plus(task):
    row = TRIPLE | {"base_input": [[0], [2]], "plus_input": [[5]], "atol": 0}
    return function([[row]], feedback=("Input: triple(2)\nExpected: 6\nActual: 4\n",))


def bundled(task):
    body = starter()[0].reference.removeprefix(starter()[0].prompt)
    return Specimen([], right(0), wrong(0), body, ("Actual: 'wrong'",), options=("--limit", "1"))


def mbpp(task):
    tests = ["assert triple(0) == 0", "assert triple(two) == 6"]
    row = {"task_id": 11, "text": "Triple it.", "code": RIGHT, "test_list": tests}
    return function(
        [[row | {"test_setup_code": "two = 2"}]],
        '"""\nTriple it.\nassert triple(0) == 0\n"""\n',
        f"{RIGHT}\nassert False",
        ("Failing test: assert triple(two) == 6\nInput: triple(2)\nExpected: 6\nActual: 4\n",),
    )


def described(task):
    context = "import math\n\ndef triple(n):"
    rows = [[TRIPLE | {"instruction": "Write triple(n).", "context": context}]]
    if task.name.endswith("nocontext"):
        return function(rows, "Write triple(n).\n", f"Here:\n{fenced(RIGHT)}\nDone.")
    return function(rows, f"Write triple(n).\n{context}", "\n    return 3 * n\nThat is all.")


def wizard(task):
    return function([[TRIPLE]], completion=fenced(RIGHT.replace("    ", "\t")))


def recode(task):
    rows = [TRIPLE | {"perturbation_name": "spaces", "seed": seed} for seed in range(10)]
    return function([rows, [TRIPLE]], PROMPT.strip())


def studenteval(task):
    flags = dict.fromkeys(("is_first_success", "is_last_success", "is_first_failure"), False)
    row = {"problem": "triple", "prompt": PROMPT, "assertions": "assert triple(2) == 6", **flags}
    return function([[row | {"is_last_failure": on} for on in (True, False)]], PROMPT.rstrip())


def apps(task):
    row = {"problem_id": 7, "question": "Triple it.", "starter_code": ""}
    if task.name.endswith("interview"):
        tests = {"fn_name": "triple", "inputs": [[0], [2]], "outputs": [[0], [6]]}
        row |= {"input_output": json.dumps(tests), "solutions": json.dumps([RIGHT])}
        prompt = "\nQUESTION:\nTriple it.\nUse Call-Based format\nANSWER:\n"
        feedback = ("Input: triple(2)\nExpected: 6\nActual: 4\n",)
        return function([[row]], prompt, f"{RIGHT}\nQUESTION:", feedback)
    program = "print(3 * int(input()))"
    tests = {"inputs": ["0\n", "2\n"], "outputs": ["0\n", "6\n"]}
    return Specimen(
        [[row | {"input_output": json.dumps(tests), "solutions": json.dumps([program])}]],
        f"{fenced(program)}\nFor 2 it prints:\n```\n6\n```",
        fenced(program.replace("3", "2")),
        f"{program}\nQUESTION:",
        ("Input: '2\\n'\nExpected: '6\\n'\nActual: '4\\n'\n",),
        "\nQUESTION:\nTriple it.\nUse Standard Input format\nANSWER:\n",
    )


def mercury(task):
    solution = "class Solution:\n    def head(self, node: ListNode):\n        return 3 * node.val"
    row = {
        "id": "1",
        "difficulty": "Easy",
        "pretty_content": ["Triple the first value."],
        "prompt": "class Solution:\n    def head(self, node):\n",
        "entry_point": "head",
        "test_cases": json.dumps([{"input": [[n, 1]], "expected": 3 * n} for n in (0, 2)]),
        "convert_offline": "def convert_offline(case):\n"
        "    return [lctk.linkedList(case[0][0])], case[1]",
        "evaluate_offline": "def evaluate_offline(inputs, outputs, expected):\n"
        "    return outputs == expected",
        "solutions": [{"solution": solution}],
    }
    feedback = ("Input: head([2, 1])\nExpected: 6\nActual: 4\n",)
    answers = fenced(solution), fenced(solution.replace("3", "2")), f"{solution}\n### Question"
    return Specimen([[row]], *answers, feedback)


def pal(task):
    row = {"question": "Two thousand less one?", "answer": "So.\n#### 1,999"}
    if "gsmhard" in task.name:
        row = {"input": row["question"], "target": 1999.0}
    program = "def solution():\n    return 2000 - 1"
    return Specimen(
        [[row], {"questions": ["One?"], "solutions": ["    return 1"]}],
        fenced(program),
        fenced("def solution():\n    return 2000 - one"),
        f"{program}\n\n\n\nQ: Two?",
        ("Line 2, in solution: return 2000 - one\nNameError: name 'one' is not defined",),
        'Q: One?\n\n# solution in Python:\n\n\ndef solution():\n    """One?"""\n    return 1'
        "\n\n\n\n\n\nQ: Two thousand less one?\n\n# solution in Python:\n\n\n",
    )


def quixbugs(task):
    row = {"name": "triple", "buggy_program": WRONG, "tests": "assert triple(2) == 6"}
    return function([[row | {"solution": RIGHT}]], completion=f"{RIGHT[3:]}\n# Next")


def parity(task):
    program = "def parity(*bits):\n    return sum(bits) % 2"
    feedback = ("Failing test: assert parity(0, 0, 1, 1) == 0\nExpected: 0\nActual: 2\n",)
    return Specimen([], fenced(program), fenced(program[:-1] + "3"), program[3:], feedback)


def python_bugs(task):
    row = {"prompt_code": WRONG, "correct_code": RIGHT, "task": "bin-op"}
    return Specimen([[row]], fenced(RIGHT), fenced(RIGHT + "0"), f"{RIGHT[3:]}\nx = 1")


def one_line(task):
    line = "total = sum ( values ) / len ( values )"
    shots = {"instruction1": "i1", "instruction2": "i2", "solution1": "s1", "solution2": "s2"}
    row = {"intent": "mean?", "rewritten_intent": None, "snippet": line}
    if task.name == "concode":
        row = {"nl": "mean? concode_field_sep int total", "code": line}
    return Specimen([[row], shots], f"Here is the line:\n{fenced(line)}", "", f"{line}\nInstr")


def translation(task):
    shots = {"source1": "a", "source2": "b", "target1": "A", "target2": "B"}
    examples = dict.fromkeys(("danish", "chinese", "norwegian", "latvian"), shots)
    text = "Open the file and read it ."
    rows = [{"source": "ord\n", "target": f"{text}\n"}]
    return Specimen([rows, examples], f"English: {text}", "", f"{text}\nDanish:")


def code_to_text(task):
    summary = "returns three times the number."
    code = f'def triple(n):\n    """{summary}"""\n    return 3 * n'
    row = {"code": code, "docstring": summary, "docstring_tokens": [*summary[:-1].split(), "."]}
    left = 'def triple(n):\n    """' if task.name.endswith("left") else None
    return Specimen([[row]], summary.capitalize(), "Opens a door", f"{summary}\nMore", (), left)


def infill(task):
    row = {"prompt": "def triple(n):\n", "suffix": "    return m\n", "language": "py"}
    joint = "-" if task.name.startswith("santa") else "_"
    return Specimen(
        [[row | {"canonical_solution": "    m = 3 * n"}]],
        fenced("def triple(n):\n    m = 3 * n\n    return m"),
        fenced("m = 2 * n"),
        "    m = 3 * n\n<|endoftext|>more",
        raw_prompt=f"<fim{joint}prefix>{row['prompt']}<fim{joint}suffix>{row['suffix']}"
        f"<fim{joint}middle>",
    )


SPECIMENS = {
    "starter": bundled,
    "humanevalplus*": plus,
    "mbppplus*": plus,
    "humaneval": humaneval,
    "humaneval-unstripped": humaneval,
    "mbpp": mbpp,
    "instruct-humaneval*": described,
    "instruct_wizard_humaneval": wizard,
    "perturbed-humaneval-*": recode,
    "studenteval": studenteval,
    "apps-*": apps,
    "mercury": mercury,
    "pal-*": pal,
    "quixbugs": quixbugs,
    "parity": parity,
    "python_bugs": python_bugs,
    "con[ac]*": one_line,
    "codexglue_text_to_text-*": translation,
    "codexglue_code_to_text-*": code_to_text,
    "*_fim": infill,
}
