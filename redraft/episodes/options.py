"""The keywords that `Checker.episode` takes. Most are a run's settings, and mean the same."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from redraft.errors import InputError
from redraft.feedback.base import Feedback
from redraft.feedback.modes import feedback_class
from redraft.judge.options import CheckerOptions
from redraft.options import free, options_of
from redraft.runs.arms import with_cells
from redraft.runs.refusals import require_fit_for_cells
from redraft.runs.settings import Settings, validated
from redraft.runs.unused import require_used
from redraft.templates import Templates
from redraft.validation import checked_values

_OF_A_RUN = ["cells", "cell_style", "cell_timeout", "cell_images", "rounds", "feedback"]
_OF_A_RUN += ["feedback_tests", "system_prompt", "prefix", "history", "sessions"]


@dataclass(frozen=True)
class EpisodeOptions:
    settings: Settings  # of the run that would send the same messages
    mode: Feedback
    partial: bool = free(False, "every test runs, and a score is the share passed")
    thinking: bool = free(False, "the chat template opens the model's thoughts")


def episode_options(keywords: Mapping[str, Any], checker: CheckerOptions) -> EpisodeOptions:
    """Raises InputError for a wrong keyword or value, and for what no episode can do."""
    own = options_of(EpisodeOptions)
    known = {*_OF_A_RUN, *own}
    if unknown := sorted(keywords.keys() - known):
        raise InputError(
            f"an episode has no option {unknown[0]}; it has {', '.join(sorted(known))}"
        )
    inherited = {"extract": checker.settings.extract, "feedback_tests": checker.feedback_tests}
    given = {
        name: value for name, value in (*inherited.items(), *keywords.items()) if value is not None
    }
    settings = validated({name: given[name] for name in given.keys() - own.keys()})
    if len(settings.cells.cells) > 1 or len(settings.refinement.feedback) > 1:
        raise InputError("an episode takes one number of cells and one feedback mode")
    # The messages are OpenAI's, and so can hold pictures.
    require_used([settings.updated(backend="openai")])
    settings = with_cells(settings, settings.cells.cells[0]).updated(templates=checker.templates)
    mode = _mode(settings)
    require_fit_for_cells(settings, mode)
    values = checked_values({name: given[name] for name in given.keys() & own.keys()}, own)
    return EpisodeOptions(settings, mode, **values)


def _mode(settings: Settings) -> Feedback:
    [name] = settings.refinement.feedback
    mode = feedback_class(name)
    if mode.needs_hint_model:
        raise InputError(
            f"the feedback {name} needs a second model to write its hints, and an episode has none"
        )
    if mode.needs_other_failure:
        raise InputError(
            f"the feedback {name} draws on the failures of a run's other problems, "
            "and an episode has one problem"
        )
    return mode(Templates(settings.prompts.templates))
