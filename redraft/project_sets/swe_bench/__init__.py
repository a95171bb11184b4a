"""SWE-bench, judged by its own scripts and its own grading, without its Docker images."""
