"""The runs that are shown together: their names, and what became of each of their samples."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath
from typing import Any, NamedTuple

from redraft.manifest import Run
from redraft.python_source import same_program
from redraft.records import Attempt, SampleKey
from redraft.report.transcripts import Transcripts

OUTCOMES = {
    "passed": "passed at once",
    "fixed-1": "fixed in round 1",
    "fixed-2": "fixed in round 2",
    "changed": "changed, still failing",
    "unchanged": "resubmitted unchanged",
    "stopped": "failed, not tried again",
    "measured": "scored on text",
    "waiting": "waiting",
}


class SampleResult(NamedTuple):
    outcome: str  # a key of OUTCOMES
    attempts: list[Attempt]


@dataclass(eq=False)
class NamedRun:
    name: str  # its folder, as it was given
    run: Run
    summary: dict[str, Any]
    label: str = ""  # what tables and plots call it

    @property
    def feedback(self) -> str:
        return str(self.summary["protocol"].get("feedback", ""))

    @property
    def cells(self) -> int:
        return self.run.manifest.cells

    @property
    def arm(self) -> str:
        """What sets it apart from the other runs of an ablation."""
        return f"{self.feedback}, {self.cells} cells" if self.cells else self.feedback

    @property
    def is_resampled(self) -> bool:
        return self.feedback == "resample"

    @property
    def model(self) -> str:
        """With its adapter and revision. Nothing is known of who wrote scored samples."""
        return self._model(str)

    @property
    def model_name(self) -> str:
        return self._model(_without_folders)

    def _model(self, named: Callable[[str], str]) -> str:
        settings = self.run.manifest.settings
        if "model" not in self.summary["protocol"]:
            return ""
        name = " + ".join(map(named, filter(None, [settings["model"], settings["adapter"]])))
        return f"{name}@{settings['revision']}" if settings["revision"] else name

    @cached_property
    def transcripts(self) -> Transcripts:
        return Transcripts(self.run)

    @cached_property
    def results(self) -> dict[SampleKey, SampleResult]:
        results = {}
        for task, plan in self.run.manifest.tasks.items():
            for key in self.run.keys(task):
                attempts, finished = self.run.history(key)
                outcome = _outcome(attempts, plan.executes) if finished else "waiting"
                results[key] = SampleResult(outcome, attempts)
        return results


def _without_folders(model: str) -> str:
    """OWNER/NAME is a name on the Hub, and stays whole."""
    is_path = model.startswith(("/", ".", "~")) or model.count("/") > 1 or model.endswith("/")
    return (is_path and PurePath(model).name) or model


def labelled_by_folder(runs: Sequence[NamedRun]) -> list[NamedRun]:
    """Without the folders that they all share."""
    paths = [os.path.abspath(run.name) for run in runs]
    shared = os.path.commonpath([os.path.dirname(path) for path in paths])
    labels = [os.path.relpath(path, shared) for path in paths]
    shortened = list(map(_shortened, labels, runs))
    if len(set(shortened)) == len(runs):
        labels = shortened
    return [
        replace(run, label=f"{label} ({place})" if labels.count(label) > 1 else label)
        for place, (run, label) in enumerate(zip(runs, labels, strict=True), 1)
    ]


def _shortened(label: str, run: NamedRun) -> str:
    """A sweep names a folder after the whole path of its model."""
    first, slash, rest = label.partition("/")
    is_model = run.model and letters(first) == letters(run.model)
    return run.model_name + slash + rest if is_model else label


def letters(name: str) -> str:
    """What is left of a name in that of a folder."""
    return "".join(filter(str.isalnum, name))


def labelled_by_model(runs: Sequence[NamedRun]) -> list[NamedRun]:
    """For a paper, whose readers know nothing of folders. Runs of one model say how they differ."""

    def label(run: NamedRun) -> str:
        alike = [other for other in runs if other.model_name == run.model_name]
        if not run.model or len(alike) == 1:
            return run.model_name or run.label
        is_ablation = len({other.arm for other in alike}) == len(alike)
        own = run.arm if is_ablation else run.label
        return own if len(alike) == len(runs) else f"{run.model_name} ({own})"

    return [replace(run, label=label(run)) for run in labelled_by_folder(runs)]


def common_model(runs: Sequence[NamedRun]) -> str:
    return runs[0].model_name if len({run.model for run in runs}) == 1 else ""


def tasks_of(runs: Iterable[NamedRun]) -> list[str]:
    return list(dict.fromkeys(task for run in runs for task in run.run.manifest.tasks))


def is_unchanged(before: Attempt, after: Attempt) -> bool:
    return same_program(before.code, after.code)


def _outcome(attempts: list[Attempt], executed: bool) -> str:
    if not executed:
        return "measured"
    if attempts[-1].passed:
        return f"fixed-{attempts[-1].round}" if attempts[1:] else "passed"
    if not attempts[1:]:
        return "stopped"
    return "unchanged" if all(is_unchanged(*pair) for pair in pairwise(attempts)) else "changed"
