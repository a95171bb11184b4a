"""Runs that are shown together: their order, their pairs, and what makes them doubtful."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import combinations
from statistics import fmean

from redraft.errors import InputError
from redraft.report.baselines import chosen_baseline, default_baseline, named_baselines
from redraft.report.conditions import describe_differences
from redraft.report.named_runs import NamedRun, labelled_by_folder, labelled_by_model, labels_of
from redraft.report.pairs import Pair, paired
from redraft.report.protocol import describe_feedback, describe_first_attempts, headings
from redraft.report.seeds import pooled
from redraft.report.summary import Summary


class Comparison:
    """One run or more. Each pair is taken at `round`, or else at the highest that both have.

    `given` has the runs in the user's order, and `runs` opens with the resampled one, if there is
    just one. Tables and plots show `entries`, in which a run's seeds are pooled.

    `two_named` says that the user named just two folders, and so wants the second minus the first.
    """

    def __init__(
        self,
        runs: Sequence[NamedRun],
        round: int | None = None,
        *,
        baseline: str | None = None,
        two_named: bool = False,
    ) -> None:
        self.round = round
        self._label(
            runs, runs if two_named and len(runs) == 2 else pooled(runs), labelled_by_folder
        )
        baselines = []
        if baseline is not None:
            baselines = named_baselines(self.entries, baseline)
        elif two_named and len(self.entries) == 2:
            baselines = self.entries[:1]
        self._baselines = list(map(self.entries.index, baselines))
        self.tasks = list(dict.fromkeys(task for run in self.runs for task in run.summary.tasks))
        self.headings = headings(run.summary.protocol for run in runs)
        self._pairs: dict[tuple[int, int, str], Pair | None] = {}
        if round is not None:
            self._require_round(round)

    def _label(
        self,
        runs: Sequence[NamedRun],
        entries: Sequence[NamedRun],
        labelled: Callable[[Sequence[NamedRun]], list[NamedRun]],
    ) -> None:
        self.given = labelled(runs)
        self.runs = _resampled_first(self.given)
        self.entries = labelled(entries) if len(entries) < len(runs) else self.given

    def _require_round(self, round: int) -> None:
        for task in self.tasks:
            runs = self.entries_with(task)
            last, name = min((run.last_round(task), run.name) for run in runs)
            if len(runs) > 1 and round > last:
                raise InputError(f"{name} has no round {round} of {task}; its last is {last}")

    @cached_property
    def by_model(self) -> "Comparison":
        """The same comparison, with the labels that a paper would use."""
        relabelled = copy(self)
        relabelled._label(self.given, self.entries, labelled_by_model)
        return relabelled

    @property
    def listed(self) -> list[NamedRun]:
        """The entries in a table's order, which opens with the baseline if there is just one."""
        if len(self._baselines) == 1:
            first = self.entries[self._baselines[0]]
            return sorted(self.entries, key=lambda run: run is not first)
        return _resampled_first(self.entries)

    def entries_with(self, task: str) -> list[NamedRun]:
        return [run for run in self.listed if task in run.summary.tasks]

    def having(self, task: str) -> list[NamedRun]:
        return [run for run in self.runs if task in run.summary.tasks]

    def metric(self, run: NamedRun, task: str) -> str:
        """The metric to show, or nothing until an attempt is checked.

        Several runs are shown by pass@1, since that is what their pairs test.
        """
        first = run.summary.tasks[task].rounds[0]
        return "pass@1" if len(self.runs) > 1 and "pass@1" in first.metrics else first.headline

    def round_of(self, task: str, runs: Sequence[NamedRun]) -> int:
        """The round at which those runs are compared."""
        highest = min(run.last_round(task) for run in runs)
        return highest if self.round is None else min(self.round, highest)

    def scored(self, task: str) -> list[NamedRun]:
        """The runs that have a score on the task."""
        return [run for run in self.entries_with(task) if self.metric(run, task)]

    def ranked(self, task: str) -> list[NamedRun]:
        """The runs that have a score, the best first, at a round that they all have."""
        runs = self.scored(task)

        def score(run: NamedRun) -> float:
            return self.rate(run, task, self.round_of(task, runs))

        return sorted(runs, key=score, reverse=True)

    def rate(self, run: NamedRun, task: str, round: int) -> float:
        """The run's score by its samples' latest attempts up to that round."""
        metric = self.metric(run, task)
        rounds = (one.summary.tasks[task].rounds[round] for one in run.repeats)
        return fmean(one.metrics[metric] for one in rounds if metric in one.metrics)

    def baseline(self, run: NamedRun) -> NamedRun | None:
        """The entry that this one is tested against, if any."""
        if self._baselines:
            found = chosen_baseline(run, [self.entries[place] for place in self._baselines])
        else:
            found = default_baseline(run, self.entries)
        return None if found is run else found

    def without_cells(self, run: NamedRun, task: str) -> NamedRun | None:
        """For a run with cells, one of the same model with none; if it can be, of the same mode."""
        if not run.cells:
            return None
        plain = [one for one in self.scored(task) if not one.cells and one.model == run.model]
        return min(plain, key=lambda one: one.feedback != run.feedback, default=None)

    def pair(self, a: NamedRun, b: NamedRun, task: str) -> Pair | None:
        if task not in a.summary.tasks or task not in b.summary.tasks:
            return None
        key = self.entries.index(a), self.entries.index(b), task
        if key not in self._pairs:
            self._pairs[key] = paired(a, b, task, self.round_of(task, [a, b]))
        return self._pairs[key]

    def pairs(self) -> Iterator[Pair]:
        """Each entry against its baseline. Unless the user chose that, every other pair follows."""
        tested = [(base, run) for run in self.listed if (base := self.baseline(run))]
        if not self._baselines:
            others = combinations(self.listed, 2)
            tested += [(a, b) for a, b in others if (a, b) not in tested and (b, a) not in tested]
        for a, b in tested:
            for task in self.tasks:
                if pair := self.pair(a, b, task):
                    yield pair

    def require_pairs(self) -> None:
        if len(self.entries) > 1 and not any(self.pairs()) and not self._bleu_tasks():
            raise InputError("these runs have no finished problem with a score in common")

    @property
    def protocols(self) -> list[str]:
        """A sentence for each set of runs that differ only in feedback, or in a model's name."""
        has_several_models = len({run.model for run in self.runs}) > 1
        alike: defaultdict[str, list[NamedRun]] = defaultdict(list)
        for run in self.listed:
            is_named = has_several_models and run.label_names_model
            opening = describe_first_attempts(run.summary.protocol, name_the_model=not is_named)
            if run.seeds:
                opening += f"; seeds {', '.join(str(one.seed) for one in run.seeds)}"
            alike[opening].append(run)
        sentences = []
        for opening, runs in alike.items():
            refined = (run.summary.protocol for run in runs if run.summary.is_refined)
            modes = dict.fromkeys(describe_feedback(one) for one in refined if one.generation)
            sentence = "; ".join([opening, *modes]) + "."
            if len(alike) > 1:
                sentence = f"{labels_of(runs)}: {sentence}"
            elif has_several_models:
                sentence = f"Every run: {sentence}"
            sentences.append(sentence)
        return sentences

    @property
    def warnings(self) -> list[str]:
        return [*self._warnings_about_pairs(), *self._warnings_about_runs()]

    def _warnings_about_pairs(self) -> Iterator[str]:
        if len(self.entries) == 1:
            return
        yield from describe_differences(self._compared())
        for run in self.listed:
            if all(self.entries_with(task) == [run] for task in run.summary.tasks):
                yield f"{run.label} has no task in common with another run."
        for task in self._bleu_tasks():
            yield f"{task}: corpus BLEU has no score for each problem, so no test."

    def _warnings_about_runs(self) -> Iterator[str]:
        """Yields each warning once, and names its runs unless it is about them all."""
        about: defaultdict[str, list[NamedRun]] = defaultdict(list)
        for run in self.listed:
            for warning in dict.fromkeys(_warnings_of_entry(run)):
                about[warning].append(run)
        for warning, runs in about.items():
            yield warning if len(runs) == len(self.entries) else f"{labels_of(runs)}: {warning}"
        if len(self.entries) > 1 and not all(run.summary.complete for run in self.runs):
            yield (
                "Unfinished problems are left out of the differences. Those that pass finish "
                "first, so a difference may flatter an unfinished run."
            )

    def _compared(self) -> Iterator[tuple[NamedRun, str, int]]:
        """Each run and task that has a pair, with the highest round at which it is compared."""
        for task in self.tasks:
            runs = self.entries_with(task)
            for run in runs:
                rounds = [self.round_of(task, [run, other]) for other in runs if other is not run]
                if rounds:
                    yield run, task, max(rounds)

    def _bleu_tasks(self) -> list[str]:
        """The tasks on which several runs have a corpus BLEU, which cannot be tested."""
        return [
            task
            for task in self.tasks
            if sum(self.metric(run, task) == "bleu" for run in self.entries_with(task)) > 1
        ]


def _resampled_first(runs: list[NamedRun]) -> list[NamedRun]:
    if sum(run.is_resampled for run in runs) != 1:
        return runs
    return sorted(runs, key=lambda run: not run.is_resampled)


def _warnings_of_entry(entry: NamedRun) -> Iterator[str]:
    for run in entry.repeats:
        yield from _warnings_of(run.summary)
    generation = entry.summary.protocol.generation
    if entry.seeds and generation and generation.greedy:
        yield "At temperature 0 a seed changes no first attempt, so their spread says little."


def _warnings_of(summary: Summary) -> Iterator[str]:
    yield from summary.warnings
    for name, reason in summary.left_out.items():
        yield f"{name} was not run: {reason}"
    for name, task in summary.tasks.items():
        if task.special_cased:
            listed = ", ".join(dict.fromkeys(task.special_cased))
            yield f"{name}: repairs that newly test for the very input shown: {listed}."
