"""Goes once task files import their stops from harness/."""

from redraft.benchmarks.harness.humaneval import STOPS as STOPS
