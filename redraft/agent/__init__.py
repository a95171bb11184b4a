"""The refinement loop."""
