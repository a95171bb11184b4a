"""Chooses the run that each other run is tested against."""

import os
from collections.abc import Sequence

from redraft.errors import InputError
from redraft.report.named_runs import NamedRun, labels_of

# The modes that give further tries and nothing to learn from, the best control first.
CONTROLS = ("resample", "retry", "unrelated")


def named_baselines(runs: Sequence[NamedRun], name: str) -> list[NamedRun]:
    """The runs that `--baseline` means: by a folder, a label, a feedback mode or a model."""
    path = os.path.realpath(name)

    def folders(run: NamedRun) -> list[str]:
        return [os.path.realpath(one.name) for one in (run, *run.seeds)]

    readings = (
        [run for run in runs if path in folders(run)],
        [run for run in runs if run.label == name],
        [run for run in runs if run.feedback == name],
        [run for run in runs if name in (run.model, run.short_model)],
        [run for run in runs if folders(run)[0].startswith(path + os.sep)],
    )
    found = next(filter(None, readings), [])
    if not name or not found:
        raise InputError(f"--baseline {name} is none of the runs compared: {labels_of(runs)}")
    if len(found) == len(runs):
        raise InputError(f"--baseline {name} fits every run; choose among {labels_of(runs)}")
    return found


def chosen_baseline(run: NamedRun, baselines: Sequence[NamedRun]) -> NamedRun:
    """Of the baselines that the user named, the one that is most like the run."""
    return min(baselines, key=lambda other: (other is not run, *_distance(run, other)))


def default_baseline(run: NamedRun, runs: Sequence[NamedRun]) -> NamedRun:
    """Its own model's control, or else that model's first run. A lone mode gets the first run."""
    own = [other for other in runs if other.model == run.model]
    beside = [other for other in own if _folder(other) == _folder(run)]
    if len({other.arm for other in beside}) > 1 and _controls(beside):
        own = beside
    if len({other.arm for other in own}) == 1:  # it is models or settings that are compared
        controls = _controls(runs)
        return controls[0] if len(controls) == 1 else runs[0]
    if controls := _controls(own):
        return chosen_baseline(run, controls)
    return beside[0] if len({other.arm for other in beside}) > 1 else own[0]


def _controls(runs: Sequence[NamedRun]) -> list[NamedRun]:
    """The runs of the best control that is among them."""
    by_mode = ([run for run in runs if run.feedback == mode] for mode in CONTROLS)
    return next(filter(None, by_mode), [])


def _distance(run: NamedRun, other: NamedRun) -> tuple[bool, ...]:
    return (
        other.model != run.model,
        _folder(other) != _folder(run),
        other.feedback != run.feedback,
        other.cells != run.cells,
        other.summary.protocol.tests != run.summary.protocol.tests,
    )


def _folder(run: NamedRun) -> str:
    return os.path.dirname(run.name)
