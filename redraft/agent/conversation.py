"""Builds what a model is sent, from its first prompt and the turns since.

The loop builds its requests here, and reports and exports rebuild them here from a run's records.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from redraft.agent.cell_words import CellWords
from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.problem import Problem
from redraft.records import Message, Reply, StoredReply, Turn
from redraft.runtimes.languages import LANGUAGES
from redraft.templates import Templates

History = Literal["turns", "single-message"]


@dataclass(frozen=True)
class ConversationBuilder:
    history: History
    system_prompt: str | None
    templates: Templates
    cells: CellWords | None
    few_shot: Sequence[Message] = ()

    def after_feedback(
        self, turns: Sequence[Turn], attempt: Reply, feedback: str | None
    ) -> tuple[Turn, ...]:
        """The turns with which the next round opens. With no feedback, it starts afresh."""
        if feedback is None:
            return ()
        if self.cells:
            return (*turns, self.cells.failed_turn(attempt, feedback))
        return (*turns, Turn(attempt, feedback))

    def chat(self, first_prompt: str, turns: Sequence[Turn]) -> tuple[Message, ...]:
        """The messages for a chat model."""
        messages = []
        if self.system_prompt:
            messages.append(Message(role="system", content=self.system_prompt))
        messages += self.few_shot
        if self.history == "single-message" and turns:
            parts = [{"reply": turn.reply.text, "feedback": turn.feedback} for turn in turns]
            folded = self.templates.render("single_message", prompt=first_prompt, turns=parts)
            pictures = tuple(picture for turn in turns for picture in turn.pictures)
            messages.append(Message(role="user", content=folded, pictures=pictures))
        else:
            messages.append(Message(role="user", content=first_prompt))
            for turn in turns:
                messages += turn.messages()
        return tuple(messages)

    def attempts(self, first_prompt: str, answers: Sequence[StoredReply]) -> tuple[Message, ...]:
        """A sample's attempts as plain turns, without cells. A fresh start repeats the prompt."""
        messages = []
        for answer in answers:
            text = answer.submission.text if answer.submission else answer.text
            messages.append(Message(role="user", content=answer.feedback or first_prompt))
            messages.append(Reply(text=text).as_message())
        return tuple(messages)

    def aside(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        """A feedback mode's own chat. It gets the run's system prompt, unless it has one."""
        if not self.system_prompt or messages[0].role == "system":
            return tuple(messages)
        return (Message(role="system", content=self.system_prompt), *messages)

    def text(
        self, first_prompt: str, turns: Sequence[Turn], benchmark: Benchmark, problem: Problem
    ) -> str:
        """The text for a base model. Feedback is a comment, and then the problem is set again."""
        text = first_prompt
        for turn in turns:
            text += turn.reply.text
            text += self.templates.render(
                "base_turn",
                feedback=turn.feedback,
                prompt=benchmark.prompt_again(problem, self.templates),
                comment=LANGUAGES[problem.language].comment,
            )
        return text
