"""Pools the runs that differ in nothing but their seed."""

import os
import re
from collections.abc import Sequence
from pathlib import PurePath

from redraft.report.named_runs import NamedRun
from redraft.report.problem_scores import ProblemScores


def pooled(runs: Sequence[NamedRun]) -> list[NamedRun]:
    """The runs, with each set of repeats as one run in the place of its first."""
    studies = list(map(_all_but_the_seed, runs))
    entries = []
    for run, study in zip(runs, studies, strict=True):
        repeats = [other for other, own in zip(runs, studies, strict=True) if own == study]
        if len(repeats) == 1 or len({one.seed for one in repeats}) < len(repeats):
            entries.append(run)
        elif run is repeats[0]:
            entries.append(_pool(repeats))
    return entries


def _all_but_the_seed(run: NamedRun) -> object:
    manifest = run.run.manifest
    if not run.summary.protocol.generation:  # scored samples have no seed
        return run
    ignored = {"seed", "out"}
    for invocation in manifest.invocations:
        ignored |= invocation.changeable.keys() - {"first_attempts"}
    settings = {name: value for name, value in manifest.settings.items() if name not in ignored}
    rest = manifest.model_dump(exclude={"settings", "hint_settings", "invocations", "sandbox"})
    return settings, rest, run.summary.protocol.generation.hint_model


def _pool(repeats: Sequence[NamedRun]) -> NamedRun:
    first = max(repeats, key=lambda run: sum(one.samples for one in run.summary.tasks.values()))
    scores = {
        task: ProblemScores.pooled([run.problem_scores(task) for run in repeats])
        for task in first.summary.tasks
    }
    return NamedRun(_name(repeats), first.run, first.summary, scores=scores, seeds=repeats)


def _name(repeats: Sequence[NamedRun]) -> str:
    """Their path without the seed's folder, or else their names joined by `+`."""
    paths = [PurePath(run.name) for run in repeats]
    unseeded = {
        PurePath(*(part for part in path.parts if not re.fullmatch(r"seed--?\d+", part)))
        for path in paths
    }
    if len(unseeded) == 1:
        return str(unseeded.pop())
    paths = [PurePath(os.path.abspath(path)) for path in paths]
    shared = os.path.commonpath([path.parent for path in paths])
    joined = "+".join(str(path.relative_to(shared)) for path in paths)
    return os.path.relpath(PurePath(shared, joined))
