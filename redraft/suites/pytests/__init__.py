"""Tests for pytest, on a project in which the answer is one module, part of one, or edits."""
