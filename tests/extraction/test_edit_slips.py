"""The slips that models make in edits, and the quotations that they put beside them.

The replies are model-written and model-labelled. No program is run here.
"""

import json
from pathlib import Path

import pytest

from redraft.extraction.project_edits import ProjectEdits

CASES = Path(__file__).parents[1] / "cases"
STOCK = (CASES / "depot" / "stock.py").read_text()
LIMITS = (CASES / "depot" / "limits.py").read_text()
GUIDE = "Depot\n=====\n\nIt counts.\n\nIt weighs.\n"
FILES = {"depot/stock.py": STOCK, "depot/limits.py": LIMITS, "guide.rst": GUIDE}

WRONG_LINE = "        self.count = self.count + amount"
RIGHT_LINE = "        self.count = self.count - amount"
FIXED = STOCK.replace(WRONG_LINE, RIGHT_LINE)
BEFORE_HEIGHT, HEIGHT = STOCK.split("    def height")
TALLER = f"{BEFORE_HEIGHT}    def height{HEIGHT.replace('total = 0', 'total = 14')}"


def read(reply):
    return ProjectEdits(FILES).read(reply, False, "answer")


def changed(reply):
    answer = read(reply)
    assert answer.failure is None
    return answer.files


def refusal(reply):
    answer = read(reply)
    assert (answer.files, answer.failure.status) == ({}, "bad_edit")
    return answer.failure.error


def whole(path, text):
    return f"**{path}**\n```python\n{text.removesuffix(chr(10))}\n```\n"


def search(old, new, path="depot/stock.py"):
    return whole(path, f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE")


SHARED_RESULTS = {
    "SEARCH is shifted by one indent": STOCK.replace(WRONG_LINE, "        self.count -= amount"),
    "a marker is followed by >": FIXED,
    "@@ names the method": TALLER,
    "@@ names the class, then the method": STOCK.removesuffix("\n") + " + 14\n",
    "a quotation under a file's name is no new file": FIXED,
}


@pytest.mark.parametrize(
    "case",
    [json.loads(line) for line in (CASES / "edits.jsonl").read_text().splitlines()],
    ids=lambda case: case["case"],
)
def test_a_recorded_slip(case):
    assert changed(case["solution"]) == {"depot/stock.py": SHARED_RESULTS[case["case"]]}


@pytest.mark.parametrize("fix", [search(WRONG_LINE, RIGHT_LINE), whole("depot/stock.py", FIXED)])
@pytest.mark.parametrize(
    ("path", "quoted"),
    [
        ("depot/limits.py", "CEILING = 100"),
        ("depot/limits.py", "CEILING = 100  # this is right"),
        ("depot/limits.py", "import math\n\nCEILING = 100"),
        ("depot/limits.py", "import math\n...\ndef crates(items):"),
        ("depot/limits.py", "# ...\nCEILING = 100\n# ..."),
        ("depot/limits.py", "return math.ceil(items / 12)"),
        ("depot/limits.py", LIMITS.removeprefix("import math\n\n")),
        ("depot/limits.py", LIMITS),
        ("depot/stock.py", WRONG_LINE.strip()),
        ("guide.rst", "It counts."),
    ],
)
def test_a_quotation_changes_nothing(path, quoted, fix):
    quotation = f"This is how it stands.\n\n{whole(path, quoted)}"
    assert changed(f"{quotation}\n{fix}") == {"depot/stock.py": FIXED}
    assert changed(f"{fix}\n{quotation}") == {"depot/stock.py": FIXED}


def test_a_quotation_may_come_before_the_only_file_with_no_name():
    reply = f"{whole('depot/stock.py', WRONG_LINE)}That adds. So:\n```python\n{FIXED}```"
    answer = ProjectEdits({"depot/stock.py": STOCK}).read(reply, False, "answer")
    assert answer.files == {"depot/stock.py": FIXED}


@pytest.mark.parametrize("part", [WRONG_LINE, f"    def take(self, amount):\n{RIGHT_LINE}"])
def test_a_part_alone_does_not_become_the_file(part):
    assert "only a part" in refusal(whole("depot/stock.py", part))


@pytest.mark.parametrize("part", ["CEILING = 100", "CEILING = 200"])
def test_a_part_of_a_short_file_does_not_become_the_file(part):
    assert "only a part" in refusal(whole("depot/limits.py", part))


def test_a_whole_file_may_only_lose_its_last_lines():
    shorter = BEFORE_HEIGHT.removesuffix("\n")
    assert changed(whole("depot/stock.py", shorter)) == {"depot/stock.py": shorter}


def test_a_short_rewrite_may_drop_its_helpers():
    before = "def a(n):\n    return n\ndef b(n):\n    return n\ndef f(n):\n    return a(b(n))\n"
    after = "def f(n):\n    return -n\n"
    answer = ProjectEdits({"f.py": before}).read(whole("f.py", after), False, "answer")
    assert answer.files == {"f.py": after}


def test_a_function_may_move_to_another_file():
    limits, function = LIMITS.split("\n\ndef")
    stock = f"{STOCK}\n\ndef{function}"
    reply = f"I moved it.\n{whole('depot/limits.py', limits)}{whole('depot/stock.py', stock)}"
    assert changed(reply) == {"depot/limits.py": limits, "depot/stock.py": stock}


@pytest.mark.parametrize(
    "comment",
    [
        "Other errors are handled here",
        "The remaining stock stays here",
        "Previous versions added it in this code",
        "... and take it off",
        "The rest of the method is unchanged",
    ],
)
def test_a_comment_that_hides_no_code_is_only_a_comment(comment):
    text = FIXED.replace(RIGHT_LINE, f"        # {comment}\n{RIGHT_LINE}")
    assert changed(whole("depot/stock.py", text)) == {"depot/stock.py": text}


@pytest.mark.parametrize(
    "gap",
    ["# ...", "# ... existing code ...", "# Other classes here", "# Pallet is unchanged", "..."],
)
def test_a_comment_that_stands_for_code_is_refused(gap):
    text = FIXED.partition("class Pallet")[0] + gap
    assert "leaves code out" in refusal(whole("depot/stock.py", text))


@pytest.mark.parametrize(
    "new",
    [
        f"=======\n{RIGHT_LINE}",
        f"\n=======\n{RIGHT_LINE}",
        f"{RIGHT_LINE}\n=======",
        f"=======\n=======\n{RIGHT_LINE}\n=======",
    ],
)
def test_a_doubled_divider_is_not_written(new):
    assert changed(search(WRONG_LINE, new)) == {"depot/stock.py": FIXED}


def test_a_divider_between_two_replacements_is_refused():
    reply = search(WRONG_LINE, f"        pass\n=======\n{RIGHT_LINE}")
    assert "more than one =======" in refusal(reply)


@pytest.mark.parametrize("new", ["Weights\n=======", "Weights\n=======\n\nIt weighs."])
def test_an_underline_is_written(new):
    reply = search("It weighs.", new, "guide.rst")
    assert changed(reply) == {"guide.rst": GUIDE.replace("It weighs.", new)}


@pytest.mark.parametrize(("old_depth", "new_depth"), [(0, 0), (4, 4), (12, 12), (0, 8), (16, 8)])
def test_a_shifted_search_is_indented_to_fit(old_depth, new_depth):
    reply = search(" " * old_depth + WRONG_LINE.strip(), " " * new_depth + RIGHT_LINE.strip())
    assert changed(reply) == {"depot/stock.py": FIXED}


def test_a_shifted_hunk_is_indented_to_fit():
    hunk = f"@@\n-{WRONG_LINE[4:]}\n+{RIGHT_LINE[4:]}\n     return self.count"
    assert changed(f"```diff\n{hunk}\n```") == {"depot/stock.py": FIXED}


def test_lines_that_are_shifted_unevenly_are_refused():
    old = f"{WRONG_LINE.strip()}\n    return self.count"
    assert "fits nowhere" in refusal(search(old, old.replace("+", "-")))


def test_a_shifted_search_that_fits_twice_is_refused():
    assert "fits in 2 places" in refusal(search("total = 0", "total = 14"))


def test_a_shift_that_may_or_may_not_indent_the_new_lines_is_refused():
    reply = search(WRONG_LINE[4:], RIGHT_LINE)  # one level deeper, it would be inside the `if`
    assert "with that indentation" in refusal(reply)


@pytest.mark.parametrize(
    "markers",
    [
        ("<<<<<<< SEARCH>", "=======", ">>>>>>> REPLACE>"),
        ("<<<<<<< SEARCH >", "=======>", ">>>>>>> REPLACE >>>>>>>"),
    ],
)
def test_a_marker_may_be_followed_by_a_bracket(markers):
    opening, divider, closing = markers
    reply = "\n".join([opening, WRONG_LINE, divider, RIGHT_LINE, closing])
    assert changed(reply) == {"depot/stock.py": FIXED}


def taller(headers):
    lines = "-        total = 0\n+        total = 14"
    return f"```diff\n--- a/depot/stock.py\n+++ b/depot/stock.py\n{headers}\n{lines}\n```"


@pytest.mark.parametrize(
    "headers",
    [
        "@@ def height(self, boxes):",
        "@@ def height",
        "@@ def height(self, boxes): @@",
        "@@ ... @@ def height(self, boxes):",
        "@@ -1,1 +1,1 @@     def height(self, boxes):",
        "@@ Pallet.height",
        "@@ class Pallet\n@@ height()",
    ],
)
def test_a_scope_tells_two_places_apart(headers):
    assert changed(taller(headers)) == {"depot/stock.py": TALLER}


def test_a_scope_ends_with_its_function():
    heavier = STOCK.replace("total = 0", "total = 14", 1)
    assert changed(taller("@@ def weight(self, boxes):")) == {"depot/stock.py": heavier}


@pytest.mark.parametrize("headers", ["@@ class Pallet:", "@@ def width(self):", "@@ def heigh"])
def test_a_scope_that_leaves_two_places_is_refused(headers):
    assert "fits in 2 places" in refusal(taller(headers))
