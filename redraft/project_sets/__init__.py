"""Published benchmarks of whole projects. Each is a source of rows for the projects' suite."""
