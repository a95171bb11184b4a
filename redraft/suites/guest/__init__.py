"""Guests: the programs that run an answer inside the sandbox. Standard library only; Python 3.10.

A guest is sent as one text, with each module that it imports in the place of that statement. The
sandbox's supervisor runs that text once, and calls its `main` in a new process for each job.
"""
