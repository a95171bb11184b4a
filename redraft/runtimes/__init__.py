"""Languages, their toolchains, and pinned Python environments."""
