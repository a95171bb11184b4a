"""`--fail-under`: a score as a condition of success."""

from collections.abc import Sequence

from redraft.errors import RedraftError, RunStopped
from redraft.runs.driving import Outcome

ROUNDING = 1e-9  # a mean that is exactly on the line passes


class ScoreTooLow(RedraftError):
    exit_status = 3


def require_score(outcomes: Sequence[Outcome], least: float | None) -> None:
    """Of each task's first metric, after its last round, in every arm."""
    if least is None:
        return
    if not all(outcome.summary["complete"] for outcome in outcomes):
        raise RunStopped("the run is unfinished, so --fail-under has no score to judge")
    low = []
    for outcome in outcomes:
        arm = f" in {outcome.path}" * (len(outcomes) > 1)
        for name, task in outcome.summary["tasks"].items():
            if not (metrics := task["rounds"][-1]["metrics"]):
                raise RunStopped(f"{name} has no score for --fail-under to judge")
            metric, score = next(iter(metrics.items()))
            if score < least - ROUNDING:
                low.append(f"{name}{arm} has {metric} {score:.6g}")
    if low:
        raise ScoreTooLow(f"below --fail-under {least:g}: {'; '.join(low)}")
