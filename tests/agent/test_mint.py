"""Real conversations with an interpreter, replayed in our sessions."""

import re
from collections import Counter
from contextlib import closing

import pytest

from redraft.agent.cell_styles import wanted_cells
from redraft.records import Reply
from redraft.sandbox.base import Limits
from redraft.sandbox.session import Session
from tests.commands import read_lines


def replayed(session, reply, observation):
    [cell] = wanted_cells(Reply(text=reply, finish="length"), "tags")
    if cell.obstacle:
        return cell.obstacle
    result = session.run(cell.code)
    recorded = re.sub(
        r"(?m)\AObservation:|^Out\[\d+\]: ?|You have \d+ steps[\s\S]*", "", observation
    )
    printed = result.printed.strip()
    if printed == recorded.strip() or (not printed and "no output" in recorded.lower()):
        return "same output"
    # IPython lays a traceback out in its own way.
    is_same = result.status == "error" and printed.splitlines()[-1] in recorded
    return "same error" if is_same else result.status


@pytest.mark.shared
def test_each_cell_gives_its_recorded_output(sandbox, shared):
    outcomes = Counter()
    for path in (shared / "outputs/mint").glob("*.gz"):
        for row in read_lines(path):
            turns = [message["content"] for message in row["messages"]]
            with closing(Session(sandbox, Limits(2, output_bytes=40_000))) as session:
                for reply, observation in zip(turns[1::2], turns[2::2], strict=False):
                    if "<execute>" in reply and "<solution>" not in reply:
                        outcomes[replayed(session, reply, observation)] += 1
    assert outcomes == {"same output": 351, "same error": 152, "cut_off": 3, "timeout": 1}
