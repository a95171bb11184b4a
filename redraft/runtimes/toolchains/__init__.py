"""Compilers and interpreters: how each is installed, found and run."""
