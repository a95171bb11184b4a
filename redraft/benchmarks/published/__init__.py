"""The words of `--prompts published`, which are downloaded from their authors as data."""
