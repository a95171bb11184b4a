"""Reward functions for TRL and verl. Their options are a `Checker`'s, and `partial`."""

import json
import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

from redraft.benchmarks.registry import ALIASES, TASKS
from redraft.checker import Checker, Outcome, Problem
from redraft.runs.settings import validated
from redraft.taskfiles.columns import COLUMNS, TESTS, Renamed, renamed_by

__all__ = ["compute_score", "faults", "trl_reward"]

faults: Counter[str] = Counter()  # the replies that this process could not judge, by cause
MAX_CAUSES = 100
_NO_PROMPT = "Solve the problem."
_TRL_EXTRAS = ("completion_ids", "environments")
_VERL_EXTRAS = ("reward_router_address", "reward_model_tokenizer")
_checkers: dict[str, Checker] = {}
_lock = threading.Lock()


def trl_reward(*, partial: bool = False, **options: Any) -> Callable[..., list[float | None]]:
    """The data set's columns are a task file's, or `task` and `task_id`. A fault gives None."""
    checker = Checker(**options)
    return _TrlReward(checker, partial, renamed_by(validated(options).choices.columns))


class _TrlReward:
    """Unlike a closure, it can be pickled."""

    def __init__(self, checker: Checker, partial: bool, columns: Renamed) -> None:
        self._checker, self._partial, self._columns = checker, partial, columns
        self.__name__ = "redraft"  # TRL logs a reward under its name

    def __call__(
        self, prompts: Sequence[Any], completions: Sequence[Any], **columns: Any
    ) -> list[float | None]:
        given = {
            name: values
            for name, values in columns.items()
            if isinstance(values, list | tuple) and len(values) == len(completions)
            if name not in _TRL_EXTRAS
        }
        rows = [
            {"prompt": _text(prompt, "user")} | {name: given[name][n] for name in given}
            for n, prompt in enumerate(prompts)
        ]
        problems = list(map(self._problem, rows))
        replies = [_text(completion, "assistant") for completion in completions]
        return list(map(_score, self._checker.check(problems, replies, partial=self._partial)))

    def _problem(self, row: Mapping[str, Any]) -> Problem:
        """A row's own tests win over those of a task that it names."""
        has_tests = any(row.get(self._columns.get(name, name)) is not None for name in TESTS)
        return (not has_tests and _bundled(row.get("task"), row.get("task_id"))) or row


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    *,
    partial: bool = False,
    on_fault: float = 0.0,
    **options: Any,
) -> float:
    """verl needs a number, so a reply that cannot be judged gets `on_fault`, and joins `faults`."""
    options = {name: value for name, value in options.items() if name not in _VERL_EXTRAS}
    with _lock:
        if (key := repr(sorted(options.items()))) not in _checkers:
            _checkers[key] = Checker(**options)
    problem = _bundled(data_source, ground_truth) or _row(ground_truth, extra_info or {})
    [outcome] = _checkers[key].check([problem], [solution_str], partial=partial)
    return on_fault if (score := _score(outcome)) is None else score


def _bundled(task: object, task_id: object) -> Problem | None:
    is_id = isinstance(task_id, str | Integral) and not set(str(task_id)) & set("{[(\n")
    is_task = isinstance(task, str) and (task in TASKS or task in ALIASES)
    return (str(task), str(task_id)) if is_id and is_task else None


def _row(truth: Any, extra: Mapping[str, Any]) -> Problem:
    """A whole row or its tests alone, as they are or as JSON."""
    if isinstance(truth, str):
        with suppress(ValueError, RecursionError):
            truth = json.loads(truth)
    if not isinstance(truth, Mapping):
        truth = {"test": truth}
    elif "inputs" in truth:
        truth = {k: v for k, v in truth.items() if k in COLUMNS} | {"input_output": truth}
    given = {name: _text(extra.get(name), "user") for name in ("prompt", "entry_point")}
    known = {name: text for name, text in given.items() if isinstance(text, str) and text}
    return {"prompt": _NO_PROMPT, **known, **{k: v for k, v in truth.items() if v is not None}}


def _text(turns: Any, role: str) -> Any:
    """Of a conversation, the last message of that role."""
    with suppress(TypeError, KeyError, IndexError):
        content = next((t["content"] for t in reversed(turns) if t["role"] == role), "") or ""
        return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)
    return turns


def _score(outcome: Outcome) -> float | None:
    if outcome.fault:
        with _lock:
            is_listed = outcome.fault in faults or len(faults) < MAX_CAUSES
            faults[cause := outcome.fault if is_listed else "other causes"] += 1
            count = faults[cause]
        if count.bit_count() == 1:  # ever more rarely
            logging.getLogger("redraft").warning("Replies not judged: %d, for %s", count, cause)
    return outcome.score
