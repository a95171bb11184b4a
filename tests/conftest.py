import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.commands import CommandLine

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("REDRAFT_SHARED", ROOT.parent / "shared"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not (SHARED / "data").is_dir():
        pytest.skip("REDRAFT_SHARED names no folder with data/ and outputs/")


@pytest.fixture(scope="session")
def shared():
    return SHARED


@pytest.fixture
def redraft(request, monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in an empty folder with no data and no key."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(request.config.cache.mkdir("derived")))
    is_shared = request.node.get_closest_marker("shared")
    monkeypatch.setenv("REDRAFT_DATA", str((SHARED if is_shared else tmp_path) / "data"))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    return CommandLine(capsys)
