"""What keeps a reward from being silently wrong, and the checker's limits."""

import pytest

from redraft import rewards
from redraft.errors import RunStopped
from tests.commands import fenced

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
