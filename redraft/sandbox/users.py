"""Chooses the user id that a sandbox's programs run under."""

import random
import socket
import sys

# Above the ids of people and services, and within the 65,536 that a rootless container maps.
SPARE_IDS = range(60_600, 65_500)
LAYERS_OWNER = 60_599  # under root, this user owns the layers of overlays and runs their programs


class SpareUser:
    """An id that no other sandbox has until this is released.

    The kernel counts processes by user, so a shared id would let one sandbox starve another.
    """

    def __init__(self) -> None:
        self.uid = random.SystemRandom().choice(SPARE_IDS)
        self._claim: socket.socket | None = None
        if sys.platform == "linux":
            # An abstract socket's name is a lock that leaves no file, and ends with its process.
            self._claim = socket.socket(socket.AF_UNIX)
            for _ in SPARE_IDS:
                try:
                    self._claim.bind(f"\0redraft-user-{self.uid}")
                    break
                except OSError:
                    self.uid = SPARE_IDS[(SPARE_IDS.index(self.uid) + 1) % len(SPARE_IDS)]

    def release(self) -> None:
        if self._claim:
            self._claim.close()
