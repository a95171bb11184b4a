"""What a model is told of the interpreter, and of each of its cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from redraft.benchmarks.problem import Problem
from redraft.extraction.kinds import Statement
from redraft.models.tools import python_tool
from redraft.records import Cell, CellStyle, Reply, StoredReply, Turn, data_url
from redraft.sandbox.session import CellResult
from redraft.templates import Templates

MAX_NAMED = 30  # of a session's files, in a prompt


@dataclass(frozen=True)
class CellWords:
    """Renders the cell templates for one arm's style and limits."""

    style: CellStyle
    cells: int  # before each attempt
    seconds: float
    templates: Templates
    describes_session: bool = True  # in the first prompt
    shows_pictures: bool = False

    @property
    def tools(self) -> tuple[dict[str, Any], ...]:
        if self.style != "tool":
            return ()
        return (python_tool(self._render("cell_tool"), "The cell's Python code."),)

    def opening(self, prompt: str, problem: Problem) -> str:
        """A first prompt, with the instructions for running cells."""
        opening = self._render("cell_instruction", prompt=prompt, question=problem.labels.question)
        if not self.describes_session:
            return opening
        return f"{opening}\n\n{self._session(problem)}".rstrip()

    def changed(self, numbers: Sequence[int]) -> str:
        """What goes before an output if the session was rebuilt, and these cells then differed."""
        return self._render("cell_changed", numbers=numbers) + "\n" if numbers else ""

    def asking(self) -> str:
        """The request for code that a session cannot stand in for."""
        return self._render("cell_ask")

    def _session(self, problem: Problem) -> str:
        workspace = problem.workspace()
        files = workspace.names
        return self._render(
            "cell_session",
            files=files[:MAX_NAMED],
            more_files=max(len(files) - MAX_NAMED, 0),
            libraries=workspace.libraries,
            judged=problem.kind.judged,
            has_checker=isinstance(problem.kind, Statement) and problem.kind.has_checker,
            entry_point=problem.entry_point,
        ).strip()

    def output(self, result: CellResult, obstacle: str | None = None) -> str:
        """What a cell printed and how it ended, or why it was not run."""
        if self.shows_pictures and result.pictures:
            result = result._replace(notes=tuple(note for note in result.notes if note != "plot"))
        return self._render("cell_output", **result._asdict(), obstacle=obstacle).strip("\n")

    def result(self, output: str, left: int) -> str:
        """A cell's output as a message, with `left` cells to go."""
        return self._render("cell_result", output=output, left=left)

    def turn(self, reply: StoredReply, cells: Sequence[Cell]) -> Turn:
        """The turn of a reply that ran cells. Each call is answered, even one that was too late."""
        if reply.lacked_answer:
            return Turn(reply, self.asking(), tuple(self._spent() for _ in reply.tool_calls[1:]))
        outputs = [cell.output for cell in cells]
        outputs += [self._spent() for _ in reply.tool_calls[len(cells) :]]
        left = self.cells - cells[-1].cell - 1
        *earlier, last = (self.result(text, left) for text in outputs)
        pictures = [png for cell in cells for png in cell.pngs] if self.shows_pictures else []
        return Turn(reply, last, tuple(earlier), tuple(map(data_url, pictures)))

    def failed_turn(self, reply: Reply, feedback: str) -> Turn:
        """The turn of a failed attempt, which holds calls only if the cells had run out."""
        earlier = [self._spent() for _ in reply.tool_calls[1:]]
        return Turn(reply, self._render("cell_feedback", feedback=feedback), tuple(earlier))

    def _spent(self) -> str:
        """The answer to a call that came after the cells had run out."""
        return self.output(CellResult("not_run"), "spent")

    def _render(self, name: str, **variables: object) -> str:
        usual = {"style": self.style, "cells": self.cells, "seconds": f"{self.seconds:g}"}
        return self.templates.render(name, **usual, **variables)
