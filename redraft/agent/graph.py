"""The loop: generate -> extract -> check -> (done | feedback -> generate), for one sample.

Each step first looks in the run folder, so resuming is no more than running the graph again.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langsmith import tracing_context

from redraft.agent.generation import ReplyGenerator, RunStore
from redraft.agent.prompts import Turn
from redraft.checking.checker import Checker
from redraft.extraction.kinds import Method
from redraft.feedback.base import Feedback, Situation, Told
from redraft.records import ANSWER, Answer, Failure, SampleKey, StoredReply


class State(TypedDict, total=False):
    key: SampleKey
    round: int
    turns: tuple[Turn, ...]
    told: Told
    reply: StoredReply
    answer: Answer
    failure: Failure | None  # what feedback may see; the full verdict goes to the folder alone


@dataclass(frozen=True)
class Loop:
    store: RunStore
    generator: ReplyGenerator
    checker: Checker | None  # None where nothing may run: a sample then waits for its check
    extraction: Method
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
        stored = self.store.reply(key, round, ANSWER)
        return {
            "reply": stored
            or await self.generator.answer(key, round, state["turns"], state["told"])
        }

    async def _extract(self, state: State) -> State:
        key, attempt = state["key"], self.store.attempt(state["key"], state["round"])
        if attempt or not self.checker:
            return {"answer": Answer(code=attempt.code if attempt else "")}
        benchmark = self.generator.prompts.benchmarks[key.task]
        return {"answer": await self.checker.read(benchmark, state["reply"], self.extraction)}

    async def _check(self, state: State) -> State:
        key, attempt = state["key"], self.store.attempt(state["key"], state["round"])
        if attempt is None and self.checker:
            benchmark = self.generator.prompts.benchmarks[key.task]
            attempt = await self.checker.judge(
                benchmark, state["reply"], state["answer"], sanitizer=self.extraction != "evalplus"
            )
            self.store.add_attempt(attempt)
        return {"failure": attempt.shown_failure(self.visible_only) if attempt else None}

    async def _after_check(self, state: State) -> Literal["again", "done"]:
        has_rounds = state["round"] < self.rounds[state["key"].task]
        return "again" if state["failure"] and has_rounds else "done"

    async def _give_feedback(self, state: State) -> State:
        round = state["round"] + 1
        stored = self.store.reply(state["key"], round, ANSWER)
        if stored:
            told = Told(stored.feedback)
        else:
            told = await self.feedback.respond(await self._shown(state))
        turns = () if told.text is None else (*state["turns"], Turn(state["reply"], told.text))
        return {"round": round, "told": told, "turns": turns}

    async def _shown(self, state: State) -> Situation:
        key, failure = state["key"], state["failure"]
        assert failure
        benchmark = self.generator.prompts.benchmarks[key.task]
        problem = await self.generator.problem(key)
        ask_for_hint = partial(self.generator.hint, key, state["round"] + 1)
        return Situation(
            prompt=problem.prompt,
            entry_point=problem.entry_point,
            code=state["answer"].code,
            failure=failure,
            cut_off=state["reply"].finish == "length",
            reference=problem.reference if self.feedback.needs_reference else None,
            ask_for_hint=ask_for_hint if self.feedback.needs_hint_model else None,
            language=benchmark.language_of(problem).tags[0],
        )
