"""Calls that a server has left in a reply's text are run."""

import json
from pathlib import Path

import pytest

from redraft.agent.cell_styles import wanted_cells
from redraft.models.thoughts import split_thoughts
from tests.agent.test_cell_replies import read
from tests.agent.test_cells import ONE, RIGHT, cells, in_order
from tests.commands import fenced, read_lines

CASES = read_lines(Path(__file__).parents[1] / "cases/calls.jsonl")
CODE = 'if n < 2:\n    print({"a": "b"})'
ARGUMENTS = json.dumps({"code": CODE})
CALL = json.dumps({"name": "python", "arguments": {"code": CODE}})
XML = f"<function=python>\n<parameter=code>\n{CODE}\n</parameter>\n</function>"
INVOKE = f'<invoke name="python">\n<parameter name="code">{CODE}</parameter>\n</invoke>'


def deepseek(text):
    return text.replace("|", "\uff5c").replace("~", "\u2581")


def wanted(content):
    _, text = split_thoughts(content, has_tools=True)
    return wanted_cells(read(text, "tool"), "tool")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_the_recorded_calls_are_run(redraft, case):
    with in_order(case["content"], fenced(RIGHT)) as server:
        assert redraft.run(server, *ONE, "--cells", 2).scores == [1, 1, 1]
    assert cells("output") == [("4242",)]


@pytest.mark.parametrize(
    "content",
    [
        f"I will run it.\n{CALL}",
        f"I will run it.\n```\n[{CALL}]\n```\nAnd wait.",
        json.dumps({"type": "function", "function": {"name": "python", "arguments": ARGUMENTS}}),
        f"```xml\n<tool_call>\n{CALL}\n</tool_call>\n```",
        f"<think>So.</think>\n<seed:tool_call>\n{XML}\n</seed:tool_call>",
        XML.replace("<parameter=code>", "<parameter=timeout>5</parameter><parameter=code>"),
        f"<function=python>{ARGUMENTS}</function>",
        json.dumps({"name": "python", "code": CODE}),
        f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>",
        f"<function_calls>\n{INVOKE}\n</function_calls>",
        INVOKE,
        deepseek(
            '<|DSML|function_calls>\n<|DSML|invoke name="python">\n<|DSML|parameter name="code" '
            f'string="true">{CODE}</|DSML|parameter>\n</|DSML|invoke>\n</|DSML|function_calls>'
        ),
        deepseek(
            "<|tool~calls~begin|><|tool~call~begin|>function<|tool~sep|>python\n"
            f"```json\n{ARGUMENTS}\n```<|tool~call~end|><|tool~calls~end|>"
        ),
        deepseek(f"<|tool~call~begin|>python<|tool~sep|>{ARGUMENTS}<|tool~call~end|>"),
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.python:0"
        f"<|tool_call_argument_begin|>{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
        f"[python(code={CODE!r})]",
        f"<|tool_call_start|>[python(code={CODE!r})]<|tool_call_end|>",
        f"```tool_code\npython(code={CODE!r})\n```",
        f'<|tool_call>call:python{{code:<|"|>{CODE}<|"|>}}<tool_call|>',
        f"<start_function_call>call:python{{code:<escape>{CODE}<escape>}}<end_function_call>",
        f"<|tool_call|>[{CALL}]",
        f"functools[{CALL}]",
        f"<TOOLCALL>[{CALL}]</TOOLCALL>",
        f"[TOOL_CALLS]python{ARGUMENTS}",
        f'<|START_ACTION|>[{{"tool_name": "python", "parameters": {ARGUMENTS}}}]<|END_ACTION|>',
        f"<|channel|>analysis to=python code<|message|>{CODE}<|call|>",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant to=functions.python"
        f"<|channel|>commentary json<|message|>{ARGUMENTS}<|call|><|channel|>final<|message|>4",
        f"analysisWe need to run it.assistantcommentary to=functions.python json{ARGUMENTS}",
    ],
)
def test_each_familys_form_is_read(content):
    assert wanted(content) == [(CODE, None)]


@pytest.mark.parametrize("call", [XML, INVOKE, CALL, f"```json\n{CALL}\n```"])
def test_several_calls_are_each_run(call):
    assert wanted(f"{call}\n{call}") == [(CODE, None)] * 2


@pytest.mark.parametrize(
    "content",
    [
        fenced('def f():\n    return "<tool_call>" + "<function=python>"'),
        fenced(f"EXAMPLE = [\n{CALL}\n]"),
        f'{fenced(RIGHT)}\nIt gives:\n```json\n{{"name": "Ada", "arguments": 2}}\n```',
        f"I need no `<tool_call>` here.\n{fenced(RIGHT)}",
        "[1, 2]",
        '{"name": "Oslo", "count": 3}',
        '{"name": "python", "share": 0.3}',
    ],
)
def test_an_answer_that_only_looks_like_a_call_is_an_answer(content):
    assert wanted(content) == []
