"""A thought's tag in a comment or a string is code. No program is run here."""

import pytest

from redraft.extraction.kinds import Definition, Program
from redraft.extraction.project_edits import ProjectEdits
from redraft.models.thoughts import split_thoughts

PYTHON = {
    "a comment": 'def f(s):\n    # drop everything up to </think>\n    return s.split("</think>")',
    "a comment after code": "def f(s):\n    s = s[8:]  # past </think>\n    return s",
    "a docstring": 'def f(s):\n    """Drops all up to </think>\n    """\n    return s',
    "a long string": "def f(s):\n    return s == '''\n<think>\nHmm.\n</think>\n'''",
    "another family's tag": "def f(s):\n    # up to </seed:think>\n    return s",
    "a channel": 'def f(s):\n    return s.split("<|channel|>final<|message|>")',
}
JAVASCRIPT = {
    "a comment": "// drop everything up to </think>\nconsole.log(1);",
    "a block comment": "/*\n * up to </think>\n */\nconsole.log(1);",
    "a template": "console.log(`\n<think>\na</think>\n</think>\n`);\nconsole.log(1);",
}
LAYOUTS = ["{code}", "Here it is:\n```{tag}\n{code}\n```", "```{tag}\n{code}"]
THOUGHTS = ["", "<think>\nHmm.\n</think>\n", "Hmm.\n</think>\n\n"]


@pytest.mark.parametrize("thoughts", THOUGHTS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("code", PYTHON.values(), ids=PYTHON)
def test_a_function_stays_whole(code, layout, thoughts):
    reply = thoughts + layout.format(code=code, tag="python")
    assert Definition("f").from_reply(reply) == f"{code}\n"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("code", JAVASCRIPT.values(), ids=JAVASCRIPT)
def test_a_program_in_another_language_stays_whole(code, layout):
    reply = layout.format(code=code, tag="js")
    assert Program(language="javascript").from_reply(reply) == f"{code}\n"


@pytest.mark.parametrize("code", PYTHON.values(), ids=PYTHON)
def test_a_file_stays_whole(code):
    answer = ProjectEdits({"f.py": ""}).read(f"f.py\n```python\n{code}\n```", False, "answer")
    assert answer.files == {"f.py": f"{code}\n"}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("code", [*PYTHON.values(), *JAVASCRIPT.values()])
def test_a_model_s_reply_has_no_thoughts(code, layout):
    reply = layout.format(code=code, tag="")
    assert split_thoughts(reply) == (None, reply)


@pytest.mark.parametrize("opening", ["<think>", ""])
@pytest.mark.parametrize("code", PYTHON.values(), ids=PYTHON)
def test_thoughts_may_quote_their_own_tag(code, opening):
    thoughts = f"A draft:\n```python\n{code}\n```\nGood."
    assert split_thoughts(f"{opening}{thoughts}\n</think>\nanswer") == (thoughts, "answer")


@pytest.mark.parametrize(
    "thoughts", ["It's so.", 'It starts with """.\n', "```python\ndef f(): ...\n", "Use n // 2."]
)
def test_untidy_thoughts_still_end(thoughts):
    answer = '```python\ndef f():\n    """It\'s so."""\n```'
    assert split_thoughts(f"{thoughts}</think>\n{answer}") == (thoughts.strip(), answer)
