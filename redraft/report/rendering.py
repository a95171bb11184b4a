"""Chooses the tables that `run`, `score`, `report` and `compare` print."""

from redraft.errors import InputError
from redraft.report.cell_gains import cell_gain_tables
from redraft.report.comparison import Comparison
from redraft.report.documents import spreadsheet
from redraft.report.equal_tokens import equal_token_spreadsheet, equal_token_tables
from redraft.report.formats import formatted
from redraft.report.grid import grid
from redraft.report.leaderboard import findings, leaderboard
from redraft.report.paper import paper_table
from redraft.report.summary_tables import summary_blocks
from redraft.report.tables import Block

LAYOUTS = ("rows", "grid", "paper", "tokens")


def render_runs(
    comparison: Comparison, format: str = "text", layout: str = "rows", *, ranked: bool = False
) -> str:
    """The tables of one run or of several, with their protocols and warnings."""
    if layout not in LAYOUTS:
        raise InputError(f"the layout is one of {', '.join(LAYOUTS)}, not {layout!r}")
    if layout in ("grid", "tokens") or format in ("markdown", "latex"):
        comparison = comparison.by_model
    closing = [*comparison.protocols, *(f"Warning: {warning}" for warning in comparison.warnings)]
    blocks: list[Block]
    if layout == "grid":
        blocks = [grid(comparison), closing]
    elif layout == "paper":
        blocks = [paper_table(comparison, flat=format == "csv"), closing]
    elif layout == "tokens":
        if not (tables := list(equal_token_tables(comparison))):
            raise InputError("--layout tokens needs a run with a pass@1 whose tokens are all known")
        blocks = [equal_token_spreadsheet(comparison)] if format == "csv" else [*tables, closing]
    elif format == "csv":
        blocks = [spreadsheet(comparison)]
    elif len(comparison.runs) == 1:
        blocks = summary_blocks(comparison.runs[0].summary)
    else:
        table = leaderboard(comparison, ranked=ranked, brief=format == "latex")
        blocks = [table, list(findings(comparison)), *cell_gain_tables(comparison), closing]
    return formatted(blocks, format)
