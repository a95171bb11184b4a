"""Tests that are a script of asserts: sealed where they can be, and else guarded."""

from redraft.suites.script.suite import Script

__all__ = ["Script"]
