import os
from pathlib import Path

import pytest
from hypothesis import settings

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
