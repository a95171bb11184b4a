from contextlib import closing

import pytest

from redraft.sandbox.choose import open_sandbox


@pytest.fixture(scope="session")
def sandbox():
    with closing(open_sandbox("bubblewrap")) as opened:
        yield opened


@pytest.fixture(autouse=True)
def own_cache(request, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(request.config.cache.mkdir("derived")))
