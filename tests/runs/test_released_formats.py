"""A run folder that a release wrote opens, whole, in every later one. Never rewrite these."""

import json
import shutil

from tests.commands import learner, read_lines
from tests.conftest import ROOT
from tests.server import ScriptedServer

FORMAT_1 = ROOT / "tests" / "cases" / "format-1"


def holds(new, old):
    """A later summary may say more."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_format_1_gives_the_summary_that_it_was_written_with(redraft):
    written = json.loads((FORMAT_1 / "summary.json").read_text())
    shutil.copytree(FORMAT_1, "out")  # `report` writes its page into the folder
    assert holds(redraft("report", "out", "--json").json, written)


def test_format_1_can_be_extended(redraft):
    shutil.copytree(FORMAT_1, "out")
    with ScriptedServer(learner) as server:
        hints = ("--feedback", "human", "--hint-model", "teacher")
        result = redraft.run(server, "--ids", "0,1,3,4", *hints, "--json")
    assert (result.scores, len(server.requests)) == ([0.5, 0.75, 0.75], 1)
    assert read_lines("out/replies.jsonl")[:-1] == read_lines(FORMAT_1 / "replies.jsonl")
