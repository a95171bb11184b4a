"""Python environments that are built once, and shown read-only to the programs in a sandbox."""

from redraft.runtimes.environments.environment import Environment, locked

__all__ = ["Environment", "locked"]
