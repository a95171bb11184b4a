"""Every setting of a command. Each is both a flag and a key of a config file."""

import os
import re
from collections.abc import Iterable
from dataclasses import fields
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from redraft.agent.prompts import History
from redraft.benchmarks.registry import HARNESS_ALL
from redraft.benchmarks.task import Choices, EditFormat, Tests
from redraft.errors import InputError
from redraft.extraction.kinds import Method
from redraft.models.settings import Backend, ModelSettings
from redraft.options import Names, fixed, free, setting_name, split
from redraft.records import CellStyle
from redraft.runs.migrations import REMOVED_SETTINGS
from redraft.sandbox.choose import SandboxName

MAX_ROUNDS = 2
MAX_CELLS = 100
MAX_SAMPLES = 10_000
# The settings by which a reply gets its verdict.
RULES = ["tests", "extract", "as_harness", "prompt_style", "instruction_tokens", "descriptions"]
RULES += ["columns", "skip_invalid", "min_time_limit", "gt_time_limit_factor"]
CELL_SETTINGS = ("cells", "cell_style", "cell_timeout")

Part = TypeVar("Part")


def _pairs(value: object) -> object:
    return [f"{k}={v or ''}" for k, v in value.items()] if isinstance(value, dict) else value


def _three_tokens(value: Any) -> object:
    tokens = value.split(",") if isinstance(value, str) else value
    if isinstance(tokens, list | tuple) and len(tokens) not in (0, 3):
        raise ValueError("should be three tokens, separated by commas")
    return tokens


def _day(value: object) -> object:
    try:
        return value if value is None else date.fromisoformat(str(value).strip())
    except ValueError:
        raise ValueError(f"should be a date such as 2024-08-01, not {str(value)!r}") from None


Day = Annotated[date | None, BeforeValidator(_day)]
CellCount = Annotated[int, Field(ge=0, le=MAX_CELLS)]


class Settings(ModelSettings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    tasks: Names = free((), "names or shell patterns")
    limit: int | None = free(None, "only the first N problems of each task", ge=1)
    limit_start: int = free(0, "pass over the first N problems of each task", ge=0)
    ids: Names = free((), "only these problems, separated by commas")
    since: Day = free(None, "only the problems of this date or later, as 2024-08-01")
    until: Day = free(None, "only the problems of this date or earlier")
    columns: Annotated[Names, BeforeValidator(_pairs)] = free(
        (), "which of your data's columns are ours, as prompt=question,test=test_list"
    )
    skip_invalid: bool = free(False, "leave out the rows of your data that cannot be judged")
    tests: Tests = fixed("plus", "which suite of a plus task is run; plus includes base")
    min_time_limit: float = fixed(
        Choices.min_time_limit, "CPU seconds that any test of a plus task may take", gt=0, le=3600
    )
    gt_time_limit_factor: float = fixed(
        Choices.gt_time_limit_factor, "or so many times the reference's time", gt=0, le=1000
    )
    edit_format: EditFormat = fixed(Choices.edit_format, "the form in which edits are asked for")
    extract: Method = fixed("answer", "how code is taken from a reply")
    as_harness: bool = fixed(False, "the BigCode harness's rows, stops and post-processing alone")
    prompt_style: str | None = fixed(None, "the layout of a raw prompt, where a task has several")
    instruction_tokens: Annotated[tuple[str, ...], BeforeValidator(_three_tokens)] = fixed(
        (), "for instruct-humaneval in base mode: USER,END,ASSISTANT"
    )
    descriptions: Path | None = free(None, "for humanevalexplainsynthesize: its first step's file")
    prefix: str = fixed("", "text to put in front of each prompt")

    rounds: int = free(2, "refinement rounds after the first attempt: 0, 1 or 2")
    feedback: Names = fixed(
        ("execution",),
        "execution, human, oracle, retry, resample or module:Class; several make an ablation",
        min_length=1,
    )
    feedback_tests: Literal["all", "visible"] = fixed("all", "which tests give feedback")
    history: History = fixed("turns", "how a chat model sees its earlier attempts")
    first_attempts: Path | None = free(None, "a samples file or run folder to take round 0 from")
    templates: dict[str, str] = free({}, "wordings that replace the built-in ones")

    cells: Annotated[tuple[CellCount, ...], BeforeValidator(split)] = fixed(
        (0,), "cells that the model may run before each attempt; 0,5 makes two arms", min_length=1
    )
    cell_style: CellStyle | None = fixed(None, "default: tool on openai, else tags")
    cell_timeout: float = fixed(30.0, "seconds that a cell may take", gt=0, le=3600)
    sessions: int | None = free(
        None, "samples that hold a session at once; default: enough for --concurrency", ge=1
    )

    n_samples: int = free(1, "samples of each problem", ge=1, le=MAX_SAMPLES)
    temperature: float = fixed(0.0, "0 is greedy", ge=0)
    resample_temperature: float = fixed(0.8, "for the later attempts of resample", gt=0)
    top_p: float = fixed(1.0, "nucleus sampling", gt=0, le=1)
    top_k: int = fixed(0, "sample among the N likeliest tokens; 0 is all", ge=0)
    seed: int = fixed(0, "each request's own seed is derived from it")
    max_new_tokens: int | None = free(None, "for each reply; default: the task's own", ge=1)
    max_length: int | None = fixed(None, "hf and vllm: tokens of prompt plus reply", ge=1)
    system_prompt: str | None = fixed(None, "for chat models")

    hint_model: str | None = free(None, "who writes hints; default: the model under test")
    hint_base_url: str | None = free(None, "its server; default: that of the model under test")
    hint_backend: Backend | None = free(None, "its back end")
    hint_api_key_env: str | None = free(None, "the variable that holds its key")
    hint_max_new_tokens: int | None = fixed(None, "for each hint; default: 256", ge=1)
    hint: dict[str, Any] = free({}, "any other model setting, for the hint model")

    allow_code_execution: bool = free(False, "run the model's code, in the sandbox")
    sandbox: SandboxName = free("auto", "auto takes the first that works, never unsafe-local")
    docker_image: str | None = free(None, "an image with python3 and NumPy; default: build one")
    workers: int | None = free(None, "checks in flight; default: one for each core", ge=1, le=1024)
    ray_address: str | None = free(None, "run the checks on this Ray cluster: HOST:PORT or auto")

    max_cost: float | None = free(None, "stop, resumably, once this much is spent", gt=0)
    max_total_tokens: int | None = free(None, "stop, resumably, after this many tokens", ge=1)
    fail_under: float | None = free(
        None, "exit with 3 if a final score, from 0 to 1, is lower", ge=0, le=1
    )
    serving_check: bool = free(True, "stop when the replies show that the serving is broken")
    generation_only: bool = free(False, "ask for what can be asked without running any code")
    dry_run: bool = free(False, "show the first prompt and the most that the run can ask for")
    sweep: list[str | dict[str, Any]] = free([], "models, or sets of settings, to run in turn")
    out: Path | None = free(None, "the run folder; the same command again resumes it")

    @model_validator(mode="before")
    @classmethod
    def _single_turn_for_the_whole_harness(cls, values: Any) -> Any:
        tasks = values.get("tasks") if isinstance(values, dict) else None
        names = map(str.strip, tasks.split(",")) if isinstance(tasks, str) else tasks
        is_all = isinstance(names, Iterable) and HARNESS_ALL in names
        return {"rounds": 0} | values if is_all else values

    @field_validator("*", mode="before")
    @classmethod
    def _not_a_switch(cls, value: object, info: ValidationInfo) -> object:
        """YAML reads `yes` and `off` as booleans, which would pass for 1 and 0."""
        if (
            isinstance(value, bool)
            and cls.model_fields[str(info.field_name)].annotation is not bool
        ):
            raise ValueError("cannot be true or false")
        return value

    @field_validator("rounds")
    @classmethod
    def _at_most_two_rounds(cls, rounds: int) -> int:
        if not 0 <= rounds <= MAX_ROUNDS:
            raise ValueError(f"must be 0, 1 or 2, not {rounds}: a model tries again twice at most")
        return rounds

    @field_validator("out", "first_attempts", "descriptions")
    @classmethod
    def _expand_home(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both --input-price and --output-price, or neither")
        if self.cached_input_price is not None and self.input_price is None:
            raise ValueError("--cached-input-price needs --input-price and --output-price")
        if self.first_attempts and self.n_samples > 1:
            raise ValueError(
                "--first-attempts decides the number of samples; leave out --n-samples"
            )
        if self.since and self.until and self.since > self.until:
            raise ValueError(f"--since {self.since} is after --until {self.until}")
        if self.base_url and self.backend not in (None, "openai"):
            raise ValueError(f"--base-url is for the openai back end, not {self.backend}")
        if any(self.cells):
            self._require_cells_possible()
        return self

    def _require_cells_possible(self) -> None:
        conflicts = {
            "--first-attempts, which ran none": self.first_attempts,
            "--generation-only, which runs no code": self.generation_only,
            "--extract none, which runs a reply as it is": self.extract == "none",
        }
        for conflict in filter(conflicts.get, conflicts):
            raise ValueError(f"--cells cannot go with {conflict}")

    def part(self, kind: type[Part], **further: Any) -> Part:
        """A part's own settings: a dataclass whose fields have the names of these."""
        names = {field.name for field in fields(kind)}  # type: ignore[arg-type]
        return kind(**{name: value for name, value in self if name in names} | further)

    def given(self) -> dict[str, Any]:
        """Only what the user set."""
        return self.model_dump(exclude_unset=True)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def validated(values: dict[str, Any], origin: str = "") -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise InputError(origin + first_problem(error)) from error


def first_problem(error: ValidationError) -> str:
    from difflib import get_close_matches

    problem = error.errors()[0]
    name = str(problem["loc"][0]) if problem["loc"] else None
    if problem["type"] == "extra_forbidden" and name:
        if name in REMOVED_SETTINGS:
            return REMOVED_SETTINGS[name]
        near = get_close_matches(name, Settings.model_fields, n=1)
        return f"unknown setting {name!r}" + (f"; did you mean {near[0]}?" if near else "")
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return f"{flag(name)} {message}" if name else message


def recordable(settings: ModelSettings) -> dict[str, Any]:
    """Without what may be a secret: header values, or a password or query in an address."""

    def scrub(name: str, value: Any) -> Any:
        name = setting_name(name)
        if name.endswith("api_key_env") and value and str(value) not in os.environ:
            return value if re.fullmatch(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+", str(value)) else "<hidden>"
        if name == "extra_headers" and isinstance(value, dict):
            return dict.fromkeys(value, "<hidden>")
        if isinstance(value, dict):
            return {key: scrub(str(key), item) for key, item in value.items()}
        if name.endswith("base_url") and isinstance(value, str):
            return re.sub(r"(?<=//)[^/]*@|\?.*", "", value)
        secret = re.search(r"(api_?key|secret|password|(^|_)token)$", name, re.IGNORECASE)
        return "<hidden>" if secret and isinstance(value, str) else value

    recorded: dict[str, Any] = scrub("", settings.model_dump(mode="json", exclude={"sweep"}))
    return recorded
