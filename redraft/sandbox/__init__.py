"""Runs a program in isolation. Knows no benchmark."""
