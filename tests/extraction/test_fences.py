"""The fence parser, as everything outside extraction uses it."""

import pytest

from redraft.fences import fenced_parts, without_fenced_parts


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("a\n```Python\nx\n```\nb\n~~~\ny\n~~~", [("python", ["x"]), ("", ["y"])]),
        ("Do this ```js\nx\n```", [("js", ["x"])]),
        ("1. So:\n   ```c\n   x\n    y\n   ```", [("c", ["x", " y"])]),
        ("````\n```\nx\n```\n````", [("", ["```", "x", "```"])]),
        ('```py\n"""\n```\n"""\n```', [("py", ['"""', "```", '"""'])]),
        ("```py\nx\n```js\ny\n```", [("py", ["x"]), ("js", ["y"])]),
        ("Put ``` around it.", []),
    ],
)
def test_blocks_are_found(text, blocks):
    assert [(part.tag, part.lines) for part in fenced_parts(text)] == blocks


def test_a_block_knows_its_place_in_the_text():
    text = "So: ```py\nx\n``` Done.\n```\ny"
    found = [text[part.start : part.end] for part in fenced_parts(text)]
    assert found == ["```py\nx\n```", "```\ny"]


def test_a_block_that_the_text_cuts_off_is_not_closed():
    assert [part.is_closed for part in fenced_parts("```\nx\n```\n```\ny")] == [True, False]


def test_the_words_are_what_is_left():
    assert without_fenced_parts("Before.\n```\nx\n```\nAfter.") == "Before.\nAfter."
