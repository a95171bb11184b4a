"""A service whose sandbox cannot judge every program."""

import pytest

import redraft as api
from tests.commands import fenced
from tests.service.services import Served

USES_TMP = "open('/tmp/redraft-never-made', 'w')"
ROW = {"prompt": "Write double.", "test": "assert double(2) == 4"}


def test_a_provoked_fault_arrives_as_one_and_is_not_tried_again(tmp_path):
    pytest.importorskip("fastapi_offline")
    reply = fenced(f"def double(n): {USES_TMP}")
    with (
        Served(tmp_path, "--sandbox", "landlock", "--workers", 1) as served,
        api.Checker(allow_code_execution=True, checker_url=served.url) as checker,
    ):
        assert served.run(USES_TMP)["status"] == "SandboxError"
        outcomes = [*checker.check([ROW], [reply]), checker.episode(ROW).step(reply).outcome]
    assert [(one.score, one.reward) for one in outcomes] == [(None, 0)] * 2
