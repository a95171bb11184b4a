"""The loop: generate -> extract -> check -> (done | feedback -> generate), for one sample.

Each step first looks in the ledger, so resuming is no more than running the graph again.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langsmith import tracing_context

from redraft.agent.asker import Asker
from redraft.agent.conversation import Turn
from redraft.agent.examiner import Examiner
from redraft.agent.ledger import Ledger
from redraft.feedback.base import Feedback, Situation, Told
from redraft.records import ANSWER, Failure, SampleKey, StoredReply


class State(TypedDict, total=False):
    key: SampleKey
    round: int
    turns: tuple[Turn, ...]
    told: Told
    reply: StoredReply
    code: str
    failure: Failure | None  # what feedback may see; the full verdict goes to the ledger alone


@dataclass(frozen=True)
class Loop:
    ledger: Ledger
    asker: Asker
    examiner: Examiner | None  # None where nothing may run: a sample then waits for its check
    feedback: Feedback
    rounds: Mapping[str, int]  # by task
    visible_only: bool

    async def run(self, key: SampleKey) -> None:
        # Else a LANGSMITH_TRACING left in the user's shell would upload every prompt.
        with tracing_context(enabled=False):
            await self._graph.ainvoke(State(key=key, round=0, turns=(), told=Told(None)))

    @cached_property
    def _graph(self) -> Any:
        graph = StateGraph(State)
        graph.add_node("generate", self._generate)
        graph.add_node("extract", self._extract)
        graph.add_node("check", self._check)
        graph.add_node("feedback", self._give_feedback)
        graph.add_edge(START, "generate")
        graph.add_edge("generate", "extract")
        graph.add_edge("extract", "check")
        graph.add_conditional_edges("check", self._after_check, {"again": "feedback", "done": END})
        graph.add_edge("feedback", "generate")
        return graph.compile()

    async def _generate(self, state: State) -> State:
        key, round = state["key"], state["round"]
        stored = self.ledger.reply(key, round, ANSWER)
        return {
            "reply": stored or await self.asker.answer(key, round, state["turns"], state["told"])
        }

    async def _extract(self, state: State) -> State:
        if attempt := self.ledger.attempt(state["key"], state["round"]):
            return {"code": attempt.code}
        return {"code": await self.examiner.extract(state["reply"]) if self.examiner else ""}

    async def _check(self, state: State) -> State:
        attempt = self.ledger.attempt(state["key"], state["round"])
        if attempt is None and self.examiner:
            attempt = await self.examiner.check(state["reply"], state["code"])
            self.ledger.add_attempt(attempt)
        return {"failure": attempt.shown_failure(self.visible_only) if attempt else None}

    async def _after_check(self, state: State) -> Literal["again", "done"]:
        has_rounds = state["round"] < self.rounds[state["key"].task]
        return "again" if state["failure"] and has_rounds else "done"

    async def _give_feedback(self, state: State) -> State:
        round = state["round"] + 1
        stored = self.ledger.reply(state["key"], round, ANSWER)
        if stored:
            told = Told(stored.feedback)
        else:
            told = await self.feedback.respond(await self._shown(state))
        turns = () if told.text is None else (*state["turns"], Turn(state["reply"], told.text))
        return {"round": round, "told": told, "turns": turns}

    async def _shown(self, state: State) -> Situation:
        key, failure = state["key"], state["failure"]
        assert failure
        benchmark = self.asker.prompter.benchmarks[key.task]
        problem = await self.asker.problem(key)
        ask_for_hint = partial(self.asker.hint, key, state["round"] + 1)
        return Situation(
            prompt=problem.prompt,
            entry_point=problem.entry_point,
            code=state["code"],
            failure=failure,
            cut_off=state["reply"].finish == "length",
            reference=problem.reference if self.feedback.needs_reference else None,
            ask_for_hint=ask_for_hint if self.feedback.needs_hint_model else None,
            language=benchmark.language_of(problem).tags[0],
        )
