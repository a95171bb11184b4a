"""Given the same replies, an episode sends a run's messages and gives its verdicts."""

import re
from collections import defaultdict
from random import Random

import pytest

import redraft as api
from tests.agent.test_cells import calling, execute, solution
from tests.commands import fenced, read_lines, text_of, write_lines
from tests.server import Answer, ScriptedServer

PROBLEMS = 4
ARMS = [
    {"feedback_tests": "all", "system_prompt": "Be brief."},
    {"feedback": "retry+execution", "history": "single-message", "prefix": "Task: "},
    {"feedback": "resample", "rounds": 1, "cells": 1, "cell_style": "tags"},
    {"feedback": "self-test"},
    {"cells": 2, "cell_style": "tags"},
    {"cells": 2, "cell_style": "tool", "feedback_tests": "all"},
    {"cells": 1, "cell_style": "fence"},
]


def row(number):
    name = f"double{number}"
    tests = {"visible_test": f"assert {name}(2) == 4", "test": f"assert {name}(3) == 6"}
    return {"task_id": name, "prompt": f"Write {name}(n).", "entry_point": name, **tests}


def drawn_reply(random, name, style):
    """Right, right on the visible test alone, or wrong, in any form that a model may give it."""
    body = random.choice(["2 * n", "n * n", "n", "n + 1", "1 / 0", "twice(n)", "("])
    code = f"def {name}(n):\n    return {body}"
    cell = random.choice([code, "def twice(n):\n    return n + n", f"print({name}(5))"])
    replies = [
        Answer(fenced(code)),
        Answer(f"<think>Hm.</think>{fenced(code)}"),
        Answer(f"<think>{fenced(code)}", "length"),
        Answer(fenced(code)[:-6], "length"),
        Answer(f"{fenced(code)}\n{fenced(f'assert {name}(1) == 2')}"),
        Answer(random.choice(["I cannot.", ""])),
    ]
    in_style = {
        "tags": [Answer(execute(cell) + "\nObservation: 7"), Answer(solution(code))],
        "tool": [calling(cell), calling(cell, "1 + 1")],
        "fence": [Answer(fenced(cell))],
    }
    return random.choice(replies + 3 * in_style.get(style, []))


@pytest.mark.parametrize(("seed", "options"), list(enumerate(ARMS)))
def test_an_episode_is_a_run(redraft, seed, options):
    exchanges = defaultdict(list)

    def model(request):
        name = re.search(r"double\d+", text_of(request))[0]
        random = Random(f"{seed} {name} {len(exchanges[name])}")
        exchanges[name].append((request, drawn_reply(random, name, options.get("cell_style"))))
        return exchanges[name][-1][1]

    rows = [row(number) for number in range(PROBLEMS)]
    with ScriptedServer(model) as server:
        api.run(
            str(write_lines("tasks.jsonl", rows)),
            model="m",
            base_url=server.url,
            out="out",
            allow_code_execution=True,
            workers=1,
            max_new_tokens=99,
            serving_check=False,
            **{"feedback_tests": "visible"} | options,
        )
    attempts = sorted(read_lines("out/attempts.jsonl"), key=lambda attempt: attempt["round"])
    assert len(attempts) > PROBLEMS

    with api.Checker(workers=1, allow_code_execution=True) as checker:
        for number, problem in enumerate(rows):
            name = problem["task_id"]
            given = ("tasks.jsonl", name) if number % 2 else problem
            episode = checker.episode(given, partial=number >= 2, **options)
            step, verdicts = api.Step(episode.messages, False, None, 0), []
            for request, reply in exchanges[name]:
                assert (step.messages, step.done) == (request["messages"], False)
                assert request.get("tools", episode.tools) == episode.tools
                message = {"content": reply.text, **reply.message}
                step = episode.step(message, finish_reason=reply.finish_reason)
                if step.attempts > len(verdicts):
                    verdicts.append((step.outcome.status, step.outcome.code, step.outcome.sealed))
            own = [attempt for attempt in attempts if attempt["task_id"] == name]
            assert step.done
            assert verdicts == [(one["status"], one["code"], one["sealed"]) for one in own]
