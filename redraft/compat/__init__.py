"""The BigCode harness's flags, files and quirks."""
