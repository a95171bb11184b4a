"""Moved to `redraft.judge.shortcuts`."""

from redraft.judge.shortcuts import is_worth_a_look

__all__ = ["is_worth_a_look"]
