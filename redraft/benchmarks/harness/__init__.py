"""The BigCode harness's tasks, each beside the quirks that `--as-harness` reproduces."""
