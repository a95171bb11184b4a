import os
import signal
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from redraft.sandbox.docker import RECIPE
from tests.sandbox.hosts import Host
from tests.sandbox.programs import (
    EVERY,
    IMAGE,
    ISOLATING,
    NAMESPACED_SESSIONS,
    SESSIONS,
    WITH_NAMESPACES,
    images,
)


def pytest_runtest_setup(item):
    if item.get_closest_marker("docker") and not IMAGE:
        pytest.skip("REDRAFT_TEST_DOCKER_IMAGE is not set: use scripts/with-docker-engine")


@pytest.fixture(autouse=True)
def no_engine_unless_marked(request, monkeypatch, tmp_path_factory):
    if not request.node.get_closest_marker("docker"):
        monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path_factory.getbasetemp()}/none.sock")


@pytest.fixture
def own_signal_handlers():
    """A command that runs in this process takes over Ctrl-C."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    """redraft's Dockerfile on a base that needs no registry. Its name labels what it builds."""
    path = tmp_path / f"test{os.urandom(4).hex()}"
    text = RECIPE.read_text().replace("FROM ${BASE}", f"FROM {IMAGE}")
    assert f"FROM {IMAGE}" in text
    path.write_text(f"{text}LABEL {path.stem}=1\n")
    monkeypatch.setattr("redraft.sandbox.docker.RECIPE", path)
    yield path
    for image in images(path.stem):
        image.remove(force=True)


@pytest.fixture(scope="session")
def host():
    # Not under /tmp, where a sandbox's own scratch folder would hide it by luck.
    with tempfile.TemporaryDirectory(prefix="redraft-test-", dir="/var/tmp") as root:
        yield Host(Path(root))


@pytest.fixture(scope="session")
def opened(host):
    with ExitStack() as stack:
        yield cache(lambda kind: stack.enter_context(host.open(kind)))


@pytest.fixture(params=EVERY)
def sandbox(request, opened):
    return opened(request.param)


@pytest.fixture(params=[*ISOLATING, *SESSIONS])
def isolated(request, opened):
    return opened(request.param)


@pytest.fixture(params=[*WITH_NAMESPACES, *NAMESPACED_SESSIONS])
def namespaced(request, opened):
    """For what Landlock cannot give. test_landlock.py shows what it does in each case."""
    return opened(request.param)


@pytest.fixture
def unguarded(opened):
    """The control: here the same program does what a sandbox must prevent."""
    return opened("unsafe-local")
