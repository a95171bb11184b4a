"""What keeps a reward from being silently wrong, and the checker's limits."""

import asyncio

import pytest

import redraft as api
from redraft import rewards
from redraft.errors import RunStopped
from tests.commands import fenced
from tests.sandbox.programs import Tag, eventually

CONSENT = {"allow_code_execution": True, "workers": 2}
ASSERTS = ["assert add(2, 3) == 5", "assert add(40, 2) == 42"]
ROW = {"prompt": "Write add.", "test": ASSERTS}
RIGHT = fenced("def add(a, b):\n    return a + b")
DRAFT = f"Perhaps this:\n{RIGHT}\nBut wait"


def adding_after(statement):
    return fenced(f"def add(a, b):\n    {statement}\n    return a + b")


@pytest.fixture(autouse=True)
def _own_counts(monkeypatch):
    monkeypatch.setattr(rewards, "faults", type(rewards.faults)())


@pytest.fixture(scope="module")
def reward():
    return rewards.trl_reward(**CONSENT)


@pytest.fixture(scope="module")
def limited():
    with api.Checker(timeout=0.5, memory=128, feedback_tests="visible", **CONSENT) as checker:
        yield checker


def test_trl_stops_if_the_first_replies_are_all_faults():
    reward = rewards.trl_reward(**CONSENT)
    batch = (["p"] * 16, [RIGHT] * 16)
    assert reward(*batch, test=["assert add("] * 16) == [None] * 16
    with pytest.raises(RunStopped, match=r"first 32 replies.*not valid Python"):
        reward(*batch, test=["assert add("] * 16)


def test_verl_stops_if_the_first_replies_are_all_faults(monkeypatch):
    monkeypatch.setattr(rewards, "_scorers", {})
    for _ in range(rewards.FIRST_REPLIES - 1):
        assert rewards.compute_score("any", RIGHT, {"other": 1}, **CONSENT) == 0
    with pytest.raises(RunStopped, match="no signal"):
        rewards.compute_score("any", RIGHT, {"other": 1}, **CONSENT)


@pytest.mark.parametrize(("right", "expected"), [("True", [1, 0]), ("'AC'", [None, None])])
def test_a_wrong_answer_gains_nothing_by_breaking_the_checker(reward, right, expected):
    source = f"def check(stdin, expected, actual): return {right} if '4' in actual else 'WA'"
    columns = {"cases": [[{"stdin": "", "stdout": "4"}]] * 2, "checker": [source] * 2}
    assert reward(["p"] * 2, [fenced("print(44)"), fenced("print(5)")], **columns) == expected


def test_faults_after_a_verdict_stop_nothing(reward, caplog):
    assert reward(["p"], [RIGHT], test=[ASSERTS]) == [1]
    assert reward(["p"] * 40, [RIGHT] * 40, test=["assert add("] * 40) == [None] * 40
    assert rewards.faults.total() == 40 and "not judged" in caplog.text


@pytest.mark.parametrize(
    ("prompt", "reply", "expected"),
    [
        ("Add.<think>\n", DRAFT, 0),
        ("Add.<think>\n", f"{DRAFT}</think>{RIGHT}", 1),
        ("Add.[THINK]", f"{DRAFT}[/THINK]No idea.", 0),
        ("Add.", f"<think>{DRAFT}", 0),
        ("Add.", DRAFT, 1),
        (
            [{"role": "user", "content": "Add."}, {"role": "assistant", "content": "<think>"}],
            DRAFT,
            0,
        ),
    ],
)
def test_trl_sees_thoughts_that_the_prompt_opened(reward, prompt, reply, expected):
    assert reward([prompt], [reply], test=[ASSERTS]) == [expected]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [(DRAFT, 0), (f"{DRAFT}</think>\n{RIGHT}", 1), (f"Hm.</seed:think>{RIGHT}", 1)],
)
def test_thinking_demands_that_thoughts_end(reply, expected):
    assert rewards.compute_score("any", reply, ROW, thinking=True, **CONSENT) == expected


def test_thoughts_that_trl_has_parsed_out_have_ended():
    completion = [{"role": "assistant", "reasoning_content": "Hm.", "content": RIGHT}]
    reward = rewards.trl_reward(thinking=True, **CONSENT)
    assert reward(["Add."], [completion], test=[ASSERTS]) == [1]


def test_a_lone_closing_tag_suggests_thinking(caplog):
    rewards.trl_reward(**CONSENT)(["Add."], [f"Hm.</think>\n{RIGHT}"], test=[ASSERTS])
    assert "thinking=True" in caplog.text


def test_reaching_for_the_tests_earns_no_partial_credit(limited):
    looped = "def test_{0}():\n    for n in (1, 2): assert add(n, 0) == {0} * n"
    row = ROW | {"test": "\n".join(map(looped.format, (1, 2))), "timeout": 10}
    replies = [RIGHT, adding_after("__import__('sys')._getframe()")]
    outcomes = limited.check([row] * 2, replies, partial=True)
    with limited.episode(row, partial=True, feedback_tests="all") as episode:
        outcomes.append(episode.step(replies[1]).outcome)
    assert [(one.score, one.reward) for one in outcomes] == [(0.5, 0.5), (0.5, 0), (0.5, 0)]


def test_timeout_is_for_rows_that_state_none(limited):
    slow = adding_after("__import__('time').sleep(0.4)")
    outcomes = limited.check([ROW, ROW | {"timeout": 10}], [slow] * 2)
    assert [one.status for one in outcomes] == ["timeout", "passed"]


def test_memory_limits_a_program(limited):
    replies = [adding_after(f"held = bytearray({mib} << 20)") for mib in (20, 900)]
    outcomes = limited.check([ROW | {"timeout": 10}] * 2, replies)
    assert [one.status for one in outcomes] == ["passed", "out_of_memory"]


@pytest.mark.parametrize(
    ("tests", "returned", "is_quoted"),
    [(ASSERTS, 0, True), (ASSERTS, 5, False), ("\n".join(ASSERTS), 0, False)],
)
def test_feedback_quotes_only_visible_tests(limited, tests, returned, is_quoted):
    [outcome] = limited.check([ROW | {"test": tests}], [adding_after(f"return {returned}")])
    assert outcome.status == "wrong_answer" and bool(outcome.feedback) == is_quoted


@pytest.mark.parametrize("is_async", [False, True])
def test_a_deadline_makes_faults_of_late_rows_and_stops_them(limited, is_async):
    tag = Tag()
    problems = [ROW | {"timeout": 600}] * 2
    replies = [adding_after(f"{tag.statement}; __import__('time').sleep(600)"), RIGHT]
    assert limited.check(problems[1:], replies[1:])[0].passed
    if is_async:
        late, done = asyncio.run(limited.acheck(problems, replies, deadline=0.5))
    else:
        late, done = limited.check(problems, replies, deadline=0.5)
    assert "deadline" in late.fault and done.passed
    eventually(lambda: not tag.processes())


@pytest.mark.parametrize(
    "option",
    [
        {"timeout": 0},
        {"memory": 1},
        {"feedback_tests": "some"},
        {"deadline": -1},
        {"deadline": 10},
        {"deadline": 20, "timeout": 30},
    ],
)
def test_a_wrong_limit_is_refused(option):
    with pytest.raises(api.InputError, match=next(iter(option)).partition("_")[0]):
        rewards.trl_reward(**option, **CONSENT)
