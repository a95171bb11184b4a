"""Short ways to run a program, and to see from the host what it has left."""

import os
import time
from contextlib import closing, suppress
from textwrap import dedent

import docker
import psutil
import pytest

from redraft.sandbox.base import Job, Limits, Step
from redraft.sandbox.docker import LABEL

IMAGE = os.environ.get("REDRAFT_TEST_DOCKER_IMAGE", "")
DOCKER = pytest.param("docker", marks=pytest.mark.docker)
WITH_NAMESPACES = ["bubblewrap", "bubblewrap-user", DOCKER]
ISOLATING = [*WITH_NAMESPACES, "landlock", "landlock-user"]
NAMESPACED_SESSIONS = [
    "bubblewrap-session",
    pytest.param("docker-session", marks=pytest.mark.docker),
]
SESSIONS = [*NAMESPACED_SESSIONS, "landlock-session"]
PR_SET_NAME = 15
EVERY = [*ISOLATING, "unsafe-local"]


def job(source, **limits):
    return Job(steps=(Step(python=dedent(source), limits=Limits(**limits)),))


def run(sandbox, source, **limits):
    [result] = sandbox.run(job(source, **limits))
    return result


def printed(sandbox, source, **limits):
    result = run(sandbox, source, **limits)
    assert (result.ending, result.exit_code) == ("exited", 0), result
    return result.stdout.decode().strip()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class Tag:
    """A process name by which the host finds a program, and every process that it forks."""

    def __init__(self):
        self.name = f"tag{os.urandom(5).hex()}"
        self.statement = f"__import__('ctypes').CDLL(None).prctl({PR_SET_NAME}, b'{self.name}')"

    def processes(self):
        named = psutil.process_iter(["name"])
        return alive(process for process in named if process.info["name"] == self.name)


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def images(label):
    with closing(docker.from_env()) as client:
        return client.images.list(filters={"label": label})


def containers():
    """redraft's containers in any state, by id, with the process id of each one's supervisor."""
    with closing(docker.from_env()) as client:
        found = client.containers.list(all=True, filters={"label": LABEL}, ignore_removed=True)
        return {container.id: container.attrs["State"]["Pid"] for container in found}
