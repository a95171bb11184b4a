from redraft.benchmarks.extraction.syntax import parse as parse
