import pytest

from tests.service.services import Served


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """One service for all tests that leave it as it was."""
    pytest.importorskip("fastapi_offline")
    options = ("--workers", 2, "--max-body", 1, "--max-queue", 64)
    with Served(tmp_path_factory.mktemp("served"), *options) as served:
        yield served


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("REDRAFT_TOKEN", raising=False)
