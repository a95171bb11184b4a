"""Runs inside a sandbox: standard library only, and valid on Python 3.10."""
