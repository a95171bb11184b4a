"""BigCodeBench and DS-1000."""
