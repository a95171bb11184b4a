"""Checks answers, here or on a cluster."""
