"""The loop, for one sample:

    generate -> (cells -> generate)* -> check -> (done | feedback -> (done | generate))

Each step first looks in the run folder, so resuming is no more than running the graph again.
"""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langsmith import tracing_context

from redraft.agent.generation import ReplyGenerator
from redraft.agent.interpreter import Interpreter
from redraft.agent.situations import Situations
from redraft.agent.store import RunStore
from redraft.extraction.kinds import Method
from redraft.feedback.base import Told
from redraft.judge.checker import Checker
from redraft.records import ANSWER, Attempt, Cell, Role, SampleKey, StoredReply, Turn
from redraft.sandbox.session import Session

MAX_STEPS = 1000  # of the graph; three rounds that use every cell allowed take about 600


class State(TypedDict, total=False):
    key: SampleKey
    round: int
    turns: tuple[Turn, ...]  # of the earlier rounds
    steps: tuple[Turn, ...]  # this round's, which ran cells
    session: Session | None
    cells: tuple[Cell, ...]  # all that the session has been given
    told: Told
    reply: StoredReply
    attempt: Attempt | None  # feedback sees only what `Situations` shows of it


@dataclass(frozen=True)
class Loop:
    """The graph's steps, with all that they need. One serves every sample of a run."""

    store: RunStore
    generator: ReplyGenerator
    checker: Checker | None  # None where nothing may run: a sample then waits for its check
    extraction: Method
    situations: Situations
    rounds: Mapping[str, int]  # by task
    interpreter: Interpreter | None = None
    compares: bool = True  # this and the next are as for `Checker.attempt`
    partial: bool = False

    async def run(self, key: SampleKey) -> None:
        start = State(key=key, round=0, turns=(), steps=(), cells=(), told=Told(None))
        async with self.interpreter.session(key) if self.interpreter else nullcontext() as session:
            # Else a LANGSMITH_TRACING left in the user's shell would upload every prompt.
            with tracing_context(enabled=False):
                start["session"] = session
                await _graph().ainvoke(start, {"recursion_limit": MAX_STEPS}, context=self)

    def _stored_reply(self, key: SampleKey, round: int, step: int) -> StoredReply | None:
        return self.store.reply(key, round, Role.cell(step)) or self.store.reply(key, round, ANSWER)

    async def _generate(self, state: State) -> State:
        key, round, steps = state["key"], state["round"], state["steps"]
        if stored := self._stored_reply(key, round, len(steps)):
            return {"reply": stored}
        labelled = None
        if self.interpreter:
            if session := state["session"]:
                self.interpreter.warm(session)
            last = self.store.reply(key, round, Role.cell(len(steps) - 1)) if steps else None
            was_asked = bool(last and last.lacked_answer)
            labelled = partial(self.interpreter.labelled, state["cells"], was_asked)
        turns, told = state["turns"], state["told"]
        return {"reply": await self.generator.answer(key, round, turns, told, steps, labelled)}

    async def _after_reply(self, state: State) -> Literal["cells", "check"]:
        return "check" if state["reply"].role == ANSWER else "cells"

    async def _run_cells(self, state: State) -> State:
        """Runs the cells that the latest reply asks for.

        A stored cell is not run again, unless a later one needs the session rebuilt.
        """
        interpreter, session, reply = self.interpreter, state["session"], state["reply"]
        assert interpreter and session
        past = state["cells"]
        first = sum(cell.round == reply.round for cell in past)
        new: list[Cell] = []
        for number, wanted in enumerate(interpreter.wanted(past, reply), first):
            if not (cell := self.store.cell(reply.key, reply.round, number)):
                cell = await interpreter.run(session, [*past, *new], reply, wanted)
                self.store.add_cell(cell)
            new.append(cell)
        step = interpreter.words.turn(reply, new)
        return {"cells": (*past, *new), "steps": (*state["steps"], step)}

    async def _check(self, state: State) -> State:
        """Has a worker extract the reply's answer and run it, unless its attempt is stored."""
        key = state["key"]
        attempt = self.store.attempt(key, state["round"])
        if attempt is None and self.checker:
            benchmark = self.generator.prompts.benchmarks[key.task]
            attempt = await self.checker.attempt(
                benchmark,
                state["reply"],
                self.extraction,
                compares=self.compares,
                partial=self.partial,
            )
            self.store.add_attempt(attempt)
        return {"attempt": attempt}

    async def _after_check(self, state: State) -> Literal["again", "done"]:
        has_rounds = state["round"] < self.rounds[state["key"].task]
        attempt = state["attempt"]
        return "again" if has_rounds and attempt and self.store.goes_on(attempt) else "done"

    async def _after_feedback(self, state: State) -> Literal["again", "done"]:
        return "done" if state["told"].stop else "again"

    async def _give_feedback(self, state: State) -> State:
        round = state["round"] + 1
        stored = self._stored_reply(state["key"], round, 0)
        if stored:
            told = Told(stored.feedback, stored.hint)
        else:
            assert state["attempt"]
            situation = await self.situations.after(state["attempt"])
            told = await self.situations.feedback.respond(situation)
        if told.stop:
            self.store.add_stop(state["key"], round)
            return {"told": told}
        conversation = self.generator.prompts.conversation
        so_far = (*state["turns"], *state["steps"])
        turns = conversation.after_feedback(so_far, state["reply"], told.text)
        cells = state["cells"] if turns else ()  # a fresh start has an empty session
        return {"round": round, "told": told, "turns": turns, "steps": (), "cells": cells}


@cache
def _graph() -> Any:
    """It is compiled once for all loops, since each episode has a loop of its own."""
    graph = StateGraph(State, Loop)
    graph.add_node("generate", _step(Loop._generate))
    graph.add_node("cells", _step(Loop._run_cells))
    graph.add_node("check", _step(Loop._check))
    graph.add_node("feedback", _step(Loop._give_feedback))
    graph.add_edge(START, "generate")
    graph.add_conditional_edges("generate", _step(Loop._after_reply), ["cells", "check"])
    graph.add_edge("cells", "generate")
    graph.add_conditional_edges(
        "check", _step(Loop._after_check), {"again": "feedback", "done": END}
    )
    graph.add_conditional_edges(
        "feedback", _step(Loop._after_feedback), {"again": "generate", "done": END}
    )
    return graph.compile()


def _step(method: Callable[[Loop, State], Awaitable[Any]]) -> Any:
    async def of_the_running_loop(state: State, runtime: Runtime[Loop]) -> Any:
        return await method(runtime.context, state)

    return of_the_running_loop
