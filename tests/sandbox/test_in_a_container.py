"""Commands, the checker and a trainer, where neither bubblewrap nor Docker can start."""

import json
import subprocess
import sys

import pytest

import redraft as api
from redraft import rewards
from redraft.errors import NotReady
from redraft.judge.messages import SandboxChoice
from redraft.records import MAX_REPLY_CHARACTERS
from redraft.runtimes.environments import data_science
from redraft.runtimes.languages import TOOLCHAINS
from redraft.runtimes.toolchains import PROVED_UNDER_LANDLOCK
from redraft.sandbox.choose import open_sandbox
from tests.commands import CONSENT, fenced, right, write_lines, wrong
from tests.needs import require
from tests.sandbox.container import in_container
from tests.server import ScriptedServer
from tests.toolchains.test_languages import judge_each_kind

USES_TMP = "open('/tmp/redraft-never-made', 'w').close()"
ROW = {"prompt": "Write double.", "entry_point": "double", "test": "assert double(2) == 4"}
TRAINING = """
import json, redraft.rewards
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

row, others = json.load(open("given.json"))
reward = redraft.rewards.trl_reward(allow_code_execution=True)
config = GRPOConfig(
    use_cpu=True, bf16=False, logging_steps=1, max_steps=3, max_completion_length=1,
    temperature=100.0, generation_kwargs={"suppress_tokens": others},
)
data = Dataset.from_list([row] * 8)
trainer = GRPOTrainer("model", reward_funcs=reward, train_dataset=data, args=config)
trainer.train()
json.dump([trainer.state.log_history, dict(redraft.rewards.faults)], open("log.json", "w"))
"""


def python(*arguments):
    command = [*in_container(), sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def doubling(after):
    return fenced(f"def double(n):\n    {after}\n    return 2 * n")


@pytest.fixture(scope="module")
def checker():
    with api.Checker(allow_code_execution=True, sandbox="landlock", workers=1) as checker:
        yield checker


@pytest.fixture(scope="module")
def taken_by_auto():
    choice = SandboxChoice("auto").settled("landlock").settled("landlock")
    sandbox = open_sandbox(choice.name, was_auto=choice.was_auto)
    yield sandbox
    sandbox.close()


def test_a_run_with_cells_takes_landlock_and_its_report_says_so(redraft):
    def model(body):
        if len(body["messages"]) > 2:
            return right(0) if "42" in body["messages"][-1]["content"] else wrong(0)
        return "<execute>\nprint(6 * 7)\n</execute>"

    with ScriptedServer(model) as server:
        options = ["--model", "m", "--base-url", server.url, "--cells", 1, "--cell-style", "tags"]
        done = python(
            "-m", "redraft", "run", "starter", "--limit", 1, CONSENT, "--out", "out", *options
        )
    assert done.returncode == 0, done.stderr
    assert "--sandbox landlock" in done.stdout
    report = redraft("report", "out", "--json")
    assert (report.json["protocol"]["sandboxes"], report.scores[0]) == (["landlock"], 1)


def test_a_sample_that_needs_tmp_is_left_for_another_sandbox(redraft):
    write_lines("samples.jsonl", [{"task_id": 0, "solution": doubling(USES_TMP)}])
    command = ["score", "starter", "--samples", "samples.jsonl", "--out", "out", CONSENT]
    stopped = python("-m", "redraft", *command)
    assert stopped.returncode == 1
    assert "judge it under bubblewrap or Docker" in stopped.stderr
    assert stopped.stderr.rstrip().endswith("only another sandbox can finish it")
    resumed = redraft(*command, "--json")
    assert (resumed.json["protocol"]["sandboxes"], resumed.scores) == (["bubblewrap"], [1])


@pytest.mark.parametrize(
    "need",
    [
        USES_TMP,
        "import socket; socket.create_server(('127.0.0.1', 0))",
        "import os; os.listdir('/tmp')",
        "import os; open(os.path.join('/proc', 'self', 'status'))",
        "import os; assert not os.system('cat /proc/self/stat')",
        "import glob; assert glob.glob('/proc' + '/*')",
        "import os; assert list(os.walk('/tmp'))",
        "import os; assert next(os.walk('/'), None)",
        "import os; assert not os.system('ls /tmp')",
    ],
)
def test_what_landlock_lacks_is_a_fault_and_never_a_failure(checker, need):
    replies = [doubling(need), doubling("n = 0"), doubling("pass")]
    needy, *others = checker.check([ROW] * 3, replies)
    assert needy.passed is None and "landlock sandbox cannot judge" in needy.fault
    assert [one.status for one in others] == ["wrong_answer", "passed"]
    assert [one.reward for one in (needy, *others)] == [0, 0, 1]


@pytest.mark.parametrize(
    "code", ["open('/proc/meminfo')", "'/tmp/../a'.split('/')", "'/process', 'a/proc/b'"]
)
def test_a_failure_that_names_nothing_closed_is_a_failure(checker, code):
    [outcome] = checker.check([ROW], [doubling(f"{code}; n = 0")])
    assert outcome.status == "wrong_answer"


def test_to_provoke_a_fault_earns_what_a_failure_does(monkeypatch):
    monkeypatch.setattr(rewards, "faults", type(rewards.faults)())
    monkeypatch.setattr(rewards, "_scorers", {})
    options = {"allow_code_execution": True, "sandbox": "landlock", "workers": 1}
    replies = [doubling(USES_TMP), doubling("n = 0  # /proc"), "x" * (MAX_REPLY_CHARACTERS + 1)]
    columns = {name: [value] * 3 for name, value in ROW.items()}
    assert rewards.trl_reward(**options)(["p"] * 3, replies, **columns) == [0, 0, 0]
    assert rewards.faults.total() == 3
    given = [(ROW, replies[0]), ({"test": "assert double("}, replies[0])]
    scores = [rewards.compute_score("", one, row, on_fault=0.5, **options) for row, one in given]
    assert scores == [0, 0.5]


@pytest.mark.parametrize("cell", [USES_TMP, "import os; os.listdir('/proc')"])
def test_a_cell_cannot_end_its_episode_to_its_gain(checker, cell):
    with checker.episode(ROW, cells=1) as episode:
        step = episode.step(f"<execute>{cell}</execute>")
    assert (step.done, step.outcome.score, step.outcome.reward) == (True, None, 0)


def test_a_problem_whose_tests_need_tmp_is_a_fault(checker):
    row = ROW | {"test": f"{USES_TMP}\n{ROW['test']}"}
    [outcome] = checker.check([row], [doubling("pass")])
    assert "landlock sandbox cannot judge" in outcome.fault


@pytest.mark.parametrize(
    ("tests", "program"),
    [
        ({"test": "def test_it(tmp_path): assert double(2) == 4"}, "def double(n): return n {} 2"),
        ({"cases": [{"args": [2], "returns": 4}]}, "def double(n): return n {} 2"),
        (
            {"entry_point": None, "cases": [{"stdin": "2", "stdout": "4"}]},
            "print(int(open('/dev/stdin').read()) {} 2, file=open('/dev/stdout', 'w'), flush=True)",
        ),
    ],
    ids=["pytest", "calls", "stdio"],
)
def test_each_kind_of_tests_is_judged(checker, tests, program):
    row = {"prompt": "Write double.", "entry_point": "double"} | tests
    outcomes = checker.check([row] * 2, [fenced(program.format(sign)) for sign in "*-"])
    assert [one.status for one in outcomes] == ["passed", "wrong_answer"], outcomes


def test_auto_refuses_a_toolchain_whose_verdicts_might_change(taken_by_auto):
    kit = TOOLCHAINS["ruby"].packages.kit(taken_by_auto)
    with pytest.raises(NotReady, match=r"the ruby toolchain.*--sandbox landlock"):
        taken_by_auto.equipped(kit)


@pytest.mark.environment
def test_only_the_user_can_choose_landlock_for_a_tasks_own_libraries(taken_by_auto):
    environment = data_science()
    require(environment)
    with pytest.raises(NotReady, match=r"own libraries.*--sandbox landlock"):
        environment.equip(taken_by_auto)
    named = open_sandbox("landlock")
    try:
        assert "pandas" in environment.require(named, "dabench")
    finally:
        named.close()


@pytest.mark.toolchain
@pytest.mark.parametrize(
    "name", [name for name, one in TOOLCHAINS.items() if one.packages.name in PROVED_UNDER_LANDLOCK]
)
@pytest.mark.usefixtures("redraft")
def test_the_toolchains_that_auto_allows_judge_as_usual(taken_by_auto, name):
    require(TOOLCHAINS[name])
    judge_each_kind(taken_by_auto, name)


@pytest.mark.model
@pytest.mark.usefixtures("redraft")
def test_trls_trainer_gets_real_rewards(tmp_path):
    pytest.importorskip("trl")
    from tests.models import tiny

    # The model can say only two words, each a whole program. A word holds no space.
    programs = [f"def\tdouble(n):return(n{sign}2)" for sign in "*-"]
    tokenizer = tiny.make_tokenizer(words=programs)
    tiny.save("model", tokenizer=tokenizer)
    others = [id for word, id in tokenizer.get_vocab().items() if not word.startswith("def")]
    (tmp_path / "given.json").write_text(json.dumps([ROW, others]))
    done = python("-c", TRAINING)
    assert done.returncode == 0, done.stderr
    history, faults = json.loads((tmp_path / "log.json").read_text())
    steps = [log for log in history if "reward" in log]
    assert (len(steps), faults) == (3, {})
    assert any(0 < log["reward"] < 1 and log["grad_norm"] > 0 for log in steps)
