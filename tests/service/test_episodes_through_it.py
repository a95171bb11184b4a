"""Episodes whose checks go to a service."""

import pytest

import redraft as api
from tests.agent.test_cells import execute, solution
from tests.commands import fenced, right, wrong
from tests.episodes.test_episodes import DOUBLE, HIDDEN, RIGHT, SAME, SQUARE

PLAYS = [
    (HIDDEN, {"partial": True}, [SAME, "No.", RIGHT]),
    (DOUBLE, {"partial": True}, [SQUARE]),
    (DOUBLE, {"feedback": "self-test"}, [SAME, fenced("assert double(1) == 2"), RIGHT]),
    (DOUBLE, {"cells": 1}, [execute("two = 2"), solution("def double(n): return two * n")]),
    (("starter", 1), {}, [wrong(1), right(1)]),
]


def steps_of(**options):
    steps = []
    with api.Checker(allow_code_execution=True, **options) as checker:
        for problem, settings, replies in PLAYS:
            steps += map(checker.episode(problem, **settings).step, replies)
            assert steps[-1].done and steps[-1].outcome.score
    return steps


def test_the_steps_are_those_of_a_local_checker(served):
    assert steps_of(checker_url=served.url) == steps_of(workers=1)


def test_only_cells_need_a_sandbox_here(served, monkeypatch):
    monkeypatch.setenv("PATH", "")
    options = {"checker_url": served.url, "sandbox": "bubblewrap"}
    with api.Checker(allow_code_execution=True, **options) as checker:
        assert checker.episode(DOUBLE).step(RIGHT).outcome.passed
        with pytest.raises(api.RunStopped, match="cells run on this machine"):
            checker.episode(DOUBLE, cells=1)
