"""What a reply asks of the interpreter, and what answer its cells leave."""

import json

import pytest

from redraft.agent.cell_styles import answer_in, as_meant, wanted_cells
from redraft.extraction.kinds import Definition, Gap, Program
from redraft.records import CellCode, StoredReply, Submission
from tests.commands import fenced

CALL = json.dumps({"name": "python", "arguments": {"code": "f()"}})
RUN, ATTEMPT = [("f()", None)], []


def read(text, style, finish="stop"):
    reply = StoredReply(task="t", task_id="0", sample=0, round=0, text=text, finish=finish)
    return as_meant(reply, style)


@pytest.mark.parametrize(
    ("style", "text", "wanted"),
    [
        ("tags", "So: <execute> f() </execute>", RUN),
        ("tags", "<execute>\n    f()\n", RUN),
        ("tags", "<execute>\n```python\nf()\n```\n</execute>", RUN),
        ("tags", "<execute>\r\nf()\r\n</execute>\r\n", RUN),
        ("tags", "<execute>a</execute>\nand\n<execute>b</execute>", [("a\n\nb", None)]),
        ("tags", "I use `<solution>` and `</solution>` later.\n<execute>f()</execute>", RUN),
        ("tags", "<thought>\n<solution>x</solution></thought>\n<execute>f()</execute>", RUN),
        ("tags", "Observation: it is easy.\n<execute>f()</execute>", RUN),
        ("tags", "<execute>\n'''\nOutput: 1'''\n</execute>", [("'''\nOutput: 1'''", None)]),
        ("tags", "<execute>f()</execute>\n<solution>g</solution>", ATTEMPT),
        ("tags", "<execute>f()</execute>\n**Observation:** 3\n<solution>g</solution>", RUN),
        ("tags", "<execute>f()</execute> Observation: 3 <solution>g</solution>", RUN),
        ("tags", "<execute>f()</execute><observation>3</observation><execute>g</execute>", RUN),
        ("tags", fenced("f()"), [("f()", "format")]),
        ("tags", "<execute></execute>", [("", "format")]),
        ("fence", f"{fenced('f()')}\nExecution result:\n3\n{fenced('g()')}", RUN),
        ("fence", f"{fenced('f()')}\n```output\n3\n```\n{fenced('g()')}", RUN),
        ("fence", f"```sh\npip install x\n```\n{fenced('f()')}", RUN),
        ("fence", "```\nf()\n```", RUN),
        ("fence", "It prints:\n```\n[1, 2]\n```", ATTEMPT),
        ("fence", fenced("last()  # again"), ATTEMPT),
        ("tool", fenced("f()"), ATTEMPT),
        ("tool", f"<tool_call>\n{CALL}\n</tool_call>" * 2, RUN * 2),
        ("tool", f"<tool_call>{CALL}</tool_call><tool_response>3<tool_call>{CALL}", RUN),
        ("tool", f"[TOOL_CALLS] [{CALL}]", RUN),
        ("tool", '[TOOL_CALLS]python[ARGS]{"code": "f()"}', RUN),
        ("tool", "<|python_tag|>f()<|eom_id|>", RUN),
        ("tool", CALL.replace("arguments", "parameters"), RUN),
        ("tool", "<tool_call>\n<function=python>\n<parameter=code>\nf()\n</parameter>", RUN),
        ("tool", f"<tool_call>{CALL.replace('python', 'search')}", [("", "tool")]),
        ("tool", f"<tool_call>{CALL[:-1]}</tool_call>", [("", "arguments")]),
    ],
)
def test_the_cells_that_a_reply_asks_for(style, text, wanted):
    assert wanted_cells(read(text, style), style, "last()") == wanted


@pytest.mark.parametrize(
    ("style", "text", "obstacle"),
    [
        ("tags", "<execute>\nf(", "cut_off"),
        ("tags", "<execute>f()</execute> and so on", None),
        ("fence", "```python\nf(", "cut_off"),
        ("fence", f"{fenced('f()')}\nOutput:\n```\n1 1 1", None),
        ("tool", f"<tool_call>{CALL[:-4]}", "cut_off"),
        ("tool", "<function=python>\n<parameter=code>\nf(", "cut_off"),
    ],
)
def test_code_that_the_length_limit_cut_is_not_run(style, text, obstacle):
    [cell] = wanted_cells(read(text, style, "length"), style)
    assert cell.obstacle == obstacle


def test_the_solution_is_the_answer_whatever_follows_it():
    text = "<solution>\nx = 1\n</solution>\n<execute>x = 2</execute>\nObservation:\n<solution>x = 3"
    assert answer_in(read(text, "tags"), "tags") == fenced("x = 1")


def submitted(text, *cells):
    return Submission(text=text, cells=[CellCode(code=code) for code in cells])


def reader(kind, entry_point=""):
    return kind.session_reader("answer", (), entry_point)


F, G = "def f():\n    return g() + K", "def g():\n    return 1"
FUNCTION = reader(Definition("f"), "f")
LOOP = "print(solve(input()))"
SOLVE = "def solve(s):\n    return s"


def test_an_answer_that_stands_alone_runs_no_cell():
    answer = FUNCTION.final(submitted(fenced("def f():\n    return 7"), G, F))
    assert (answer.code.strip(), answer.session) == ("def f():\n    return 7", None)


def test_a_session_is_listed_as_a_script_with_its_commands_as_comments():
    answer = FUNCTION.final(submitted("Done.", "%%writefile a.py\nK = 1", "(", f"!ls\n{G}", F))
    assert answer.code == (
        f"# %%\n# %%writefile a.py\n# K = 1\n\n# %%\npass  # !ls\n{G}\n\n# %%\n{F}\n\n"
    )


def test_the_first_draft_is_the_first_written_even_if_it_did_not_run():
    later = "def g():\n    return 2"
    draft = FUNCTION.first_draft(submitted("", G, F, later, "def f():\n    return 7")).code
    assert (G in draft, F in draft, later in draft) == (True, True, False)
    assert "f(:" in FUNCTION.first_draft(submitted("", "def f(:\n    return 7", F)).code
    assert FUNCTION.first_draft(submitted(fenced(F), G)) is None


@pytest.mark.parametrize("kind", [Program(), Gap("", "[insert]")])
@pytest.mark.parametrize("text", ["It works.", "It prints:\n```\n   a  b\n0  1  2\n```", ""])
def test_with_no_entry_point_no_cell_is_the_answer(kind, text):
    cells = ("x = 1", "x = input()")
    assert reader(kind).lacks_answer(submitted(text, *cells))
    assert reader(kind).final(submitted(text, *cells)).is_empty
    assert reader(kind).final(submitted(fenced("x = 3"), *cells)).code.strip() == "x = 3"


@pytest.mark.parametrize(
    ("code", "is_asked"),
    [
        (LOOP, False),
        (f"{SOLVE}\n{LOOP}", False),
        ("print(6 * 7)", False),
        ("print(solve('a'))", True),
        (f"{SOLVE}\nprint(solve('b'))", True),
        (f"import sys, io\nsys.stdin = io.StringIO('a')\n{SOLVE}\n{LOOP}", True),
    ],
)
def test_a_spot_check_or_a_trial_is_not_taken_for_the_program(code, is_asked):
    submission = submitted(fenced(code), f"{SOLVE}\nprint(solve('b'))")
    assert reader(Program()).lacks_answer(submission) == is_asked
