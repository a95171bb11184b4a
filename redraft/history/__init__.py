"""Makes tasks of a git repository's commits, for `redraft init`."""
