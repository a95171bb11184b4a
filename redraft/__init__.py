"""Evaluate code models in one turn, and again after telling them what went wrong."""

from importlib import import_module
from typing import TYPE_CHECKING

from redraft.errors import InputError, RedraftError, RunStopped

if TYPE_CHECKING:
    from redraft import rewards
    from redraft.api import Comparison, Result, arun, compare, load, run, score
    from redraft.episodes.checker import Checker
    from redraft.episodes.episode import Episode
    from redraft.episodes.step import Step
    from redraft.judge.judging import Outcome
    from redraft.models.own import OwnModel
    from redraft.records import Message, Reply, Request, Usage

__version__ = "0.2.0"
__all__ = [
    "Checker",
    "Comparison",
    "Episode",
    "InputError",
    "Message",
    "Outcome",
    "OwnModel",
    "RedraftError",
    "Reply",
    "Request",
    "Result",
    "RunStopped",
    "Step",
    "Usage",
    "arun",
    "compare",
    "load",
    "rewards",
    "run",
    "score",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports a public name on first use, so that the command line starts at once."""
        if name not in __all__:
            raise AttributeError(f"module 'redraft' has no attribute {name!r}")
        if name == "rewards":
            return import_module("redraft.rewards")
        homes = dict.fromkeys(("Message", "Reply", "Request", "Usage"), "records")
        homes |= {name: f"episodes.{name.lower()}" for name in ("Checker", "Episode", "Step")}
        homes["Outcome"] = "judge.judging"
        return getattr(import_module(f"redraft.{homes.get(name, 'api')}"), name)
