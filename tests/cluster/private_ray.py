"""A real Ray cluster, in a network namespace that has only loopback."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

ADDRESS = "127.0.0.1:6379"
RAY = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block"]
NODE = ["--node-ip-address", "127.0.0.1", "--object-store-memory", str(100 << 20)]
COUNT = f"import ray; ray.init({ADDRESS!r}); print(sum(n['Alive'] for n in ray.nodes()))"


class PrivateRay:
    def __init__(self, home):
        # Without this file, Ray asks the clouds' metadata addresses where it is running.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        self.environment = os.environ | {
            "HOME": str(home),
            "RAY_TMPDIR": str(home),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        self._log = Path(home, "ray.log").open("w")  # noqa: SIM115
        hold = ["unshare", "--net", "sh", "-c", "ip link set lo up && echo up && exec cat"]
        self._holder = subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if self._holder.stdout.readline() != b"up\n":
            raise PermissionError("no network namespace can be made here")
        self.inside = ["nsenter", f"--net=/proc/{self._holder.pid}/ns/net"]
        self.nodes = []

    def start_head(self):
        self._start([*RAY, *NODE, "--head", "--num-cpus", "0", "--include-dashboard", "false"])
        self.wait()

    def start_worker(self, cores, prefix=()):
        """Nodes on one machine must not share ports."""
        first = 20000 + 1000 * len(self.nodes)
        ports = ["--min-worker-port", str(first), "--max-worker-port", str(first + 900)]
        ports += ["--dashboard-agent-listen-port", str(first + 901)]
        self._start([*prefix, *RAY, *NODE, *ports, "--address", ADDRESS, "--num-cpus", str(cores)])

    def wait(self):
        command, deadline = [*self.inside, sys.executable, "-c", COUNT], time.monotonic() + 240
        while time.monotonic() < deadline and all(node.poll() is None for node in self.nodes):
            time.sleep(2)
            counted = subprocess.run(command, env=self.environment, capture_output=True, text=True)
            if counted.stdout.split()[-1:] == [str(len(self.nodes))]:
                return
        raise TimeoutError(Path(self._log.name).read_text())

    def kill(self, node):
        if node.poll() is None:
            for process in [own := psutil.Process(node.pid), *own.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
        node.wait()

    def close(self):
        for node in reversed(self.nodes):
            self.kill(node)
        self._holder.communicate()
        self._log.close()

    def _start(self, command):
        streams = {"stdout": self._log, "stderr": self._log, "stdin": subprocess.DEVNULL}
        self.nodes.append(
            subprocess.Popen([*self.inside, *command], env=self.environment, **streams)
        )
