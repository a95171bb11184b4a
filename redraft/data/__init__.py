"""Reads rows from files, and downloads them. It knows nothing of what the rows mean."""
