"""TRL's real trainer, on a node where no sandbox starts, takes its rewards from a service."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.conftest import ROOT
from tests.sandbox.container import in_container

# A model with random weights writes no code, so the scripted replies stand beside its own.
TRAINING = """
import json, sys
import datasets, trl
from redraft import rewards
from redraft.sandbox.base import SandboxUnavailable
from tests.models import tiny

try:
    rewards.trl_reward(allow_code_execution=True)
    sys.exit("a sandbox has opened")
except SandboxUnavailable:
    reward = rewards.trl_reward(allow_code_execution=True, checker_url=sys.argv[1])

def scripted(prompts, completions, **columns):
    replies = [f"def add(a, b):\\n    return a {sign} b" for sign in "+-"]
    return reward(prompts, replies, **columns)

tiny.save("model")
rows = [{"prompt": "Write add.", "test": f"assert add({n}, 1) == {n + 1}"} for n in range(3)]
config = trl.GRPOConfig(
    use_cpu=True, bf16=False, max_steps=3, logging_steps=1, save_strategy="no",
    num_generations=2, per_device_train_batch_size=2, max_completion_length=4,
)
data = datasets.Dataset.from_list(rows)
trainer = trl.GRPOTrainer("model", [reward, scripted], args=config, train_dataset=data)
trainer.train()
with open("history.json", "w") as file:
    json.dump([trainer.state.log_history, rewards.faults], file)
"""


@pytest.mark.model
def test_grpo_takes_steps_through_the_service(served, tmp_path, monkeypatch):
    if not find_spec("trl"):
        pytest.skip("needs TRL")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    command = [*in_container(has_landlock=False), sys.executable, "-c", TRAINING, served.url]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    history, faults = json.loads((tmp_path / "history.json").read_text())
    steps = [log for log in history if "reward" in log]
    means = [(log["rewards/redraft/mean"], log["rewards/scripted/mean"]) for log in steps]
    assert means == [(0, 0.5)] * 3 and not faults
    assert all(log["grad_norm"] > 0 for log in steps)
