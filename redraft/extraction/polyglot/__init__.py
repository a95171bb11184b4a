"""Reads code in the other languages, with tree-sitter."""
