"""The user's own tasks, from a file or a folder."""
