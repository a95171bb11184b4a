"""A real Ray cluster, in a network namespace that has only loopback."""

import os
import secrets
import subprocess
import sys
from pathlib import Path

ISOLATED = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
KEEPER = Path(__file__).with_name("keeper.py")


def can_isolate():
    return subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0


class PrivateRay:
    def __init__(self, home, cores, hidden_from_second=()):
        # Without this file, Ray asks the clouds' metadata addresses where it is running.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        self.environment = os.environ | {
            "HOME": str(home),
            "RAY_TMPDIR": str(home),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        command = [*ISOLATED, sys.executable, KEEPER, str(cores), *hidden_from_second]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._keeper = subprocess.Popen(command, env=self.environment, text=True, **pipes)
        line = next(line for line in self._keeper.stdout if line.startswith("address "))
        self.address = line.split()[1]
        self.inside = ["nsenter", f"--net=/proc/{self._keeper.pid}/ns/net"]
        self.workers = {0, 1}

    def kill(self, worker):
        self.workers.remove(worker)
        print(worker, file=self._keeper.stdin, flush=True)

    def close(self):
        self._keeper.communicate()
