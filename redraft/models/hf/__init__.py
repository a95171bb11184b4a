"""The `hf` back end: transformers, in this process, with batches that rows join and leave."""
