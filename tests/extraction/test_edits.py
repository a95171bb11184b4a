"""Edits as models write them. No program is run here."""

import re
import subprocess
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redraft.extraction.project_edits import ProjectEdits
from tests.edit_formats import FORMATS, as_diff

PRICES = '''\
"""Prices."""


def net(gross):
    rate = 10
    return gross - rate


def gross(net):
    rate = 10
    return net + rate
'''
TAX = "def tax(amount):\n    return amount * 2\n"
FILES = {"shop/prices.py": PRICES, "shop/tax.py": TAX}
KIND = ProjectEdits(FILES, {"shop/rates.py": "RATE = 1\nOTHER = 2\n"}, frozenset(["setup.py"]))
NEW_TAX = TAX.replace("2", "3")
NEW_PRICES = PRICES.replace("gross - rate", "gross / rate")
OLD, NEW = "    return amount * 2", "    return amount * 3"
HUNK = f" def tax(amount):\n-{OLD}\n+{NEW}\n"
HEADER = "--- a/shop/tax.py\n+++ b/shop/tax.py\n"


def block(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


SEARCH = block(OLD, NEW)
RIGHT = f"shop/tax.py\n```python\n{SEARCH}```\n"


def read(reply, kind=KIND, **options):
    return kind.read(reply, False, "answer", **options)


WAYS = {
    "a diff": f"```diff\n{HEADER}@@ -1,2 +1,2 @@\n{HUNK}```",
    "wrong numbers": f"```diff\n{HEADER}@@ -40,7 +41,9 @@ def tax\n{HUNK}```",
    "counts too small": f"```diff\n{HEADER}@@ -1 +1 @@\n{HUNK}```",
    "no numbers": f"```diff\n{HEADER}@@ ... @@\n{HUNK}```",
    "no hunk header": f"```diff\n{HEADER}{HUNK}```",
    "no file header": f"```diff\n@@ -1,2 +1,2 @@\n{HUNK}```",
    "no header at all": f"```\n{HUNK}```",
    "half a header": f"```diff\n+++ b/shop/tax.py\n@@\n{HUNK}```",
    "a diff under a heading": f"### `shop/tax.py`\n```diff\n{HUNK}```",
    "a diff with a comment": f"```diff\n# shop/tax.py\n{HUNK}```",
    "a diff called Python": f"```python\n{HEADER}@@ -1,2 +1,2 @@\n{HUNK}```",
    "a diff in words": f"So:\n\n{HEADER}@@ -1,9 +1,9 @@\n{HUNK}\nIt's done:\n\n- a (b\n+ c",
    "a diff, then a list": f"{HEADER}@@ -1,2 +1,2 @@\n{HUNK}\n- It triples now.",
    "a diff in tags": f"<patch>\n{HEADER}@@ -1,2 +1,2 @@\n{HUNK}</patch>",
    "a lost space": f"```diff\n{HEADER}@@\n{HUNK[1:]}```",
    "a space after each mark": f"```diff\n  def tax(amount):\n- {OLD}\n+ {NEW}\n```",
    "a mail": f"Subject: x\n---\n shop/tax.py | 2 +-\n\n{HEADER}@@ -1,2 +1,2 @@\n{HUNK}-- \n2.39\n",
    "a patch tool": f"*** Begin Patch\n*** Update File: shop/tax.py\n@@\n{HUNK}*** End Patch",
    "search": RIGHT,
    "search, named inside": f"```\nshop/tax.py\n{SEARCH}```",
    "search, with no fence": f"Sure.\n\nshop/tax.py\n{SEARCH}\nDone.",
    "search, with no name": f"```python\n{SEARCH}```",
    "search, with spaces at the end": block(OLD + "  ", NEW),
    "search, in a list": "1. Do:\n\n   " + RIGHT.replace("\n", "\n   "),
    "search, after a test's name": f"This mends `tests/test_tax.py`:\n```\n{SEARCH}```",
    "search, repeated": f"{RIGHT}In short:\n{RIGHT}",
    "search, then another way": f"{RIGHT}Alternatively:\n```\n{block(OLD, '    pass')}```",
    "search, after a quote": f"In shop/tax.py:\n```python\n{TAX}```\n{RIGHT}",
    "search, after a quote of context": f"shop/rates.py\n```python\nRATE = 1\n```\n{RIGHT}",
    "search, then an example": f"{RIGHT}Try:\n```python\nprint(tax(1))\n```",
    "search, then a command": f"{RIGHT}Run tests/test_tax.py:\n```bash\npytest\n```",
    "search, then the result": f"{RIGHT}So `shop/tax.py` has:\n```python\n{NEW}\n```",
    "thoughts": f"<think>\n{block(OLD, 'x')}</think>\n{RIGHT}",
    "a further turn": f"{RIGHT}<|im_end|>\n{block('a', 'b')}",
    "Windows": RIGHT.replace("\n", "\r\n"),
    "a file": f"shop/tax.py\n```python\n{NEW_TAX}```",
    "a file in bold": f"**File: `shop/tax.py`**\n\n```python\n{NEW_TAX}```",
    "a file in a heading": f"## 1. shop\\tax.py (fixed)\nIt triples.\n```python\n{NEW_TAX}```",
    "a file in a comment": f"```python\n# ./shop/tax.py\n\n{NEW_TAX}```",
    "a file on its fence": f"```python:shop/tax.py\n{NEW_TAX}```",
    "a file with a title": f'~~~py title="shop/tax.py"\n{NEW_TAX}~~~',
    "a file in a sentence": f"Here is the corrected `tax.py`:\n```python\n{NEW_TAX}```",
    "a file with no name": f"```python\n{NEW_TAX}```",
    "a file, and the old one": f"tax.py\n```\n{NEW_TAX}```\nThe original code was:\n```\n{TAX}```",
    "a file, and its diff": f"shop/tax.py\n```python\n{NEW_TAX}```\n```diff\n{HUNK}```",
}


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_is_read_as_models_write_it(way):
    answer = read(WAYS[way])
    assert (answer.failure, answer.files) == (None, {"shop/tax.py": NEW_TAX})


@pytest.mark.parametrize(
    "reply",
    [
        f"{RIGHT}\nshop/prices.py\n```python\n{NEW_PRICES}```",
        f"```python\n# shop/prices.py\n{NEW_PRICES}\n# shop/tax.py\n{NEW_TAX}```",
        f"shop/prices.py\n```python\n{NEW_PRICES}\nshop/tax.py\n```python\n{NEW_TAX}```",
        f"{RIGHT}```\n{block('    return gross - rate', '    return gross / rate')}```",
        f"Both:\n```python\n{NEW_PRICES}```\nand\n```python\n{NEW_TAX}```",
        f"{RIGHT}And the other:\n```python\n{NEW_PRICES}```",
    ],
)
def test_two_files(reply):
    assert read(reply).files == {"shop/prices.py": NEW_PRICES, "shop/tax.py": NEW_TAX}


RATE = "-    rate = 10\n+    rate = 20\n"


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (
            block("    rate = 1", "x"),
            "Edit 2, the SEARCH block that begins with `rate = 1`, fits no",
        ),
        (block("    rate = 11", "x"), "No whole line there is `    rate = 11`"),
        (block("rate = 10", "x"), "fits in 2 places"),
        (block("    rate = 10", "x"), "2 places (line 5 of shop/prices.py, line 10 of"),
        (f"```diff\n@@ -9 +9 @@\n{RATE}```", "fits in 2 places"),
        (
            f"```diff\n@@ -3 +3 @@\n-def net(gross):\n+def n(g):\n@@ -10 +10 @@\n{RATE}```",
            "2 places",
        ),
        (f"```diff\n{HEADER}@@\n+import os\n```", "no lines that show where"),
        ("shop/prices.py\n" + block("def tax(amount):", "x"), "fits nowhere in shop/prices.py"),
        ("<<<<<<< SEARCH\nx\n=======\ny\n", "lacks its"),
        ("```\nx\n=======\ny\n>>>>>>> REPLACE\n```", "no <<<<<<< SEARCH"),
        ("shop/prices.py\n```python\ndef net(): ...\n# ... rest unchanged\n```", "leaves code out"),
        ("tests/test_tax.py\n```python\ndef test(): pass\n```", "tests/test_tax.py may not"),
        ("Also create `conftest.py`:\n```python\nimport os\n```", "conftest.py may not"),
        ("```ini\n# pytest.ini\n[pytest]\n```", "pytest.ini may not"),
        ("shop/rates.py\n" + block("RATE = 1", "RATE = 2"), "shop/rates.py may not"),
        ("```python\n# ../shop/tax.py\nx = 1\n```", "../shop/tax.py may not"),
        ("/etc/shop/tax.py\n```python\nx = 1\n```", "/etc/shop/tax.py may not"),
        ("```diff\n--- a/setup.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n```", "setup.py may not"),
        ("diff --git a/t.py b/t.py\nold mode 100644\nnew mode 100755", "t.py may not"),
        ("diff --git a/t.py b/shop/tax.py\nrename from t.py", "Only a file's lines"),
    ],
)
def test_one_bad_edit_stops_them_all(wrong, said):
    answer = read(f"{RIGHT}\n{wrong}")
    assert (answer.files, answer.patch, answer.failure.status) == ({}, "", "bad_edit")
    assert said in answer.failure.error


def test_a_right_line_number_tells_two_places_apart():
    files = read(f"```diff\n@@ -10 +10 @@\n{RATE}```").files
    assert files == {"shop/prices.py": PRICES.replace("10\n    return net", "20\n    return net")}


def test_a_part_is_not_taken_for_the_file():
    kind = ProjectEdits({"a.py": "".join(f"def {name}(): pass\n" for name in "fghij")})
    for reply in ("a.py\n```python\ndef f(): return 1\n```", "```python\ndef f(): return 1\n```"):
        assert read(reply, kind).failure.status == "bad_edit"


@pytest.mark.parametrize("cut", [f"tax.py\n```\n{NEW_TAX}", f"```diff\n{HUNK}", NEW_TAX])
def test_an_edit_that_was_cut_off_is_not_made(cut):
    assert read(cut).files
    assert not read(cut, is_cut_off=True).files


def test_edits_build_on_the_earlier_patch_which_a_failure_keeps():
    earlier = read(RIGHT).patch
    further = read(block(NEW, "    pass"), earlier=earlier)
    assert further.files == {"shop/tax.py": TAX.replace(OLD, "    pass")}
    for reply, status in ((RIGHT, "bad_edit"), ("I give up.", "no_code")):
        answer = read(reply, earlier=earlier)
        assert (answer.patch, answer.failure.status) == (earlier, status)
    assert "there already" in read(RIGHT, earlier=earlier).failure.error


def test_a_docstring_may_hold_a_fence():
    new = f'"""Use:\n\n```python\ntax(1)\n```\n"""\n{NEW_TAX}'
    assert read(f"shop/tax.py\n```python\n{new}```\nDone.").files == {"shop/tax.py": new}


@pytest.mark.parametrize(
    "unit", ["```\n", "@@\n", "a.py\n", "<<<<<<< SEARCH\n", '"""\n```\n', "a/"]
)
def test_a_model_in_a_loop_is_read_quickly(unit):
    started = time.process_time()
    assert read("```\n" + unit * (30_000 // len(unit))).failure
    assert time.process_time() - started < 10


# Few, so that they repeat, and many look like the formats' own marks.
LINES = [
    "",
    "",
    "x = 1",
    "x = 10",
    "    x = 1",
    "x = 1 ",
    "\treturn x",
    '"""',
    "```",
    "-- a",
    "++ b",
]
LINES += ["--- a/x.py", "+++ b/x.py", "@@ -1 +1 @@", "=====", "+", "-", "\\", "é\f\u2028", "# b.py"]
# A block that begins as a diff does, or with a file's name, is read as such.
IS_NO_FILE = re.compile(r"\ufeff?\s*(?:[-+@]|# b\.py)|\ufeff?(?:(?:[-+ ].*|\r)?\n)+\Z")
LINE = st.sampled_from(LINES)


@st.composite
def changes(draw):
    before, after = {}, {}
    for path in draw(st.sets(st.sampled_from(["a.py", "p/b.py", "p/é c.txt"]), min_size=1)):
        lines = draw(st.lists(LINE, max_size=25))
        edited = list(lines)
        for _ in range(draw(st.integers(1, 3))):
            at = draw(st.integers(0, len(edited)))
            edited[at : at + draw(st.integers(0, 3))] = draw(st.lists(LINE, max_size=3))
        mark, ending = draw(st.sampled_from([("", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")]))
        ending = ending if lines else "\n"
        before[path], after[path] = (
            (mark if lines and one else "") + "".join(line + ending for line in one)
            for one in (lines, edited)
        )
        if not lines and edited and draw(st.booleans()):
            before[path] = None
    return before, {path: text for path, text in after.items() if text != before[path]}


@settings(max_examples=200)
@given(changes())
def test_any_change_in_any_format_applies_back(change):
    before, after = change
    for name, write in FORMATS.items():
        if name == "whole" and any(map(IS_NO_FILE.match, after.values())):
            continue
        answer = read(write(before, after), ProjectEdits(before))
        assert answer.files == after, name
    # A resumed run has only the patch.
    assert read("", ProjectEdits(before), earlier=answer.patch).files == after


@settings(max_examples=100)
@given(changes())
def test_without_line_numbers_a_diff_is_right_or_refused(change):
    before, after = change
    after = {path: text for path, text in after.items() if "-- a" not in f"{before[path]}{text}"}
    answer = read(as_diff(before, after, numbered=False), ProjectEdits(before))
    assert answer.files == after or (not answer.files and "places" in answer.failure.error)


def test_git_applies_the_patch(tmp_path):
    before = {"crlf.py": "\ufeffa\r\nb\nc\r\n", "é c.py": "a\nb", "gone.py": "a\n", "end.py": "a\n"}
    before |= {"new/a.py": None, "new/__init__.py": None}
    after = {"crlf.py": "z\nb\nc\nd\n", "é c.py": "a\nc\n", "gone.py": None, "end.py": "a"}
    after |= {"new/a.py": "a\n", "new/__init__.py": ""}
    kind = ProjectEdits(before)
    answer = kind.answer(after)
    assert answer.files == after | {"crlf.py": "\ufeffz\r\nb\nc\r\nd\r\n"}
    assert kind.patched(answer.patch) == after
    for path in filter(before.get, before):
        (tmp_path / path).write_bytes(before[path].encode())
    subprocess.run(["git", "apply"], input=answer.patch.encode(), cwd=tmp_path, check=True)
    found = {p: (tmp_path / p).read_bytes().decode() for p in after if (tmp_path / p).exists()}
    assert found | {"gone.py": None} == answer.files and "gone.py" not in found
