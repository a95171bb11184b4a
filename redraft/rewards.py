"""Reward functions for TRL and verl.

Their options are a `Checker`'s, and `partial`, `trust_unsealed`, `thinking` and `deadline`.
"""

import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from redraft.data.places import ArrowRow
from redraft.errors import InputError, RunStopped
from redraft.judge.checker import Checker
from redraft.judge.judging import Outcome
from redraft.judge.options import checked_deadline
from redraft.judge.rows import GivenProblem
from redraft.models.thoughts import MARKERS, assumed_opening, opened_by, split_thoughts
from redraft.registry import is_bundled
from redraft.taskfiles.columns import TESTS, renamed_by
from redraft.taskfiles.kinds.base import TaskRow
from redraft.taskfiles.kinds.question import QuestionRow
from redraft.taskfiles.shapes.chat import last_text
from redraft.taskfiles.shapes.ground_truth import row_of

__all__ = ["compute_score", "faults", "trl_reward"]

faults: Counter[str] = Counter()  # the replies that this process could not judge, by cause
MAX_CAUSES = 100
FIRST_REPLIES = 32  # if none of these can be judged, training stops
# What the trainers pass besides a data set's columns and the user's options.
_TRL_EXTRAS = ("completion_ids", "environments")
_VERL_EXTRAS = ("reward_router_address", "reward_model_tokenizer")
# verl's rows of these hold the expected number, which would also pass for a problem's id.
_TRUTH_IS_THE_ANSWER = ("gsm8k", "gsm-hard")
_scorers: dict[str, "_Scorer"] = {}  # verl's, by their options
_lock = threading.Lock()


def trl_reward(
    *,
    partial: bool = False,
    trust_unsealed: bool = False,
    thinking: bool | None = None,
    deadline: float | None = None,
    **options: Any,
) -> Callable[..., list[float | None]]:
    """Makes a reward function for TRL's trainers. A fault gets None, or 0 if it was provoked.

    The data set's columns are a task file's, or `task` and `task_id`. Raises if no sandbox opens.
    """
    scorer = _Scorer(Checker(**options), partial, trust_unsealed, thinking, deadline)
    scorer.open()
    return _TrlReward(scorer)


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    *,
    partial: bool = False,
    trust_unsealed: bool = False,
    thinking: bool | None = None,
    deadline: float | None = None,
    on_fault: float = 0.0,
    **options: Any,
) -> float:
    """The reward function for verl, which needs a number even for a fault: that is `on_fault`."""
    options = {name: value for name, value in options.items() if name not in _VERL_EXTRAS}
    own = (partial, trust_unsealed, thinking, deadline)
    key = repr((own, sorted(options.items())))
    with _lock:
        if key not in _scorers:
            _scorers[key] = _Scorer(Checker(**options), *own)
    scorer = _scorers[key]
    extra_info = extra_info or {}
    named = None if data_source in _TRUTH_IS_THE_ANSWER else _bundled(data_source, ground_truth)
    problem = named or row_of(ground_truth, extra_info)
    [reward] = scorer.rewards([problem], [scorer.answer(extra_info.get("prompt"), solution_str)])
    return on_fault if reward is None else reward


@dataclass
class _Scorer:
    """Turns replies into rewards, and raises where training would go on with none."""

    checker: Checker
    partial: bool
    trust_unsealed: bool
    thinking: bool | None  # whether the chat template opens the thoughts, if the user has said
    deadline: float | None

    _begun: int = 0  # replies
    _first_faults: int = 0
    _has_judged: bool = False
    _has_warned: bool = False

    def __post_init__(self) -> None:
        deadline = checked_deadline(self.deadline)
        timeout = self.checker.options.choices.timeout or TaskRow.model_fields["timeout"].default
        if deadline is not None and deadline <= timeout:
            raise InputError(
                f"with a deadline of {deadline:g} s and a timeout of {timeout:g} s, an endless "
                "program would get a fault in place of 0; raise deadline, or lower timeout"
            )

    def open(self) -> None:
        """Raises if no sandbox opens, which the checker would only make a fault of each row."""
        self.checker.__enter__()

    def answer(self, prompt: Any, completion: Any) -> Any:
        """Returns the text of a completion, without thoughts that were opened before it."""
        text = last_text(completion, "assistant")
        if not isinstance(text, str) or _has_thoughts_apart(completion):
            return text
        opening = opened_by(_end_of(prompt))
        if not opening and self.thinking:
            opening = assumed_opening(text)
        if opening:
            return split_thoughts(text, prompt=opening)[1]
        if self.thinking is None and not self._has_warned:
            self._warn_of_lone_closing(text)
        return text

    def rewards(
        self, problems: Sequence[GivenProblem], replies: Sequence[str]
    ) -> list[float | None]:
        self.open()
        # They are the first to begin, and not to end, since a fault comes sooner than a verdict.
        with _lock:
            are_first = self._begun < FIRST_REPLIES
            self._begun += len(replies)
        outcomes = self.checker.check(
            problems, replies, partial=self.partial, deadline=self.deadline
        )
        rewards = [_reward(outcome, self.trust_unsealed) for outcome in outcomes]
        causes = [outcome.fault for outcome in outcomes if outcome.fault]
        if causes and (outage := self.checker.outage):  # it has been waited for already
            raise RunStopped(f"training would have no signal: {outage}")
        with _lock:
            self._has_judged |= len(causes) < len(outcomes)
            self._first_faults += len(causes) if are_first else 0
            is_hopeless = not self._has_judged and self._first_faults >= FIRST_REPLIES
        if causes and is_hopeless:
            raise RunStopped(
                f"none of the first {self._first_faults} replies could be judged, so training "
                f"would have no signal. One cause: {causes[0]}"
            )
        return rewards

    def _warn_of_lone_closing(self, text: str) -> None:
        if any(closing in text and marker not in text for marker, closing in MARKERS.items()):
            self._has_warned = True
            logging.getLogger("redraft").warning(
                "A reply ends thoughts that it did not begin. If the chat template begins them, "
                "pass thinking=True, or code in thoughts that were cut off will be rewarded."
            )


class _TrlReward:
    """A reward function that, unlike a closure, can be pickled."""

    def __init__(self, scorer: _Scorer) -> None:
        self._scorer = scorer
        renamed = renamed_by(scorer.checker.options.choices.columns)
        judged_by = (*TESTS, *QuestionRow.marks)
        self._test_columns = [renamed.get(name, name).partition(".")[0] for name in judged_by]
        self.__name__ = "redraft"  # TRL logs a reward under its name

    def __call__(
        self, prompts: Sequence[Any], completions: Sequence[Any], **keywords: Any
    ) -> list[float | None]:
        columns = {
            name: values
            for name, values in keywords.items()
            if isinstance(values, list | tuple) and len(values) == len(completions)
            if name not in _TRL_EXTRAS
        }
        problems = []
        for number, prompt in enumerate(prompts):
            row = {name: values[number] for name, values in columns.items()}
            problems.append(self._problem(ArrowRow({"prompt": last_text(prompt, "user")} | row)))
        return self._scorer.rewards(problems, list(map(self._scorer.answer, prompts, completions)))

    def _problem(self, row: Mapping[str, Any]) -> GivenProblem:
        """The row itself, unless it has no tests and names a bundled problem."""
        if any(row.get(name) is not None for name in self._test_columns):
            return row
        return _bundled(row.get("task"), row.get("task_id")) or row


def _bundled(task: object, task_id: object) -> GivenProblem | None:
    """The task and id, if they can name a bundled problem, and else None."""
    is_task = isinstance(task, str) and is_bundled(task)
    if not (is_task and isinstance(task_id, str | Integral)):
        return None
    holds_tests = any(character in str(task_id) for character in "{[(\n")
    return None if holds_tests else (str(task), str(task_id))


def _end_of(prompt: Any) -> str:
    """The text that the model went on from. A chat's is known only if it ends in a prefill."""
    match prompt:
        case str(text) | [*_, {"role": "assistant", "content": str(text)}]:
            return text
    return ""


def _has_thoughts_apart(completion: Any) -> bool:
    """Says whether the trainer has already parsed the thoughts out of a completion."""
    match completion:
        case [*_, {"reasoning_content": str()}] | [*_, {"thinking": str()}]:
            return True
    return False


def _reward(outcome: Outcome, trust_unsealed: bool) -> float | None:
    """An outcome's reward, or its score if it is a suspect pass that is trusted."""
    if outcome.fault:
        _count_fault(outcome.fault)
    return outcome.score if outcome.worth_a_look and trust_unsealed else outcome.reward


def _count_fault(cause: str) -> None:
    with _lock:
        if cause not in faults and len(faults) >= MAX_CAUSES:
            cause = "other causes"
        faults[cause] += 1
        count = faults[cause]
    if count.bit_count() == 1:  # a power of two, so it is logged ever more rarely
        logging.getLogger("redraft").warning("Replies not judged: %d (%s)", count, cause)


def _renew_lock() -> None:
    """Replaces the lock after a fork, since another thread may have held it at that moment."""
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
