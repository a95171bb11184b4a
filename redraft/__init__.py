"""Evaluate code models in one turn, and again after telling them what went wrong."""

__version__ = "0.1.0"
