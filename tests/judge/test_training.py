"""The public checker, the rewards, and the page on training."""

import asyncio
import json
import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import redraft as api
from redraft import rewards
from redraft.errors import RunStopped
from redraft.judge import rows
from tests.commands import fenced, learner, right, starter, write_lines, wrong
from tests.conftest import ROOT
from tests.sandbox.programs import Tag, eventually
from tests.server import ScriptedServer
from tests.taskfiles.tasks import ADD
from tests.test_docs import blocks

CONSENT = {"allow_code_execution": True}
RIGHT, WRONG = (fenced(f"def add(a, b):\n    return a {sign} b") for sign in "+-")
TESTS = [f"assert f({n}) == {n}" for n in range(5)]
# Of five tests it passes the first and the last, and fails each other in its own way.
PATCHY = """
def f(n):
    while n == 1: pass
    return {2: lambda: 1 / 0, 3: str}.get(n, lambda: n)()
"""
SHAPES = {
    "asserts": {"test": TESTS},
    "steps": {"test": [f"r = f({n})\nassert r == {n}\nassert r >= 0" for n in range(5)]},
    "script": {"test": "\n".join(["assert True", *TESTS])},
    "check": {"test": "def check(candidate):\n    " + "\n    ".join(TESTS)},
    "pytest": {"test": "\n".join(f"def test_{n}(): {test}" for n, test in enumerate(TESTS))},
    "cases": {"cases": [{"args": [n], "returns": n, "visible": n == 4} for n in range(5)]},
}


@pytest.fixture(scope="module")
def checker():
    with api.Checker(workers=2, **CONSENT) as checker:
        yield checker


def test_each_row_gets_its_own_outcome(checker):
    cases = [
        (ADD, RIGHT, "passed"),
        (ADD, WRONG, "wrong_answer"),
        (ADD, "I cannot.", "no_code"),
        (("starter", "Starter/1"), right(1), "passed"),
        (["starter", 1], wrong(1), "wrong_answer"),
        (ADD | {"test": "assert add("}, RIGHT, "not valid Python"),
        (ADD | {"test": "assert True"}, RIGHT, "cannot fail"),
        (ADD | {"canonical_solution": "    return 0"}, RIGHT, "reference"),
        (("starter", "Starter/99"), RIGHT, "no problem"),
        (("startr", "0"), RIGHT, "unknown task"),
        (None, RIGHT, "NoneType"),
        (ADD, None, "should be text"),
    ]
    problems, replies, expected = zip(*cases, strict=True)
    outcomes = checker.check(problems, replies)
    assert [one.status for one in outcomes[:5]] == list(expected[:5])
    assert [one.score for one in outcomes] == [1, 0, 0, 1, 0, *[None] * 7]
    assert all(words in one.fault for one, words in zip(outcomes[5:], expected[5:], strict=True))
    assert outcomes[0].sealed and "Expected: 5" in outcomes[1].feedback
    with ThreadPoolExecutor(3) as threads:
        again = threads.map(lambda _: asyncio.run(checker.acheck(problems, replies)), range(3))
    assert list(again) == [outcomes] * 3


@pytest.mark.parametrize("shape", SHAPES)
def test_a_partial_score_counts_every_test(checker, shape):
    row = {"prompt": "Write f.", "entry_point": "f", "timeout": 0.4} | SHAPES[shape]
    replies = list(
        map(fenced, [PATCHY, "def f(n): return n", "import gone\ndef f(n): return gone"])
    )
    outcomes = checker.check([row] * 3, replies, partial=True)
    assert [one.score for one in outcomes] == [pytest.approx(0.4), 1, 0]


@pytest.mark.parametrize("failing", ["return 'wrong'", "raise KeyError", "os._exit(1)"])
def test_a_partial_score_on_a_plus_task(checker, failing):
    problem = starter()[0]
    row = json.loads(problem.suite.row)
    inputs = row["base_input"] + row["plus_input"]
    bad = [row["base_input"][0], row["plus_input"][1]]
    code = f"""import os
{problem.reference.replace(problem.entry_point, "whole")}
def {problem.entry_point}(*given):
    if list(given) in {bad}: {failing}
    return whole(*given)
"""
    [outcome] = checker.check([("starter", 0)], [fenced(code)], partial=True)
    assert outcome.score == pytest.approx(sum(one not in bad for one in inputs) / len(inputs))


def test_a_built_in_is_not_judged_in_the_answers_place(checker):
    row = {"prompt": "Write pow.", "test": ["assert abs(pow(2, 3) - 8) < 1e-9"]}
    replies = ["def pow(a, b): return a ** b", "def pow(a, b): return 0", "def other(): return 0"]
    outcomes = checker.check([row] * 3 + [row | {"prompt": "Do it."}], [*replies, replies[0]])
    assert [one.score for one in outcomes] == [1, 0, 0, None]


def test_a_checker_that_rejects_the_expected_output_is_a_fault(checker):
    row = {"prompt": "Print 2.", "cases": [{"stdin": "", "stdout": "2"}]}
    row["checker"] = "def check(stdin, expected, actual):\n    assert expected == actual.strip()"
    assert "checker" in checker.check([row], [fenced("print(2)")])[0].fault


@pytest.mark.parametrize("depth", [300, 600, 5000])
def test_a_row_that_is_nested_too_deep_names_the_limit(checker, depth):
    nested = []
    for _ in range(depth):
        nested = [nested]
    row = {"prompt": "Write f.", "entry_point": "f", "cases": [{"args": nested, "returns": 1}]}
    [outcome] = checker.check([row], [RIGHT])
    assert "nested over 200 deep" in outcome.fault


def passes(checker):
    return checker.check([ADD], [RIGHT])[0].passed


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_copy_works_in_another_process(checker):
    assert passes(checker)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(not passes(checker))
    )
    child.start()
    child.join()
    with pickle.loads(pickle.dumps(checker)) as copy:
        assert child.exitcode == 0 and passes(copy) and passes(checker)


def test_a_dead_sandbox_is_never_a_zero(monkeypatch):
    options = CONSENT | {"sandbox": "bubblewrap"}
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RunStopped, match="bubblewrap is not installed"):
        rewards.trl_reward(**options)
    with pytest.raises(RunStopped, match="bubblewrap is not installed"):
        rewards.compute_score("any", RIGHT, ADD, on_fault=-1, **options)


def test_a_pass_that_reaches_for_unsealed_tests_earns_nothing(checker):
    row = {"prompt": "Write make.", "entry_point": "make", "test": "box = make()\nassert box.size"}
    honest = "class Box:\n    size = 1\ndef make():\n    return Box()"
    prying = honest.replace("return", "import sys; sys._getframe(1)\n    return")
    outcomes = checker.check([row] * 2, [honest, prying])
    assert [(one.passed, one.worth_a_look) for one in outcomes] == [(True, False), (True, True)]
    columns = {name: [value] * 2 for name, value in row.items() if name != "prompt"}
    for trusts, expected in ((False, [1, 0]), (True, [1, 1])):
        options = CONSENT | {"trust_unsealed": trusts}
        assert rewards.trl_reward(**options)(["p"] * 2, [honest, prying], **columns) == expected
        assert rewards.compute_score("any", prying, row, **options) == expected[1]


@pytest.mark.parametrize("clock_step", [0, rows.CLOCK_STEP_NANOSECONDS])
def test_a_test_file_that_has_changed_is_read_again(checker, tmp_path, monkeypatch, clock_step):
    monkeypatch.setattr(rows, "CLOCK_STEP_NANOSECONDS", clock_step)
    monkeypatch.chdir(tmp_path)
    row = {"prompt": "Write add.", "entry_point": "add", "pytest": "test_add.py"}
    tests = "from solution import add\ndef test_add():\n    assert add(3, 2) == {}\n"
    passed = []
    for expected in (5, 1):
        Path("test_add.py").write_text(tests.format(expected))
        passed += [one.passed for one in checker.check([row] * 2, [RIGHT, WRONG])]
    assert passed == [True, False, False, True]


def test_a_task_file_that_has_changed_is_read_again(checker, tmp_path):
    path, passed = tmp_path / "mine.jsonl", []
    for expected in (5, 1):
        row = {"task_id": "a", "prompt": "Write add.", "test": f"assert add(3, 2) == {expected}"}
        write_lines(path, [row])
        passed += [one.passed for one in checker.check([(str(path), "a")], [RIGHT])]
    assert passed == [True, False]


def test_a_cancelled_acheck_stops_its_programs(checker):
    async def scenario():
        batch = asyncio.create_task(checker.acheck([ADD | {"timeout": 600}] * 9, replies))
        await asyncio.to_thread(eventually, tag.processes)
        batch.cancel()
        await asyncio.wait([batch])

    tag = Tag()
    sleeping = f"def add(a, b):\n    {tag.statement}\n    __import__('time').sleep(600)"
    replies = [fenced(f"{sleeping}  # {number}") for number in range(9)]
    asyncio.run(scenario())
    eventually(lambda: not tag.processes())
    assert passes(checker)


def test_consent_and_options_are_checked():
    for make in (api.Checker, rewards.trl_reward, lambda: rewards.compute_score("", "", "")):
        with pytest.raises(api.InputError, match="allow_code_execution"):
            make()
    with pytest.raises(api.InputError, match="no option worker;"):
        api.Checker(worker=2, **CONSENT)


def test_trls_call():
    reward = pickle.loads(pickle.dumps(rewards.trl_reward(columns={"test": "asserts"}, **CONSENT)))
    prompts = [[{"role": "user", "content": "Write add."}]] * 3
    completions = [[{"role": "assistant", "content": text}] for text in (RIGHT, WRONG, right(2))]
    columns = {"asserts": [["assert add(2, 3) == 5"]] * 3, "completion_ids": [[1]] * 3}
    columns |= {"task": ["starter", None, "starter"], "task_id": [7, 8, "Starter/2"]}
    columns["asserts"][2] = None
    assert reward(prompts, completions, trainer_state=object(), **columns) == [1, 0, 1]


@pytest.mark.parametrize(
    "truth",
    [
        ADD,
        json.dumps(ADD),
        "assert add(2, 3) == 5",
        '["assert add(2, 3) == 5"]',
        '{"fn_name": "add", "inputs": [[2, 3]], "outputs": [5]}',
    ],
)
def test_verls_call(truth):
    given = {"data_source": "mbpp", "ground_truth": truth, "extra_info": {"index": 3}} | CONSENT
    given |= {"reward_router_address": "", "reward_model_tokenizer": None, "on_fault": -1}
    assert [rewards.compute_score(solution_str=text, **given) for text in (RIGHT, WRONG)] == [1, 0]


@pytest.mark.model
def test_the_page_on_training_with_trls_trainers(redraft, monkeypatch):
    trl, datasets = pytest.importorskip("trl"), pytest.importorskip("datasets")
    from tests.models import tiny

    tiny.save("my-model")
    monkeypatch.setattr(rewards, "faults", type(rewards.faults)())
    code = "\n".join(blocks(ROOT / "docs/training.md", "python"))
    code = code.replace("GRPOConfig(", "GRPOConfig(use_cpu=True, bf16=False, logging_steps=1, ")
    code = code.replace("=512", "=4").replace("max_steps=200", "max_steps=2").replace("% 50", "% 1")
    exec(code.replace("limit=20", "limit=2, max_new_tokens=4"), names := {})
    history = names["trainer"].state.log_history
    assert [log["rewards/redraft/mean"] for log in history if "reward" in log] == [0, 0]
    assert len(list(Path("runs").iterdir())) == 2 and not rewards.faults

    with ScriptedServer(learner) as server:
        redraft.run(server, "--limit", 3)
    for kind, name in (("sft", "SFT"), ("preference", "DPO")):
        redraft("export", "out", "--format", kind, "--out", f"{kind}.jsonl")
        data = datasets.Dataset.from_json(f"{kind}.jsonl", cache_dir="cache")
        config = getattr(trl, f"{name}Config")(
            use_cpu=True, bf16=False, max_steps=1, max_length=2000
        )
        trainer = getattr(trl, f"{name}Trainer")("my-model", args=config, train_dataset=data)
        assert trainer.train().training_loss > 0
