"""From a failed attempt to the next message. The names here are public, for a user's own mode."""

from redraft.feedback.base import STOP, Feedback, Situation, Told

__all__ = ["STOP", "Feedback", "Situation", "Told"]
