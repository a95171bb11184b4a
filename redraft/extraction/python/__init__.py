"""Reads Python code in a reply."""
