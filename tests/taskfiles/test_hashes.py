"""A stored run resumes only while its task's hash and prompts are what they were."""

import hashlib
import json
import pickle

import pytest

from redraft.taskfiles import problems
from redraft.templates import Templates
from tests.taskfiles.samples import ROWS, write_sample
from tests.taskfiles.tasks import load

# The data's hash, and one of the two prompts, as runs have stored them. Never change these.
STORED = {
    "continued": ("feac2540b0fc12b33d4ed8c47387c869", "c1f3cbc6"),
    "asserts": ("0563a1ef9323030924d78732d04b864f", "b6cb32dd"),
    "calls": ("24eba513ceb953f3a64c54404148ae7e", "b6cb32dd"),
    "inline pytest": ("11953df1319d4f7ed38ca5edfffc3210", "d22c47e0"),
    "pytest files": ("5839676aba31c400b9ce6d93bb1efade", "d22c47e0"),
    "fn_name": ("5a3d023a0ed6ea3780ef8df877361ebc", "97c28f69"),
    "javascript": ("90aacdff4d576e290e47f120e5accc5d", "464c4cca"),
    "stdin": ("08c1fe70122fb5f34209f685454593b5", "ee28cf09"),
    "checker": ("b5626fb5d78da6c52132c8b968f6600e", "ee28cf09"),
    "contest": ("bd3337384c8c5f680575115a9497f4bb", "ee28cf09"),
    "apps": ("da94bc8172f8afa23834b798164a27c9", "7f5dcf4f"),
    "apps, 10 s": ("a58dfa0f9c129e4966f128261142acb8", "7f5dcf4f"),
    "apps, 5 s": ("6d323b5f705399de22caa35d62df3cfc", "94f05fe7"),
    "method": ("e9d77f5ff656410b7d9ac32499b5ad32", "9b966e42"),
    "class": ("0ce8f2e4975aad083423017b6cbf6d65", "49c962b3"),
    "file": ("0e8044a11185f8d3e6f1536c234ff3c4", "53fe52b8"),
    "edit": ("0e5fda8823073fb9e531668725137078", "0316ec08"),
}


@pytest.fixture(params=ROWS)
def name(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return request.param


def test_the_data_hash_is_the_stored_one(name):
    data_hash, _ = STORED[name]
    assert load(write_sample(name)).data_hash == data_hash


def test_a_row_that_waits_on_disk_has_the_same_hash(name, monkeypatch):
    monkeypatch.setattr(problems, "MAX_BYTES_KEPT", 0)
    benchmark = load(write_sample(name))
    data_hash, _ = STORED[name]
    assert benchmark.data_hash == data_hash
    assert benchmark.problems[name].task_id == name  # building it checks its digest again


def test_the_prompts_are_the_stored_ones(name):
    benchmark = load(write_sample(name))
    problem = benchmark.problems[name]
    prompts = [benchmark.prompt(problem, mode, Templates()) for mode in ("chat", "base")]
    _, prompts_hash = STORED[name]
    assert hashlib.md5(json.dumps(prompts).encode()).hexdigest().startswith(prompts_hash)


def test_a_problem_travels_with_its_workspace(name):
    problem = load(write_sample(name)).problems[name]
    assert pickle.loads(pickle.dumps(problem)).workspace().files == problem.workspace().files
