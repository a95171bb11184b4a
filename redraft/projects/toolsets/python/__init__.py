"""Python: the project installed in an environment of its date, or in the user's own."""
