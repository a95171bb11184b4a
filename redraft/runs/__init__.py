"""Carries out a run, and keeps its folder."""
