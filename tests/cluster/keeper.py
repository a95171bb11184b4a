"""Starts a head and two workers, and kills the worker whose number it reads. Runs as a script."""

import ctypes
import subprocess
import sys

from ray.cluster_utils import Cluster

CLONE_NEWNS = 0x20000
cores, *hidden_from_second = sys.argv[1:]
small = {"object_store_memory": 100 << 20}
cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
workers = [cluster.add_node(num_cpus=int(cores), **small)]
for path in hidden_from_second:
    assert ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "--bind", "/dev/null", path], check=True)
workers.append(cluster.add_node(num_cpus=int(cores), **small))
print("address", cluster.address, flush=True)
for line in sys.stdin:
    cluster.remove_node(workers[int(line)], allow_graceful=False)
cluster.shutdown()
