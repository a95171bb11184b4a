"""The settings of a command: one small record for each part of the program.

Users see one flat set of names, as flags, keys and keywords, and run.json stores them so.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Literal, Self

from pydantic_core import to_jsonable_python

from redraft.agent.settings import CellSettings, PromptSettings, SamplingSettings
from redraft.benchmarks.task import Choices
from redraft.errors import InputError
from redraft.judge.settings import CheckerSettings
from redraft.models.settings import Backend, ModelSettings
from redraft.options import (
    Option,
    Tag,
    comma_separated,
    fixed,
    free,
    options_of,
    setting_name,
    values_of,
)
from redraft.registry import HARNESS_ALL
from redraft.runs.migrations import refuse_removed_settings
from redraft.validation import checked_values

MAX_ROUNDS = 2
HIDDEN = "<hidden>"


def _day(value: object) -> date | None:
    if value is None:
        return None
    try:
        return date.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"should be a date such as 2024-08-01, not {str(value)!r}") from None


@dataclass(frozen=True)
class ProblemSettings:
    tasks: tuple[str, ...] = free((), "names or shell patterns", Tag.SCORING, parse=comma_separated)
    limit: int | None = free(
        None, "only the first N problems of each task", Tag.SELECTION | Tag.COMMON, ge=1
    )
    limit_start: int = free(0, "pass over the first N problems of each task", Tag.SELECTION, ge=0)
    ids: tuple[str, ...] = free(
        (),
        "only these problems, separated by commas",
        Tag.SELECTION | Tag.COMMON | Tag.TEXT,
        parse=comma_separated,
    )
    since: date | None = free(
        None, "only the problems of this date or later, as 2024-08-01", Tag.SELECTION, parse=_day
    )
    until: date | None = free(
        None, "only the problems of this date or earlier", Tag.SELECTION, parse=_day
    )


def _rounds(value: object) -> object:
    if str(value).isdecimal() and int(str(value)) > MAX_ROUNDS:
        raise ValueError(f"must be 0, 1 or 2, not {value}: a model tries again twice at most")
    return value


@dataclass(frozen=True)
class RefinementSettings:
    rounds: int = free(
        2,
        "refinement rounds after the first attempt: 0, 1 or 2",
        Tag.COMMON,
        parse=_rounds,
        ge=0,
        le=MAX_ROUNDS,
    )
    feedback: tuple[str, ...] = fixed(
        ("execution",),
        "execution, human, oracle, self-test, retry, resample, unrelated or module:Class; "
        "a+b joins two, and a,b makes an ablation",
        Tag.COMMON,
        parse=comma_separated,
        min_length=1,
    )
    feedback_tests: Literal["all", "visible"] = fixed(
        "all", "which tests give feedback; SWE-bench has visible unless this is given", Tag.COMMON
    )
    first_attempts: Path | None = free(None, "a samples file or run folder to take round 0 from")


@dataclass(frozen=True)
class HintSettings:
    hint_model: str | None = free(
        None,
        "who writes hints; default: the model under test",
        Tag.FOR_HINTS | Tag.COMMON | Tag.TEXT,
    )
    hint_base_url: str | None = free(
        None, "its server; default: that of the model under test", Tag.FOR_HINTS
    )
    hint_backend: Backend | None = free(None, "its back end", Tag.FOR_HINTS)
    hint_api_key_env: str | None = free(None, "the variable that holds its key", Tag.FOR_HINTS)
    hint_max_new_tokens: int | None = fixed(
        None, "for each hint; default: 256", Tag.FOR_HINTS, ge=1
    )
    hint: dict[str, Any] = free({}, "any other model setting, for the hint model", Tag.FOR_HINTS)


def _seeds(value: object) -> object:
    return comma_separated(value if isinstance(value, list | tuple) else str(value))


@dataclass(frozen=True)
class RunSettings:
    seed: tuple[int, ...] = fixed(
        (0,),
        "each request's own seed is derived from it; 1,2,3 makes three repeats",
        parse=_seeds,
        min_length=1,
    )
    out: Path | None = free(
        None,
        "the run folder; the same command again resumes it",
        Tag.SCORING | Tag.WHOLE_COMMAND | Tag.COMMON | Tag.TEXT,
    )
    max_cost: float | None = free(
        None, "stop, resumably, once this much is spent", Tag.WHOLE_COMMAND, gt=0
    )
    max_total_tokens: int | None = free(
        None, "stop, resumably, after this many tokens", Tag.WHOLE_COMMAND, ge=1
    )
    fail_under: float | None = free(
        None,
        "exit with 3 if a final score, from 0 to 1, is lower",
        Tag.SCORING | Tag.WHOLE_COMMAND | Tag.COMMAND_LINE,
        ge=0,
        le=1,
    )
    serving_check: bool = free(True, "stop when the replies show that the serving is broken")
    generation_only: bool = free(
        False, "ask for what can be asked without running any code", Tag.WHOLE_COMMAND
    )
    dry_run: bool = free(
        False,
        "show the first prompt and the most that the run can ask for",
        Tag.WHOLE_COMMAND | Tag.COMMAND_LINE | Tag.COMMON,
    )
    cancel_batches: bool = free(
        False,
        "cancel the batches that this command has left running, and send nothing",
        Tag.WHOLE_COMMAND | Tag.COMMAND_LINE,
    )
    sweep: list[str | dict[str, Any]] = free(
        [],
        "models, or sets of settings, to run in turn",
        Tag.WHOLE_COMMAND | Tag.COMMAND_LINE | Tag.TEXT,
    )


@dataclass(frozen=True)
class Settings:
    model: ModelSettings = ModelSettings()
    problems: ProblemSettings = ProblemSettings()
    choices: Choices = Choices()
    prompts: PromptSettings = PromptSettings()
    sampling: SamplingSettings = SamplingSettings()
    refinement: RefinementSettings = RefinementSettings()
    hints: HintSettings = HintSettings()
    cells: CellSettings = CellSettings()
    checking: CheckerSettings = CheckerSettings()
    run: RunSettings = RunSettings()

    named: frozenset[str] = frozenset()  # the settings that the user gave
    configured: frozenset[str] = frozenset()  # those from config files, which serve other runs too
    tolerated: frozenset[str] = frozenset()  # those that are let be even if they have no effect

    def values(self) -> dict[str, Any]:
        """Every setting, by its name."""
        parts = (getattr(self, part) for part in PARTS)
        return {name: value for part in parts for name, value in values_of(part).items()}

    def given(self) -> dict[str, Any]:
        """Only what the user set."""
        return {name: value for name, value in self.values().items() if name in self.named}

    def updated(self, **values: Any) -> Self:
        """A copy with those settings changed, each in its part. The values are not checked."""
        parts = {part: getattr(self, part) for part in PARTS}
        for name, value in values.items():
            parts[_PART_OF[name]] = replace(parts[_PART_OF[name]], **{name: value})
        parts["choices"] = replace(parts["choices"], model=parts["model"].model)
        parts["sampling"] = replace(parts["sampling"], seed=parts["run"].seed[0])
        return replace(self, **parts)


PARTS: dict[str, dict[str, Option]] = {
    part.name: options_of(part.type) for part in fields(Settings) if is_dataclass(part.type)
}
OPTIONS = {name: option for options in PARTS.values() for name, option in options.items()}
_PART_OF = {name: part for part, options in PARTS.items() for name in options}


def tagged(tags: Tag) -> list[str]:
    """The names of the settings that have any of these tags."""
    return [name for name, option in OPTIONS.items() if option.has(tags)]


def validated(values: Mapping[str, Any], origin: str = "") -> Settings:
    """The settings that a user gave by name. `origin` begins the message about a wrong one."""
    refuse_removed_settings(values, origin)
    given = checked_values(values, OPTIONS, origin)
    for name, value in given.items():
        if isinstance(value, Path):
            given[name] = Path(os.path.expanduser(value))
    settings = Settings(named=frozenset(given)).updated(**given)
    if HARNESS_ALL in settings.problems.tasks and "rounds" not in given:
        settings = settings.updated(rounds=0)  # the harness has a single turn
    if conflict := _conflict(settings):
        raise InputError(origin + conflict)
    return settings


def _conflict(settings: Settings) -> str | None:
    """Why the settings cannot go together, if they cannot."""
    model, problems, refinement = settings.model, settings.problems, settings.refinement
    if (model.input_price is None) != (model.output_price is None):
        return "give both --input-price and --output-price, or neither"
    if model.cached_input_price is not None and model.input_price is None:
        return "--cached-input-price needs --input-price and --output-price"
    if refinement.first_attempts and settings.sampling.n_samples > 1:
        return "--first-attempts decides the number of samples; leave out --n-samples"
    if problems.since and problems.until and problems.since > problems.until:
        return f"--since {problems.since} is after --until {problems.until}"
    if model.base_url and model.backend not in (None, "openai"):
        return f"--base-url is for the openai back end, not {model.backend}"
    if model.batch and model.stream:
        return "--stream cannot go with --batch, whose replies come in a file"
    if settings.run.cancel_batches and settings.run.dry_run:
        return "--cancel-batches cannot go with --dry-run, which changes nothing"
    if any(settings.cells.cells):
        if refinement.first_attempts:
            return "--cells cannot go with --first-attempts, which ran none"
        if settings.run.generation_only:
            return "--cells cannot go with --generation-only, which runs no code"
        if settings.checking.extract == "none":
            return "--cells cannot go with --extract none, which runs a reply as it is"
    return None


def recordable(settings: Settings | ModelSettings) -> dict[str, Any]:
    """The settings as run.json stores them: flat, and without what may be a secret."""
    values = settings.values() if isinstance(settings, Settings) else values_of(settings)
    values.pop("sweep", None)  # each of its runs has its own settings
    if len(values.get("seed", ())) == 1:  # as it is in every run
        [values["seed"]] = values["seed"]
    stored = to_jsonable_python(values)
    return {name: _without_secrets(name, value) for name, value in stored.items()}


def _without_secrets(key: str, value: Any) -> Any:
    """Hides header values, keys, and a password or query in an address."""
    name = setting_name(key)
    if name.endswith("api_key_env") and value and str(value) not in os.environ:
        # The user may have given the key itself in place of its variable.
        looks_like_a_variable = re.fullmatch(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+", str(value))
        return value if looks_like_a_variable else HIDDEN
    if isinstance(value, dict):
        if name == "extra_headers":
            return dict.fromkeys(value, HIDDEN)
        return {inner: _without_secrets(inner, item) for inner, item in value.items()}
    if not isinstance(value, str):
        return value
    if name.endswith("base_url"):
        return re.sub(r"(?<=//)[^/]*@|\?.*", "", value)
    if re.search(r"(api_?key|secret|password|(^|_)token)$", name, re.IGNORECASE):
        return HIDDEN
    return value
