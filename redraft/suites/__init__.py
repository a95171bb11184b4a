"""The ways to judge one answer. A benchmark gives each of its problems one of these."""
