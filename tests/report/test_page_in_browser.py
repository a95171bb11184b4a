"""The page as a reader meets it: from disk, in Chromium, with no network."""

import asyncio
import base64
import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from redraft.paths import write_file
from redraft.records import picture_path
from tests.agent.test_cells import calling, in_order
from tests.commands import (
    fenced,
    learner,
    number_of,
    read_lines,
    right,
    starter,
    write_lines,
    wrong,
)
from tests.server import ScriptedServer

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = "</script></pre><img src=x onerror=document.title=1><b id=bold>$x^{ {{ 7 }}"
pytestmark = [pytest.mark.browser, pytest.mark.skipif(not CHROMIUM, reason="Chromium is missing")]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as b:
        yield b, asyncio.get_running_loop()


@pytest.fixture
def visit(browser):
    """Opens a page. Any error, breach of its policy or request for another file fails the test."""
    (chromium, loop), troubles = browser, []
    context = chromium.new_context(offline=True, color_scheme="light")
    context.grant_permissions(["clipboard-read", "clipboard-write"])

    def visit(path="out/report.html", link=""):
        asyncio._set_running_loop(loop)
        page, address = context.new_page(), Path(path).resolve().as_uri()
        page.on("pageerror", troubles.append)
        page.on("console", troubles.append)
        page.on("request", lambda sent: sent.url.startswith(address) or troubles.append(sent))
        page.goto(address + link)
        page.wait_for_selector("#problems[aria-busy=false]")
        return page

    # No run can start beside Playwright's event loop, so that is hidden until the first visit.
    asyncio._set_running_loop(None)
    yield visit
    asyncio._set_running_loop(loop)
    context.close()
    assert not troubles


def report(redraft, *options, script=learner, limit=6):
    with ScriptedServer(script) as server:
        assert redraft.run(server, "--limit", limit, *options).status == 0
    assert redraft("report", "out").status == 0


def expect_listed(page, *numbers):
    expect(page.locator("#list .id")).to_have_text([f"Starter/{number}" for number in numbers])


def expect_shown(page, task_id):
    expect(page.locator("#conversation h2")).to_have_text(task_id)


def test_a_link_shows_what_the_feedback_changed(redraft, visit):
    report(redraft)
    page = visit(link="#problem=Starter/2")
    prompt, feedback, _ = page.locator(".told").all_inner_texts()
    assert f"def {starter()[2].entry_point}(" in prompt and "Actual: 'try 0'" in feedback
    expect(page.locator(".told .prose").last).to_have_css("font-family", re.compile("monospace"))
    first, second, third = page.locator(".attempt").all()
    failure = next(
        attempt["failure"]
        for attempt in read_lines("out/attempts.jsonl")
        if (attempt["task_id"], attempt["round"]) == ("Starter/2", 0)
    )
    for fact in ("input", "expected", "actual"):
        expect(first.locator(f"dd.{fact}")).to_have_text(failure[fact])
    expect(first.locator("> .code .keyword")).to_contain_text(["def", "return"])
    expect(second.locator(".removed")).to_have_text(["    return 'try 0'"])
    expect(second.locator(".added")).to_have_text(["    return 'try 1'"])
    expect(second.locator("mark")).to_have_text(["0", "1"])
    expect(third.locator(".tag")).to_have_text(["passed"])
    page.get_by_role("button", name="Whole code").click()
    expect(page.locator(".removed")).to_have_count(0)
    page.locator("#list a").nth(4).click()
    expect_shown(visit(link="#" + page.url.partition("#")[2]), "Starter/4")
    page.go_back()
    expect_shown(page, "Starter/2")
    expect(visit(link="#problem=Nope").locator("#conversation")).to_contain_text("no problem Nope")


def test_filters_search_and_ribbons_find_problems(redraft, visit):
    report(redraft, script=lambda asked: "No." if number_of(asked) == 4 else learner(asked))
    page = visit()
    expect_listed(page, *range(6))
    page.get_by_label("Outcome").select_option(label="fixed in round 1")
    expect_listed(page, 1, 5)
    page.get_by_label("Outcome").select_option("")
    page.get_by_label("Status").select_option("last:wrong_answer")
    expect_listed(page, 3)
    page.get_by_label("Status").select_option("")
    page.get_by_label("Search").fill("TRY 1'")
    expect_listed(page, 2, 3)
    page.get_by_label("Search").fill("[(")
    expect(page.locator("#count")).to_contain_text("of 6 problems")
    page.locator(".flows a", has_text="no_code, then").click()
    expect_listed(page, 4)
    expect(page.locator(".attempt .tag.unchanged")).to_have_count(2)


def test_the_keyboard_is_enough(redraft, visit):
    report(redraft)
    page = visit()
    for key in "jjk":
        page.keyboard.press(key)
    expect_shown(page, "Starter/1")
    page.keyboard.type("/try 1")
    expect_listed(page, 2, 3)
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#list a").nth(1)).to_be_focused()
    page.keyboard.press("v")
    expect(page.get_by_role("button", pressed=True)).to_have_text("Whole code")
    page.keyboard.press("Tab")
    expect(page.locator("#conversation")).to_be_focused()


def test_the_plots_follow_light_and_dark(redraft, visit):
    report(redraft)
    page = visit()
    label = page.locator(".flows a text").first
    expect(label).to_have_css("fill", "rgb(26, 32, 41)")
    page.emulate_media(color_scheme="dark")
    expect(label).to_have_css("fill", "rgb(228, 232, 238)")
    page.get_by_role("button", name="Light / dark").click()
    expect(label).to_have_css("fill", "rgb(26, 32, 41)")


def test_runs_that_disagree_stand_side_by_side(redraft, visit):
    report(redraft, "--feedback", "execution,retry,resample")
    page = visit()
    expect(page.locator(".board .run")).to_have_text(["●resample", "■execution", "◆retry"])
    expect(page.locator("figure").first.locator("g > title")).to_have_text(
        ["resample: 33.3, 33.3, 33.3", "execution: 33.3, 66.7, 83.3", "retry: 33.3, 66.7, 83.3"]
    )
    expect_listed(page, 1, 2, 5)
    page.get_by_role("button", name="retry").click()
    expect(page.locator(".stage").last.locator(".names")).to_have_text(
        ["resample resubmitted unchanged", "execution fixed in round 1"]
    )
    expect(page.locator(".attempt", has_text="First attempt")).to_have_count(1)
    left, right = (one.bounding_box() for one in page.locator(".attempt").all()[1:3])
    assert left["x"] + left["width"] < right["x"]
    assert redraft("compare", "out", "--round", 1).status == 0
    expect_listed(visit("out/comparison.html"), 1, 5)


def test_text_stays_text(redraft, visit):
    def script(asked):
        return (
            f"{HOSTILE}\u202e\n" + wrong(number_of(asked), repr(HOSTILE)) + f"\n{fenced(HOSTILE)}"
        )

    report(redraft, "--model", HOSTILE, "--system-prompt", HOSTILE, script=script)
    for file in Path("out").glob("*.json*"):
        file.write_text(file.read_text().replace("Starter/", HOSTILE).replace("starter", HOSTILE))
    shutil.copytree("out", "<b id=bold>$\x1b")
    assert redraft("compare", "out", "<b id=bold>$\x1b").status == 0
    page = visit("comparison.html", "#view=replies")
    assert page.title() == f"{HOSTILE} · redraft"
    expect(page.locator(".message .prose").first).to_have_text(HOSTILE + r"\u202e")
    expect(page.locator("dd.actual").first).to_have_text(repr(HOSTILE))
    expect(page.locator("img, #bold")).to_have_count(0)
    link = page.locator("#list a").nth(3).get_attribute("href")
    expect_shown(visit("comparison.html", link), f"{HOSTILE}3")


@pytest.mark.parametrize("checked", [0, 3])
def test_an_unfinished_run_says_so(redraft, visit, checked):
    report(redraft, "--n-samples", 2, "--temperature", 1)
    attempts = sorted(read_lines("out/attempts.jsonl"), key=lambda a: (a["round"], a["task_id"]))
    write_lines("out/attempts.jsonl", attempts[:checked])
    replies = read_lines("out/replies.jsonl")
    write_lines("out/replies.jsonl", [one for one in replies if one["task_id"] != "Starter/5"])
    assert redraft("report", "out").status == 0
    page = visit(link="#problem=Starter/4&sample=1")
    expect(page.locator(".warnings")).to_contain_text("starter is unfinished")
    # A round that has not begun has no score.
    expect(page.locator(".headline .tag")).to_have_text(["so far"] if checked else [])
    expect(page.locator(".attempt .tag")).to_have_text(["not checked yet"])
    expect(page.locator(".told")).to_contain_text(starter()[4].entry_point)
    page.keyboard.press("j")
    expect(page.locator("#conversation")).to_contain_text("No reply has come yet.")
    expect(page.locator("#conversation")).not_to_contain_text("not recorded")
    assert "not recorded" not in redraft("show", "out", 5).out


def test_many_tasks_and_problems_are_all_within_reach(redraft, visit):
    report(redraft, limit=1)
    manifest = json.loads(Path("out/run.json").read_text())
    ids, tasks = [f"P/{n}" for n in range(200)], [f"task-{n}" for n in range(5)]
    plan = manifest["tasks"]["starter"] | {"samples": dict.fromkeys(ids, 1)}
    Path("out/run.json").write_text(json.dumps(manifest | {"tasks": dict.fromkeys(tasks, plan)}))
    keys = [{"task": task, "task_id": id} for task in tasks for id in ids]
    for name, field in (("replies", "prompt"), ("attempts", "code")):
        [row] = read_lines(f"out/{name}.jsonl")
        rows = [row | key | {field: "{task} at {task_id};".format(**key) * 50} for key in keys]
        write_lines(f"out/{name}.jsonl", rows)
    assert redraft("report", "out").status == 0
    page = visit(link="#of=task-4&problem=P/199")
    assert page.locator(".chunk").count() > 1
    expect(page.locator(".panel-head")).to_have_text("The mean of 5 tasks with a pass@1")
    expect(page.locator(".told")).to_contain_text("task-4 at P/199;")
    expect(page.locator("#list [aria-current]")).to_be_in_viewport()
    page.get_by_label("Task").select_option("task-2")
    expect(page.locator("#count")).to_have_text("200 of 1,000 problems")
    page.locator("#list a").last.scroll_into_view_if_needed()
    expect(page.locator("#list a")).to_have_count(200)
    page.get_by_label("Search").fill("at P/77;")
    expect(page.locator("#list .id")).to_have_text(["P/77"])


ABLATION = ("--feedback", "execution,retry,resample")


def test_plots_and_tables_can_be_taken_away(redraft, visit):
    report(redraft, *ABLATION)
    latex = redraft("report", "out", "--format", "latex").out
    page = visit()
    for kind in ("SVG", "PNG"):
        with page.expect_download() as download:
            page.get_by_label(f"Download as {kind}").first.click()
        download.value.save_as(f"plot.{kind.lower()}")
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    page.get_by_label("Copy as LaTeX").first.click()
    assert page.evaluate("navigator.clipboard.readText()") == latex.strip()
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 690, "height": 900})  # A4, less its margins
    assert page.evaluate(BEYOND_THE_WINDOW) == []
    page = page.context.new_page()
    page.set_content(Path("plot.svg").read_text())
    expect(page.locator("text", has_text="execution")).to_be_visible()
    expect(page.locator("text", has_text="execution")).to_have_css("fill", "rgb(26, 32, 41)")


BEYOND_THE_WINDOW = """[...document.querySelectorAll("td, th, button, select, figure, .attempt")]
    .filter((one) => one.checkVisibility() && one.getBoundingClientRect().right > innerWidth)
    .map((one) => one.outerHTML.slice(0, 80))"""


def test_all_is_within_reach_down_to_a_phone(redraft, visit):
    report(redraft, *ABLATION)
    page = visit()
    page.locator(".tables summary").click()
    cells = page.locator(".board td:visible", has_text=re.compile(r"\S"))
    count = cells.count()
    for width in (1170, 900, 700, 360):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate(BEYOND_THE_WINDOW) == [] and cells.count() == count, width
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_back_undoes_one_step(redraft, visit):
    report(redraft, *ABLATION)
    page = visit()
    chooser, plot = page.get_by_label("Whose failures"), page.locator(".flows .plot:visible")
    first = plot.get_attribute("data-name")
    page.get_by_label("Outcome").select_option(label="fixed in round 1")
    chooser.select_option(label="retry")
    expect(plot).to_have_attribute("data-name", "starter-failures-retry")
    linked = visit(link="#" + page.url.partition("#")[2]).locator(".flows .plot:visible")
    expect(linked).to_have_attribute("data-name", "starter-failures-retry")
    page.go_back()
    expect(plot).to_have_attribute("data-name", first)
    expect_listed(page, 1, 5)
    page.go_back()
    expect(page.get_by_label("Outcome")).to_have_value("")
    expect_listed(page, 1, 2, 5)


def test_a_search_marks_its_hits_and_counts_the_hidden_ones(redraft, visit):
    report(redraft, *ABLATION)
    page = visit()
    page.get_by_label("Search").fill("return 'try 1'")
    expect_listed(page, 2)
    assert "".join(page.locator("#conversation .hit").all_inner_texts()).count("return 'try 1'")
    page.get_by_role("button", name="hide 1 problem").click()
    expect_listed(page, 2, 3)
    page.get_by_role("button", name="Clear filters").click()
    expect_listed(page, *range(6))


def test_a_difference_from_an_unfinished_run_is_on_the_same_problems(redraft, visit):
    report(redraft, "--feedback", "execution,resample")
    path = "out/execution/attempts.jsonl"
    write_lines(path, [one for one in read_lines(path) if one["task_id"] < "Starter/2"])
    assert redraft("report", "out").status == 0
    rows = [row.inner_text() for row in visit().locator(".board tbody tr").all()][-2:]
    assert all("partial" in row and "2 in common" in row for row in rows)
    assert "50.0" in rows[0] and "100.0" in rows[1] and "+50.0" in rows[1]


def test_names_and_indents_stay_in_a_long_conversation(redraft, visit):
    def script(asked):
        lines = f"    x = {'1 + ' * 60}{len(asked['messages'][-1]['content'])}\n" * 20
        return fenced(f"def {starter()[number_of(asked)].entry_point}(*given):\n{lines}")

    report(redraft, *ABLATION, script=script)
    page = visit(link="#problem=Starter/0&view=code")
    page.locator("#conversation").evaluate("pane => pane.scrollTop = pane.scrollHeight")
    expect(page.locator(".names", has_text="execution").last).to_be_in_viewport()
    lefts = page.locator(".line:visible", has_text="x = ").last.evaluate(
        """line => { const all = new Range(); all.selectNodeContents(line);
        const boxes = [...all.getClientRects()];
        return [boxes[0].left, ...boxes.filter(b => b.top > boxes[0].bottom).map(b => b.left)] }"""
    )
    assert min(lefts[1:]) > lefts[0] + 20


def test_a_label_of_the_failures_plot_is_a_link(redraft, visit):
    report(redraft, "--n-samples", 2, "--temperature", 1)
    page = visit()
    page.locator(".flows a text", has_text="round 1").click()
    expect(page.locator("#count")).to_have_text("2 of 6 problems, with 4 matching samples")
    expect(page.locator(".flows")).to_contain_text("amples")


def test_tab_reaches_every_control_and_comes_round(redraft, visit):
    report(redraft, *ABLATION)
    page = visit()
    expect(page.locator("#keys")).to_contain_text("search")
    page.evaluate("addEventListener('focusin', ({ target }) => target.reached = true)")
    for _ in range(120):
        page.keyboard.press("Tab")
    missed = """[...document.querySelectorAll("button, select, input, summary, .flows a")]
        .filter((one) => one.checkVisibility() && one.tabIndex >= 0 && !one.reached)
        .filter((one) => !one.closest("[hidden]")).map((one) => one.outerHTML.slice(0, 80))"""
    assert page.evaluate(missed) == []


def test_an_ablation_has_true_labels(redraft, visit):
    report(redraft, "--feedback", "execution,resample")
    assert redraft("report", "out/execution").status == 0
    page = visit()
    expect(page.locator(".board thead")).to_contain_text("minus resample")
    resample, execution = page.locator(".board tbody tr").all_inner_texts()
    assert "*" in execution and "*" in resample
    expect(visit("out/execution/report.html").locator(".headline")).to_contain_text(
        "gain over single turn"
    )


def test_a_cell_shows_its_picture(redraft, visit):
    dot = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="  # noqa: E501
    with in_order(calling("1"), "Answer: 1") as server:
        task = write_lines("question.jsonl", [{"prompt": "One?", "expected_answer": 1}])
        assert redraft.run(server, "--cells", 2, task=task).status == 0
    name = picture_path(base64.b64decode(dot))
    write_file(Path("out", name), base64.b64decode(dot))
    [cell] = read_lines("out/cells.jsonl")
    write_lines("out/cells.jsonl", [cell | {"pictures": [name]}])
    assert redraft("report", "out").status == 0
    page = visit(link="#of=question&problem=0")
    expect(page.locator("img.picture")).to_have_js_property("naturalWidth", 1)


def scored(redraft, name, answers, task="starter"):
    """Scores a list of answers for each problem, one for each round."""
    lines = [
        {"task_id": task_id, "round": round, "solution": solution}
        for task_id, solutions in answers.items()
        for round, solution in enumerate(solutions)
    ]
    assert redraft.score(lines, "--out", name, task=task).status == 0


def copy_of(page, within, format):
    page.locator(within).get_by_label(f"Copy as {format}").first.click()
    return page.evaluate("navigator.clipboard.readText()")


def test_an_address_with_a_plot_opens_on_its_filtered_list(redraft, visit):
    report(redraft, *ABLATION)
    page = visit()
    page.get_by_label("Whose failures").select_option(label="retry")
    expect(visit(link="#" + page.url.partition("#")[2]).locator("h1")).to_be_in_viewport()
    page.get_by_label("Outcome").select_option(label="fixed in round 1")
    elsewhere = visit(link="#" + page.url.partition("#")[2])
    expect_listed(elsewhere, 1, 5)
    expect(elsewhere.locator("#list a").first).to_be_in_viewport()


def test_runs_may_disagree_in_a_round_of_the_readers_choice(redraft, visit):
    same = {"Starter/1": [wrong(1), wrong(1)]}
    scored(redraft, "a", {"Starter/0": [right(0)], **same})
    scored(redraft, "b", {"Starter/0": [wrong(0), right(0)], **same})
    assert redraft("compare", "a", "b").status == 0
    page = visit("comparison.html")
    page.get_by_label("runs disagree").check()
    expect_listed(page, 0)
    menu = page.get_by_label("Round of the disagreement")
    expect(menu.locator(":checked")).to_have_text("single turn (1)")
    menu.select_option(label="after 1 round (0)")
    expect_listed(page)


def test_a_copy_holds_what_is_on_screen(redraft, visit):
    report(redraft, "--feedback", "execution,resample")
    page = visit()
    resample, execution = csv.DictReader(io.StringIO(copy_of(page, ".board", "CSV")))
    assert (resample["run"], execution["run"]) == ("resample", "execution")
    assert (execution["after 2 rounds"], execution["after 2 rounds marks"]) == ("83.3", "*")
    assert (execution["minus resample"], execution["p"]) == ("50.0", "0.25")
    assert float(execution["minus resample low"]) < 50 < float(execution["minus resample high"])
    page.locator(".tables summary").click()
    for format in ("Markdown", "LaTeX", "CSV"):
        assert "resample" in copy_of(page, ".tables", format)


def test_a_menu_takes_the_letters_that_are_typed_in_it(redraft, visit):
    report(redraft)
    page = visit(link="#status=first:failed")
    page.get_by_label("Outcome").press("c")
    expect(page.get_by_label("Outcome")).to_have_value("changed")
    expect(page.get_by_label("Status")).to_have_value("first:failed")


@pytest.mark.parametrize("width", [1280, 390])
def test_a_search_finds_a_status_and_brings_its_hit_into_view(redraft, visit, width):
    endless = f"def {starter()[1].entry_point}(*given):\n" + "    x = 0\n" * 80 + "    while 1: x"
    answers = [{"task_id": "Starter/0", "solution": right(0)}]
    answers += [{"task_id": "Starter/1", "solution": endless}]
    assert redraft.score(answers, "--min-time-limit", 0.2, "--out", "out").status == 0
    assert redraft("report", "out").status == 0
    page = visit()
    page.set_viewport_size({"width": width, "height": 700})
    for phrase in ("timeout", "while 1"):
        page.get_by_label("Search").fill(phrase)
        expect_listed(page, 1)
        expect(page.locator("#conversation .hit").first).to_have_text(re.compile(phrase[:5]))
        expect(page.locator("#conversation .hit").first).to_be_in_viewport()
        expect(page.get_by_label("Search")).to_be_in_viewport()


def test_groups_and_months_have_one_table_and_filters(redraft, visit):
    scored(redraft, "a", {f"Starter/{n}": [right(n) if n else wrong(n)] for n in range(3)})
    scored(redraft, "b", {f"Starter/{n}": [right(n)] for n in range(3)})
    labels = {
        "Starter/0": {"groups": ["hard"], "date": "2024-02-01"},
        "Starter/1": {"groups": ["easy"], "date": "2024-02-29"},
        "Starter/2": {"groups": ["easy"], "date": "2024-01-31"},
    }
    for path in ("a/attempts.jsonl", "b/attempts.jsonl"):
        write_lines(path, [one | {"labels": labels[one["task_id"]]} for one in read_lines(path)])
    assert redraft("compare", "a", "b").status == 0
    page = visit("comparison.html")
    assert [row.split() for row in page.locator(".groups tbody tr").all_inner_texts()] == [
        ["easy", "2", "100.0", "100.0"],
        ["hard", "1", "0.0", "100.0"],
        ["2024-01", "1", "100.0", "100.0"],
        ["2024-02", "2", "50.0", "100.0"],
    ]
    page.get_by_role("link", name="2024-02").click()
    expect_listed(page, 0, 1)
    expect(page.locator("#list a").first).to_be_in_viewport()
    page.get_by_label("Group", exact=True).select_option("easy")
    expect_listed(page, 1)


def test_a_scored_file_shows_its_problems_statement(redraft, visit):
    scored(redraft, "out", {"Starter/0": [wrong(0), right(0)]})
    assert redraft("report", "out").status == 0
    statement, feedback = visit().locator(".told").all_inner_texts()
    assert starter()[0].prompt.strip() in statement
    assert "feedback was not recorded" in feedback
    assert starter()[0].prompt.strip() in redraft("show", "out", 0).out


def test_a_downloaded_png_is_one_column_wide(redraft, visit):
    report(redraft, limit=2)
    page = visit()
    with page.expect_download() as download:
        page.get_by_label("Download as PNG").first.click()
    with Image.open(download.value.path()) as image:
        assert image.width / image.info["dpi"][0] == pytest.approx(3.3, abs=0.01)
        image.verify()


def test_few_shot_turns_come_before_the_prompt(redraft, visit):
    shots = write_lines("shots.jsonl", [{"prompt": "Say one.", "reply": "One."}])
    report(redraft, "--few-shot", shots, "--rounds", 0, limit=1)
    *turns, _ = visit(link="#view=replies").locator(".told").all_inner_texts()
    assert turns == ["Few-shot prompt\n\nSay one.", "Few-shot reply\n\nOne."]


def test_a_modes_own_calls_follow_the_attempt_that_its_arms_share(redraft, visit):
    def script(request):
        asks_for_tests = "write tests" in request["messages"][-1]["content"]
        return fenced("assert double(21) == 42  # <b>mine</b>") if asks_for_tests else right(0)

    report(redraft, "--feedback", "self-test,retry", script=script, limit=1)
    page = visit(link="#problem=Starter/0&view=replies")
    expect(page.locator(".attempt")).to_have_count(1)
    calls = page.locator(".stage").last.inner_text()
    for words in ("write tests", "<b>mine</b>", "tests: passed", "ended the sample", "No call"):
        assert words in calls
