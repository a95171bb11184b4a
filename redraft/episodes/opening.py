"""Opens a checker's episodes, and keeps what they share."""

import os
import threading
import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from redraft.agent.sessions import MAX_SESSIONS_WITH_LIBRARIES, Sessions, open_sessions
from redraft.benchmarks.base import Benchmark
from redraft.episodes.episode import Episode
from redraft.episodes.options import EpisodeOptions, episode_options
from redraft.episodes.paused import PausedSample
from redraft.errors import InputError
from redraft.judge.checker import Checker
from redraft.judge.rows import GivenProblem
from redraft.plurals import counted
from redraft.runs.refusals import require_feedback_possible, require_files_shown, require_python
from redraft.sandbox.base import SandboxUnavailable
from redraft.sandbox.view import in_sight

MAX_SESSIONS = 256


class Episodes:
    """The open episodes of one checker, and the sandbox of their cells."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._lock = threading.Lock()
        self._samples = weakref.WeakSet[PausedSample]()
        self._with_cells = weakref.WeakSet[PausedSample]()
        self._sessions: dict[frozenset[Path], Sessions] = {}  # by the folders that they must hide
        self._held = ExitStack()
        self._release = weakref.finalize(self, _release, self._held, os.getpid())

    def open(self, checker: Checker, given: GivenProblem, keywords: Mapping[str, Any]) -> Episode:
        """Whatever can be refused is refused here, before the model is asked for anything."""
        options = episode_options(keywords, checker.options)
        benchmark, problem = checker.find(given)
        options = _with_tests_to_show(options, benchmark, problem.task_id)
        chosen = {benchmark.name: [problem.task_id]}
        require_feedback_possible([options.mode], chosen, benchmark)
        sessions = None
        if not options.settings.cells.cells[0]:
            require_files_shown(chosen, benchmark)
        if any(options.settings.cells.cells):
            require_python(chosen, benchmark)
            sessions = self._opened_sessions(checker, frozenset(in_sight(benchmark.private)))
            # Here it raises with its cause, and holds up no other episode while it starts.
            sessions.sandbox_for(problem.workspace(), benchmark.name)
        sample = PausedSample(checker, sessions, benchmark, problem.task_id, options)
        if sessions:
            usual = MAX_SESSIONS_WITH_LIBRARIES if problem.workspace().is_heavy else MAX_SESSIONS
            self._admit(sample, options.settings.cells.sessions or usual)
        episode = Episode(sample, thinking=options.thinking)
        with self._lock:
            self._samples.add(sample)
        return episode

    def close(self) -> None:
        with self._lock:
            samples = list(self._samples)
        for sample in samples:
            sample.stop()
        self._release()

    def _admit(self, sample: PausedSample, limit: int) -> None:
        """Refuses at once. To wait would hang a trainer that opens a batch before it steps any."""
        with self._lock:
            self._with_cells -= {one for one in self._with_cells if one.is_over}
            if len(self._with_cells) >= limit:
                raise InputError(
                    f"the limit of {counted(limit, 'open episode')} with cells is reached, as each "
                    "holds a session; close some, or pass a larger `sessions` if there is memory "
                    "for more"
                )
            self._with_cells.add(sample)

    def _opened_sessions(self, checker: Checker, private: frozenset[Path]) -> Sessions:
        with self._lock:
            if private not in self._sessions:
                try:
                    sessions = open_sessions(checker, self._tell, private)
                except SandboxUnavailable as error:
                    raise SandboxUnavailable(
                        f"cells run on this machine, wherever the checks go, and it has {error}"
                    ) from error
                self._sessions[private] = self._held.enter_context(closing(sessions))
            return self._sessions[private]


def _with_tests_to_show(
    options: EpisodeOptions, benchmark: Benchmark, task_id: str
) -> EpisodeOptions:
    """Unless the user has chosen, feedback comes from the visible tests if there are any."""
    settings, has_visible = options.settings, benchmark.shows_tests(task_id)
    if "feedback_tests" not in settings.named:
        shown = "visible" if has_visible else "all"
        return replace(options, settings=settings.updated(feedback_tests=shown))
    if settings.refinement.feedback_tests == "visible" and not has_visible:
        raise InputError(
            "the problem has no visible tests; mark some, or open it with feedback_tests='all'"
        )
    return options


def _release(held: ExitStack, owner: int) -> None:
    if os.getpid() == owner:
        held.close()
