"""Every name in the registry, from prompt to metric, through the real graph and sandbox."""

import pytest

from redraft.registry import TASKS
from tests.benchmarks.specimens import specimen_of, write_data
from tests.commands import round_of
from tests.server import ScriptedServer

CASES = [
    pytest.param(task, specimen, id=name, marks=specimen.marks if specimen else ())
    for name, task in TASKS.items()
    if not task.has_projects  # their data are repositories, which tests/project_sets makes
    for specimen in [specimen_of(task)]
]


def headlines(result):
    assert result.status == 0, result.err
    return [next(iter(round["metrics"].values())) for round in result.rounds]


@pytest.mark.parametrize(("task", "specimen"), CASES)
def test_a_right_answer_scores_and_a_wrong_one_does_not(redraft, request, task, specimen):
    assert specimen, f"{task.name} needs a specimen"
    specimen.set_up(request)
    write_data(task, specimen.files)
    attempts = []

    def script(asked):
        if other := specimen.other_reply(asked):
            return other
        attempts.append(asked)
        if "prompt" in asked:
            return specimen.right_completion
        return specimen.right if asked["model"] == "able" or round_of(asked) else specimen.wrong

    def run(*options):
        attempts.clear()
        return redraft.run(server, *specimen.options, *options, "--json", task=task.name)

    with ScriptedServer(script) as server:
        if task.metric == "none":  # its replies feed another task
            assert run("--model", "able").rounds[0]["statuses"] == {"not_executed": 1}
            return
        if task.executes:
            assert headlines(run("--rounds", 1)) == [0, 1]
            told = attempts[-1]["messages"][-1]["content"]
            assert specimen.feedback and all(part in told for part in specimen.feedback), told
        else:
            assert headlines(run()) == [0]
            assert headlines(run("--model", "able", "--out", "able")) == [pytest.approx(1)]
        if specimen.right_completion is not None:
            base = run("--mode", "base", "--rounds", 0, "--out", "base")
            assert headlines(base) == [pytest.approx(1)]
            assert specimen.raw_prompt in (None, attempts[0]["prompt"])
