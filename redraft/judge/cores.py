"""How many cores this process can keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def local_cores(proc: Path = Path("/proc/self")) -> int:
    """The cores that it may run on, or fewer where its container has a CPU quota."""
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    quotas = [quota for folder in _cgroup_folders(proc) if (quota := _quota(folder))]
    return min([cores, *map(math.ceil, quotas)])


def _cgroup_folders(proc: Path) -> Iterator[Path]:
    """The folders of this process's CPU cgroup and of those above it, whose quotas bind too."""
    try:
        memberships = (proc / "cgroup").read_text().splitlines()
        mounts = (proc / "mountinfo").read_text(errors="replace").splitlines()
    except OSError:  # not Linux
        return
    groups: dict[str, PurePosixPath] = {}  # by the type of their file system
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(path)
        elif "cpu" in controllers.split(","):
            groups["cgroup"] = PurePosixPath(path)
    for mount in mounts:
        places, _, file_system = mount.partition(" - ")
        group = groups.get(file_system.partition(" ")[0])
        if group is None:
            continue
        root, mount_point = places.split()[3:5]
        # A container may be shown its own group alone, at the mount point.
        below = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
        for folder in (below, *below.parents):
            yield Path(mount_point, folder)


def _quota(folder: Path) -> float | None:
    """A cgroup's quota in cores. Where there is none, version 2 says `max` and version 1 `-1`."""
    with suppress(OSError, ValueError):
        quota, period = (folder / "cpu.max").read_text().split()
        return int(quota) / int(period)
    with suppress(OSError, ValueError):
        quota = (folder / "cpu.cfs_quota_us").read_text()
        period = (folder / "cpu.cfs_period_us").read_text()
        if int(quota) > 0:
            return int(quota) / int(period)
    return None
