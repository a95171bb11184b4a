"""Problems, prompts, extraction, checking and metrics."""
