import gc
import os
import sys
from collections import defaultdict
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from hypothesis import settings

from redraft import registry
from redraft.judge import processes
from redraft.projects import clones
from redraft.sandbox import bubblewrap
from redraft.sandbox.choose import open_sandbox
from tests.commands import CommandLine
from tests.judge.kept import KeptProcess, KeptSandbox, WorkerInThread

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("REDRAFT_SHARED", ROOT.parent / "shared"))
# The markers, from the slowest down.
NEEDS = ["vllm", "toolchain", "shared", "ray", "package", "browser", "docker", "environment"]
NEEDS += ["model"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only tests that need just bubblewrap")


def pytest_ignore_collect(collection_path, config):
    """Every test there needs a model, and collecting them imports torch."""
    return (config.option.quick and collection_path == ROOT / "tests/models/local") or None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Slow files go first, so that no process is left to finish one while the other idles."""
    files = defaultdict(list)
    for item in items:
        if not (config.option.quick and any(map(item.get_closest_marker, NEEDS))):
            files[item.path].append(item)

    def slowness(tests):
        marks = {mark.name for test in tests for mark in test.iter_markers()}
        return [name in marks for name in NEEDS], len(tests)

    items[:] = [
        test for tests in sorted(files.values(), key=slowness, reverse=True) for test in tests
    ]
    gc.freeze()  # else each full collection walks all of torch and every test
    gc.set_threshold(50_000)  # as the command line does


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not (SHARED / "data").is_dir():
        pytest.skip("REDRAFT_SHARED names no folder with data/ and outputs/")


@pytest.fixture(scope="session")
def shared():
    return SHARED


def pytest_sessionfinish():
    if KeptSandbox.kept:
        KeptSandbox.kept.discard()


@cache
def entry_points_on(path, group):
    """Reading every package's metadata takes as long as a small run."""
    return entry_points(group=group)


@pytest.fixture
def sandbox(redraft):
    """The one that the commands use."""
    return open_sandbox("bubblewrap")


@pytest.fixture
def redraft(request, monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in an empty folder with no data and no key."""
    own = pytest.MonkeyPatch()  # apart from the test's patches
    request.addfinalizer(own.undo)
    own.setattr(processes, "WorkerProcess", KeptProcess.take)
    own.setattr(
        processes, "take_process", partial(_worker_for, monkeypatch, processes.take_process)
    )
    own.setattr(bubblewrap, "WarmSandbox", KeptSandbox.open)
    own.setattr(registry, "entry_points", lambda group: entry_points_on((*sys.path,), group))
    own.setattr(clones, "HOST", (tmp_path / "hosted").as_uri())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(request.config.cache.mkdir("derived")))
    is_shared = request.node.get_closest_marker("shared")
    monkeypatch.setenv("REDRAFT_DATA", str((SHARED if is_shared else tmp_path) / "data"))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    return CommandLine(capsys)


def _worker_for(monkeypatch, take_process):
    """A kept worker process, or a thread if the test has patched what a worker might run."""
    patched_items = [patch for patch in monkeypatch._setitem if patch[0] is not os.environ]
    return WorkerInThread() if monkeypatch._setattr or patched_items else take_process()
