"""The settings of prompts, of sampling and of the interpreter."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from redraft.agent.conversation import History
from redraft.options import Tag, comma_separated, fixed, free
from redraft.records import CellStyle

MAX_CELLS = 100
MAX_SAMPLES = 10_000
CellCount = Annotated[int, Field(ge=0, le=MAX_CELLS)]


@dataclass(frozen=True)
class PromptSettings:
    prompts: Literal["own", "published"] = fixed(
        "own", "published downloads the benchmark's or the paper's own words"
    )
    system_prompt: str | None = fixed(None, "for chat models")
    few_shot: Path | None = free(None, "a file of worked examples, as turns for a chat model")
    prefix: str = fixed("", "text to put in front of each prompt")
    history: History = fixed("turns", "how a chat model sees its earlier attempts")
    templates: dict[str, str] = free({}, "wordings that replace the built-in ones")


@dataclass(frozen=True)
class SamplingSettings:
    n_samples: int = free(1, "samples of each problem", Tag.COMMON, ge=1, le=MAX_SAMPLES)
    temperature: float = fixed(0.0, "0 is greedy", Tag.COMMON, ge=0)
    resample_temperature: float = fixed(
        0.8, "for the later attempts of resample", Tag.FOR_RESAMPLE, gt=0
    )
    top_p: float = fixed(1.0, "nucleus sampling", gt=0, le=1)
    top_k: int = fixed(0, "sample among the N likeliest tokens; 0 is all", ge=0)
    seed: int = 0  # the run's, from which each request's own is derived
    max_new_tokens: int | None = free(
        None, "for each reply; default: the task's own", Tag.COMMON, ge=1
    )
    max_length: int | None = fixed(
        None, "hf and vllm: tokens of prompt plus reply", Tag.FOR_SOME_TASKS, ge=1
    )


@dataclass(frozen=True)
class CellSettings:
    cells: tuple[CellCount, ...] = fixed(
        (0,),
        "cells that the model may run before each attempt; 0,5 makes two arms",
        Tag.COMMON,
        parse=comma_separated,
        min_length=1,
    )
    cell_style: CellStyle | None = fixed(None, "default: tool on openai, else tags", Tag.FOR_CELLS)
    cell_timeout: float = fixed(30.0, "seconds that a cell may take", Tag.FOR_CELLS, gt=0, le=3600)
    cell_images: bool = fixed(
        False, "show the model the pictures that its cells drew", Tag.FOR_CELLS | Tag.OPENAI
    )
    sessions: int | None = free(
        None,
        "samples that hold a session at once; default: enough for --concurrency",
        Tag.FOR_CELLS,
        ge=1,
    )
