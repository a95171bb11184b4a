"""Runs the checks on an existing Ray cluster. The run folder stays with the driver."""

from collections.abc import Callable, Sequence
from pathlib import Path

from redraft.extras import require
from redraft.runs.settings import Settings
from redraft.sandbox.base import Sandbox


def open_cluster(
    settings: Settings, private: Sequence[Path], tell: Callable[[str], None]
) -> Sandbox:
    require("ray", "ray")
    from redraft.runs.cluster.cluster import Cluster

    return Cluster(settings, private, tell)
