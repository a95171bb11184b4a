"""What an episode gives for a reply."""

from dataclasses import dataclass
from typing import Any

from redraft.judge.judging import Outcome


@dataclass(frozen=True)
class Step:
    """Where an episode stands after a reply."""

    # As OpenAI's dicts: what the model is sent next or, once it is done, the whole conversation.
    messages: list[dict[str, Any]]
    done: bool
    outcome: Outcome | None  # the latest attempt's, or the fault that ended the episode
    attempts: int  # that have been judged so far
