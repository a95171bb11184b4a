"""A run with its summary, and the labels that tell several such runs apart."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath
from statistics import fmean, stdev

from redraft.manifest import Run
from redraft.plurals import counted
from redraft.records import SampleKey
from redraft.report.outcomes import SampleResult, sample_results
from redraft.report.problem_scores import ProblemScores
from redraft.report.protocol import score_in
from redraft.report.results import TaskResults
from redraft.report.statistics import rate_interval
from redraft.report.summary import Summary
from redraft.report.tables import Score
from redraft.templates.defaults import FIRST_PROMPTS

PROMPTING_SETTINGS = (
    "temperature",
    "top_p",
    "system_prompt",
    "reasoning_effort",
    "max_model_len",
    "chat_template_kwargs",
    "extra_body",
    "top_k",
    "max_length",
    "prefix",
    "prompts",
    "prompt_style",
    "instruction_tokens",
    "edit_format",
)


@dataclass(eq=False)
class NamedRun:
    name: str  # its folder, as it was given
    run: Run
    summary: Summary
    label: str = ""  # what tables and plots call it
    scores: dict[str, ProblemScores] = field(default_factory=dict)  # by task, once worked out
    has_records: bool = True  # else `run` holds only its manifest, and the summary is brief
    # The runs that it pools, if it stands for several. `run` and `summary` are then one of theirs.
    seeds: Sequence["NamedRun"] = ()

    @property
    def repeats(self) -> Sequence["NamedRun"]:
        """The runs that it stands for: those that it pools, or itself."""
        return self.seeds or [self]

    @property
    def seed(self) -> int:
        return int(self.run.manifest.settings["seed"])

    @property
    def first_attempt_settings(self) -> str:
        """A text that is equal for runs whose first attempts were asked for and read alike.

        It leaves out the words that go with a task, which `first_words` has.
        """
        if not self.model:
            return self.name
        settings = self.run.manifest.settings
        names = [*PROMPTING_SETTINGS, "extract", "max_new_tokens", "first_attempts"]
        if settings["prompts"] == "published":
            names.remove("system_prompt")
        seeds = [run.seed for run in self.repeats]
        manifest = self.run.manifest
        values = [settings[name] for name in names]
        return repr([self.model, manifest.model, manifest.few_shot_hash, seeds, values])

    @property
    def first_words(self) -> tuple[str | None, dict[str, str]]:
        """Its system prompt, and the templates of first prompts that stand in place of ours."""
        settings = self.run.manifest.settings
        own = {name: text for name, text in settings["templates"].items() if name in FIRST_PROMPTS}
        return settings["system_prompt"], own

    def problem_scores(self, task: str) -> ProblemScores:
        if task not in self.scores:
            self.scores[task] = ProblemScores.of(self.run, TaskResults.of(self.run, task))
        return self.scores[task]

    def score(self, task: str, round: int, metric: str) -> Score | None:
        """Its score, if it has one. That of several seeds is their mean, with their spread."""
        protocol = self.summary.protocol
        rounds = [run.summary.tasks[task].rounds[round] for run in self.repeats]
        scores = [score for one in rounds if (score := score_in(one, metric, protocol))]
        if not (self.seeds and scores):
            return scores[0] if scores else None
        rates = [score.rate for score in scores]
        problems = self.problem_scores(task)
        interval: Sequence[float] = ()
        if metric == "pass@1" and problems.rates[round]:
            interval = rate_interval(problems.clustered(problems.rates[round]), fmean(rates))
        return Score(
            fmean(rates),
            interval,
            scores[0].mark,
            so_far=any(one.pending for one in rounds),
            spread=stdev(rates) if len(rates) > 1 else None,
        )

    @property
    def feedback(self) -> str:
        """Its feedback mode, or nothing for scored samples."""
        generation = self.summary.protocol.generation
        return generation.feedback if generation else ""

    @property
    def cells(self) -> int:
        return self.run.manifest.cells

    @property
    def arm(self) -> str:
        """What sets it apart from the other runs of an ablation."""
        return f"{self.feedback}, {counted(self.cells, 'cell')}" if self.cells else self.feedback

    @property
    def is_resampled(self) -> bool:
        return self.feedback == "resample"

    @property
    def model(self) -> str:
        """Its model, with any adapter and revision, or nothing for scored samples."""
        return self._model(str)

    @property
    def short_model(self) -> str:
        """Its model's name, without the folders of a model on disk."""
        return self._model(_without_folders)

    @property
    def label_with_model(self) -> str:
        """Its label, after its model's name if the label does not have that."""
        if self.label_names_model or not self.model:
            return self.label
        return f"{self.short_model} ({self.label})"

    def _model(self, shortened: Callable[[str], str]) -> str:
        if not self.summary.protocol.generation:
            return ""
        settings = self.run.manifest.settings
        parts = [settings["model"], settings["adapter"]]
        name = " + ".join(shortened(part) for part in parts if part)
        return f"{name}@{settings['revision']}" if settings["revision"] else name

    @property
    def label_names_model(self) -> bool:
        return bool(self.model) and _alphanumeric(self.short_model) in _alphanumeric(self.label)

    def last_round(self, task: str) -> int:
        return self.run.manifest.tasks[task].rounds

    @cached_property
    def results(self) -> dict[SampleKey, SampleResult]:
        return sample_results(self.run)


def labelled_by_folder(runs: Sequence[NamedRun]) -> list[NamedRun]:
    """The runs, each labelled by its path without the folders that they all share."""
    paths = [os.path.abspath(run.name) for run in runs]
    shared = os.path.commonpath([os.path.dirname(path) for path in paths])
    labels = [os.path.relpath(path, shared) for path in paths]
    shortened = list(map(_with_short_model, labels, runs))
    if len(set(shortened)) == len(runs):
        labels = shortened
    return [
        replace(run, label=f"{label} ({place})" if labels.count(label) > 1 else label)
        for place, (run, label) in enumerate(zip(runs, labels, strict=True), 1)
    ]


def labelled_by_model(runs: Sequence[NamedRun]) -> list[NamedRun]:
    """The runs, labelled for a paper: by their models, and by how runs of one model differ."""

    def label(run: NamedRun) -> str:
        same_model = [other for other in runs if other.short_model == run.short_model]
        if not run.model or len(same_model) == 1:
            return run.short_model or run.label
        arms_differ = len({other.arm for other in same_model}) == len(same_model)
        detail = run.arm if arms_differ else run.label
        return detail if len(same_model) == len(runs) else f"{run.short_model} ({detail})"

    return [replace(run, label=label(run)) for run in labelled_by_folder(runs)]


def common_model(runs: Sequence[NamedRun]) -> str:
    """The model of several runs that all have the same one, or else nothing."""
    is_shared = len(runs) > 1 and len({run.model for run in runs}) == 1
    return runs[0].short_model if is_shared else ""


def labels_of(runs: Sequence[NamedRun]) -> str:
    return ", ".join(run.label for run in runs)


def _with_short_model(label: str, run: NamedRun) -> str:
    """Shortens the label of a sweep's folder, which is named after the whole path of its model."""
    folder, slash, rest = label.partition("/")
    if run.model and _alphanumeric(folder) == _alphanumeric(run.model):
        return run.short_model + slash + rest
    return label


def _without_folders(model: str) -> str:
    """The last part of a path. OWNER/NAME is a name on the Hub, and stays whole."""
    is_path = model.startswith(("/", ".", "~")) or model.count("/") > 1 or model.endswith("/")
    if is_path and PurePath(model).name:
        return PurePath(model).name
    return model


def _alphanumeric(name: str) -> str:
    """The part of a name that survives in the name of a folder."""
    return "".join(filter(str.isalnum, name))
