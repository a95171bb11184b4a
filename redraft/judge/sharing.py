"""Keeps a program from being run twice on the same tests."""

import hashlib
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial

from redraft.errors import RunStopped
from redraft.python_source import syntax_of
from redraft.records import Answer, Verdict

MAX_KEPT = 10_000  # a failure takes a few kilobytes at most
CLOSED = "the checker has been closed"
# With any of these, a comment or a line's number could decide what a program does.
_READS_ITSELF = re.compile(
    r"\b(?:inspect|linecache|traceback|dis|doctest|pathlib|argv|__file__|__code__|__loader__|"
    r"__spec__|__traceback__|_getframe|f_lineno|tb_lineno|popen|subprocess)\b|solution\.py"
    r"|\bopen\((?!0\b)|coding[:=]"
)
Start = Callable[[], Future[Verdict]]


class SharedVerdicts:
    """The very same text shares any verdict. Programs that differ only in comments or layout share
    a pass alone, since a failure quotes its lines. That pass must be sealed: tests that are not
    could read the answer's source, or time it. A fault is not kept, so it can be tried again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._closed = False
        self._running: set[Future[Verdict]] = set()
        self._known: OrderedDict[Hashable, Future[Verdict] | Verdict] = OrderedDict()

    def verdict(
        self, tests: Hashable, answer: Answer, start: Start, *, is_python: bool
    ) -> Future[Verdict]:
        verdict: Future[Verdict] = Future()
        verdict.set_running_or_notify_cancel()  # a caller that gives up must not cancel the others
        keys: list[Hashable] = [(tests, _hash("text", answer.code, answer.files))]
        if same := self._claim(keys[0], verdict):
            return same
        alike = None
        if is_python and not (answer.files or _READS_ITSELF.search(answer.code)):
            keys.append((tests, _hash("tree", syntax_of(answer.code) or answer.code)))
            alike = self._claim(keys[1], verdict)
        verdict.add_done_callback(partial(self._keep, keys))
        if alike:
            alike.add_done_callback(partial(self._run, start, verdict))
        else:
            self._run(start, verdict)
        return verdict

    def close(self) -> None:
        with self._lock:
            self._closed = True
            unfinished = list(self._running)
        for verdict in unfinished:
            with suppress(InvalidStateError):
                verdict.set_exception(RunStopped(CLOSED))

    def _claim(self, key: Hashable, verdict: Future[Verdict]) -> Future[Verdict] | None:
        """Gives the verdict that has the key already, if there is one."""
        with self._lock:
            if self._closed:
                raise RunStopped(CLOSED)
            known = self._known.setdefault(key, verdict)
            self._known.move_to_end(key)
            if len(self._known) > MAX_KEPT:
                self._known.popitem(last=False)
            if known is verdict:
                self._running.add(verdict)
                return None
        if isinstance(known, Future):
            return known
        settled: Future[Verdict] = Future()
        settled.set_result(known)
        return settled

    def _run(
        self, start: Start, verdict: Future[Verdict], alike: Future[Verdict] | None = None
    ) -> None:
        try:
            is_shared = alike and not alike.exception() and _is_sealed_pass(alike.result())
            check = alike if alike and is_shared else start()
        except RuntimeError:  # the workers have been shut down, and `close` has said so
            return
        check.add_done_callback(partial(_settle, verdict))

    def _keep(self, keys: list[Hashable], verdict: Future[Verdict]) -> None:
        with self._lock:
            self._running.discard(verdict)
            for key in (key for key in keys if self._known.get(key) is verdict):
                if verdict.exception():
                    del self._known[key]
                else:
                    self._known[key] = verdict.result()


def _is_sealed_pass(verdict: Verdict) -> bool:
    return verdict.passed and verdict.sealed


def _settle(verdict: Future[Verdict], check: Future[Verdict]) -> None:
    with suppress(InvalidStateError):  # closed meanwhile
        if fault := RunStopped(CLOSED) if check.cancelled() else check.exception():
            verdict.set_exception(fault)
        else:
            verdict.set_result(check.result())


def _hash(*parts: object) -> bytes:
    return hashlib.sha256(ascii(parts).encode()).digest()
