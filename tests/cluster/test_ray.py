"""A head and two workers. The tests run in order: the last two take the workers away."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest

from redraft.benchmarks.base import Benchmark
from redraft.registry import TASKS
from tests.benchmarks.specimens import specimen_of, write_data
from tests.cluster.private_ray import PrivateRay, can_isolate
from tests.commands import CONSENT, RUN_PY, read_lines, starter, write_lines
from tests.taskfiles.tasks import ADD

pytestmark = [pytest.mark.ray, pytest.mark.skipif(not find_spec("ray"), reason="no ray extra")]
LUA = shutil.which("lua5.3")
AS_WRITTEN = ("--extract", "none")  # extraction would drop the slow samples' sleep
LOCALLY = (*AS_WRITTEN, "--workers", 8)


@pytest.fixture(scope="module")
def cluster():
    if not (shutil.which("unshare") and can_isolate()):
        pytest.skip("no network namespace can be made here")
    with (
        tempfile.TemporaryDirectory(prefix="ray") as home,  # a socket's path must be short
        closing(PrivateRay(home, 1, [LUA] if LUA else [])) as private,
    ):
        yield private


def start_scoring(cluster, task, *options):
    command = [*cluster.inside, sys.executable, RUN_PY, "score", task, "--samples", "samples.jsonl"]
    command += [CONSENT, "--ray-address", cluster.address, "--out", "out", "--json", *options]
    environment = cluster.environment | {"REDRAFT_DATA": os.environ["REDRAFT_DATA"]}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment, text=True, **pipes)


def in_order(folder):
    attempts = read_lines(f"{folder}/attempts.jsonl")
    return sorted(attempts, key=lambda attempt: (attempt["task_id"], attempt["sample"]))


def slow_samples():
    """Each takes a moment, so that a worker is sure to be killed with checks in flight."""
    rows = [
        {"task_id": problem.task_id, "solution": f"import time\ntime.sleep(0.2)\n{code}"}
        for problem in starter()
        for code in (problem.reference, f"{problem.entry_point} = print", "1 / 0")
    ]
    return write_lines("samples.jsonl", rows)


def wait_for_attempts(process, count):
    path = Path("out/attempts.jsonl")
    while process.poll() is None and not (path.exists() and path.read_text().count("\n") >= count):
        time.sleep(0.02)


@pytest.mark.parametrize("task", ["apps-competition", "mercury"])
def test_tests_travel_with_the_check(redraft, cluster, task):
    specimen = specimen_of(TASKS[task])
    write_data(TASKS[task], specimen.files)
    [task_id] = TASKS[task].load().problems
    answers = [{"task_id": task_id, "solution": text} for text in (specimen.right, specimen.wrong)]
    write_lines("samples.jsonl", answers)
    err = start_scoring(cluster, task).communicate()[1]
    assert "2 cores of 2 nodes" in err
    assert [one["status"] for one in in_order("out")] == ["passed", "wrong_answer"]


def test_the_nodes_can_judge_under_landlock(redraft, cluster):
    answers = [starter()[0].reference, "double = print"]
    write_lines("samples.jsonl", [{"task_id": 0, "solution": text} for text in answers])
    out = start_scoring(cluster, "starter", "--sandbox", "landlock", *AS_WRITTEN).communicate()[0]
    assert json.loads(out)["protocol"]["sandboxes"] == ["landlock"]
    assert [one["status"] == "passed" for one in in_order("out")] == [True, False]


def test_a_checker_tries_its_rows_and_judges_on_the_cluster(redraft, cluster):
    program = f"""
import sys
sys.path.insert(0, {str(RUN_PY.parent)!r})
import redraft
replies = [f"def add(a, b): return a + b + {{n % 2}}  # {{n}}" for n in range(200)]
with redraft.Checker(allow_code_execution=True, ray_address={cluster.address!r}) as checker:
    print([one.passed for one in checker.check([{ADD}] * 200, replies)])
"""
    command = [*cluster.inside, sys.executable, "-c", program]
    ended = subprocess.run(command, env=cluster.environment, capture_output=True, text=True)
    assert ended.stdout.strip() == str([True, False] * 100), ended.stderr


def test_several_checkers_share_a_cluster_and_outlive_each_other(redraft, cluster):
    program = f"""
import sys
sys.path.insert(0, {str(RUN_PY.parent)!r})
import redraft
options = dict(allow_code_execution=True, ray_address={cluster.address!r})
first, second = redraft.Checker(**options), redraft.Checker(workers=1, **options)
def passes(checker, number):
    [outcome] = checker.check([{ADD}], [f"def add(a, b): return a + b  # {{number}}"], deadline=60)
    return outcome.fault or outcome.passed
results = [passes(first, 0), passes(second, 1)]
first.close()
print([*results, passes(second, 2)])
second.close()
"""
    command = [*cluster.inside, sys.executable, "-c", program]
    ended = subprocess.run(command, env=cluster.environment, capture_output=True, text=True)
    assert ended.stdout.strip() == str([True] * 3), ended.stderr


@pytest.mark.parametrize(("workers", "expected"), [(None, {1: 8, 2: 4}), (3, {1: 2, 2: 1})])
def test_workers_are_spread_by_the_nodes_cpus(workers, expected):
    from redraft.judge.cluster import _spread

    assert _spread([0, 8, 4], workers) == expected


@pytest.mark.skipif(not LUA, reason="no Lua")
def test_work_goes_only_to_the_node_that_has_the_toolchain(redraft, cluster):
    task = TASKS["multiple-lua"]
    write_data(task, (specimen := specimen_of(task)).files)
    [task_id] = task.load().problems
    answers = [
        {"task_id": task_id, "completion": f" -- {n}{specimen.right_completion}"} for n in range(8)
    ]
    write_lines("samples.jsonl", answers)
    out, err = start_scoring(cluster, task.name).communicate()
    assert err.count("will not run multiple-lua") == 1, err
    assert json.loads(out)["tasks"][task.name]["rounds"][0]["statuses"] == {"passed": 8}


def test_a_killed_worker_loses_nothing_and_counts_nothing_twice(redraft, cluster):
    assert redraft.score(slow_samples(), *LOCALLY, "--out", "local").status == 0
    process = start_scoring(cluster, "starter", *AS_WRITTEN)
    wait_for_attempts(process, 6)
    cluster.kill(1)
    err = process.communicate()[1]
    assert process.returncode == 0 and "Lost workers" in err, err
    assert in_order("out") == in_order("local")


def test_with_no_worker_left_the_run_stops_and_can_be_finished_elsewhere(redraft, cluster):
    samples = slow_samples()
    process = start_scoring(cluster, "starter", *AS_WRITTEN)
    wait_for_attempts(process, 3)
    for worker in list(cluster.workers):
        cluster.kill(worker)
    err = process.communicate()[1]
    assert process.returncode == 1 and "no node is left" in err, err
    finished = redraft.score(samples, *LOCALLY, "--out", "out", "--json")
    assert finished.scores == [pytest.approx(1 / 3)]


@pytest.mark.parametrize("address", ["127.0.0.1", "local"])
def test_an_address_that_names_no_cluster(redraft, address):
    result = redraft.score(slow_samples(), "--ray-address", address)
    assert "--ray-address" in result.complaint(2)


def test_every_task_can_travel(redraft):
    from ray import cloudpickle

    for task in (one for one in TASKS.values() if not one.has_projects):
        write_data(task, specimen_of(task).files)
        benchmark = task.load()
        if type(benchmark).prepare is not Benchmark.prepare:
            assert cloudpickle.loads(cloudpickle.dumps(benchmark)).name == task.name
        suite = next(iter(benchmark.problems.values())).suite
        assert type(cloudpickle.loads(cloudpickle.dumps(suite))) is type(suite)
