"""Drivers: they run inside the sandbox, beside the candidate. Standard library only; Python 3.10.

A driver is sent as one text, with each module that it imports in the place of that statement.
"""
