"""Episodes as a trainer uses them, with real checks and sessions."""

import asyncio
import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import redraft as api
from redraft.errors import SampleFault
from redraft.feedback import Feedback, Told
from redraft.sandbox.session import Session
from tests.agent.test_cells import execute, solution
from tests.commands import fenced, right, write_lines, wrong
from tests.conftest import ROOT
from tests.sandbox.programs import Tag, eventually
from tests.test_docs import blocks

HIDDEN = {
    "task_id": "hidden",
    "prompt": "Write double(n).",
    "entry_point": "double",
    "test": "assert double(0) == 0\nassert double(37) == 74",
}
DOUBLE = HIDDEN | {"task_id": "shown", "visible_test": "assert double(2) == 4"}
RIGHT, SQUARE, SAME = (fenced(f"def double(n): return {x}") for x in ("2 * n", "n * n", "n"))


class Curious(Feedback):
    async def respond(self, situation):
        chats = [[{"role": "user", "content": word}] for word in ("one", "two")]
        said = await asyncio.gather(*map(situation.ask, chats))
        return Told(" ".join([*said, (await situation.run("print(6 * 7)")).output]))


@pytest.fixture(scope="module")
def checker():
    with api.Checker(workers=1, memory=1024, allow_code_execution=True) as checker:
        yield checker


def test_only_so_many_episodes_with_cells_are_open_at_once(checker):
    with checker.episode(DOUBLE, cells=1, sessions=1) as first, checker.episode(DOUBLE):
        with pytest.raises(api.InputError, match="larger `sessions`"):
            checker.episode(DOUBLE, cells=1, sessions=1)
        assert first.step(solution("def double(n): return 2 * n")).done
        checker.episode(DOUBLE, cells=1, sessions=1).close()
        checker.episode(DOUBLE, cells=1, sessions=1).close()


def test_outcomes_are_those_of_check_and_the_conversation_grows(checker):
    replies = [SAME, "No.", RIGHT]
    with checker.episode(HIDDEN, partial=True) as episode:
        steps = [episode.step(reply) for reply in replies]
    assert [one.outcome for one in steps] == checker.check([HIDDEN] * 3, replies, partial=True)
    assert [one.outcome.score for one in steps] == [0.5, 0, 1]
    assert [(one.done, one.attempts) for one in steps] == [(False, 1), (False, 2), (True, 3)]
    assert steps[0].messages[:-2] == episode.messages
    assert steps[2].messages == [*steps[1].messages, {"role": "assistant", "content": RIGHT}]


def test_only_visible_tests_are_shown_where_the_problem_has_some(checker, tmp_path):
    path = str(write_lines(tmp_path / "mixed.jsonl", [HIDDEN, DOUBLE]))
    for problem in (DOUBLE, (path, "shown")):
        step = checker.episode(problem, partial=True).step(SQUARE)
        assert (step.done, step.outcome.passed, step.outcome.score) == (True, False, 2 / 3)
        assert "37" not in repr(step)
    for problem, options in (((path, "hidden"), {}), (DOUBLE, {"feedback_tests": "all"})):
        assert "37" in checker.episode(problem, **options).step(SQUARE).messages[-1]["content"]


def test_a_bundled_problem_and_a_question(checker):
    episode = checker.episode(("starter", 1), rounds=1)
    assert [episode.step(reply(1)).outcome.passed for reply in (wrong, right)] == [False, True]

    episode = checker.episode({"prompt": "What is 17 * 23?", "expected_answer": 391}, cells=1)
    step = episode.step(solution("400"))
    assert step.outcome.passed is False and "391" not in repr(step)
    assert episode.step(execute("17 * 23")).messages[-1]["content"].count("391") == 1
    assert episode.step(solution("391")).outcome.passed


def test_a_tool_call_with_its_arguments_as_an_object(checker):
    call = {"id": "a", "function": {"name": "python", "arguments": {"code": "6 * 7"}}}
    with checker.episode(DOUBLE, cells=3, cell_style="tool") as episode:
        assert episode.tools[0]["function"]["name"] == "python"
        step = episode.step({"role": "assistant", "tool_calls": [call]})
    assert step.messages[-1] == {"role": "tool", "tool_call_id": "a", "content": "42"}
    assert step.outcome is None


def test_code_in_thoughts_that_the_template_opened_earns_nothing(checker):
    replies = [RIGHT, f"{SAME}</think>{RIGHT}", {"content": RIGHT, "reasoning_content": "Hm."}]
    outcomes = [checker.episode(DOUBLE, thinking=True).step(one).outcome for one in replies]
    assert [one.status for one in outcomes] == ["no_code", "passed", "passed"]


def test_an_own_mode_asks_the_caller_and_runs_code(checker):
    episode = checker.episode(DOUBLE, feedback=f"{__name__}:Curious")
    said = [episode.step(reply).messages[-1]["content"] for reply in (SAME, "1", "2")]
    assert said == ["one", "two", "1 2 42\n"]


@pytest.mark.parametrize(
    ("problem", "options", "reason"),
    [
        (DOUBLE, {"feedback": "execution+human"}, "second model"),
        (DOUBLE, {"feedback": "oracle"}, "second model"),
        (DOUBLE, {"feedback": "unrelated"}, "other problems"),
        (DOUBLE, {"feedback": "retry,execution"}, "one feedback mode"),
        (DOUBLE, {"feedback": "self-test", "cells": 1}, "may need its session"),
        (DOUBLE, {"rounds": 3}, "twice at most"),
        (DOUBLE, {"cell_style": "tool"}, "no effect"),
        (DOUBLE, {"cels": 1}, "no option cels"),
        (HIDDEN, {"feedback_tests": "visible"}, "no visible tests"),
        (HIDDEN | {"test": "assert True"}, {}, "cannot fail"),
        (("starter", 99), {}, "no problem"),
    ],
)
def test_refusals(checker, problem, options, reason):
    with pytest.raises(api.InputError, match=reason):
        checker.episode(problem, **options)


def test_what_is_no_reply_costs_no_attempt(checker):
    episode = checker.episode(DOUBLE, rounds=0)
    messages = [{}, {"role": "user", "content": RIGHT}, {"content": [RIGHT]}, {"tool_calls": "a"}]
    for reply in (None, [RIGHT], *messages, "x" * 1_000_001):
        with pytest.raises(api.InputError, match="a reply"):
            episode.step(reply)
    assert episode.step(RIGHT).outcome.passed
    with pytest.raises(api.InputError, match="is over"):
        episode.step(RIGHT)


def test_a_fault_ends_it_with_no_verdict(checker, monkeypatch):
    def broken(*arguments):
        raise SampleFault("the sandbox died")

    episode = checker.episode(DOUBLE, cells=1)
    assert episode.step(solution(SAME)).outcome.passed is False
    monkeypatch.setattr(Session, "run", broken)
    step = episode.step(execute("1"))
    assert (step.done, step.outcome) == (True, api.Outcome(fault="the sandbox died"))


def test_threads_and_event_loops(checker):
    async def as_in_a_notebook(episode):
        return episode.step(SAME).outcome.passed, (await episode.astep(RIGHT)).outcome.passed

    def play(number):
        return asyncio.run(as_in_a_notebook(checker.episode(DOUBLE)))

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(play, range(16))) == {(False, True)}


@pytest.mark.parametrize("ending", ["done", "closed", "abandoned"])
def test_its_session_is_freed(checker, ending):
    tag, episode = Tag(), checker.episode(DOUBLE, cells=1, rounds=0)
    episode.step(execute(tag.statement))
    assert tag.processes()
    if ending == "done":
        episode.step("No.")
    elif ending == "closed":
        episode.close()
    else:
        del episode
    eventually(lambda: not tag.processes())


@pytest.mark.parametrize("form", [execute, solution])
def test_to_cancel_a_step_stops_its_program(checker, form):
    async def scenario():
        endless = f"def double(n):\n    {tag.statement}\n    __import__('time').sleep(600)"
        step = asyncio.create_task(episode.astep(form(endless + "\ndouble(1)")))
        await asyncio.to_thread(eventually, tag.processes)
        with pytest.raises(api.InputError, match="still at work"):
            episode.step(RIGHT)
        step.cancel()
        await asyncio.wait([step])

    tag, episode = Tag(), checker.episode(DOUBLE | {"timeout": 600}, cells=1, cell_timeout=600)
    asyncio.run(scenario())
    eventually(lambda: not tag.processes())


def test_a_copy_has_episodes_of_its_own_which_end_with_it(checker):
    tag = Tag()
    with pickle.loads(pickle.dumps(checker)) as copy:
        episode = copy.episode(DOUBLE, cells=1)
        episode.step(execute(tag.statement))
    eventually(lambda: not tag.processes())
    assert "closed" in episode.step(solution(RIGHT)).outcome.fault


def test_the_page_on_training_without_a_trainer(redraft):
    code = [one for one in blocks(ROOT / "docs/training.md", "python") if "from trl" not in one]
    exec("\n".join(code), names := {})
    assert names["step"].messages[-1]["role"] == "assistant"


def test_a_fork_opens_its_own_episodes(checker):
    def in_the_child():
        with pytest.raises(api.InputError, match="the process that opened it"):
            inherited.step(RIGHT)
        sys.exit(not checker.episode(DOUBLE).step(RIGHT).outcome.passed)

    inherited = checker.episode(DOUBLE)
    child = multiprocessing.get_context("fork").Process(target=in_the_child)
    child.start()
    child.join()
    assert child.exitcode == 0 and inherited.step(RIGHT).outcome.passed
