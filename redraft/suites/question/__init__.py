"""Judges the answer that a reply states to a question."""
