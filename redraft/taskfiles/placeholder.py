"""The prompt of a task that was made from a commit, until someone describes the fault."""

PROMPT = "This project has a bug, or lacks something that its tests need. Find it, and fix it."
