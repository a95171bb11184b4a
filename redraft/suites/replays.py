"""Lays a session's cells out as one script, and plans how a guest runs them again."""

from typing import NamedTuple

from redraft.records import Replay
from redraft.sandbox.notebook import as_listed, as_python, kernel_source
from redraft.suites.guest.plans import CellPlan, ReplayPlan

CELL_MARK = "# %%"  # as editors and Jupytext mark a cell in a script


class Listing(NamedTuple):
    """A session as people read it. A traceback's lines are numbered as in this text."""

    text: str
    starts: list[int]  # how many lines come before each cell, and then before the reply's code


def listing(replay: Replay) -> Listing:
    lines = replay.before.split("\n") if replay.before else []
    starts = []
    for cell in replay.cells:
        lines.append(CELL_MARK)
        starts.append(len(lines))
        lines += as_listed(cell.code).split("\n")[: cell.lines]
        lines.append("")
    if replay.after:
        lines.append(CELL_MARK)
    starts.append(len(lines))
    return Listing("\n".join([*lines, replay.after]), starts)


def replay_plan(replay: Replay) -> ReplayPlan:
    *starts, end = listing(replay).starts
    cells = []
    for cell, start in zip(replay.cells, starts, strict=True):
        python = "\n".join(as_python(cell.code).split("\n")[: cell.lines])
        cells.append(tuple(CellPlan(python, start, ends_kernel=bool(cell.lost))))
    return ReplayPlan(
        kernel=kernel_source(),
        before=replay.before,
        cells=cells,
        after="\n" * end + replay.after,
        entry_point="" if replay.after else replay.entry_point,
        import_from=replay.import_from,
    )
