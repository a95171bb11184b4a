"""Pinned Python environments, built once and shown read-only in the sandbox."""
