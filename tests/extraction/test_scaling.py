"""Extraction takes time in proportion to the reply. Work is counted, never timed."""

import ast
import cProfile
import symtable

import pytest

from redraft.extraction import extract
from redraft.extraction.python import sanitizer

ANSWER = "def add(x, y):\n    return x + y\n"
OPENING = "```python\ntable = []\ndef add(x, y):\n    return table, f0(), x0\n"
# In each, {i} counts the repeats and {j} is one more.
REPEATS = [
    ANSWER,
    f"```\nThat is wrong. Fixed:\n```python\n{ANSWER}",
    "```\n```python\nreturn x{i}\n",
    "```\n```python\ndef f0():\n    return {i}\n",
    "def f{i}():\n    return f{j}()\n",
    "x{i} = x{j}\n",
    "x{i} = table\nx{i}.append({i})\n",
    "assert add({i}, 1) == {j}\n",
    "    if x == {i}:\n        return y\n",
    "    try:\n        pass\n    except E:\n        pass\n",
    "@decorator\n",
    "import module{i}\n",
    "# Add the two numbers.\n",
    "It adds the two numbers. ",
    "Wait, let me check.\n",
    "x = [1, 2, 3,\n",
    "x + 1 + \\\n",
    'def f():\n    """Open.\n',
    "def broken(:\n",
    "<think>Hmm.</think>",
    '{"code": "x = 1"}\n',
]


def repeated(unit, size):
    numbers = range(1000, 1000 + size // len(unit))
    text = OPENING + "".join(
        unit.replace("{i}", str(i)).replace("{j}", str(i + 1)) for i in numbers
    )
    return text.replace("1000", "0")


def extracted(text, method):
    return extract(text, prompt="", entry_point="add", continues_prompt=False, method=method)


@pytest.fixture
def parsed(monkeypatch):
    """The length of each text that reaches Python's parser."""
    lengths = []

    def counted(parser):
        def parse(source, *arguments, **options):
            lengths.append(len(source))
            return parser(source, *arguments, **options)

        return parse

    extracted(ANSWER, "evalplus")  # loading the library is not the reply's work
    monkeypatch.setattr(ast, "parse", counted(ast.parse))
    monkeypatch.setattr(symtable, "symtable", counted(symtable.symtable))
    return lengths


@pytest.mark.parametrize("method", ["answer", "evalplus"])
@pytest.mark.parametrize("unit", REPEATS)
def test_four_times_the_reply_is_about_four_times_the_work(parsed, unit, method):
    def work(size):
        parsed.clear()
        with cProfile.Profile() as profile:
            extracted(repeated(unit, size), method)
        return sum(entry.callcount for entry in profile.getstats()), sum(parsed)

    (calls, characters), (more_calls, more_characters) = work(1000), work(4000)
    assert characters > 0
    assert more_calls < 5.5 * calls  # quadratic work would be 16 times as much
    assert more_characters < 5.5 * characters


@pytest.mark.parametrize("method", ["answer", "evalplus"])
def test_a_reply_of_200_kb_that_repeats_itself(parsed, method):
    round_of_reply = (
        f"Here is the function, which adds its two arguments.\n```python\n{ANSWER}```\n"
    )
    text = round_of_reply * (200_000 // len(round_of_reply))
    assert extracted(text, method).strip() == ANSWER.strip()
    assert 0 < sum(parsed) < 4 * len(text)


def test_the_library_never_sees_a_long_run_of_comments(monkeypatch):
    seen = []
    monkeypatch.setattr(sanitizer._library(), "code_extract", lambda run: seen.append(run) or run)
    function = "def add(x, y):\n" + "    # Add them.\n" * 500 + "    return x + y"
    assert extracted(function, "evalplus") == function
    assert [run.count("#") for run in seen] == [3]
