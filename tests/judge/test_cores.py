"""The default count of workers, in containers with a CPU quota."""

import os

import pytest

from redraft.judge.cores import local_cores
from tests.taskfiles.tasks import write

V2 = "cgroup2 cgroup2 rw"
V1 = "cgroup cgroup rw,cpu,cpuacct"
PERIOD = {"cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "root", "file_system", "files", "cores"),
    [
        ("0::/", "/", V2, {"cpu.max": "400000 100000\n"}, 4),
        ("0::/", "/", V2, {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", "/", V2, {"cpu.max": "10000 100000\n"}, 1),
        ("0::/", "/", V2, {"cpu.max": "max 100000\n"}, 64),
        ("0::/", "/", V2, {"cpu.max": "9900000 100000\n"}, 64),
        ("0::/a/b", "/", V2, {"a/cpu.max": "3000 1000", "a/b/cpu.max": "max 1000"}, 3),
        ("3:cpu,cpuacct:/docker/x", "/docker/x", V1, PERIOD | {"cpu.cfs_quota_us": "500000"}, 5),
        ("3:cpu,cpuacct:/", "/", V1, PERIOD | {"cpu.cfs_quota_us": "-1\n"}, 64),
        ("3:cpuset:/", "/", V1, {}, 64),
    ],
)
def test_a_quota_binds(tmp_path, monkeypatch, membership, root, file_system, files, cores):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64))
    mount = f"37 36 0:33 {root} {tmp_path}/mounted rw,relatime shared:9 - {file_system}\n"
    write({"cgroup": membership + "\n", "mountinfo": mount})
    write({f"mounted/{name}": text for name, text in files.items()})
    assert local_cores(tmp_path) == cores


def test_without_cgroups_every_core_is_used(tmp_path):
    assert local_cores(tmp_path) == len(os.sched_getaffinity(0))
