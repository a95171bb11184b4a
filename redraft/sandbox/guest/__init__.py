"""What runs inside a sandbox before any program does. Standard library only; Python 3.10.

The supervisor is sent as one text, with each module that it imports in the place of that statement.
"""
