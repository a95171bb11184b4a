import pytest

from tests.service.services import Served


@pytest.fixture(scope="session")
def served(tmp_path_factory, pytestconfig):
    """One service for all tests that leave it as it was."""
    pytest.importorskip("fastapi_offline")
    options = ("--workers", 2, "--max-body", 1, "--max-queue", 64)
    cache = pytestconfig.cache.mkdir("derived")  # with the toolchains' warm caches
    with Served(tmp_path_factory.mktemp("served"), *options, cache=cache) as served:
        yield served


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("REDRAFT_TOKEN", raising=False)
