"""The checker on its own: no run, folder or command."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace

import pytest

from redraft.benchmarks.registry import select_tasks
from redraft.errors import RunStopped, SampleFault
from redraft.judge import sharing
from redraft.judge.checker import Checker, CheckerSettings
from redraft.records import Answer, StoredReply
from tests.commands import fenced, write_lines
from tests.taskfiles.tasks import ADD

RIGHT, WRONG = (Answer(code=f"def add(a, b):\n    return a {sign} b") for sign in "+-")
ID = ADD["task_id"]


@dataclass
class Watched:
    """A real suite, whose checks are counted, and can be held up or made to break."""

    suite: object
    checked: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    may_go: threading.Event = field(default_factory=threading.Event)

    def check(self, answer, sandbox):
        self.checked.append(answer)
        assert self.may_go.wait(120)
        if self.faults:
            raise self.faults.pop()
        return self.suite.check(answer, sandbox)


@pytest.fixture(scope="module")
def checker():
    with closing(Checker(CheckerSettings(workers=2))) as checker:
        yield checker


def load(checker, path, row=ADD):
    benchmark = select_tasks([str(write_lines(path, [row]))])[0].load()
    benchmark.choose([ID])
    checker.prepare(benchmark)
    watched = Watched(benchmark.problems[ID].suite)
    benchmark.problems = {ID: replace(benchmark.problems[ID], suite=watched)}
    return benchmark, watched


@pytest.fixture
def task(checker, tmp_path):
    return load(checker, tmp_path / f"{tmp_path.name}.jsonl")


def test_threads_with_loops_of_their_own_share_one_check_of_each_program(checker, task):
    benchmark, watched = task

    async def status(answer):
        reply = StoredReply(task="any", task_id=ID, sample=0, round=0, text=fenced(answer.code))
        read = await checker.read(benchmark, reply, "answer")
        return (await checker.judge(benchmark, reply, read)).status

    watched.may_go.set()
    with ThreadPoolExecutor(8) as threads:
        found = threads.map(lambda answer: asyncio.run(status(answer)), [RIGHT, WRONG] * 8)
    assert list(found) == ["passed", "wrong_answer"] * 8
    assert len(watched.checked) == 2


def test_comments_and_layout_share_a_pass_but_no_failure(checker, task):
    benchmark, watched = task
    codes = [RIGHT.code, f"# Adds.\n\n{RIGHT.code}  # so", "def add(a, b): return (a+b)"]
    codes += [f"import inspect\n{RIGHT.code}", f"import inspect  # reads itself\n{RIGHT.code}"]
    codes += ["def add(a, b): 1 / 0", "\ndef add(a, b): 1 / 0  # mine", "def add(a, b): return 5.0"]
    waiting = [checker.submit(benchmark, ID, Answer(code=code)) for code in codes]
    watched.may_go.set()
    verdicts = [verdict.result() for verdict in waiting]
    assert {answer.code for answer in watched.checked} == {codes[0], *codes[3:]}
    assert all(verdict.passed for verdict in verdicts[:5])
    assert verdicts[6].failure.traceback[0].source.endswith("# mine")


def test_tests_that_can_read_the_source_share_nothing(checker, tmp_path):
    test = "assert add(2, 3) == 5 and '#' not in open('solution.py').read()"
    benchmark, watched = load(checker, tmp_path / "mine.jsonl", ADD | {"test": test})
    watched.may_go.set()
    answers = (RIGHT, Answer(code=f"{RIGHT.code}  # so"))
    assert [checker.submit(benchmark, ID, a).result().passed for a in answers] == [True, False]


def test_a_caller_that_gives_up_does_not_take_the_verdict_from_another(checker, task):
    benchmark, watched = task
    first, second = (checker.submit(benchmark, ID, RIGHT) for _ in range(2))
    first.cancel()
    watched.may_go.set()
    assert second.result().passed and len(watched.checked) == 1


def test_a_fault_is_raised_and_not_remembered(checker, task):
    benchmark, watched = task
    watched.faults.append(SampleFault("the sandbox died"))
    watched.may_go.set()
    with pytest.raises(SampleFault):
        checker.submit(benchmark, ID, RIGHT).result()
    assert checker.submit(benchmark, ID, RIGHT).result().passed


def test_a_task_file_that_has_changed_shares_no_verdict(checker, tmp_path):
    subtracting = {"canonical_solution": "    return a - b\n", "test": "assert add(3, 1) == 2"}
    verdicts = []
    for folder, row in (("before", ADD), ("after", ADD | subtracting)):
        benchmark, watched = load(checker, tmp_path / folder / "mine.jsonl", row)
        watched.may_go.set()
        verdicts.append(checker.submit(benchmark, ID, RIGHT).result().passed)
    assert verdicts == [True, False]


def test_only_the_latest_verdicts_are_kept_and_closing_leaves_nobody_waiting(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "MAX_KEPT", 2)  # its text and its tree
    with closing(Checker(CheckerSettings(workers=1))) as checker:
        benchmark, watched = load(checker, tmp_path / "mine.jsonl")
        watched.may_go.set()
        for answer in (RIGHT, RIGHT, WRONG, RIGHT):
            checker.submit(benchmark, ID, answer).result()
        assert watched.checked == [RIGHT, WRONG, RIGHT]
        watched.may_go.clear()
        waiting = [checker.submit(benchmark, ID, Answer(code=str(n))) for n in range(2)]
    watched.may_go.set()
    assert all(isinstance(verdict.exception(120), RunStopped) for verdict in waiting)
