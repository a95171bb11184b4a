"""A problem travels to a worker on its own, and reads a reply there."""

import pickle

import pytest

from redraft.benchmarks import Benchmark, Problem, Script, Task
from redraft.benchmarks.task import Choices
from redraft.registry import TASKS
from tests.benchmarks.specimens import specimen_of, write_data

ADD = "def add(a, b):\n    return a + b"
TESTS = Script("assert add(2, 3) == 5", entry_point="add", seconds=3)
ONE_TASK_OF_EACH_LOADER = {
    task.loader: task.name for task in TASKS.values() if not task.has_projects
}.values()


def sent(problem):
    return pickle.loads(pickle.dumps(problem))


def test_by_default_it_takes_the_definition_of_its_entry_point():
    problem = Problem("0", "Write add(a, b).", "add", reference=None, suite=TESTS)
    reply = f"Here it is.\n```python\n{ADD}\n```\nI hope that helps."
    assert sent(problem).read(reply, continues_prompt=False, method="answer").code.strip() == ADD


@pytest.mark.parametrize("as_harness", [False, True])
@pytest.mark.parametrize("name", ONE_TASK_OF_EACH_LOADER)
def test_a_bundled_problem_reads_the_same_answer_after_it_was_sent(redraft, name, as_harness):
    specimen = specimen_of(TASKS[name])
    write_data(TASKS[name], specimen.files)
    problem = next(iter(TASKS[name].load(Choices(as_harness=as_harness)).problems.values()))
    copy = sent(problem)
    reply = specimen.right_completion or specimen.right
    how = {"continues_prompt": specimen.right_completion is not None, "method": "answer"}
    answer = problem.read(reply, **how)
    assert answer.code and copy.read(reply, **how) == answer


class Shouting(Benchmark):
    data_hash = "1"

    def __init__(self, task, choices):
        super().__init__(task, choices)
        for task_id, prompt in (("0", "Write add."), ("1", "The other problem.")):
            self.problems[task_id] = Problem(task_id, prompt, "add", None, TESTS)

    def prompt(self, problem, mode, templates):
        return problem.prompt

    def extract(self, problem, text, **how):
        return text.lower()


@pytest.fixture
def plugged_in():
    return Task("shouting", 2, f"{__name__}:Shouting").load().problems["0"]


def test_a_package_s_own_extract_travels_with_the_problem(plugged_in):
    assert sent(plugged_in).read(ADD.upper(), continues_prompt=False, method="answer").code == ADD


def test_it_leaves_the_package_s_other_problems_behind(plugged_in):
    assert b"The other problem." not in pickle.dumps(plugged_in)
