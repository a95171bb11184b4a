"""Pairs runs problem by problem, and says what makes their comparison doubtful."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import Any

from redraft.errors import InputError
from redraft.manifest import Run
from redraft.report.lineup import NamedRun, labelled_by_folder, labelled_by_model, letters, tasks_of
from redraft.report.rounds import TaskResults, rules_versions
from redraft.report.statistics import difference_interval, paired_test
from redraft.report.table import describe_feedback, describe_protocol, headings, is_refined
from redraft.templates.defaults import CELLS, FIRST_PROMPTS

Json = dict[str, Any]
SIGNIFICANCE = 0.05
DECODING = ["temperature", "top_p", "system_prompt", "reasoning_effort", "max_model_len"]
DECODING += ["chat_template_kwargs", "extra_body", "top_k", "max_length"]
DECODING += ["prefix", "prompt_style", "instruction_tokens", "edit_format"]
REFINEMENT = ["feedback", "feedback_tests", "history"]
ABLATED = ["the protocol, --feedback", "the protocol, --cells"]  # an ablation is there for these


class Comparison:
    """One run or more. Each pair is taken at `round`, or else at the highest that both have."""

    def __init__(
        self, runs: Sequence[NamedRun], round: int | None = None, *, by_model: bool = False
    ) -> None:
        self.given = (labelled_by_model if by_model else labelled_by_folder)(runs)
        self.round = round
        self.runs = self.given
        if sum(run.is_resampled for run in runs) == 1:
            self.runs = sorted(self.given, key=lambda run: not run.is_resampled)
        self.tasks = tasks_of(self.runs)
        self.headings = headings(run.summary["protocol"] for run in runs)
        self._pairs: dict[tuple[int, int, str], Json | None] = {}
        for task in self.tasks if round else ():
            having = self.having(task)
            highest, name = min((run.run.manifest.tasks[task].rounds, run.name) for run in having)
            if round and round > highest and having[1:]:
                raise InputError(f"{name} has no round {round} of {task}; its last is {highest}")

    @cached_property
    def by_model(self) -> "Comparison":
        """The same, with the names that a paper would use."""
        renamed = Comparison(self.given, self.round, by_model=True)
        renamed._pairs = self._pairs
        return renamed

    def having(self, task: str) -> list[NamedRun]:
        return [run for run in self.runs if task in run.summary["tasks"]]

    def metric(self, run: NamedRun, task: str) -> str:
        """Several runs are shown by what their pairs test. It is empty until one is checked."""
        metrics = run.summary["tasks"][task]["rounds"][0]["metrics"]
        return "pass@1" if self.runs[1:] and "pass@1" in metrics else next(iter(metrics), "")

    def round_of(self, task: str, runs: Sequence[NamedRun]) -> int:
        highest = min(run.run.manifest.tasks[task].rounds for run in runs)
        return highest if self.round is None else min(self.round, highest)

    def scored(self, task: str, *, ranked: bool = False) -> list[NamedRun]:
        """The runs that have a score. Ranked, the best comes first, at a round that all have."""
        runs = [run for run in self.having(task) if self.metric(run, task)]

        def score(run: NamedRun) -> float:
            round = run.summary["tasks"][task]["rounds"][self.round_of(task, runs)]
            return float(round["metrics"][self.metric(run, task)])

        return sorted(runs, key=score, reverse=True) if ranked else runs

    def baseline(self, run: NamedRun) -> NamedRun | None:
        """Feedback is tested against resampling: in a sweep of ablations, against its model's."""
        resampled = [one for one in self.runs if one.is_resampled]
        if 1 < len(resampled) < len(self.runs):
            folder = os.path.dirname(run.name)
            beside = [one for one in resampled if os.path.dirname(one.name) == folder]
            found = next((one for one in beside if one.cells == run.cells), None)
        else:
            found = self.runs[0]
        return None if found is run else found

    def without_cells(self, run: NamedRun, task: str) -> NamedRun | None:
        """The run that has this model's true single turn."""
        plain = [one for one in self.scored(task) if not one.cells and one.model == run.model]
        return min(plain, key=lambda one: one.feedback != run.feedback, default=None)

    def pair(self, a: NamedRun, b: NamedRun, task: str) -> Json | None:
        key = self.given.index(a), self.given.index(b), task
        if key not in self._pairs and {a, b} <= set(self.having(task)):
            self._pairs[key] = paired(a, b, task, self.round_of(task, [a, b]))
        return self._pairs.get(key)

    def require_pairs(self) -> None:
        pairs = (self.pair(a, b, t) for a, b in combinations(self.runs, 2) for t in self.tasks)
        if not any(pairs) and not self._untestable():
            raise InputError("these runs have no finished problem with a score in common")

    def document(self) -> Json:
        """What `compare --json` prints. Of two runs, it takes the first from the second."""
        runs = self.given
        if runs[2:]:
            runs = sorted(runs, key=lambda run: not run.is_resampled)
        pairs = (self.pair(a, b, task) for a, b in combinations(runs, 2) for task in self.tasks)
        by_cells = [
            paired(plain, run, task, 0)
            for task in self.tasks
            for run in self.scored(task)
            if run.cells and (plain := self.without_cells(run, task))
        ]
        return {
            "runs": [run.name for run in runs],
            "leaderboard": list(self.leaderboard()),
            "pairs": list(filter(None, pairs)),
            **({"added_by_cells": list(filter(None, by_cells))} if by_cells else {}),
            "warnings": self.warnings,
        }

    def leaderboard(self) -> Iterator[Json]:
        for task in self.tasks:
            for run in (ranked := self.scored(task, ranked=True)):
                results, metric = run.summary["tasks"][task], self.metric(run, task)
                row: Json = {"run": run.name, "task": task, "protocol": run.summary["protocol"]}
                row |= {"metric": metric, "round": self.round_of(task, ranked)}
                row |= {key: results[key] for key in ("problems", "of", "unfinished")}
                row["rounds"] = [
                    {metric: one["metrics"][metric], "interval": one["intervals"].get(metric, [])}
                    for one in results["rounds"]
                ]
                yield row

    @cached_property
    def protocols(self) -> list[str]:
        """One sentence for the runs that differ only in feedback, or in a model already named."""
        alike: defaultdict[str, list[NamedRun]] = defaultdict(list)
        several = len({run.model for run in self.runs}) > 1
        for run in self.runs:
            protocol = run.summary["protocol"]
            opening = describe_protocol(protocol, refined=False).removesuffix(".")
            if several and run.model and letters(run.model_name) in letters(run.label):
                opening = opening.removeprefix(f"{protocol['model']}: ")
            alike[opening].append(run)
        sentences = []
        for opening, own in alike.items():
            refined = (run.summary["protocol"] for run in own if is_refined(run.summary))
            sentence = "; ".join([opening, *dict.fromkeys(map(describe_feedback, refined))]) + "."
            if len(alike) > 1:
                sentence = f"{_listed(own)}: {sentence}"
            elif several:
                sentence = f"Every run: {sentence}"
            sentences.append(sentence)
        return sentences

    @cached_property
    def warnings(self) -> list[str]:
        """Each is told once, with the runs that it is about unless that is all of them."""
        about: defaultdict[str, list[NamedRun]] = defaultdict(list)
        for run in self.runs:
            for warning in _warnings_of(run.summary):
                about[warning].append(run)
        told = [
            warning if len(runs) == len(self.runs) else f"{_listed(runs)}: {warning}"
            for warning, runs in about.items()
        ]
        if self.runs[1:] and not all(run.summary["complete"] for run in self.runs):
            told.append(
                "Unfinished problems are left out of the differences. Those that pass finish "
                "first, so a difference may flatter an unfinished run."
            )
        return [*self._differences(), *self._untestable(), *told]

    def _untestable(self) -> list[str]:
        return [
            f"{task}: corpus BLEU has no score for each problem, so no test."
            for task in self.tasks
            if sum(self.metric(run, task) == "bleu" for run in self.having(task)) > 1
        ]

    def _differences(self) -> Iterator[str]:
        """What, besides the model, could explain a difference."""
        conditions: defaultdict[str, dict[NamedRun, Any]] = defaultdict(dict)
        for task in self.tasks:
            having = self.having(task)
            for run in having if having[1:] else ():
                round = max(self.round_of(task, [run, one]) for one in having if one is not run)
                for name, value in _conditions(run.run, task, round):
                    conditions[name][run] = value
        of_two: defaultdict[tuple[NamedRun, ...], list[str]] = defaultdict(list)
        for name, values in conditions.items():
            distinct = [v for n, v in enumerate(values.values()) if v not in [*values.values()][:n]]
            sides = [[run for run in values if values[run] == value] for value in distinct]
            is_ablation = len({frozenset(run.model for run in side) for side in sides}) == 1
            if len(sides) == 1 or (name in ABLATED and is_ablation):
                continue
            if len(values) == 2:
                of_two[tuple(values)].append(f"{name} ({' and '.join(map(str, distinct))})")
            else:
                each = (f"{_listed(side)}: {values[side[0]]}" for side in sides)
                yield f"The runs differ in {name} ({'; '.join(each)})."
        for (a, b), names in of_two.items():
            yield f"{a.label} and {b.label} differ in {'; '.join(names)}."
        for run in self.runs if self.runs[1:] else ():
            if all(self.having(task) == [run] for task in run.summary["tasks"]):
                yield f"{run.label} has no task in common with another run."


def _listed(runs: Sequence[NamedRun]) -> str:
    return ", ".join(run.label for run in runs)


def _warnings_of(summary: Json) -> Iterator[str]:
    yield from summary["warnings"]
    for task, reason in summary["left_out"].items():
        yield f"{task} was not run: {reason}"
    for task, results in summary["tasks"].items():
        suspects = [one["task_id"] for r in results["rounds"] for one in r.get("special_cased", ())]
        if suspects:
            listed = ", ".join(dict.fromkeys(suspects))
            yield f"{task}: repairs that newly test for the very input shown: {listed}."


def paired(a: NamedRun, b: NamedRun, task: str, round: int) -> dict[str, Any] | None:
    results = [TaskResults.of(one.run, task) for one in (a, b)]
    left, right = (one.finished_rates(round) for one in results)
    ids = [task_id for task_id in left if task_id in right]
    if not ids:
        return None
    in_clusters = results[0].clustered
    left_rates, right_rates = (in_clusters({id: own[id] for id in ids}) for own in (left, right))
    differences = [after - before for before, after in zip(left_rates, right_rates, strict=True)]
    plans = [one.run.manifest.tasks[task] for one in (a, b)]
    clustered = (
        len(differences) < len(ids)
        or not {*left_rates, *right_rates} <= {0, 1}
        or any(plan.samples[id] > 1 for plan in plans for id in ids)
    )
    test = paired_test(differences, clustered=clustered)
    low, high = difference_interval(differences)
    return {
        "a": a.name,
        "b": b.name,
        "task": task,
        "round": round,
        "problems": len(differences),
        "rate_a": fmean(left_rates),
        "rate_b": fmean(right_rates),
        "difference": fmean(differences),
        "low": low,
        "high": high,
        "p": test.p,
        "test": test.name,
        "only_a": sum(difference < 0 for difference in differences),
        "only_b": sum(difference > 0 for difference in differences),
        "within_noise": test.p >= SIGNIFICANCE or low <= 0 <= high,
        "partial": left.keys() != right.keys() or any(one.pending(round) for one in results),
    }


class _ProblemSet(frozenset[str]):
    def __str__(self) -> str:
        return f"{len(self)} problems"


def _conditions(run: Run, task: str, round: int) -> Iterator[tuple[str, Any]]:
    manifest, plan = run.manifest, run.manifest.tasks[task]
    settings = manifest.settings
    yield f"the problem set of {task}", _ProblemSet(plan.samples)
    yield f"the data version of {task}", plan.data_hash
    if versions := rules_versions(run, TaskResults.of(run, task), round):
        yield "the version of the judging rules", " mixed with ".join(map(str, versions))
    yield "--tests", settings["tests"]
    yield "extraction, --extract", settings["extract"]
    for name in ("as_harness", "min_time_limit", "gt_time_limit_factor"):
        yield f"--{name.replace('_', '-')}", settings[name]
    if manifest.model is None:  # how scored samples were made is not known
        return
    yield f"the token limit for {task}, --max-new-tokens", plan.max_new_tokens
    yield "--mode", manifest.model.mode
    yield "taking --first-attempts from elsewhere", settings["first_attempts"] is not None
    for name in DECODING + REFINEMENT if round else DECODING:
        value = ",".join(settings[name]) if name == "feedback" else settings[name]
        yield f"the protocol, --{name.replace('_', '-')}", value
    yield "the protocol, --cells", manifest.cells
    for name in ("cell_style", "cell_timeout") if manifest.cells else ():
        yield f"the protocol, --{name.replace('_', '-')}", settings[name]
    if round and manifest.hint_settings:
        yield "the protocol, --hint-model", manifest.hint_settings["model"]
    for name, digest in manifest.templates.items():
        if round or name in FIRST_PROMPTS or name in CELLS:
            yield f"the template {name}", digest
