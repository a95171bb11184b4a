"""Reward functions for TRL and verl.

Their options are a `Checker`'s, and `partial` and `trust_unsealed`.
"""

import json
import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

from redraft.judge.checker import Checker
from redraft.judge.judging import Outcome
from redraft.judge.rows import GivenProblem
from redraft.registry import ALIASES, TASKS
from redraft.taskfiles.columns import COLUMNS, TESTS, renamed_by

__all__ = ["compute_score", "faults", "trl_reward"]

faults: Counter[str] = Counter()  # the replies that this process could not judge, by cause
MAX_CAUSES = 100
_NO_PROMPT = "Solve the problem."
# What the trainers pass besides a data set's columns and the user's options.
_TRL_EXTRAS = ("completion_ids", "environments")
_VERL_EXTRAS = ("reward_router_address", "reward_model_tokenizer")
_checkers: dict[str, Checker] = {}  # verl's, by their options
_lock = threading.Lock()


def trl_reward(
    *, partial: bool = False, trust_unsealed: bool = False, **options: Any
) -> Callable[..., list[float | None]]:
    """Makes a reward function for TRL's trainers. A reply that cannot be judged gets None.

    The data set's columns are a task file's, or `task` and `task_id`.
    """
    return _TrlReward(Checker(**options), partial, trust_unsealed)


class _TrlReward:
    """A reward function that, unlike a closure, can be pickled."""

    def __init__(self, checker: Checker, partial: bool, trust_unsealed: bool) -> None:
        self._checker = checker
        self._partial = partial
        self._trust_unsealed = trust_unsealed
        renamed = renamed_by(checker.options.choices.columns)
        self._test_columns = [renamed.get(name, name) for name in TESTS]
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
            problems.append(self._problem({"prompt": _text(prompt, "user")} | row))
        replies = [_text(completion, "assistant") for completion in completions]
        outcomes = self._checker.check(problems, replies, partial=self._partial)
        return [_reward(outcome, self._trust_unsealed) for outcome in outcomes]

    def _problem(self, row: Mapping[str, Any]) -> GivenProblem:
        """The row itself, unless it has no tests and names a bundled problem."""
        if any(row.get(name) is not None for name in self._test_columns):
            return row
        return _bundled(row.get("task"), row.get("task_id")) or row


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    *,
    partial: bool = False,
    trust_unsealed: bool = False,
    on_fault: float = 0.0,
    **options: Any,
) -> float:
    """The reward function for verl, which needs a number even for a fault: that is `on_fault`."""
    options = {name: value for name, value in options.items() if name not in _VERL_EXTRAS}
    key = repr(sorted(options.items()))
    with _lock:
        if key not in _checkers:
            _checkers[key] = Checker(**options)
    problem = _bundled(data_source, ground_truth) or _row(ground_truth, extra_info or {})
    [outcome] = _checkers[key].check([problem], [solution_str], partial=partial)
    reward = _reward(outcome, trust_unsealed)
    return on_fault if reward is None else reward


def _bundled(task: object, task_id: object) -> GivenProblem | None:
    """The task and id, if they can name a bundled problem, and else None."""
    is_task = isinstance(task, str) and (task in TASKS or task in ALIASES)
    if not (is_task and isinstance(task_id, str | Integral)):
        return None
    holds_tests = any(character in str(task_id) for character in "{[(\n")
    return None if holds_tests else (str(task), str(task_id))


def _row(truth: Any, extra: Mapping[str, Any]) -> GivenProblem:
    """The row for verl's ground truth, which is a whole row or its tests, maybe as JSON."""
    if isinstance(truth, str):
        with suppress(ValueError, RecursionError):
            truth = json.loads(truth)
    if not isinstance(truth, Mapping):
        truth = {"test": truth}
    elif "inputs" in truth:  # APPS's form
        ours = {name: value for name, value in truth.items() if name in COLUMNS}
        truth = ours | {"input_output": truth}
    row = {"prompt": _NO_PROMPT}
    for name in ("prompt", "entry_point"):
        text = _text(extra.get(name), "user")
        if isinstance(text, str) and text:
            row[name] = text
    return row | {name: value for name, value in truth.items() if value is not None}


def _text(conversation: Any, role: str) -> Any:
    """The text of a conversation's last message of that role. Anything else comes back as it is."""
    try:
        contents = (turn["content"] for turn in reversed(conversation) if turn["role"] == role)
        content = next(contents, "") or ""
        if isinstance(content, str):
            return content
        return "".join(part.get("text", "") for part in content)
    except (TypeError, KeyError, IndexError):
        return conversation


def _reward(outcome: Outcome, trust_unsealed: bool) -> float | None:
    """An outcome's score: None for a fault, and 0 for a suspect pass that is not trusted."""
    if outcome.fault:
        _count_fault(outcome.fault)
    if outcome.worth_a_look and not trust_unsealed:
        return 0.0
    return outcome.score


def _count_fault(cause: str) -> None:
    with _lock:
        if cause not in faults and len(faults) >= MAX_CAUSES:
            cause = "other causes"
        faults[cause] += 1
        count = faults[cause]
    if count.bit_count() == 1:  # a power of two, so it is logged ever more rarely
        logging.getLogger("redraft").warning("Replies not judged: %d, for %s", count, cause)


def _renew_lock() -> None:
    """Replaces the lock after a fork, since another thread may have held it at that moment."""
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
