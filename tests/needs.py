"""What a test does about a toolchain that is not here."""

import os

import pytest

from redraft.runtimes.toolchains.table import TOOLCHAINS

UNPACKAGED = [TOOLCHAINS["swift"]]  # by Debian 12 and conda-forge


def require(*needs):
    """Skips, or under REDRAFT_TEST_INSTALL installs it as `redraft setup` would."""
    for need in needs:
        if os.environ.get("REDRAFT_TEST_INSTALL") and need not in UNPACKAGED:
            need.install(print)
        elif lack := need.lack():
            pytest.skip(lack)
