"""`evalplus` must give exactly what the untouched library gives."""

import gzip
import json
import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.extraction import extract
from redraft.extraction.python.longest_run import longest_run

# The library parses without silencing the parser.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")

PIECES = [
    *(
        "",
        "",
        " ",
        "# note",
        "    # note (",
        "```python",
        "Here's the code:",
        "x = 1",
        "x = (",
        ")",
    ),
    *("def f():", "def f(): return g()", "def g():\n    return x", "    return 1", "  y = 2"),
    *("class A:", "async def f():", "@cache", "    @cache", "    def g(): pass", "import os"),
    *("if x:", "if x: pass", "elif y: pass", "else:", "else: pass", "    else:", "    if x:"),
    *("try:", "try: pass", "except:", "except E: pass", "finally: pass", "    try:", "    pass"),
    *("    except E:", "        pass", "\tpass", "match x:", "    case 1:", "    case 1: pass"),
    *('"""', '    """', "'''", "s = '''a", "'a\\", "b'", '"#"', "[1,", "2]", "{1:", "x = 1 + \\"),
    *("\\", "    \\", "\f", "\fx = 1", "x = 1\ry = 2", "\r", "\xa0", "lambda:", "    1 +", "f(x)"),
    *("else_ = 1", "if x:  # why", "# slash \\", "x = 1;", "f'{x}'", "\ufeffx = 1", "x: int"),
]
replies = st.builds(
    str.join, st.sampled_from(["\n", "\n", "\r\n"]), st.lists(st.sampled_from(PIECES), max_size=14)
)


@pytest.fixture(scope="module")
def library():
    return pytest.importorskip("evalplus.sanitize")


def sanitized(text, entry_point="f", prompt=""):
    return extract(
        text,
        prompt=prompt,
        entry_point=entry_point,
        continues_prompt=bool(prompt),
        method="evalplus",
    )


@settings(max_examples=300)
@given(replies)
def test_equals_the_library(library, text):
    assert longest_run(text) == library.code_extract(text)
    assert sanitized(text) == library.sanitize(text, "f")


def test_equals_the_library_on_damaged_programs(library):
    program = (
        'import os\n@a\n\n@b\ndef f(x):\n    """Doc.\nx = 1\n    """\n    try:\n'
        "        y = [1,\n2]\n"
        "        try: pass\n        finally: pass\n    except E:\n        pass\n"
        "    except F: pass\n    # note\n    return y\nif x:\n    pass\nelse:\n    pass"
    ).splitlines()
    chance = random.Random(0)
    for _ in range(100):
        lines = program.copy()
        for _ in range(2):
            at = chance.randrange(len(lines))
            lines[at : at + chance.randrange(2)] = [chance.choice(PIECES)]
        text = "\n".join(lines)
        assert longest_run(text) == library.code_extract(text), text


@pytest.mark.parametrize("comment", ["# it's\n", "    # note\r\n\n", "    # \\\n"])
@pytest.mark.parametrize(
    "layout",
    [
        "def f():\n    return 1\n{}x = 1",
        "def f():\n{}    return 1\n{}",
        "def f():\n    return '''\n{}#'''\n",
        "{}x = 1",
    ],
)
def test_equals_the_library_on_long_runs_of_comments(library, layout, comment):
    text = layout.replace("{}", comment * 23)
    assert sanitized(text) == library.sanitize(text, "f")


def test_a_completion_is_sanitized_with_its_prompt(library):
    prompt, completion = "import os\ndef f(x):\n", "    return x\nprint(f(1))"
    assert sanitized(completion, prompt=prompt) == library.sanitize(prompt + completion, "f")


def test_only_this_method_loads_the_library_and_never_its_data_sets():
    script = """
import sys
from redraft.extraction import extract
for method in ("answer", "evalplus"):
    extract("def f():\\n  return 1", prompt="", entry_point="f", continues_prompt=False,
            method=method)
    print([name for name in ("evalplus", "evalplus.sanitize", "datasets") if name in sys.modules])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["[]", "['evalplus']"], done.stderr


def rows(path):
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]


@pytest.mark.shared
@pytest.mark.parametrize("data", ["humanevalplus/v0.1.10", "mbppplus/v0.2.0"])
def test_equals_the_library_on_real_replies(library, shared, data):
    tasks = {
        task["task_id"]: (task["prompt"], task["entry_point"])
        for task in rows(shared / "data" / f"{data}.jsonl.gz")
    }
    distinct = {
        (row["task_id"], row.get("solution", row.get("completion")), "completion" in row)
        for path in (shared / "outputs" / data).parent.glob("*.jsonl.gz")
        for row in rows(path)
    }
    assert len(distinct) > len(tasks)
    for task_id, text, is_completion in sorted(distinct)[::3]:  # the library is slow
        prompt, entry_point = tasks[task_id]
        prompt = prompt if is_completion else ""
        expected = library.sanitize(prompt + text, entry_point)
        assert sanitized(text, entry_point, prompt) == expected, task_id
