"""Drivers: they run inside the sandbox, beside the candidate. Standard library only; Python 3.10.

A driver is sent as one text, with `reporting` in the place of the statement that imports it.
"""
