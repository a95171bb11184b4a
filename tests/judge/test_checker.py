"""The checker as a command uses it, on real worker processes: no run, folder or command."""

import asyncio
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import psutil
import pytest

from redraft.errors import RunStopped, SampleFault
from redraft.judge import pool, processes, sharing
from redraft.judge.checker import Checker
from redraft.judge.settings import CheckerSettings
from redraft.records import StoredReply
from redraft.registry import select_tasks
from tests.commands import fenced, write_lines
from tests.judge.watched import Watched
from tests.sandbox.programs import Tag, eventually
from tests.taskfiles.tasks import ADD

RIGHT, WRONG = (f"def add(a, b):\n    return a {sign} b" for sign in "+-")
HELD = f"{RIGHT}  # held"
ID = ADD["task_id"]


def open_checker(workers):
    return closing(Checker.from_settings(CheckerSettings(workers=workers)))


@pytest.fixture(scope="module")
def one_worker():
    with open_checker(1) as checker:
        yield checker


@pytest.fixture(scope="module")
def two_workers():
    with open_checker(2) as checker:
        yield checker


class Task:
    """One prepared problem, whose suite is watched."""

    def __init__(self, checker, folder, row=ADD):
        self._checker = checker
        self._benchmark = select_tasks([str(write_lines(folder / "mine.jsonl", [row]))])[0].load()
        self._benchmark.choose([ID])
        checker.prepare(self._benchmark)
        problem = self._benchmark.problems[ID]
        self.watched = Watched(problem.suite, folder)
        self._benchmark.problems = {ID: replace(problem, suite=self.watched)}

    async def judge(self, text, method="none"):
        reply = StoredReply(task="mine", task_id=ID, sample=0, round=0, text=text)
        return (await self._checker.attempt(self._benchmark, reply, method)).status

    def start(self, text):
        return asyncio.create_task(self.judge(text))

    def statuses(self, *texts, method="none"):
        async def judge_all():
            return await asyncio.gather(*(self.judge(text, method) for text in texts))

        return asyncio.run(judge_all())


async def until(condition):
    return await asyncio.to_thread(eventually, condition)


def test_threads_with_loops_of_their_own_share_one_check_of_each_reply(two_workers, tmp_path):
    task = Task(two_workers, tmp_path)
    with ThreadPoolExecutor(8) as threads:
        found = list(threads.map(task.statuses, [RIGHT, WRONG] * 8))
    assert found == [["passed"], ["wrong_answer"]] * 8
    assert task.watched.count() == 2


def test_replies_that_hold_the_same_code_share_a_check(one_worker, tmp_path):
    task = Task(one_worker, tmp_path)
    replies = [f"Try {number}:\n{fenced(RIGHT)}" for number in range(5)]
    assert task.statuses(*replies, method="answer") == ["passed"] * 5
    assert task.watched.count() == 1


def test_a_problem_goes_back_to_the_worker_that_has_its_verdicts(two_workers, tmp_path):
    task = Task(two_workers, tmp_path)
    for number in range(6):
        assert task.statuses(f"Try {number}:\n{fenced(RIGHT)}", method="answer") == ["passed"]
    assert task.watched.count() == 1


def test_programs_that_differ_only_in_a_comment_share_nothing(one_worker, tmp_path):
    task = Task(one_worker, tmp_path)
    assert task.statuses(RIGHT, f"{RIGHT}  # so") == ["passed"] * 2
    assert task.watched.count() == 2


def test_a_task_file_that_has_changed_shares_no_verdict(one_worker, tmp_path):
    subtracting = {"canonical_solution": "    return a - b\n", "test": "assert add(3, 1) == 2"}
    assert Task(one_worker, tmp_path).statuses(RIGHT) == ["passed"]
    assert Task(one_worker, tmp_path, ADD | subtracting).statuses(RIGHT) == ["wrong_answer"]


def test_only_the_latest_results_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "MAX_KEPT", 2)
    with open_checker(1) as checker:
        task = Task(checker, tmp_path)
        task.statuses(*(f"{RIGHT}  # {number}" for number in range(5)))
        assert len(checker._state.results._known._entries) == 2


def test_a_fault_is_raised_and_not_remembered(one_worker, tmp_path):
    task = Task(one_worker, tmp_path)
    task.watched.break_once()
    with pytest.raises(SampleFault, match="the sandbox died"):
        task.statuses(RIGHT)
    assert task.statuses(RIGHT) == ["passed"]


def test_a_caller_that_gives_up_does_not_take_the_verdict_from_another(one_worker, tmp_path):
    async def scenario():
        first, second = task.start(HELD), task.start(HELD)
        await until(task.watched.count)
        first.cancel()
        await asyncio.wait([first])
        task.watched.release()
        return await second

    task = Task(one_worker, tmp_path)
    assert asyncio.run(scenario()) == "passed"
    assert task.watched.count() == 1


def test_cancelling_ends_the_running_program_and_drops_the_queued_ones(one_worker, tmp_path):
    async def scenario():
        checks = [task.start(f"{endless}  # {number}") for number in range(5)]
        await until(tag.processes)
        for check in reversed(checks):
            check.cancel()
        await until(lambda: not tag.processes())

    tag = Tag()
    endless = f"{tag.statement}\nimport time\ntime.sleep(600)"
    task = Task(one_worker, tmp_path, ADD | {"timeout": 600})
    asyncio.run(scenario())
    assert task.statuses(RIGHT) == ["passed"]
    assert task.watched.count() == 2


def test_no_check_waits_behind_a_slow_one_while_a_worker_is_idle(two_workers, tmp_path):
    async def scenario():
        before = [task.start(f"{RIGHT}  # {number}") for number in range(30)]
        slow = task.start(HELD)
        after = [task.start(f"{WRONG}  # {number}") for number in range(30)]
        _, waiting = await asyncio.wait(before + after, timeout=60)
        task.watched.release()
        assert not waiting and await slow == "passed"

    task = Task(two_workers, tmp_path)
    asyncio.run(scenario())
    assert task.watched.count() == 61


def test_a_full_queue_holds_up_the_next_caller(one_worker, tmp_path, monkeypatch):
    task = Task(one_worker, tmp_path)
    monkeypatch.setattr(pool, "MAX_WAITING", 2)
    replies = [f"{HELD} {number}" for number in range(10)]
    with ThreadPoolExecutor(1) as thread:
        statuses = thread.submit(task.statuses, *replies)
        eventually(task.watched.count)
        waiting = len(one_worker.executor._backlog)
        task.watched.release()
    assert waiting <= 2
    assert statuses.result() == ["passed"] * 10


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_the_check_of_a_killed_worker_runs_again(one_worker, tmp_path, signal_number):
    async def scenario():
        checks = [task.start(HELD), task.start(WRONG)]
        [worker] = await until(task.watched.workers)
        os.kill(worker, signal_number)
        task.watched.release()
        return await asyncio.gather(*checks)

    task = Task(one_worker, tmp_path)
    assert asyncio.run(scenario()) == ["passed", "wrong_answer"]


def test_a_check_that_ends_every_worker_is_a_fault_of_that_check_alone(one_worker, tmp_path):
    async def scenario():
        texts = [RIGHT, f"{RIGHT}  # ends its worker", WRONG]
        return await asyncio.gather(*map(task.judge, texts), return_exceptions=True)

    task = Task(one_worker, tmp_path)
    before, fault, after = asyncio.run(scenario())
    assert (before, after) == ("passed", "wrong_answer")
    assert isinstance(fault, SampleFault) and "status 7" in str(fault)


def test_closing_leaves_nobody_waiting_and_no_worker(tmp_path):
    async def scenario():
        checks = [task.start(f"{sleeping}  # {number}") for number in range(3)]
        await until(task.watched.count)
        checker.close()
        return await asyncio.gather(*checks, return_exceptions=True)

    sleeping = "import time\ntime.sleep(600)"
    with open_checker(1) as checker:
        task = Task(checker, tmp_path)
        ends = asyncio.run(scenario())
    assert [type(end) for end in ends] == [RunStopped] * 3
    assert not psutil.pid_exists(task.watched.workers()[0])


def refuse(error):
    def refusing(*arguments, **options):
        raise error

    return refusing


@pytest.mark.parametrize(
    ("owner", "name", "value", "cause"),
    [
        (subprocess, "Popen", refuse(BlockingIOError(11, "No room")), "No room"),
        (threading.Thread, "start", refuse(RuntimeError("no thread")), "no thread"),
        (processes.WorkerProcess, "main_module", "no_such_module", "status 1"),
    ],
)
def test_a_worker_that_cannot_start_is_a_fault(monkeypatch, owner, name, value, cause):
    monkeypatch.setattr(processes, "spares", [])
    monkeypatch.setattr(owner, name, value)
    with pytest.raises(RunStopped, match=cause):
        open_checker(1)


def test_one_worker_does_the_work_if_no_second_can_start(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "spares", [])
    with open_checker(2) as checker:
        task = Task(checker, tmp_path)
        monkeypatch.setattr(subprocess, "Popen", refuse(BlockingIOError(11, "No room")))
        assert task.statuses(RIGHT, WRONG) == ["passed", "wrong_answer"]
