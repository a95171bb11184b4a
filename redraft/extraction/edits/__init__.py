"""Edits to files: read from a reply, applied, and written as a patch."""
