"""The BigCode evaluation harness's Python and text tasks."""
