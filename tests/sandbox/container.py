"""Imitates an unprivileged container: no capabilities, no namespaces and no Docker engine.

    subprocess.run([*in_container(), sys.executable, "-m", "redraft", "doctor"])
    python -m tests.sandbox.container redraft doctor

The launcher changes only itself, and then becomes the command. It does not imitate AppArmor,
SELinux, Yama or an overlay file system.
"""

import errno
import os
import platform
import sys

from redraft.sandbox.landlock.seccomp import Rule, assemble, fail, has_flag

NAMESPACE_FLAGS = [0x20000, *(1 << bit for bit in range(25, 31))]
# What Docker's default profile does to the calls that matter here.
PROFILE = [
    Rule("unshare setns mount umount2 pivot_root", fail(errno.EPERM)),
    Rule("add_key keyctl request_key bpf io_uring_setup pidfd_getfd", fail(errno.EPERM)),
    *(Rule("clone", fail(errno.EPERM), (has_flag(0, flag),)) for flag in NAMESPACE_FLAGS),
    Rule("clone3", fail(errno.ENOSYS)),  # so that libc falls back to `clone`
]
LAUNCHER = """
import ctypes, os, struct, sys
PR_SET_SECCOMP, PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS = 22, 24, 38
libc = ctypes.CDLL(None)
for capability in range(64):  # else root would get them back on `exec`
    libc.prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)
code = bytes.fromhex(sys.argv[1])
buffer = ctypes.create_string_buffer(code)
program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
if libc.prctl(PR_SET_SECCOMP, 2, program, 0, 0):  # only root may do without this flag
    assert libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
    assert libc.prctl(PR_SET_SECCOMP, 2, program, 0, 0) == 0
assert libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)) == 0
os.environ["DOCKER_HOST"] = "unix:///nonexistent/docker.sock"
os.execvp(sys.argv[2], sys.argv[2:])
"""


def in_container(*, has_landlock=True, python=sys.executable):
    """Returns the words to put before a command. Without Landlock, no sandbox works there."""
    old_kernel = [] if has_landlock else [Rule("landlock_create_ruleset", fail(errno.ENOSYS))]
    code = assemble([*PROFILE, *old_kernel], platform.machine())
    return [str(python), "-S", "-c", LAUNCHER, code.hex()]


if __name__ == "__main__":
    os.execv(sys.executable, [*in_container(), *sys.argv[1:]])
