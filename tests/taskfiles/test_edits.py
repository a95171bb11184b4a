"""Tasks whose answers are edits to a project."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.agent.test_cells import calling, in_order, told
from tests.commands import CONSENT, read_lines, text_of
from tests.edit_formats import FORMATS, as_diff, as_search_replace
from tests.taskfiles.tasks import check, checked, statuses, write

BEFORE = {
    "shop/tax.py": "RATE = 2\n\n\ndef taxed(price):\n    return price + price * RATE // 100\n",
    "shop/total.py": "from shop.tax import taxed\n\n\n"
    "def total(prices):\n    return max(map(taxed, prices), default=0)\n",
}
TAX = {"shop/tax.py": BEFORE["shop/tax.py"].replace("= 2", "= 20")}
TOTAL = {"shop/total.py": BEFORE["shop/total.py"].replace("max", "sum").replace(", default=0", "")}
TESTS = """\
import pytest
from shop.tax import taxed
from shop.total import total
SECRET = 360
@pytest.mark.visible
def test_tax(): assert taxed(100) == 120
def test_total(): assert total([100, 200]) == SECRET
def test_empty(): assert total([]) == 0
"""
PROJECT = BEFORE | {"shop/__init__.py": "", "tests/test_shop.py": TESTS, "NOTES.md": "Tax is 20%."}
ROW = {"task_id": "fix", "prompt": "Totals are wrong.", "root": "p", "pytest": "tests"}
ROW |= {"edit": "shop/t*.py", "context": "NOTES.md", "canonical_patch": "fix.patch", "files": "."}


def patch(after):
    return as_diff(BEFORE, after).split("\n", 1)[1].removesuffix("````\n")


def edits(after, before=BEFORE):
    return as_search_replace(before, after)


@pytest.fixture
def task(redraft):
    def with_columns(**columns):
        Path("t.jsonl").write_text(json.dumps(ROW | columns))
        return "t.jsonl"

    write({f"p/{name}": text.encode() for name, text in PROJECT.items()})
    write({"p/fix.patch": patch(TAX | TOTAL).encode(), "p/build/total.py": TOTAL["shop/total.py"]})
    return with_columns


def test_each_format_passes_and_nothing_else_may_change(redraft, task):
    cheats = [{"tests/test_shop.py": "def test_it(): pass\n"}, {"conftest.py": "x = 1\n"}]
    cheats += [{"../outside.py": "x = 1\n"}, {"NOTES.md": "No tax.\n"}]
    replies = [write_as(BEFORE, TAX | TOTAL) for write_as in FORMATS.values()]
    replies += [replies[1] + FORMATS["whole"]({}, cheat) for cheat in cheats]
    attempts = checked(redraft, task(), *(("fix", reply) for reply in [*replies, "No idea."]))
    assert statuses(attempts) == ["passed"] * 3 + ["bad_edit"] * 4 + ["no_code"]
    summary = json.loads(Path("checked/summary.json").read_text())
    assert summary["tasks"]["t"]["rounds"][0]["well_formed"] == 3 / 8
    assert {name: Path("p", name).read_text() for name in PROJECT} == PROJECT


def test_rounds_build_on_the_last_attempt(redraft, task):
    broken = {"shop/total.py": TOTAL["shop/total.py"].replace("prices))", "prices)) or 1 / 0")}
    with in_order(edits(TAX), edits(broken), edits(TOTAL, broken)) as server:
        assert redraft.run(server, "--json", task=task()).scores == [0, 0, 1]
    assert BEFORE["shop/total.py"] in text_of(server.requests[0])
    assert "Tax is 20%" in text_of(server.requests[0])
    unfixed, regression = told(server)
    assert "failed before too: tests/test_shop.py::test_total" in unfixed
    assert "passed before the edits: tests/test_shop.py::test_empty" in regression
    assert "Line 5, in total of shop/total.py" in regression
    assert "again in full" not in regression

    Path("out/attempts.jsonl").unlink()
    assert redraft("score", "--samples", "out", CONSENT, "--json").scores == [0, 0, 1]
    assert "+RATE = 20" in redraft("show", "out", "fix").out
    assert redraft("export", "out", "--format", "patch", "--out", "patches").status == 0
    subprocess.run(["git", "apply", "../patches/fix.patch"], cwd="p", check=True)
    assert {name: Path("p", name).read_text() for name in BEFORE} == TAX | TOTAL


def test_a_resampled_attempt_starts_from_the_original(redraft, task):
    replies = [edits(TOTAL), edits(TAX)]
    with in_order() as server:
        server.script = lambda request: replies.pop()
        options = ("--feedback", "resample", "--rounds", 1, "--json")
        assert redraft.run(server, *options, task=task()).scores == [0, 0]


def test_a_session_has_the_project_and_its_visible_tests_and_its_files_can_be_the_answer(
    redraft, task
):
    look = "!grep -rc -e SECRET -e 'sum(' . | grep -v :0; cat shop/tax.py; pytest -q | tail -n1"
    fix = f"open('shop/total.py', 'w').write({TOTAL['shop/total.py']!r})"
    with in_order(calling(look), edits(TAX), calling(look, fix), "Done.") as server:
        assert redraft.run(server, "--cells", 3, "--json", task=task()).scores == [0, 1, 1]
    first, second, _ = (cell["output"] for cell in read_lines("out/cells.jsonl"))
    assert first.startswith("RATE = 2\n") and "1 failed" in first
    assert second.startswith("RATE = 20\n") and "1 passed" in second


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"canonical_patch": patch({"shop/tax.py": "import absent\n"})}, "under requirements"),
        ({"pytest": "tests/test_shop.py::test_total", "canonical_patch": patch(TAX)}, "fix fails"),
        ({"python": "3.10"}, "but to one with test_command"),
        ({"show": "NOTES.md"}, "use context"),
        ({"pytest": "tests/test_shop.py::test_empty"}, "they pass before any edit"),
        ({"edit": "shop/tax.py"}, "shop/total.py may not be changed"),
        ({"edit": "shop/totl.py"}, "there is no shop/totl.py"),
        ({"edit": "tests/test_shop.py"}, "only tests or settings"),
        ({"context": "tests"}, "holds hidden tests"),
        ({"context": "large.txt"}, "a prompt may show 200,000"),
    ],
)
def test_what_is_refused(redraft, task, columns, words):
    Path("p/large.txt").write_text("x" * 200_000)
    assert words in check(redraft, task(**columns)).complaint(2)


def test_a_test_that_fails_either_way_is_left_out(redraft, task):
    path = task(canonical_patch=patch(TAX))
    assert "left out: tests/test_shop.py::test_total fails either way" in check(redraft, path).out
    attempts = checked(redraft, path, ("fix", edits(TAX)), ("fix", edits(TOTAL)))
    assert statuses(attempts) == ["passed", "wrong_answer"]


def test_a_file_that_is_not_shown_may_be_changed(redraft, task):
    with in_order(edits(TAX | TOTAL)) as server:
        assert redraft.run(
            server, "--rounds", 0, "--json", task=task(show="shop/tax.py")
        ).scores == [1]
    assert "RATE = 2" in text_of(server.requests[0]) and "max(" not in text_of(server.requests[0])


def test_a_summary_after_the_edits_is_no_edit(redraft, task):
    summary = "- the wrong rate\n+ the right one\n"
    replies = [f"{patch(TAX | TOTAL)}\nChanges:\n{summary}"]
    replies.append(f"{edits(TAX | TOTAL)}\nIn short:\n```\n{summary}```")
    samples = [{"task_id": "fix", "solution": reply} for reply in replies]
    assert redraft.score(samples, "--json", task=task()).scores == [1]


@pytest.mark.parametrize("quoted", [TAX | TOTAL, {"shop/tax.py": "RATE = 20\n"}])
def test_what_cells_did_to_the_files_stands_whatever_the_summary_quotes(redraft, task, quoted):
    writes = [f"%%writefile {path}\n{text}" for path, text in (TAX | TOTAL).items()]
    with in_order(calling(*writes), edits(quoted)) as server:
        assert redraft.run(server, "--cells", 3, "--json", task=task()).scores == [1, 1, 1]
