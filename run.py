#!/usr/bin/env python3
"""The `redraft` command, from a checkout."""

import sys

from redraft.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
