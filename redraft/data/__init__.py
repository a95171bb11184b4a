"""Reads rows from files, and downloads them."""
