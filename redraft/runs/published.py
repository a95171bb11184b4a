"""Puts the published words of a run's tasks into its prompt settings."""

from dataclasses import replace

from redraft.agent.settings import PromptSettings
from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.published.wordings import joint_wording, published_wording
from redraft.records import Mode
from redraft.runs.planning import Selection


def with_published_words(own: PromptSettings, selection: Selection, mode: Mode) -> PromptSettings:
    """The settings with those words as templates. The user's own templates and system prompt stay.

    The run folder stores the result, so its conversations can be rebuilt without a download.
    """

    def require_words(benchmark: Benchmark) -> None:
        published_wording(benchmark, mode)

    selection.require(require_words)
    wording = joint_wording(selection.benchmarks.values(), mode)
    return replace(
        own,
        templates={**wording.first_prompts, **wording.loop, **own.templates},
        system_prompt=wording.system_prompt if own.system_prompt is None else own.system_prompt,
    )
