"""What a test does about a toolchain that is not here."""

import os
import sys
from functools import partial

import pytest

from redraft.runtimes.languages import TOOLCHAINS

UNPACKAGED = [TOOLCHAINS["swift"].packages]  # by Debian 12 and conda-forge


def require(*needs):
    """Skips, or under REDRAFT_TEST_INSTALL installs it as `redraft setup` would."""
    for need in (getattr(one, "packages", one) for one in needs):  # a toolchain will do
        if os.environ.get("REDRAFT_TEST_INSTALL") and need not in UNPACKAGED:
            need.install(partial(print, file=sys.stderr))  # a test may read a command's output
        elif missing := need.missing():
            pytest.skip(missing)
