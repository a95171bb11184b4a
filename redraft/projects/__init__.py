"""Whole projects: their files, what builds them, and the layers on which their jobs start."""
