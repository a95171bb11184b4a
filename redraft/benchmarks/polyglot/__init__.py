"""MultiPL-E and HumanEvalPack."""
