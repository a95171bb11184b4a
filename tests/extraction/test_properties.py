"""What must hold for every reply. No program is run here."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.extraction import extract
from redraft.python_source import same_program

STUB = 'def add(x: int, y: int):\n    """Add two numbers.\n    """\n'
OLD = "def add(x, y):\n    return x - y\n"

PROGRAMS = [
    "def add(x, y):\n    return x + y\n",
    "def add(x, y): return x + y\n",
    "import operator\n\nadd = lambda x, y: operator.add(x, y)\n",
    "from functools import cache\n\n@cache\ndef add(x, y):\n    return x + y\n",
    "def add(x, y):\n    return sum(both(x, y))\n\ndef both(x, y):\n    yield x\n    yield y\n",
    "T = {}\nfor n in range(3):\n    T[n] = n\n\ndef add(x, y):\n    return T[x] + y\n",
    'def add(x, y):\n    """Use:\n    ```\n    add(1, 2)\n    ```\n    """\n    return x + y\n',
]
programs = st.sampled_from(PROGRAMS)
prose = st.sampled_from(
    [
        "Sure! Here's how I'd do it.\n",
        "1. **Add** the numbers (with `+`.\n2. Return the result.\n",
        "## Explanation\n",
        "it's O(1), so we return at once\n",
        "这个函数返回两数之和。\n",
        "| x | y |\n|---|---|\n| 1 | 2 |\n",
        "Input: add(0, 1)\nExpected: 1\nActual: -1\n",
    ]
)
usage = st.sampled_from(
    [
        "print(add(1, 2))\n",
        "assert add(1, 2) == 4\n",
        "total = add(1, 2)\nprint(total)\n",
        "if __name__ == '__main__':\n    print(add(int(input()), 2))\n",
        "def test_add():\n    assert add(1, 1) == 2\n\ntest_add()\n",
        "for a, b in [(1, 2)]:\n    print(add(a, b))\n",
    ]
)
fences = st.sampled_from(["```python\n{}```\n", "```\n{}```\n", "~~~py\n{}~~~\n"])


def fenced(code):
    return st.builds(str.format, fences, code)


old_code = fenced(st.just(OLD))
extras = prose | fenced(usage) | st.just("```text\n3\n```\n")
before = st.lists(extras | old_code | old_code.map("<think>\n{}</think>\n".format), max_size=4)
after = st.lists(extras | old_code.map("The original code was:\n{}".format), max_size=4)

FRAGMENTS = [
    *("\n", "\n", "\n    ", "\r", "\t", " ", "\0", "\f", "\ud800", "é", "\\", "#", ";", ":", "@"),
    *("```", "```python\n", "```diff\n", "~~~", "`", '"""', "'''", "'", '"', "(", ")", "[", "{"),
    *("<think>", "</think>", "[THINK]", "<code>", "</s>", "<|im_start|>", '{"code": "', "User: "),
    *("def add(x, y):", "def f():", "class A:", "return x", "add = ", "x = 1", "import os", "..."),
    *("if x:", "else:", "yield", "global x", "Fixed:", "Old code:", "That is wrong.", OLD, STUB),
]
noise = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=25).map("".join)


def extracted(text, continues_prompt=False, method="answer", prompt=STUB):
    return extract(
        text, prompt=prompt, entry_point="add", continues_prompt=continues_prompt, method=method
    )


@settings(max_examples=150)
@given(noise, st.booleans())
def test_any_text_gives_a_string(text, continues_prompt):
    for method in ("answer", "evalplus", "none"):
        assert isinstance(extracted(text, continues_prompt, method), str)


@pytest.mark.parametrize("method", ["answer", "evalplus"])
@pytest.mark.parametrize("value", ["1 + " * 900, "1 + " * 9000, "(" * 500, "lambda: " * 2000])
def test_deep_nesting_is_left_for_the_checker_to_judge(value, method):
    assert "def add" in extracted(f"def add(x, y):\n    return {value}1", method=method)


@settings(max_examples=150)
@given(before, programs, st.just("") | usage, fences, after, st.sampled_from(["\n", "\r\n"]))
def test_what_surrounds_an_answer_changes_nothing(before, program, calls, fence, after, newline):
    reply = "\n".join([*before, fence.format(program + calls), *after])
    assert extracted(reply.replace("\n", newline)) == program


@given(st.lists(prose, max_size=2), programs, st.lists(prose | usage, max_size=3))
def test_an_answer_needs_no_fence(before, program, after):
    assert same_program(extracted("\n".join([*before, program, *after])), program)


@given(programs, st.lists(extras, min_size=1, max_size=3), st.integers(0, 200))
def test_a_cut_after_the_answer_changes_nothing(program, after, length):
    assert extracted(f"```python\n{program}```\n" + "\n".join(after)[:length]) == program


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_cut_in_a_repeat_loses_no_line(program):
    block = f"```python\n{program}```\n"
    for length in range(len(block)):
        lines = extracted(block + block[:length]).splitlines()
        assert set(lines) - {""} == set(program.splitlines()) - {""}, block[:length]


@given(st.lists(extras, max_size=4))
def test_a_reply_with_no_definition_gains_none(pieces):
    assert "def add" not in extracted("\n".join(pieces))


@pytest.mark.parametrize("method", ["answer", "evalplus", "none"])
@pytest.mark.parametrize("copy", [STUB, f"import math\n\n{STUB}", STUB.replace("\n", "\r\n")])
def test_a_completion_may_repeat_its_prompt(copy, method):
    prompt, body = f"import math\n\n{STUB}", "    return x + y\n"
    assert same_program(extracted(copy + body, True, method, prompt), prompt + body)


@given(noise)
def test_none_leaves_a_reply_as_it_is(text):
    assert extracted(text, method="none") == text


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        ('def f():\n    """Doc."""\n    return (1)  # one', True),
        ("def f(): return 1.0", False),
        ("def f(): return True", False),
        ("def f(): return 1 +", False),
    ],
)
def test_programs_are_the_same_but_for_layout(other, is_same):
    assert same_program("def f(): return 1", other) is is_same
