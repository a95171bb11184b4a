"""Has a `redraft serve` do a checker's work. It is sent rows and names, and never a `Problem`."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from redraft import __version__
from redraft.benchmarks.base import Benchmark
from redraft.data.places import TOO_DEEP, ArrowRow, Place, placed_row
from redraft.errors import InputError, InvalidRow, RunStopped
from redraft.judge import wire
from redraft.judge.batch import Batch
from redraft.judge.exchanges import Exchanges, Form, Item
from redraft.judge.judging import AttemptCall, Outcome, OutcomeCall
from redraft.judge.options import CheckerOptions
from redraft.judge.preparing import Prepared
from redraft.judge.recent import Recent
from redraft.judge.rows import GivenProblem, pickled_row
from redraft.judge.sharing import Request
from redraft.plurals import counted
from redraft.records import RULES_VERSION, Ran
from redraft.registry import TASKS, is_bundled
from redraft.taskfiles.benchmark import IN_MEMORY, OwnTasks
from redraft.taskfiles.proving import MAX_TRIALS_AT_ONCE

MAX_KEPT = 2048  # rows, as JSON
MAX_BYTES_KEPT = 32 << 20
ROWS_SHARE_OF_A_BODY = 0.75  # the rest is kept for a reply


class Service:
    """Stands in a checker for its executor, and for the results that it would share."""

    def __init__(self, options: CheckerOptions, tell: Callable[[str], None]) -> None:
        """Raises RunStopped unless the service answers, and judges as this release does."""
        settings = options.settings
        assert settings.checker_url
        self._options = options
        self._benchmarks = WeakValueDictionary[str, Benchmark]()  # by their identities
        self._lock = threading.Lock()
        self._sent = Recent[tuple[str, str]](MAX_KEPT, MAX_BYTES_KEPT)
        self._exchanges = Exchanges(settings.checker_url, settings.checker_retry_for)
        info = self._info = self._exchanges.info
        self.cores, self.sandbox_name, self.runtime = info.workers, info.sandbox, info.runtime
        if objection := self._objection():
            self.close()
            raise RunStopped(f"{settings.checker_url} {objection}")
        tell(f"Checking at {settings.checker_url}, on {counted(self.cores, 'worker')}.")

    @property
    def outage(self) -> RunStopped | None:
        """Why the service was given up, unless it has answered since."""
        return self._exchanges.outage

    def close(self) -> None:
        self._exchanges.close()

    def takes_as_given(self, problems: Sequence[GivenProblem]) -> bool:
        """Whether no problem is of a task that must first be read on this machine."""
        return all(map(_is_row_or_bundled, problems))

    def check(
        self, problems: Sequence[GivenProblem], replies: Sequence[str], partial: bool
    ) -> list[Future[Outcome]]:
        """Has replies judged on problems as the user gave them."""
        texts: dict[bytes, str] = {}  # a trainer gives each row many times
        items = []
        for given, reply in zip(problems, replies, strict=True):
            item = Item("", json.dumps(reply), _outcome)
            try:
                item.problem = _as_json(given, texts)
            except Exception as error:
                item.future.set_exception(error)
            items.append(item)
        options = wire.options_to_send(self._options, self._options.choices)
        form = self._form("/check", "replies", options=options, partial=partial, stream=True)
        self._exchanges.send(form, [item for item in items if item.problem])
        return [item.future for item in items]

    def prepare(self, benchmark: Benchmark, batch: Batch, tell: Callable[[str], None]) -> Prepared:
        """Raises unless the service can judge the chosen problems, on the same data as ours."""
        prepared = Prepared(uuid4().hex, None)
        self._benchmarks[prepared.identity] = benchmark
        if benchmark.name in TASKS and not benchmark.task.has_projects:
            [item] = self._ask_to_prepare(prepared, [""], batch)
            found = [item.future.result()]
        elif isinstance(benchmark, OwnTasks):
            found = self._try_rows(benchmark, prepared, batch)
        else:
            raise InputError(
                f"{benchmark.name} is code of a package, which cannot go to a service; "
                "check it where there is a sandbox"
            )
        for readiness in found:
            benchmark.versions |= readiness.versions
            for task_id, labels in readiness.unpassable.items():
                benchmark.problems[task_id] = replace(benchmark.problems[task_id], labels=labels)
        for note in dict.fromkeys(note for readiness in found for note in readiness.notes):
            tell(note)
        return prepared

    def submit(self, requests: Sequence[Request]) -> list[Future[Any]]:
        futures = []
        for prepared, problem, call in requests:
            kind, read = _kind_of(call)
            item = self._item(prepared, problem.task_id, {kind: call}, read)
            self._exchanges.send(self._form_of_calls(prepared), [item])
            futures.append(item.future)
        return futures

    def _objection(self) -> str | None:
        info, memory = self._info, self._options.settings.memory
        if (info.version, info.rules_version) != (__version__, RULES_VERSION):
            return (
                f"runs redraft {info.version}, and this is {__version__}; use one release on both"
            )
        if memory and memory > info.max_memory:
            return f"gives a program {info.max_memory} MiB at most; raise its --max-memory"
        return None

    def _try_rows(
        self, benchmark: OwnTasks, prepared: Prepared, batch: Batch
    ) -> list[wire.Readiness]:
        chosen = benchmark.chosen
        found, invalid = [], []
        for start in range(0, len(chosen), MAX_TRIALS_AT_ONCE):
            task_ids = chosen[start : start + MAX_TRIALS_AT_ONCE]
            items = self._ask_to_prepare(prepared, task_ids, batch)
            for task_id, item in zip(task_ids, items, strict=True):
                try:
                    found.append(item.future.result())
                except InputError as error:
                    place = benchmark.place(task_id)
                    complaint = str(error).removeprefix(f"{IN_MEMORY}: ").removeprefix(f"{place}: ")
                    invalid.append(InvalidRow(task_id, f"{place}: {complaint}"))
        benchmark.reject(invalid)
        return found

    def _ask_to_prepare(
        self, prepared: Prepared, task_ids: Sequence[str], batch: Batch
    ) -> list[Item]:
        items = [self._item(prepared, one, {}, wire.Readiness.model_validate) for one in task_ids]
        batch.add([item.future for item in items])
        self._exchanges.send(self._form_of_calls(prepared), items)
        return items

    def _item(
        self, prepared: Prepared, task_id: str, call: dict[str, Any], read: Callable[[Any], Any]
    ) -> Item:
        with self._lock:
            sent = self._sent.get((prepared.identity, task_id))
            if sent is None:
                sent = self._problem_and_hash(self._benchmarks[prepared.identity], task_id)
                self._sent.put((prepared.identity, task_id), sent, len(sent[0]))
        problem, data_hash = sent
        asked = json.dumps({"data_hash": data_hash, **call}, default=wire.plain_record)
        return Item(problem, asked, read)

    def _problem_and_hash(self, benchmark: Benchmark, task_id: str) -> tuple[str, str]:
        """A problem as JSON, and the hash that its task must have at the service."""
        if benchmark.name in TASKS:
            return json.dumps([benchmark.name, task_id]), benchmark.data_hash
        assert isinstance(benchmark, OwnTasks)
        columns, data_hash = benchmark.row_to_send(task_id)
        problem = json.dumps(wire.encoded(columns))
        if len(problem) > ROWS_SHARE_OF_A_BODY * self._info.max_body_bytes:
            raise benchmark.place(task_id).error(
                f"{task_id} takes {len(problem) / 2**20:.1f} MiB; raise the service's --max-body"
            )
        return problem, data_hash

    def _form_of_calls(self, prepared: Prepared) -> Form:
        choices = replace(self._benchmarks[prepared.identity].choices, columns=())
        return self._form("/calls", "calls", options=wire.options_to_send(self._options, choices))

    def _form(self, route: str, key: str, **fields: Any) -> Form:
        return Form(route, key, json.dumps(fields | {"judge": self._info.judge}))


def _is_row_or_bundled(given: GivenProblem) -> bool:
    match given:
        case [str(name), _]:
            return is_bundled(name)
    return isinstance(given, Mapping)


def _as_json(given: GivenProblem, known: dict[bytes, str]) -> str:
    if not isinstance(given, Mapping):
        return json.dumps(list(map(str, given)))
    try:
        key = pickled_row(given)  # `==` would take 1 for True
        if key not in known:
            row = placed_row(given, Place(Path(IN_MEMORY)))
            known[key] = json.dumps(wire.encoded(ArrowRow(row) if row.is_from_arrow else row))
    except RecursionError as error:
        raise InputError(f"{IN_MEMORY}: {TOO_DEEP}") from error
    return known[key]


def _kind_of(call: object) -> tuple[str, Callable[[Any], Any]]:
    """The name under which a call is sent, and what reads its result."""
    if isinstance(call, AttemptCall):
        return "attempt", dict
    if isinstance(call, OutcomeCall):
        return "outcome", _outcome
    return "execution", Ran.model_validate


def _outcome(fields: Mapping[str, Any]) -> Outcome:
    return Outcome(**fields)
