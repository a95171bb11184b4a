"""`redraft.Checker`: the judge's, with episodes, which need the loop that lies above the judge."""

from typing import TYPE_CHECKING, Any

from redraft.judge import checker as judge
from redraft.judge.rows import GivenProblem

if TYPE_CHECKING:
    from redraft.episodes.episode import Episode
    from redraft.episodes.opening import Episodes


class Checker(judge.Checker):
    """Judges replies on warm workers, for any number of threads and event loops at once.

    A pickled or forked copy starts workers of its own. A fault is never a verdict.
    """

    _episodes: "Episodes | None"  # None until one is opened

    def episode(self, problem: GivenProblem, **options: Any) -> "Episode":
        """Opens an episode: the loop of a run on one problem, paused where it wants a reply.

        The options are a run's `cells`, `cell_style`, `cell_timeout`, `cell_images`, `sessions`,
        `rounds`, `feedback`, `feedback_tests`, `system_prompt`, `prefix` and `history`, and
        `partial` and `thinking`. Raises if the problem cannot be judged, or cannot have them.
        """
        from redraft.episodes.opening import Episodes  # LangGraph is slow to import

        with self._lock:
            episodes = self._episodes = self._episodes or Episodes(self._tell)
        return episodes.open(self, problem, options)

    def close(self) -> None:
        """Ends the episodes, the workers, and any check that still runs."""
        with self._lock:
            episodes, self._episodes = self._episodes, None
        if episodes:
            episodes.close()
        super().close()

    def _start_afresh(self) -> None:
        super()._start_afresh()
        self._episodes = None
